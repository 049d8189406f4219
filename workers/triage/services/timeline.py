"""Read a file of timed lines: whole when it is small, else only its ends and the minute around a failure."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from mendloop.workers.system.text import decode
from mendloop.workers.triage.project.files import Quote

WHOLE_FILE_BYTES = 10 * 1024 * 1024
SEEK_SECONDS = 30
STRETCH_BYTES = 1024 * 1024
END_BYTES = 128 * 1024
PROBE_BYTES = 16 * 1024
TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
EPOCH = re.compile(r'"(?:ts|time|timestamp)":\s*(\d{10})\.?(\d*)')


def seconds(stamp: object) -> float | None:
    """The first time in the text, or an epoch number, as seconds. A time without a zone is UTC."""
    if isinstance(stamp, int | float):
        return stamp / 1000 if stamp > 1e11 else stamp  # a number so large is in milliseconds
    text = str(stamp)[:400]
    if found := TIME.search(text):
        try:
            moment = datetime.fromisoformat(found[0].replace("/", "-"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except ValueError:
            return None
    return float(f"{epoch[1]}.{epoch[2]}") if (epoch := EPOCH.search(text)) else None


@dataclass(frozen=True)
class Stretch:
    """Consecutive lines of a file, from a byte offset."""

    file: str
    offset: int
    lines: list[str]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate((len(line.encode()) + 1 for line in self.lines), initial=self.offset))

    def quote(self, index: int, text: str) -> Quote:
        return Quote(self.file, text, offset=self._offsets[index]) if self.offset else Quote(self.file, text, index + 1)


def stretches(root: Path, file: str, moment: float | None) -> Iterator[Stretch]:
    """The parts of the file to read. What happened outside them, such as an exit, is not seen.

    Of a large file these are both ends, and `SEEK_SECONDS` (at most `STRETCH_BYTES`) on either side of the moment.
    """
    size = (root / file).stat().st_size
    with (root / file).open("rb") as stream:
        if size <= WHOLE_FILE_BYTES:
            yield Stretch(file, 0, decode(stream.read()).split("\n"))
            return
        spans = [(0, END_BYTES), (size - END_BYTES, size)]
        if moment is not None:
            first, middle, last = (_offset(stream, size, moment + shift) for shift in (-SEEK_SECONDS, 0, SEEK_SECONDS))
            start, end = max(first - PROBE_BYTES, middle - STRETCH_BYTES), min(last, middle + STRETCH_BYTES)
            spans.insert(1, (start, end + PROBE_BYTES))
        stream.seek(0)
        for start, end in spans:
            if start > stream.tell():
                stream.seek(start)
                stream.readline(PROBE_BYTES)
            offset = stream.tell()
            if offset < end:
                yield Stretch(
                    file, offset, decode(stream.read(end - offset) + stream.readline(PROBE_BYTES)).split("\n")
                )


def _offset(file: BinaryIO, size: int, moment: float) -> int:
    """About where the lines reach a moment, by bisection."""

    def time_at(offset: int) -> float:
        file.seek(offset)
        times = (seconds(line.decode("latin-1")) for line in file.read(PROBE_BYTES).split(b"\n")[1:])
        return next(filter(None, times), 0)

    return bisect_left(range(0, size, PROBE_BYTES), moment, key=time_at) * PROBE_BYTES
