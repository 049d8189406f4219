"""The HTTP calls of a run, and which call was made to answer which."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.timeline import seconds, stretches

URL = re.compile(r"(?:\w+://(?P<address>[^/?]*))?(?P<path>[^?#]*)\??(?P<query>[^#]*)")
BODIES = re.compile(r',\s*"\w*(?:body|headers)"')
CLOCK_SLACK_SECONDS = 0.003
NO_SUCH_ROUTE = (404, 405, 501)


@dataclass(frozen=True, eq=False)
class Hop:
    """One HTTP call. `status` is None if it got no answer."""

    caller: str
    callee: str
    method: str
    url: str
    source: Quote
    status: int | None = None
    error: str = ""
    request: Any = None
    response: Any = None
    case: str = ""
    step: str = ""
    start: float | None = None
    duration_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def url_part(self, name: str) -> str:
        parts = URL.match(self.url)
        return (parts and parts[name]) or ""

    @cached_property
    def path(self) -> str:
        return self.url_part("path")

    @property
    def is_broken(self) -> bool:
        return self.status is None or self.status >= 500

    def covers(self, moment: float | None, slack_seconds: float = CLOCK_SLACK_SECONDS) -> bool:
        """Whether the moment falls within the call. An unknown time rules nothing out."""
        if moment is None or self.start is None:
            return True
        return -CLOCK_SLACK_SECONDS <= moment - self.start <= self.duration_seconds + slack_seconds


def read_trace(root: Path, file: str, moment: float | None) -> list[Hop]:
    """The calls in file order. A line that is cut off or is no call is passed over."""
    hops = []
    for stretch in stretches(root, file, moment):
        for index, line in enumerate(stretch.lines):
            with suppress(ValueError, KeyError, TypeError, OverflowError):
                # The quote stops before the bodies, which may hold secrets.
                head = BODIES.split(line.strip(), maxsplit=1)[0]
                hops.append(_hop(orjson.loads(line), stretch.quote(index, head)))
    tagged = sorted((hop for hop in hops if hop.case and hop.start), key=lambda hop: hop.start or 0)
    return [hop if hop.case else _adopted(hop, tagged) for hop in hops]


def _adopted(hop: Hop, tagged: Sequence[Hop]) -> Hop:
    """The call with the case and step during which it was made, for units that do not pass the test's name on."""
    before = bisect_right(tagged, hop.start or 0, key=lambda outer: outer.start or 0)
    outer = tagged[before - 1] if before else None
    return replace(hop, case=outer.case, step=outer.step) if outer and outer.covers(hop.start) else hop


def _hop(call: dict[str, Any], source: Quote) -> Hop:
    return Hop(
        method=str(call["method"]).upper(),
        url=str(call.get("url") or call["path"]),
        caller=str(call.get("from") or ""),
        callee=str(call.get("to") or ""),
        source=source,
        status=int(call.get("status") or 0) or None,
        error=str(call.get("error") or ""),
        request=as_json(call.get("request_body", call.get("req_body"))),
        response=as_json(call.get("response_body", call.get("res_body", call.get("body")))),
        case=str(call.get("case") or ""),
        step=str(call.get("step", "")),
        start=seconds(call.get("ts")),
        duration_seconds=float(call.get("duration_ms") or 0) / 1000,
    )


def as_json(body: Any) -> Any:
    """Some tracers keep a JSON body as its text."""
    with suppress(ValueError):
        return orjson.loads(body) if isinstance(body, str) and body.startswith(("{", "[")) else body
    return body


def calls_within(outer: Hop, hops: Sequence[Hop]) -> list[Hop]:
    """The calls that a unit made to answer `outer`: by case and step where they were passed on, else by time."""
    made = [hop for hop in hops if hop.caller == outer.callee and hop is not outer]
    tagged = [hop for hop in made if hop.case and (hop.case, hop.step) == (outer.case, outer.step)]
    rivals = (
        h for h in hops if h is not outer and (h.callee, h.case, h.step) == (outer.callee, outer.case, outer.step)
    )
    if tagged and not any(rivals):
        return tagged
    return [hop for hop in tagged or made if hop.case in ("", outer.case) and outer.covers(hop.start)]


def chain_from(top: Hop, hops: Sequence[Hop], limit: int = 100) -> list[Hop]:
    """A call and all that it led to, each before the calls made for it."""
    chain: list[Hop] = []
    pending = [top]
    while pending and len(chain) < limit:
        if (hop := pending.pop()) not in chain:
            chain.append(hop)
            pending += reversed(calls_within(hop, hops))
    return chain
