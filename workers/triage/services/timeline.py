"""Read a file of timed lines: whole when it is small, else only its ends and the minute around a failure."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from mendloop.workers.text import decode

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
        return stamp / 1000 if stamp > 1e11 else stamp
    if found := TIME.search(text := str(stamp)[:400]):
        try:
            moment = datetime.fromisoformat(found[0].replace("/", "-"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except ValueError:
            return None
    return float(f"{epoch[1]}.{epoch[2]}") if (epoch := EPOCH.search(text)) else None


def stretches(path: Path, moment: float | None) -> Iterator[tuple[int | None, list[str]]]:
    """Runs of consecutive lines, each with the number of its first line where that is known."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= WHOLE_FILE_BYTES:
            yield 1, decode(file.read()).split("\n")
            return
        spans = [(0, END_BYTES), (size - END_BYTES, size)]
        if moment is not None:
            first, middle, last = (_offset(file, size, moment + shift) for shift in (-SEEK_SECONDS, 0, SEEK_SECONDS))
            spans.insert(
                1, (max(first - PROBE_BYTES, middle - STRETCH_BYTES), min(last + PROBE_BYTES, middle + STRETCH_BYTES))
            )
        done = 0
        for start, end in spans:
            start = file.seek(max(start, done))
            data = file.read(max(end - start, 0))
            done = start + len(data)
            whole_lines = (data.partition(b"\n")[2] if start else data).rpartition(b"\n")[0]
            yield None if start else 1, decode(whole_lines).split("\n")


def _offset(file: BinaryIO, size: int, moment: float) -> int:
    """About where the lines reach a moment, by bisection."""

    def time_at(offset: int) -> float:
        file.seek(offset)
        times = (seconds(line.decode("latin-1")) for line in file.read(PROBE_BYTES).split(b"\n")[1:])
        return next(filter(None, times), 0)

    return bisect_left(range(0, size, PROBE_BYTES), moment, key=time_at) * PROBE_BYTES
