"""Ctrl-C and its kin ask the main loop to stop, so that every child is stopped with it.

The handler raises nothing. An exception that lands just anywhere can be swallowed by a finaliser, or leave a lock held.
"""

import os
import queue
import signal
import sys
import time
from contextlib import suppress

PATIENCE_SECONDS = 3  # a second signal this long after the first ends the process at once
_asked: list[tuple[int, float]] = []  # the exit code and the time, for each signal so far
_wakes: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike an Event, it is safe to use in a handler


def exit_on_signals(code: int) -> None:
    def ask(*_: object) -> None:
        _asked.append((code, time.monotonic()))
        if _asked[-1][1] - _asked[0][1] > PATIENCE_SECONDS:
            os._exit(code)  # each child's watchdog then stops that child
        wake()

    signal.signal(signal.SIGINT, ask)
    signal.signal(signal.SIGTERM, ask)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup has it ignored
        signal.signal(signal.SIGHUP, ask)


def wake() -> None:
    """End the main loop's `sleep`, from any thread."""
    _wakes.put(None)


def sleep(seconds: float) -> None:
    """Wait until woken, at most this long. Exits if a signal has asked for that."""
    with suppress(queue.Empty):
        _wakes.get(timeout=seconds)
        while True:
            _wakes.get_nowait()
    if _asked:
        sys.exit(_asked[0][0])
