"""A run's verdicts and patches as Markdown, for a CI page. Text from reports and agents is fenced or escaped."""

import re
from collections.abc import Iterator

from mendloop.events.v1 import status
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.state import State
from mendloop.workers.repair.prompt import fenced
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import clean

MAX_BUGS = 50


def run_summary(state: State, blobs: Blobs, *, since: int) -> str:
    """Covers the live bugs, and those that failed or were worked on after seq `since`."""
    bugs = [b for b in state.bugs.values() if not b.closed or max(b.failed, b.checked_by) > since]
    phases = (f"- {_escaped(p.id)} {_escaped(p.title)}: {status.phase_state(state, p.id)}" for p in state.policy.plan)
    parts = [f"## mendloop: {status.overall(state)}", "\n".join(phases)]
    parts += [part for bug in bugs[:MAX_BUGS] for part in _bug(bug, blobs)]
    parts += [f"There are {len(bugs) - MAX_BUGS} more bugs."] * (len(bugs) > MAX_BUGS)
    return clean("\n\n".join(parts)) + "\n"


def _bug(bug: Bug, blobs: Blobs) -> Iterator[str]:
    yield f"### {bug.id}: {bug.closed or (f'waiting ({bug.waiting.reason})' if bug.waiting else bug.state)}"
    yield fenced("\n".join([bug.summary, *bug.tests[:10]]))
    if bug.assessment:
        verdict = bug.assessment.verdict
        yield f"Verdict: `{verdict.category}` at {verdict.confidence:.2f}"
        yield fenced("\n".join([verdict.root_cause, *(f"- {citation}" for citation in verdict.evidence)]))
    for one in bug.rounds:
        if one.judged and one.result:
            yield f"Round {one.request.round}: {one.judged.outcome}"
            yield fenced(f"{one.result.reply.summary if one.result.reply else ''}\n{one.judged.why}".strip())
            yield from [fenced(patch, "diff")] if (patch := blobs.text(one.result.patch)) else []
    if bug.waiting:
        yield "Question:"
        yield fenced(bug.waiting.question)


def _escaped(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
