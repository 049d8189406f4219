"""How a changed file or folder is noticed without reading it."""

import os
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import Path

Stamp = tuple[int, int, int]
"""ctime in nanoseconds, size, inode. A program can put an mtime back, but not a ctime."""
MISSING: Stamp = (0, 0, 0)
UNSURE: Stamp = (0, -1, 0)
_SECOND = 1_000_000_000


stamp_of: Callable[[os.stat_result], Stamp] = attrgetter("st_ctime_ns", "st_size", "st_ino")


def stamps_of(root: Path, paths: Iterable[str]) -> dict[str, Stamp]:
    stamps = {}
    folder = os.open(root, os.O_RDONLY)  # so that the kernel does not walk down to the root for every file
    try:
        for path in paths:
            try:
                stamps[path] = stamp_of(os.lstat(path or ".", dir_fd=folder))
            except OSError:
                stamps[path] = MISSING
    finally:
        os.close(folder)
    return stamps


def settled(stamp: Stamp, taken_nanoseconds: int) -> Stamp:
    """The stamp, or `UNSURE` if it is so fresh that a later write could get the same one.

    File systems round times to a clock tick, or to as much as two seconds. A time with no fraction suggests the latter.
    """
    rounding = _SECOND // 20 if stamp[0] % _SECOND else 3 * _SECOND
    return stamp if stamp[0] + rounding < taken_nanoseconds else UNSURE
