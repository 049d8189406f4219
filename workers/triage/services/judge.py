"""From the failures of one bug in a multi-service run to a draft verdict.

`STAGES` lists every signal in the order in which it is tried, and the first that applies decides. The first paragraph
of each signal's docstring is shown to users: see `triage/catalogue.py`.

Prose is matched by shared words, amounts and fixed cues, and is not understood. So a gap in the design of a kind that
no signal knows, or a contradiction without a number, is called `impl_bug`. When one unit computes from another's
well-formed but wrong value, the wrong one of the two may be blamed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.project.model import Project
from mendloop.workers.triage.services import (
    ambiguity,
    amounts,
    blame,
    bounds,
    conventions,
    mismatches,
    notes,
    outages,
    own_outages,
    writes,
)
from mendloop.workers.triage.services.diagnosis import UNSURE, CallDiagnosis
from mendloop.workers.triage.services.drafting import draft_of
from mendloop.workers.triage.services.origin import origin, was_misled
from mendloop.workers.triage.services.scene import Scene, read_records, scene_of
from mendloop.workers.triage.services.symptom import symptom_of
from mendloop.workers.triage.services.topic import Topic, topic_of
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import states_value

MAX_FAILURES = 12  # of the bug, and as many of the whole run
CLEAR_CONFIDENCE = 0.85

# A signal is given the scene and one subject, which is a call or, for those in `GAPS`, the topic.
Signal = Callable[..., CallDiagnosis | None]

OUTAGES = (
    own_outages.port_bound_twice,
    outages.untraced_crash,
    outages.process_ended,
    outages.wrong_address,
    outages.not_started,
    outages.process_frozen,
    outages.environment_in_handler,
    outages.outside_service,
)
INTERFERENCE = (outages.port_squatted, outages.killed_between_steps)
MISMATCHES = (
    mismatches.route_mismatch,
    mismatches.status_mismatch,
    mismatches.field_mismatch,
    mismatches.request_mismatch,
    mismatches.contracts_disagree,
)
DEPARTURES = (
    blame.wrong_request,
    blame.missing_route,
    blame.foreign_identifier,
    blame.broken_promise,
)
CRASHES = (outages.exception_in_handler, own_outages.deadlock, outages.handler_hangs, outages.lost_in_transit)
GAPS = (
    ambiguity.undeclared_status,
    ambiguity.undeclared_field,
    ambiguity.contradiction,
    ambiguity.vague_rule,
    conventions.unstated_convention,
    conventions.unordered_rules,
    notes.author_guessed,
    amounts.chosen_amount,
    ambiguity.unexplained_value,
)


def _broken_call(scene: Scene) -> list[Hop]:
    return [scene.broken] if scene.broken else []


def _deepest_first(scene: Scene) -> list[Hop]:
    return scene.chain[::-1]


def _topic(scene: Scene) -> list[Topic]:
    """A gap in the design needs a design, and cannot explain a call that got a 5xx or no answer."""
    return [topic_of(scene)] if scene.project.has_design and not scene.broken else []


# Each stage has some signals and the subjects to try them on. All are tried on one subject before the next.
STAGES: tuple[tuple[Sequence[Signal], Callable[[Scene], Sequence[Hop | Topic]]], ...] = (
    (OUTAGES, _broken_call),
    (INTERFERENCE, _deepest_first),
    (MISMATCHES, _deepest_first),
    (DEPARTURES, _deepest_first),
    (CRASHES, _broken_call),
    # The failing step itself shows no fault, so look for one in the steps and cases before it.
    ((*OUTAGES, *MISMATCHES, *DEPARTURES, *CRASHES), lambda scene: scene.swallowed),
    (MISMATCHES, lambda scene: scene.earlier),
    (DEPARTURES, lambda scene: scene.earlier),
    ([mismatches.route_mismatch], lambda scene: scene.unrouted),
    ([blame.wrong_request], lambda scene: scene.unrouted),
    # No call broke a contract, so it is the value in the answer that is disputed.
    ([bounds.crossed_bound], lambda scene: [] if scene.broken else _deepest_first(scene)),
    (GAPS, _topic),
    ([amounts.departed_amount], lambda scene: [*_deepest_first(scene), *scene.earlier]),
    ([writes.skipped_call, blame.wrong_answer], lambda scene: [origin(scene)]),
)
SIGNALS = tuple(dict.fromkeys(signal for signals, _ in STAGES for signal in signals))


@dataclass(frozen=True)
class Explained:
    scene: Scene
    signal: str
    diagnosis: CallDiagnosis


def judge(project: Project, run: Run, failures: Sequence[Failure]) -> Draft | None:
    """None when no failure can be tied to an HTTP call of this project."""
    own = failures[:MAX_FAILURES]
    others = [failure for failure in run.failures[:MAX_FAILURES] if failure not in own]
    symptoms = [symptom_of(failure) for failure in (*own, *others)]
    if run.folder is None and not project.has_design:
        return None
    records = read_records(project, run, symptoms)
    scenes = [scene for symptom in symptoms if (scene := scene_of(project, records, symptom))]
    ours = [_explain(scene) for scene in scenes if scene.symptom.failure in own]
    if not ours:
        return None
    # The first clear explanation wins, else the first of all.
    best = max(ours, key=lambda explained: explained.diagnosis.confidence >= CLEAR_CONFIDENCE)
    if best.signal == blame.wrong_answer.__name__:
        best = _corroborated(best, [_explain(scene) for scene in scenes if scene is not best.scene])
        if len(scenes) == 1 and project.has_design:
            best = _unsure_if_unsupported(best)
    alike = [
        e
        for e in ours
        if e.diagnosis.category == best.diagnosis.category and e.diagnosis.confidence >= CLEAR_CONFIDENCE
    ]
    units = tuple(dict.fromkeys(unit for explained in (best, *alike) for unit in explained.diagnosis.units))
    signals = tuple(dict.fromkeys(explained.signal for explained in (best, *alike)))
    return draft_of(run, best.scene, replace(best.diagnosis, units=units), signals)


def _explain(scene: Scene) -> Explained:
    for signals, subjects_of in STAGES:
        usable = [signal for signal in signals if scene.project.has_design or signal not in MISMATCHES]
        for subject, signal in product(subjects_of(scene), usable):
            if diagnosis := signal(scene, subject):
                return Explained(scene, signal.__name__, diagnosis)
    raise AssertionError("the last signal always applies")


def _unsure_if_unsupported(guess: Explained) -> Explained:
    """Lower the confidence, so that a person is asked, unless something in the design supports the test.

    On the projects that the signals were developed on, about a third of the lone tests that wanted a value which no
    rule gave had found a gap in the design.
    """
    scene, topic = guess.scene, topic_of(guess.scene)
    stated = (
        states_value(rule.text, difference.expected) for rule in topic.rules for difference in scene.symptom.differences
    )
    if not scene.symptom.differences or any(stated) or amounts.dropped_amounts(scene, topic):
        return guess
    cause = f"{guess.diagnosis.cause} No rule in the design gives that value, and the code has all its numbers."
    return replace(guess, diagnosis=replace(guess.diagnosis, confidence=UNSURE, cause=cause))


def _corroborated(guess: Explained, others: Sequence[Explained]) -> Explained:
    """If another test of the run finds fault with an inner call that this failure relies on, prefer its explanation.

    The two calls must have the same status. With another status, the other test often fails only because of the state
    that this failure left behind.
    """
    scene = guess.scene
    inner = (hop for hop in scene.chain if hop.callee != scene.top.callee and hop is not guess.diagnosis.hop)
    relied_on = {(hop.callee, str(hop), hop.status) for hop in inner if not was_misled(scene, hop)}
    for other in others:
        if (other.diagnosis.hop.callee, str(other.diagnosis.hop), other.diagnosis.hop.status) in relied_on:
            return replace(other, diagnosis=replace(other.diagnosis, confidence=min(other.diagnosis.confidence, 0.7)))
    return guess
