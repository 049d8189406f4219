"""A report that is a recording of HTTP calls, and the ids of the failures found in one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mendloop.workers.contracts.calls import Call
from mendloop.workers.reports.case import Case

CALL_PREFIX = "call: "
_STEP = " › "
_FOR = " @ "


@dataclass(frozen=True)
class Recording:
    calls: Sequence[Call]
    cases: Sequence[tuple[Case, Call | None]] = ()  # the recorder's own tests, each with the call that it is about
    variables: Sequence[tuple[str, str]] = field(default=(), repr=False)


def call_id(route: str, place: Sequence[str] = (), request: str = "") -> str:
    """As `call: GET /carts/{id} › 200 › body.lines[] › price @ GET /carts/2`."""
    name = CALL_PREFIX + _STEP.join((route, *place))
    return name if request in ("", route) else f"{name}{_FOR}{request}"


def for_any_request(name: str) -> str:
    return name.partition(_FOR)[0]


def holder_of(failure_id: str) -> str:
    """What a later recording must reach to show that this failure is gone. Empty if it is no failure's id."""
    name, separator, request = failure_id.partition(_FOR)
    holder = name.rpartition(_STEP)[0]
    return f"{holder}{separator}{request}" if holder else ""
