"""Every move that a bug, an attempt and a phase can make. A log that makes another is damaged.

A bug is active while mendloop can go on with it, and waits while it cannot. Each call of an agent is an attempt. The
agent edits a copy; the candidate is checked; a proven patch lands. Only then, or during a live trial, is anything of it
in the person's tree.
"""

from collections.abc import Mapping
from typing import Literal, TypeVar

BugStatus = Literal["active", "waiting", "closed"]
Stage = Literal["editing", "checking", "held", "proven", "landed", "discarded"]
PhaseStage = Literal["pending", "active", "completed"]
S = TypeVar("S", bound=str)

BUG: Mapping[BugStatus, tuple[BugStatus, ...]] = {
    "active": ("waiting", "closed"),
    "waiting": ("waiting", "active", "closed"),
    "closed": ("active",),  # its fix was undone, or a person wants a dismissed bug fixed
}
ATTEMPT: Mapping[Stage, tuple[Stage, ...]] = {
    "editing": ("checking", "held", "discarded"),
    "checking": ("checking", "held", "proven", "discarded"),
    "held": ("held", "checking", "discarded"),
    "proven": ("checking", "held", "landed", "discarded"),
    "landed": ("landed", "checking", "discarded"),
    "discarded": ("discarded", "checking"),  # a person may still accept its patch
}
PHASE: Mapping[PhaseStage, tuple[PhaseStage, ...]] = {
    "pending": ("active",),
    "active": ("completed", "pending"),
    "completed": ("active",),
}


class IllegalTransitionError(LookupError):
    """No rule makes this move."""


def move(table: Mapping[S, tuple[S, ...]], current: S, wanted: S) -> S:
    if wanted not in table[current]:
        raise IllegalTransitionError(f"nothing goes from {current} to {wanted}")
    return wanted
