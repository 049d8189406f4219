"""State from a log: folding it, following it as it grows, and the checkpoint that saves doing so from the start."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mendloop.events.log.lines import DamagedLogError, Event, Position, read
from mendloop.events.v1.evolve import evolve
from mendloop.events.v1.state import State


@dataclass(slots=True)
class Replay:
    """A state and how much of the log it reflects."""

    state: State = field(default_factory=State)
    position: Position = field(default_factory=Position)
    saved_seq: int = 0  # of the latest checkpoint

    def follow(self, log: Path) -> Iterator[Event]:
        """Fold in each event that is new, then yield it."""
        for event in read(log, self.position) if log.exists() else ():
            self.apply(event)
            yield event

    def apply(self, event: Event) -> None:
        try:
            evolve(self.state, event)
        except LookupError as error:
            raise DamagedLogError(event.seq, f"this {event.type} does not fit the events before it ({error})") from None

    def catch_up(self, log: Path, until: int | None = None) -> "Replay":
        for event in read(log, self.position) if until != 0 and log.exists() else ():
            self.apply(event)
            if event.seq == until:
                break
        return self

    def checkpoint(self) -> bytes:
        self.saved_seq = self.state.seq
        body = _adapter().dump_json(self)
        return _seal(body) + b"\n" + body


def resume(log: Path, checkpoint: Path) -> Replay:
    """The current state. The checkpoint is only a cache: one that does not fit this log or this code is ignored."""
    replay = Replay()
    with suppress(OSError, ValidationError):
        seal, _, body = checkpoint.read_bytes().partition(b"\n")
        if seal == _seal(body) and (saved := _adapter().validate_json(body)).position.is_in(log):
            replay = saved
    return replay.catch_up(log)


@cache
def _adapter() -> TypeAdapter[Replay]:
    return TypeAdapter(Replay)


def _seal(body: bytes) -> bytes:
    return sha256(_code_digest() + body).hexdigest().encode()


@cache
def _code_digest() -> bytes:
    return sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))).digest()
