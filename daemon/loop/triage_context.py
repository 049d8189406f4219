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

RECENT_BUGS = 40
CORRECTIONS = 200


def context_for(root: Path, config: Config) -> Context:
    layout = Layout(root)
    state = resume(layout.log, layout.checkpoint).state
    return context(
        state, config, [state.bugs[name] for name in islice(reversed(state.corrected.values()), CORRECTIONS)]
    )


def context(state: State, config: Config, related: list[Bug]) -> Context:
    """With the related bugs, and the latest ones that have something to teach."""
    recent = (bug for bug in islice(reversed(state.bugs.values()), RECENT_BUGS) if bug.closed or bug.answers)
    return Context(
        settings=config.triage,
        design=config.design,
        phase_class=state.active_phase.failure_class,
        memory=tuple(map(_recall, {bug.id: bug for bug in (*related, *recent)}.values())),
        green_snapshot=state.green_tree,
        scope=config.scope(state.active_phase),
    )


def tried(state: State, bug: Bug) -> tuple[str, ...]:
    """What each round did and how it ended, and the fixes that did not last."""
    lines = []
    for attempt in bug.rounds[-5:]:
        said = f' ("{attempt.result.reply.summary[:200]}")' if attempt.result and attempt.result.reply else ""
        lines.append(f"Round {attempt.request.round}{said}: {attempt.why}")
    earlier = bug
    while earlier.recurrence.previous and earlier.recurrence.returns and len(lines) < 10:
        earlier = state.bugs[earlier.recurrence.previous]
        if fix := _fix(earlier):
            lines.insert(0, f"{earlier.id} was fixed and came back: {fix}")
    return tuple(attempt[:400] for attempt in lines)


def _recall(bug: Bug) -> PastBug:
    verdict = bug.diagnosis.assessment.verdict if bug.diagnosis.assessment else None
    return PastBug(
        id=bug.id,
        fingerprint=bug.fingerprint,
        summary=bug.summary,
        category=verdict.category if verdict else None,
        root_cause=verdict.root_cause if verdict else "",
        outcome=bug.closed.reason if bug.closed else "",
        fix=_fix(bug),
        files=tuple(
            sorted({file for attempt in bug.landed for change in attempt.in_tree for file in change.files})[:10]
        ),
        answers=tuple(answer.text[:500] for answer in bug.answers[-3:]),
        correction=bug.diagnosis.correction,
    )


def _fix(bug: Bug) -> str:
    result = bug.landed[-1].result if bug.reason == "fixed" and bug.landed else None
    return result.reply.summary[:500] if result and result.reply else ""
