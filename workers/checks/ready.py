"""Waiting until the project is ready for a check, as when its dev server has to answer first."""

import time
from collections.abc import Callable
from dataclasses import replace

from mendloop.workers.checks.command import CommandRun, command_id
from mendloop.workers.reports.model import NOT_READY, Failure, Run
from mendloop.workers.system.masking import clean

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2


def last_failed_probe(
    probe: Callable[[float], CommandRun], timeout_seconds: float, cancelled: Callable[[], bool]
) -> CommandRun | None:
    """Probe with back-off. None as soon as one succeeds. `probe` is given the seconds that it may take."""
    deadline, pause = time.monotonic() + timeout_seconds, _FIRST_PAUSE_SECONDS
    while (done := probe(max(deadline - time.monotonic(), 1))).exit_code:
        left = deadline - time.monotonic()
        if left <= 0 or cancelled():
            return done
        time.sleep(min(pause, left))
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
    return None


def kept_from_running(command: str, ready: str, probe: CommandRun) -> CommandRun:
    """The failure goes by the name of the command that had to wait, so that its next whole run clears it."""
    probe_failure = probe.result.failures[0]
    failure = Failure(
        id=command_id(command),
        kind="command",
        message=f"The ready command `{clean(ready)}` does not succeed.",
        output=probe_failure.output or probe_failure.message,
        source=probe_failure.source,
    )
    return replace(probe, result=Run(format=NOT_READY, sources=(probe_failure.source,), red=True, failures=(failure,)))
