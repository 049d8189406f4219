"""What triage is told about the past. All of it is derived from the log."""

from itertools import islice
from pathlib import Path

from mendloop.daemon.config import Config
from mendloop.events.log.replay import resume
from mendloop.events.model.bug import Bug
from mendloop.events.model.state import State
from mendloop.events.model.verdict import PastBug
from mendloop.workers.system.layout import Layout
from mendloop.workers.triage.request import Context

# Bounds on what triage is told.
RECENT_BUGS = 40
CORRECTIONS = 200
MAX_ROUNDS = 5
MAX_TRIED = 10  # rounds and earlier fixes together
MAX_FILES = 10
MAX_ANSWERS = 3
SUMMARY_CHARACTERS = 200  # of a round
TRIED_CHARACTERS = 400
TEXT_CHARACTERS = 500  # of an answer or a fix


def context_for(root: Path, config: Config) -> Context:
    """For triage on demand, which has no bug and so is told of all the latest corrections."""
    layout = Layout(root)
    state = resume(layout.log, layout.checkpoint).state
    corrected = islice(reversed(state.corrected.values()), CORRECTIONS)
    return context(state, config, [state.bugs[name] for name in corrected])


def context(state: State, config: Config, related: list[Bug]) -> Context:
    """With the related bugs, and the latest ones that have something to teach."""
    recent = (bug for bug in islice(reversed(state.bugs.values()), RECENT_BUGS) if bug.closed or bug.answers)
    return Context(
        settings=config.triage,
        design=config.design,
        phase_class=state.active_phase.failure_class,
        memory=tuple(map(_past_bug, {bug.id: bug for bug in (*related, *recent)}.values())),
        green_snapshot=state.green_tree,
        scope=config.scope(state.active_phase),
    )


def tried(state: State, bug: Bug) -> tuple[str, ...]:
    """What each round did and how it ended, and the fixes that did not last."""
    lines = []
    for attempt in bug.rounds[-MAX_ROUNDS:]:
        reply = attempt.result.reply if attempt.result else None
        summary = f' ("{reply.summary[:SUMMARY_CHARACTERS]}")' if reply else ""
        lines.append(f"Round {attempt.request.round}{summary}: {attempt.why}")
    earlier = bug
    while earlier.recurrence.previous and earlier.recurrence.returns and len(lines) < MAX_TRIED:
        earlier = state.bugs[earlier.recurrence.previous]
        if fix := _fix(earlier):
            lines.insert(0, f"{earlier.id} was fixed and came back: {fix}")
    return tuple(line[:TRIED_CHARACTERS] for line in lines)


def _past_bug(bug: Bug) -> PastBug:
    verdict = bug.diagnosis.assessment.verdict if bug.diagnosis.assessment else None
    files = {file for attempt in bug.landed for change in attempt.in_tree for file in change.files}
    return PastBug(
        id=bug.id,
        fingerprint=bug.fingerprint,
        summary=bug.summary,
        category=verdict.category if verdict else None,
        root_cause=verdict.root_cause if verdict else "",
        outcome=bug.closed.reason if bug.closed else "",
        fix=_fix(bug),
        files=tuple(sorted(files)[:MAX_FILES]),
        answers=tuple(answer.text[:TEXT_CHARACTERS] for answer in bug.answers[-MAX_ANSWERS:]),
        correction=bug.diagnosis.correction,
    )


def _fix(bug: Bug) -> str:
    result = bug.landed[-1].result if bug.reason == "fixed" and bug.landed else None
    return result.reply.summary[:TEXT_CHARACTERS] if result and result.reply else ""
