"""A test whose process died has no trace in the report. The console has what the runtime said as it went down."""

import re

from mendloop.workers.reports.case import Fault
from mendloop.workers.reports.model import Failure
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.tally import failure_from

FATAL = re.compile(
    r"Fatal Python error: (?:Segmentation|Aborted|Bus|Floating|Illegal|.*stack overflow).*|Windows fatal exception: .*"
    r"|FATAL ERROR: .*out of memory|thread '.*' .{0,12}has overflowed its stack|\bSIG(?:SEGV|ABRT|BUS|FPE|ILL)\b.*"
)
_DIED = re.compile(r"(?i)\b(?:crashed|terminated|exited|died|signal)\b")
_CRASHED_THREAD = re.compile(r"^(?:Current thread .*|Stack \(most recent call first\):)\n(?:  .*\n?)+", re.MULTILINE)
_TRACE_CHARS = 6_000


def with_crash(failure: Failure, console: str, paths: ProjectPaths) -> Failure:
    """The failure with the crash that the console shows, if it only says that its process died."""
    if failure.frames or failure.detail or not _DIED.search(failure.message) or not (fatal := FATAL.search(console)):
        return failure
    threads = [thread[0] for thread in _CRASHED_THREAD.finditer(console, fatal.end())]
    own = (thread for thread in threads if f" in {failure.id.rpartition('::')[2].partition('[')[0]}\n" in thread)
    trace = next(own, threads[0]) if threads else console[fatal.end() :]
    fault = Fault(f"{fatal[0]}\n{failure.message}", f"{fatal[0]}\n{trace[:_TRACE_CHARS]}", output=failure.output)
    crash = failure_from(failure.id, fault, paths, failure.source)
    return crash.model_copy(update={"kind": failure.kind, "test_file": failure.test_file})
