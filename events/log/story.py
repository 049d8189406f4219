"""A bug's story: the events about it, and the facts that its decisions name."""

from pathlib import Path

from mendloop.events.log.lines import AnyEvent, parse
from mendloop.events.model.envelope import Decision


def story(log: Path, bug: str) -> list[AnyEvent]:
    offsets: list[int] = []
    events: dict[int, AnyEvent] = {}
    pending: set[int] = set()
    with log.open("rb") as file:
        offset = 0
        for line in file:
            offsets.append(offset)
            offset += len(line)
            # Most lines of a long log are about other bugs, and are passed over without being parsed.
            if line.endswith(b"\n") and (pending or b'"%s"' % bug.encode() in line):
                event = parse(line)
                if _concerns(event, bug) or job_of(event) in pending:
                    events[event.seq] = event
                    pending.discard(job_of(event))
                    if event.type.endswith("_requested"):
                        pending.add(event.seq)
        wanted = [seq for event in events.values() for seq in because_of(event)]
        while wanted:
            seq = wanted.pop()
            if seq not in events and 0 < seq <= len(offsets):
                file.seek(offsets[seq - 1])
                events[seq] = event = parse(file.readline())
                # Another bug's history is its own story.
                if getattr(event, "bug", None) is None:
                    wanted += because_of(event)
    return [events[seq] for seq in sorted(events)]


def _concerns(event: AnyEvent, bug: str) -> bool:
    if event.type == "triage_requested":
        return any(case.bug == bug and case.record for case in event.cases)
    if event.type == "search_requested":
        return bug in event.bugs
    return bug in (getattr(event, name, None) for name in ("bug", "same_as", "split_from"))


def job_of(event: AnyEvent) -> int:
    """The seq of the request whose outcome this is, or 0."""
    return 0 if isinstance(event, Decision) or event.type == "passes_found" else getattr(event, "job", 0)


def because_of(event: AnyEvent) -> tuple[int, ...]:
    """The seqs that an event follows from. A job's outcome follows from the decision that asked for the job."""
    if isinstance(event, Decision):
        return event.because
    return (job,) if (job := job_of(event)) else ()
