"""Deriving every decision of a log again, to verify it or to try another policy on it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.events.commands import refusal
from mendloop.events.log.lines import AnyEvent, DamagedLogError, read
from mendloop.events.log.replay import Replay
from mendloop.events.model.envelope import Decision
from mendloop.events.model.facts import HumanActed
from mendloop.events.rules import RULES_BY_VERSION
from mendloop.events.v1 import commands as v1_commands
from mendloop.events.v1 import facts as v1_facts

ENVELOPE_FIELDS = {"seq", "at", "prev", "v"}  # those that a decision gets only when it is written
_REMEMBERED_DIFFERENCES = 20


@dataclass
class Audit:
    replay: Replay = field(default_factory=Replay)
    derived: int = 0  # how many decisions were derived again
    owed: Decision | None = None  # the log ends before this decision, as after a crash


@dataclass(frozen=True)
class Difference:
    seq: int
    recorded: Decision | None
    instead: Decision | None


def verify(log: Path, until: int | None = None) -> Audit:
    """Check the chain, and that each decision is the one the rules give. Raises at the first bad seq."""
    audit, rules_version = Audit(), 0
    replay = audit.replay
    for event in _before_each(replay, log, until):
        expected, recorded = replay.decide(), event if isinstance(event, Decision) else None
        if not _same(expected, recorded):
            raise DamagedLogError(
                event.seq, f"it records {_name(recorded)}, but the rules give {_name(expected, recorded)}"
            )
        if recorded and recorded.at != replay.current.at:
            raise DamagedLogError(event.seq, "a decision must carry the time of the fact before it")
        if cause := _refusal(replay, event):
            raise DamagedLogError(event.seq, f"this command could not have applied: {cause}")
        if event.type == "configured":
            known = (1,) if event.v == 1 else RULES_BY_VERSION
            _check_version(event.seq, event.rules_version, rules_version, known)
            rules_version = event.rules_version
        if recorded:
            audit.derived += 1
    audit.owed = replay.decide()
    return audit


def _check_version(seq: int, version: int, earlier: int, known: Collection[int]) -> None:
    if version < earlier:
        raise DamagedLogError(seq, f"the rules' version goes back from {earlier} to {version}")
    if version not in known:
        raise DamagedLogError(seq, f"this mendloop does not know version {version} of the rules; is there a newer one?")


def _refusal(replay: Replay, event: AnyEvent) -> str:
    if isinstance(event, HumanActed) and not event.refused:
        return refusal(replay.state, event)
    if isinstance(event, v1_facts.HumanActed) and replay.v1_state and not event.refused:
        return v1_commands.refusal(replay.v1_state, event)
    return ""


def compare(log: Path, changes: Mapping[str, object], until: int | None = None) -> Iterator[Difference]:
    """Where a policy with these changes would have decided otherwise, each time from the state that really was.

    What the facts would then have been is unknown, so a difference is given once for as long as it lasts.
    """
    replay = Replay()
    reported: list[dict[str, object] | None] = []
    for event in _before_each(replay, log, until):
        recorded = event if isinstance(event, Decision) else None
        instead = _decide_under(changes, replay)
        if _same(replay.decide(), instead):
            continue
        if (gist := _gist(instead) or _gist(recorded)) not in reported:
            reported = [*reported[-_REMEMBERED_DIFFERENCES:], gist]
            yield Difference(event.seq, recorded, instead)


def _decide_under(changes: Mapping[str, object], replay: Replay) -> Decision | None:
    state = replay.current
    real = state.configured, state.run
    state.configured = state.configured.model_copy(update=changes)
    if state.run:  # the mode of a run stays as it was typed
        state.run = state.run.model_copy(update={**changes, "mode": state.run.mode, "auto": state.run.auto})
    try:
        return replay.decide()
    finally:
        state.configured, state.run = real


def _before_each(replay: Replay, log: Path, until: int | None) -> Iterator[AnyEvent]:
    """Yield each event while the state is still the one before it."""
    for event in read(log, replay.position):
        if until is not None and event.seq > until:
            return
        yield event
        replay.apply(event)


def _gist(decision: Decision | None) -> dict[str, object] | None:
    return decision.model_dump(exclude={*ENVELOPE_FIELDS, "because"}) if decision else None


def _same(one: Decision | None, other: Decision | None) -> bool:
    return (one and one.model_dump(exclude=ENVELOPE_FIELDS)) == (other and other.model_dump(exclude=ENVELOPE_FIELDS))


def _name(decision: Decision | None, unlike: Decision | None = None) -> str:
    """The decision in words. Beside one of the same type and rule, only the fields that differ are given."""
    if not decision:
        return "no decision"
    name = f"{decision.type} by the rule {decision.rule}"
    if unlike and (unlike.type, unlike.rule) == (decision.type, decision.rule):
        theirs = unlike.model_dump()
        fields = (f"{k} = {v!r:.80}" for k, v in decision.model_dump(exclude=ENVELOPE_FIELDS).items() if v != theirs[k])
        return f"one with {', '.join(fields)}"
    return name
