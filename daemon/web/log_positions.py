"""Reading the log from any seq. Its lines are in order, so a binary search finds the place without an index."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from mendloop.events.log.lines import AnyEvent, Position, parse, read


def position_after(log: Path, seq: int) -> Position:
    """The position just past this event, which must be in the log."""
    if not seq:
        return Position()
    with log.open("rb") as file:

        def line_from(offset: int) -> bytes:
            """The first line that starts at this offset or later."""
            file.seek(max(offset - 1, 0))
            if offset:
                file.readline()
            return file.readline()

        def reaches(offset: int) -> bool:
            line = line_from(offset)
            return not line.endswith(b"\n") or parse(line).seq >= seq

        line = line_from(bisect_left(range(log.stat().st_size), True, key=reaches))
        position = Position(seq - 1, file.tell() - len(line))
    position.advance(line)
    return position


def events_after(log: Path, seq: int) -> Iterator[AnyEvent]:
    return read(log, position_after(log, seq))
