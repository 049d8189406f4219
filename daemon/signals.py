"""Ctrl-C and its kin unwind the stack, so that every child is stopped."""

import signal
import sys

_asked: list[int] = []


def exit_on_signals(code: int) -> None:
    def stop(*_: object) -> None:
        if not _asked:  # a second signal must not cut the clean-up short
            _asked.append(code)
            sys.exit(code)

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, stop)


def exit_if_asked() -> None:
    """For loops to call: Python swallows an exit that is raised inside a finaliser."""
    if _asked:
        sys.exit(_asked[0])
