"""State from a log: folding it, following it as it grows, and the checkpoint that saves doing so from the start."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

from pydantic import JsonValue, TypeAdapter, ValidationError

from mendloop.events import status
from mendloop.events.evolve import evolve
from mendloop.events.log.lines import AnyEvent, DamagedLogError, Position, read
from mendloop.events.log.upgrade import carry_over
from mendloop.events.model.envelope import Decision, Envelope
from mendloop.events.model.facts import LogUpgraded
from mendloop.events.model.state import State
from mendloop.events.rules import decide
from mendloop.events.v1 import status as v1_status
from mendloop.events.v1.evolve import evolve as evolve_v1
from mendloop.events.v1.rules import decide as decide_v1
from mendloop.events.v1.state import State as V1State


@dataclass(slots=True)
class Replay:
    """A state and how much of the log it reflects.

    While the log is in format 1, that format's own code folds it into `v1_state`, and `state` is carried over from
    there whenever a read ends.
    """

    state: State = field(default_factory=State)
    position: Position = field(default_factory=Position)
    saved_seq: int = 0  # of the latest checkpoint
    v1_state: V1State | None = None

    @property
    def current(self) -> State | V1State:
        """The state in the format of the latest event, which is up to date in the middle of a read too."""
        return self.v1_state or self.state

    def follow(self, log: Path) -> Iterator[AnyEvent]:
        """Fold in each event that is new, then yield it."""
        if log.exists():
            for event in read(log, self.position):
                self.apply(event)
                yield event
        self._carry_over()

    def catch_up(self, log: Path, until: int | None = None) -> "Replay":
        if until != 0:
            for event in self.follow(log):
                if event.seq == until:
                    break
        self._carry_over()
        return self

    def apply(self, event: Envelope) -> None:
        try:
            if event.v == 1:
                self._apply_v1(event)
                return
            if self.v1_state:
                if not isinstance(event, LogUpgraded):
                    raise LookupError("format 2 must begin with log_upgraded")
                self.state, self.v1_state = carry_over(self.v1_state, event.branch), None
            evolve(self.state, event)
        except LookupError as error:
            raise DamagedLogError(event.seq, f"this {event.type} does not fit the events before it ({error})") from None

    def _apply_v1(self, event: Envelope) -> None:
        if not self.v1_state and event.seq > 1:
            raise LookupError("the format's version goes backwards")
        self.v1_state = evolve_v1(self.v1_state or V1State(), event)

    def _carry_over(self) -> None:
        if self.v1_state and self.state.seq != self.v1_state.seq:
            self.state = carry_over(self.v1_state)

    def decide(self) -> Decision | None:
        """What the rules of this stretch of the log decide next."""
        return decide_v1(self.v1_state) if self.v1_state else decide(self.state)

    def bug_summary(self, name: str) -> dict[str, JsonValue]:
        if self.v1_state:
            return v1_status.bug_summary(self.v1_state.bugs[name])
        return status.bug_summary(self.state.bugs[name])

    def phases(self) -> list[JsonValue]:
        if not (state := self.v1_state):
            return status.phases(self.state)
        where = partial(v1_status.phase_state, state)
        return [{"id": phase.id, "title": phase.title, "state": where(phase.id)} for phase in state.policy.plan]

    def summary(self) -> dict[str, JsonValue]:
        return v1_status.summary(self.v1_state) if self.v1_state else status.summary(self.state)

    def checkpoint(self) -> bytes:
        self.saved_seq = self.state.seq
        body = _adapter().dump_json((self.state, self.position))
        return _checksum(body) + b"\n" + body


def resume(log: Path, checkpoint: Path) -> Replay:
    """The current state. The checkpoint is only a cache: one that does not fit this log or this code is ignored."""
    replay = Replay()
    with suppress(OSError, ValidationError):
        checksum, _, body = checkpoint.read_bytes().partition(b"\n")
        if checksum == _checksum(body):
            state, position = _adapter().validate_json(body)
            if position.is_in(log):
                replay = Replay(state, position, state.seq)
    return replay.catch_up(log)


@cache
def _adapter() -> TypeAdapter[tuple[State, Position]]:
    return TypeAdapter(tuple[State, Position])


def _checksum(body: bytes) -> bytes:
    """It covers the source of `events` too, since other code might fold the same log into another state."""
    return sha256(_code_digest() + body).hexdigest().encode()


@cache
def _code_digest() -> bytes:
    return sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))).digest()
