"""The commands that a person can type next."""

import shlex
from collections.abc import Sequence

from mendloop.events.model.bug import Bug

_ASKS_FOR_AN_ANSWER = ("ambiguous", "low_confidence", "rounds_spent", "recurring", "agent_blocked")


def choices(bug: Bug) -> tuple[str, ...]:
    """The commands that settle a waiting bug, likeliest first."""
    if not bug.waiting:
        return ()
    reason, attempt = bug.waiting.reason, bug.latest
    if reason == "your_change":
        return "fix", "revert", "intended"
    if reason == "in_progress" and bug.search.cause and bug.search.cause.why in bug.waiting.question:
        return "fix", "dismiss"  # it is a new test, which is left to its author
    if reason in ("other_branch", "in_progress"):
        return ("dismiss",)
    if reason == "contested":
        return "undo", "accept", "dismiss"
    if reason == "conflict":
        return "fix", "accept", "dismiss"
    if attempt and attempt.hold and attempt.stage != "discarded":
        return ("accept", "undo", "fix") if attempt.in_tree else ("accept", "fix", "dismiss")
    if reason in _ASKS_FOR_AN_ANSWER:
        return "answer", "fix", "dismiss"
    if reason == "approval" and bug.search.cause and bug.search.cause.kind == "change":
        if bug.search.cause.stands_alone:
            return "fix", "revert", "intended", "dismiss"
        return "fix", "intended", "dismiss"
    return ("fix", "correct", "dismiss") if reason == "environment" else ("fix", "dismiss")


def next_commands(bug: Bug) -> list[str]:
    if not (actions := choices(bug)):
        return []
    looks = ("show", "diff") if "accept" in actions else ("show",)
    return [command_line(action, bug.id) for action in (*looks, *actions)]


def command_line(action: str, bug: str) -> str:
    return f"mendloop {action} {bug}" + {"answer": ' "..."', "correct": " --category impl_bug"}.get(action, "")


def restore_command(snapshot: str, files: Sequence[str]) -> str:
    """A name that begins with a dash would be taken for an option."""
    names = (f"./{name}" if name.startswith("-") else name for name in files)
    return shlex.join(["mendloop", "restore", snapshot[:12], *names])
