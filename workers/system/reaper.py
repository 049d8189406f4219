"""Kills all that descends from a child, including what has left its process group.

A process that drops its environment, leaves its session and loses its parent cannot be traced, and survives.
"""

import os
import sys
from collections.abc import Collection
from contextlib import suppress

import psutil


def reap(mark: str, leader: int) -> None:
    """Each process is stopped when it is found, so that none can fork or be orphaned out of sight."""
    found: dict[int, psutil.Process] = {}
    while new := [p for p in psutil.process_iter() if p.pid not in found and _is_descendant(p, mark, {leader, *found})]:
        for process in new:
            found[process.pid] = process
            with suppress(psutil.Error):
                process.suspend()
    for process in found.values():
        with suppress(psutil.Error):
            process.kill()


def _is_descendant(process: psutil.Process, mark: str, family: Collection[int]) -> bool:
    with suppress(psutil.Error, OSError):
        return os.getsid(process.pid) in family or process.ppid() in family or mark in process.environ()
    return False


if __name__ == "__main__":
    # The leader is unknown if we died just as it started. No process has the id -1.
    reap(sys.argv[1], int(sys.argv[2] or -1))
