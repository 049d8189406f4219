"""The log's lines: one event each, chained by the hash of the line before."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, TypeVar

import orjson
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from mendloop.events.base import Frozen, InputError, explain
from mendloop.events.model import decisions, facts, judgement
from mendloop.events.model.envelope import FORMAT_VERSION, Envelope
from mendloop.events.v1.events import Event as V1Event

Event = Annotated[
    facts.LogUpgraded
    | facts.Configured
    | facts.TreeSeen
    | facts.ReportSeen
    | facts.ReportsGone
    | facts.PassesFound
    | facts.ReportRead
    | facts.TriageFinished
    | facts.CheckFinished
    | facts.SearchFinished
    | facts.RepairFinished
    | facts.LandFinished
    | facts.RevertFinished
    | facts.JobFailed
    | facts.ClockTicked
    | facts.HumanActed
    | judgement.ChangeJudged
    | judgement.AgentSeen
    | decisions.ReadRequested
    | decisions.TriageRequested
    | decisions.CheckRequested
    | decisions.SearchRequested
    | decisions.RepairRequested
    | decisions.LandRequested
    | decisions.RevertRequested
    | decisions.JobDropped
    | decisions.CheckScheduled
    | decisions.WorkspaceDistrusted
    | decisions.BugOpened
    | decisions.BugExtended
    | decisions.BugMoved
    | decisions.CauseFound
    | decisions.VerdictCorrected
    | decisions.BugEscalated
    | decisions.BugResumed
    | decisions.BugClosed
    | decisions.AttemptMoved
    | decisions.RoundJudged
    | decisions.PhaseStarted
    | decisions.PhaseCompleted,
    Field(discriminator="type"),
]
AnyEvent = Event | V1Event
"""A line of either format."""
EVENT: TypeAdapter[Event] = TypeAdapter(Event, config=ConfigDict(defer_build=True))
_V1_EVENT: TypeAdapter[V1Event] = TypeAdapter(V1Event, config=ConfigDict(defer_build=True))
_ENVELOPE_BYTES = 120  # a line that mendloop wrote has its `v` within this many bytes of the start
E = TypeVar("E", bound=Envelope)


class DamagedLogError(InputError):
    def __init__(self, seq: int, cause: str) -> None:
        super().__init__(f"the log is damaged at seq {seq} (line {seq}): {cause}")
        self.seq = seq


@dataclass(slots=True)
class Position:
    """How far a log has been read or written."""

    seq: int = 0
    offset: int = 0
    head: str = ""  # the hash of the last line
    length: int = 0  # of the last line, with its newline

    def advance(self, line: bytes) -> None:
        self.seq += 1
        self.length = len(line)
        self.offset += self.length
        self.head = sha256(line[:-1]).hexdigest()

    def is_in(self, path: Path) -> bool:
        """Whether the file still has this position's line at this place."""
        with path.open("rb") as file:
            file.seek(self.offset - self.length)
            return not self.seq or sha256(file.read(self.length)[:-1]).hexdigest() == self.head


def seal(event: E, position: Position, at: datetime, version: int = FORMAT_VERSION) -> tuple[E, bytes]:
    """Make the event the next line, and move the position past it."""
    sealed = event.model_copy(update={"seq": position.seq + 1, "at": at, "prev": position.head, "v": version})
    line = sealed.model_dump_json().encode() + b"\n"
    position.advance(line)
    return sealed, line


def parse(line: bytes) -> AnyEvent:
    """The event in a line of either format. Raises ValidationError if it holds none."""
    if b'"v":1,' in line[:_ENVELOPE_BYTES] or _Versioned.model_validate_json(line).v == 1:
        return _V1_EVENT.validate_json(line).model_copy(update={"v": 1})
    return EVENT.validate_json(line)


class _Versioned(Frozen):
    v: int = Field(default=1, ge=1, le=FORMAT_VERSION)


def read(path: Path, position: Position) -> Iterator[AnyEvent]:
    """The events after the position, which moves along. A last line with no newline is not yet an event."""
    EVENT.rebuild()
    validate = EVENT.validator.validate_json  # going through the adapter makes a replay a tenth slower
    with path.open("rb", buffering=1 << 16) as file:
        file.seek(position.offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            try:
                event: AnyEvent = validate(line) if b'"v":2,' in line[:_ENVELOPE_BYTES] else parse(line)
            except ValidationError as error:
                raise DamagedLogError(position.seq + 1, _unreadable(line, error)) from None
            if event.seq != position.seq + 1:
                raise DamagedLogError(position.seq + 1, f"seq {event.seq} stands here; a line was removed or moved")
            if event.prev != position.head:
                cause = f"it does not have the hash that seq {event.seq} recorded for it; one of the two was edited"
                raise DamagedLogError(max(position.seq, 1), cause)
            position.advance(line)
            yield event


def _unreadable(line: bytes, error: ValidationError) -> str:
    if any(fault["loc"][-1:] == ("v",) and fault["type"] == "less_than_equal" for fault in error.errors()):
        return (
            f"its format is version {orjson.loads(line)['v']}, and this mendloop reads up to {FORMAT_VERSION}; upgrade"
        )
    return f"it is not an event: {explain(error)[:200]}"
