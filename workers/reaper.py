"""Kills the descendants of a child that left its process group. They carry its mark in their environment."""

import sys
from contextlib import suppress

import psutil


def reap(mark: str) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if mark in process.environ():
                process.kill()


if __name__ == "__main__":
    reap(sys.argv[1])
