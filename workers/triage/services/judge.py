"""From the failures of one bug to a draft verdict. `_findings` lists every signal, in the order that they are tried."""

from collections.abc import Callable, Iterator, Sequence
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
from mendloop.workers.triage.services.drafting import draft_of
from mendloop.workers.triage.services.origin import origin, was_misled
from mendloop.workers.triage.services.scene import UNSURE, Finding, Scene, read_records, scene_of
from mendloop.workers.triage.services.symptom import symptom_of
from mendloop.workers.triage.services.topic import topic_of
from mendloop.workers.triage.services.wording import gives

MAX_FAILURES = 12
CLEAR = 0.85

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


@dataclass(frozen=True)
class Explained:
    scene: Scene
    signal: str
    finding: Finding


def judge(project: Project, run: Run, failures: Sequence[Failure]) -> Draft | None:
    """None when no failure can be tied to an HTTP call of this project."""
    own = failures[:MAX_FAILURES]
    symptoms = [symptom_of(f) for f in (*own, *[f for f in run.failures[:MAX_FAILURES] if f not in own])]
    if run.folder is None and not project.has_design:
        return None
    records = read_records(project, run, symptoms)
    scenes = [scene for symptom in symptoms if (scene := scene_of(project, records, symptom))]
    ours = [_explain(scene) for scene in scenes if scene.symptom.failure in own]
    if not ours:
        return None
    best = max(ours, key=lambda explained: explained.finding.confidence >= CLEAR)
    if best.signal == blame.wrong_answer.__name__:
        best = _corroborated(best, [_explain(scene) for scene in scenes if scene is not best.scene])
        best = _doubted(best) if len(scenes) == 1 and project.has_design else best
    alike = [e for e in ours if e.finding.category == best.finding.category and e.finding.confidence >= CLEAR]
    units = tuple(dict.fromkeys(unit for explained in (best, *alike) for unit in explained.finding.units))
    signals = tuple(dict.fromkeys(explained.signal for explained in (best, *alike)))
    return draft_of(run, best.scene, replace(best.finding, units=units), signals)


def _explain(scene: Scene) -> Explained:
    return next(Explained(scene, signal, finding) for signal, finding in _findings(scene) if finding)


def _findings(scene: Scene) -> Iterator[tuple[str, Finding | None]]:
    def tried(
        signals: Sequence[Callable[..., Finding | None]], subjects: Sequence[object]
    ) -> Iterator[tuple[str, Finding | None]]:
        return ((signal.__name__, signal(scene, subject)) for subject, signal in product(subjects, signals))

    has_design = scene.project.has_design
    broken, deepest_first = [scene.broken] if scene.broken else [], scene.chain[::-1]
    yield from tried(OUTAGES, broken)
    yield from tried([outages.port_squatted, outages.killed_between_steps], deepest_first)
    yield from tried(MISMATCHES, deepest_first if has_design else ())
    yield from tried(DEPARTURES, deepest_first)
    yield from tried(CRASHES, broken)
    # The step itself shows no fault, so look for one that an earlier step swallowed.
    yield from tried((*OUTAGES, *(MISMATCHES if has_design else ()), *DEPARTURES, *CRASHES), scene.swallowed)
    yield from tried(MISMATCHES, scene.earlier if has_design else ())
    yield from tried(DEPARTURES, scene.earlier)
    yield from tried([mismatches.route_mismatch] if has_design else (), scene.unrouted)
    yield from tried([blame.wrong_request], scene.unrouted)
    yield from tried([bounds.crossed_bound], () if broken else deepest_first)
    yield from tried(GAPS, [topic_of(scene)] if has_design and not broken else ())
    yield from tried([amounts.departed_amount], [*deepest_first, *scene.earlier])
    yield from tried([writes.skipped_call, blame.wrong_answer], [origin(scene)])


def _doubted(guess: Explained) -> Explained:
    """A lone test that wants another value is often a gap in the design, unless something there sides with it."""
    scene, topic = guess.scene, topic_of(guess.scene)
    stated = (gives(rule.text, difference.expected) for rule in topic.rules for difference in scene.symptom.differences)
    if not scene.symptom.differences or any(stated) or amounts.dropped_amounts(scene, topic):
        return guess
    cause = f"{guess.finding.cause} No rule in the design gives that value, and the code has all its numbers."
    return replace(guess, finding=replace(guess.finding, confidence=UNSURE, cause=cause))


def _corroborated(guess: Explained, others: Sequence[Explained]) -> Explained:
    """If another test of the run finds fault with an answer like one that this relies on, that is the likelier cause.

    Another status is another matter, and often only the state that this failure left behind.
    """
    scene = guess.scene
    inner = (hop for hop in scene.chain if hop.callee != scene.top.callee and hop is not guess.finding.hop)
    relied_on = {(hop.callee, str(hop), hop.status) for hop in inner if not was_misled(scene, hop)}
    for other in others:
        if (other.finding.hop.callee, str(other.finding.hop), other.finding.hop.status) in relied_on:
            return replace(other, finding=replace(other.finding, confidence=min(other.finding.confidence, 0.7)))
    return guess
