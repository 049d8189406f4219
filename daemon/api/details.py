"""One bug in full, as `show --json` and the HTTP API give it."""

from typing import Any

from mendloop.daemon.present.wording import choices, restore_command
from mendloop.events.v1.bug import Bug, Round
from mendloop.events.v1.status import bug_summary
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import mask


def bug_details(bug: Bug, blobs: Blobs) -> dict[str, Any]:
    assessment = bug.assessment
    return {
        **bug_summary(bug),
        "verdict": bug.verdict.model_dump(mode="json") if bug.verdict else None,
        "assessment": assessment.model_dump(mode="json") if assessment else None,
        "choices": choices(bug.waiting.reason, has_patch=bool(bug.edit)) if bug.waiting else (),
        "answers": [answer for _, answer in bug.answers],
        "previous": bug.previous,
        "fixed_by": bug.fixed_by,
        "history": [_round(one, blobs) for one in bug.rounds],
        "ways_back": [restore_command(revert) for revert in bug.reverts if revert.files and not revert.conflicts],
    }


def _round(one: Round, blobs: Blobs) -> dict[str, Any]:
    result = one.result
    return {
        "round": one.request.round,
        "role": one.request.role,
        "outcome": one.judged.outcome if one.judged else None,
        "rule": one.judged.rule if one.judged else None,
        "why": one.judged.why if one.judged else None,
        "reply": result.reply.model_dump(mode="json") if result and result.reply else None,
        "changed": result.changed if result else (),
        "findings": result.findings.model_dump(mode="json") if result else None,
        "patch": mask(blobs.text(result.patch)) if result else "",
    }
