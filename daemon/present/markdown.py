"""A run's verdicts and patches as Markdown, for a CI page. Text from reports and agents is fenced or escaped."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mendloop.daemon.api.details import patch_blob, shown_attempts
from mendloop.events import status
from mendloop.events.model.bug import Bug
from mendloop.events.model.state import State
from mendloop.events.phrases import count
from mendloop.workers.repair.prompt import fenced as fenced_as_it_is
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import clean

MAX_BUGS = 50
MAX_TESTS = 10


def run_summary(
    state: State, blobs: Blobs, *, since: int, patches: Mapping[str, Path], already_failing: Sequence[str]
) -> str:
    """Covers the live bugs, and those that failed or were worked on after seq `since`."""
    leaders = (bug for bug in state.bugs.values() if not bug.same_as)
    bugs = [bug for bug in leaders if not bug.closed or _last_active_at(bug) > since]
    phases = (
        f"- {_escaped(phase.id)} {_escaped(phase.title)}: {status.phase_state(state, phase.id)}"
        for phase in state.policy.plan
    )
    parts = [f"## mendloop: {status.overall(state)}", "\n".join(phases)]
    if patches:
        parts.append("These patches are proven, and have not landed. To take one, `git apply` its file:")
        parts.append(fenced("\n".join(file.name for file in patches.values())))
    if already_failing:
        parts.append(f"Left alone, as the base has {count(len(already_failing), 'failure')} too:")
        parts.append(fenced("\n".join(already_failing[:MAX_TESTS])))
    parts += [part for bug in bugs[:MAX_BUGS] for part in _bug(bug, blobs)]
    if len(bugs) > MAX_BUGS:
        parts.append(f"There are {len(bugs) - MAX_BUGS} more bugs.")
    return "\n\n".join(parts) + "\n"


def _last_active_at(bug: Bug) -> int:
    return max(bug.failure.seq, bug.evidence.seq, bug.latest.moved_at if bug.latest else 0)


def _bug(bug: Bug, blobs: Blobs) -> Iterator[str]:
    yield f"### {bug.id}: " + (f"waiting ({bug.reason})" if bug.waiting else bug.reason or bug.state)
    yield fenced("\n".join([bug.summary, *bug.tests[:MAX_TESTS]]))
    if (cause := bug.search.cause) and cause.kind != "unknown":
        yield fenced(cause.why)
        if diff := blobs.text(cause.diff):
            yield fenced(diff, "diff")
    if assessment := bug.diagnosis.assessment:
        verdict = assessment.verdict
        yield f"Verdict: `{verdict.category}` at {verdict.confidence:.2f}"
        yield fenced("\n".join([verdict.root_cause, *(f"- {citation}" for citation in verdict.evidence)]))
    for attempt in shown_attempts(bug):
        if attempt.judged and attempt.result:
            yield f"Round {attempt.request.round}: {attempt.judged.outcome}"
            yield fenced(f"{attempt.result.reply.summary if attempt.result.reply else ''}\n{attempt.why}".strip())
            if patch := blobs.text(patch_blob(attempt)):
                yield fenced(patch, "diff")
    if bug.waiting:
        yield "Question:"
        yield fenced(bug.waiting.question)


def _escaped(text: str) -> str:
    """On one line, with a backslash before every ASCII punctuation mark."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(clean(text).split()))


def fenced(text: str, language: str = "text") -> str:
    """The text is cleaned first, since removing a colour code later could join backticks that close the fence."""
    return fenced_as_it_is(clean(text), language)
