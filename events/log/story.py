"""A bug's story: the events about it, and the facts that its decisions name."""

from collections.abc import Iterator
from pathlib import Path

from mendloop.events.log.lines import EVENT, Event
from mendloop.events.model.envelope import Decision
from mendloop.events.v1.decisions import Request, TriageRequested
from mendloop.events.v1.facts import Outcome


def story(log: Path, bug: str) -> list[Event]:
    offsets: list[int] = []
    events: dict[int, Event] = {}
    pending: set[int] = set()
    with log.open("rb") as file:
        offset = 0
        for line in file:
            offsets.append(offset)
            offset += len(line)
            # Most lines of a long log are about other bugs, and are passed over without being parsed.
            if line.endswith(b"\n") and (pending or b'"%s"' % bug.encode() in line):
                event = EVENT.validate_json(line)
                if _concerns(event, bug) or (isinstance(event, Outcome) and event.job in pending):
                    events[event.seq] = event
                    pending.discard(getattr(event, "job", 0))
                    pending.update([event.seq] if isinstance(event, Request) else [])
        wanted = [seq for event in events.values() for seq in _causes(event)]
        while wanted:
            seq = wanted.pop()
            if seq not in events and 0 < seq <= len(offsets):
                file.seek(offsets[seq - 1])
                events[seq] = event = EVENT.validate_json(file.readline())
                # Another bug's history is its own story.
                if getattr(event, "bug", None) is None:
                    wanted += _causes(event)
    return [events[seq] for seq in sorted(events)]


def _concerns(event: Event, bug: str) -> bool:
    if isinstance(event, TriageRequested):
        return any(case.bug == bug and case.record for case in event.cases)
    return getattr(event, "bug", None) == bug


def _causes(event: Event) -> Iterator[int]:
    if isinstance(event, Decision):
        yield from event.because
    elif isinstance(event, Outcome):
        yield event.job
