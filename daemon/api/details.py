"""One bug in full, as `show --json` and the HTTP API give it."""

from typing import Any

from mendloop.daemon.present.next_steps import choices, restore_command
from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.reply import Findings
from mendloop.events.status import bug_summary
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import mask


def bug_details(bug: Bug, blobs: Blobs) -> dict[str, Any]:
    assessment = bug.diagnosis.assessment
    return {
        **bug_summary(bug),
        "cause_diff": mask(blobs.text(bug.search.cause.diff)) if bug.search.cause else "",
        "cause_runs": [run.model_dump() for run in bug.search.cause.runs] if bug.search.cause else [],
        "verdict": bug.verdict.model_dump(mode="json") if bug.verdict else None,
        "assessment": assessment.model_dump(mode="json") if assessment else None,
        "choices": choices(bug),
        "answers": [answer.text for answer in bug.answers],
        "previous": bug.recurrence.previous,
        "fixed_by": bug.closed.fixed_by if bug.closed else None,
        "history": [_round(attempt, blobs) for attempt in shown_attempts(bug)],
        "ways_back": ways_back(bug),
    }


def shown_attempts(bug: Bug) -> list[Attempt]:
    """Without those for which the agent was never called."""
    return [attempt for attempt in bug.attempts if not attempt.result or attempt.result.called]


def ways_back(bug: Bug) -> list[str]:
    """The commands that reverse what mendloop has taken out of the person's tree."""
    commands = []
    for attempt in bug.attempts:
        if attempt.result and attempt.result.from_tree and (change := attempt.result.taken_back):
            commands.append(restore_command(change.before, change.files))
        commands += (restore_command(revert.safety, revert.files) for revert in attempt.reverts if revert.files)
    return commands


def findings(attempt: Attempt) -> Findings:
    patch = (attempt.result and attempt.result.whole) or attempt.patch
    return patch.findings if patch else Findings()


def patch_blob(attempt: Attempt) -> str:
    """The whole patch where that has landed or is at stake, and otherwise what the round changed."""
    if attempt.patch and attempt.stage != "discarded":
        return attempt.patch.blob
    return attempt.result.patch if attempt.result else ""


def _round(attempt: Attempt, blobs: Blobs) -> dict[str, Any]:
    result = attempt.result
    return {
        "round": attempt.request.round,
        "role": attempt.request.role,
        "stage": attempt.stage,
        "live": attempt.live,
        "outcome": attempt.outcome,
        "rule": attempt.judged.rule if attempt.judged else None,
        "why": attempt.why or None,
        "reply": result.reply.model_dump(mode="json") if result and result.reply else None,
        "changed": result.changed if result else (),
        "findings": findings(attempt).model_dump(mode="json") if result else None,
        "patch": mask(blobs.text(patch_blob(attempt))),
    }
