"""What the log knows about a bug that its agent should know too."""

from mendloop.events.base import Frozen
from mendloop.events.model.cause import Cause
from mendloop.events.model.policy import Phase
from mendloop.events.model.verdict import Assessment


class PastRound(Frozen):
    number: int
    summary: str
    fate: str
    patch: str
    kept: bool


class Brief(Frozen):
    bug: str
    tests: tuple[str, ...]
    blob: str
    assessment: Assessment | None
    phase: Phase
    entrypoint: str
    commands: tuple[str, ...]
    protect: tuple[str, ...] = ()
    rounds: tuple[PastRound, ...] = ()
    rerun_blobs: tuple[str, ...] = ()
    answers: tuple[tuple[str, str], ...] = ()
    others: tuple[str, ...] = ()
    design_patched: bool = False
    cause: Cause | None = None
    intended: bool = False
    is_crash: bool = False
