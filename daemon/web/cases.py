"""A bug as a person needs it to decide: its question, the patch at stake, and the commands that would apply."""

import re
from typing import Any, get_args

from mendloop.daemon.present.next_steps import choices
from mendloop.events.commands import refusal
from mendloop.events.model.bug import Bug
from mendloop.events.model.facts import BugAction, HumanActed
from mendloop.events.model.state import State
from mendloop.events.status import bug_summary
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.masking import mask

MAX_TESTS = 3
MAX_PATCH_CHARACTERS = 40_000
_OPTION = re.compile(r"[A-Z]\) \S")


def row(bug: Bug) -> dict[str, Any]:
    """As `status --json` gives it, but a bug may have thousands of tests."""
    return bug_summary(bug) | {"tests": bug.tests[:MAX_TESTS], "test_count": len(bug.tests), "opened_at": bug.opened_at}


def case(layout: Layout, bug: Bug) -> dict[str, Any]:
    lines = bug.waiting.question.split("\n") if bug.waiting else []
    at_stake = bug.latest.patch if bug.latest and "accept" in choices(bug) else None
    patch = Blobs(layout.blobs).text(at_stake.blob) if at_stake else ""
    cause = Blobs(layout.blobs).text(bug.search.cause.diff) if bug.search.cause else ""
    return row(bug) | {
        "cause_diff": mask(cause[:MAX_PATCH_CHARACTERS].rpartition("\n")[0]),
        "root_cause": bug.verdict.root_cause if bug.verdict else None,
        "asked": bug.waiting.seq if bug.waiting else None,
        "prompt": "\n".join(line for line in lines if not _OPTION.match(line)),
        "options": [line for line in lines if _OPTION.match(line)],
        "choices": choices(bug),
        "patch": mask(patch[:MAX_PATCH_CHARACTERS].rpartition("\n")[0]),  # half a secret would not be masked
        "patch_is_cut": len(patch) > MAX_PATCH_CHARACTERS,
        "findings": at_stake.findings.model_dump(mode="json") if at_stake else None,
    }


def allowed(state: State, bug: Bug) -> list[str]:
    """The commands that the controller would not refuse now."""
    filled = {"bug": bug.id, "text": "any", "correction": {"category": "impl_bug"}}
    commands = (HumanActed.model_validate({"action": action, **filled}) for action in get_args(BugAction))
    return [command.action for command in commands if not refusal(state, command)]
