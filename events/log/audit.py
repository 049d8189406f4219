"""Deriving every decision of a log again, to verify it or to try another policy on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.events.log.lines import DamagedLogError, Event, read
from mendloop.events.log.replay import Replay
from mendloop.events.model.envelope import Decision
from mendloop.events.v1.commands import refusal
from mendloop.events.v1.facts import HumanActed
from mendloop.events.v1.rules import RULES_VERSION, decide
from mendloop.events.v1.state import State

_ENVELOPE = {"seq", "at", "prev", "v"}


@dataclass
class Audit:
    replay: Replay = field(default_factory=Replay)
    derived: int = 0
    skipped: list[tuple[int, int]] = field(default_factory=list)  # stretches under another rules version
    owed: Decision | None = None  # the log ends before this decision, as after a crash


@dataclass(frozen=True)
class Difference:
    seq: int
    recorded: Decision | None
    instead: Decision | None


def verify(log: Path, until: int | None = None) -> Audit:
    """Check the chain, and that each decision is the one the rules give. Raises at the first bad seq."""
    audit = Audit()
    state = audit.replay.state
    for event in _before_each(audit.replay, log, until):
        if state.rules_version not in (0, RULES_VERSION):
            start = audit.skipped.pop()[0] if audit.skipped and audit.skipped[-1][1] == event.seq - 1 else event.seq
            audit.skipped.append((start, event.seq))
            continue
        expected, recorded = decide(state), event if isinstance(event, Decision) else None
        if not _same(expected, recorded):
            raise DamagedLogError(
                event.seq, f"it records {_name(recorded)}, but the rules give {_name(expected, recorded)}"
            )
        if recorded and recorded.at != state.at:
            raise DamagedLogError(event.seq, "a decision must carry the time of the fact before it")
        if isinstance(event, HumanActed) and not event.refused and (cause := refusal(state, event)):
            raise DamagedLogError(event.seq, f"this command could not have applied: {cause}")
        audit.derived += bool(recorded)
    audit.owed = decide(state) if state.rules_version == RULES_VERSION else None
    return audit


def compare(log: Path, changes: Mapping[str, object], until: int | None = None) -> Iterator[Difference]:
    """Where a policy with these changes would have decided otherwise, each time from the state that really was.

    What the facts would then have been is unknown, so a difference is given once for as long as it lasts.
    """
    replay = Replay()
    state = replay.state
    told: list[dict[str, object] | None] = []
    for event in _before_each(replay, log, until):
        recorded = event if isinstance(event, Decision) else None
        instead = _decide_under(changes, state)
        if _same(decide(state), instead):
            continue
        if (gist := _gist(instead) or _gist(recorded)) not in told:
            told = [*told[-20:], gist]
            yield Difference(event.seq, recorded, instead)


def _decide_under(changes: Mapping[str, object], state: State) -> Decision | None:
    real = state.configured, state.run
    state.configured = state.configured.model_copy(update=changes)
    if state.run:  # the mode of a run stays as it was typed
        state.run = state.run.model_copy(update={**changes, "mode": state.run.mode, "auto": state.run.auto})
    try:
        return decide(state)
    finally:
        state.configured, state.run = real


def _before_each(replay: Replay, log: Path, until: int | None) -> Iterator[Event]:
    """Yield each event while the state is still the one before it."""
    for event in read(log, replay.position):
        if until is not None and event.seq > until:
            return
        yield event
        replay.apply(event)


def _gist(decision: Decision | None) -> dict[str, object] | None:
    return decision.model_dump(exclude={*_ENVELOPE, "because"}) if decision else None


def _same(one: Decision | None, other: Decision | None) -> bool:
    return (one and one.model_dump(exclude=_ENVELOPE)) == (other and other.model_dump(exclude=_ENVELOPE))


def _name(decision: Decision | None, unlike: Decision | None = None) -> str:
    if not decision:
        return "no decision"
    name = f"{decision.type} by the rule {decision.rule}"
    if unlike and (unlike.type, unlike.rule) == (decision.type, decision.rule):
        theirs = unlike.model_dump()
        fields = (f"{k} = {v!r:.80}" for k, v in decision.model_dump(exclude=_ENVELOPE).items() if v != theirs[k])
        return f"one with {', '.join(fields)}"
    return name
