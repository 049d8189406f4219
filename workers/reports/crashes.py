"""Crashes that only the console shows: of a test's own process, or of a server that answered it with 500."""

import re

from mendloop.workers.reports.case import Fault
from mendloop.workers.reports.limits import OUTPUT_CHARS
from mendloop.workers.reports.model import Failure
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.printed_traces import traces_in
from mendloop.workers.reports.same_crash import is_about_a_500
from mendloop.workers.reports.tally import excerpt, failure_from

FATAL = re.compile(
    r"Fatal Python error: (?:Segmentation|Aborted|Bus|Floating|Illegal|.*stack overflow).*|Windows fatal exception: .*"
    r"|FATAL ERROR: .*out of memory|thread '.*' .{0,12}has overflowed its stack|\bSIG(?:SEGV|ABRT|BUS|FPE|ILL)\b.*"
)
_DIED = re.compile(r"(?i)\b(?:crashed|terminated|exited|died|signal)\b")
_CRASHED_THREAD = re.compile(r"^(?:Current thread .*|Stack \(most recent call first\):)\n(?:  .*\n?)+", re.MULTILINE)
_PYTEST_SECTION = re.compile(r"^_+ (\S*\w.*?) _+$", re.MULTILINE)
_TRACE_CHARS = 6_000


def with_crash(failure: Failure, console: str, paths: ProjectPaths) -> Failure:
    """The failure with the crash that the console shows, if it only says that its process died or that it got a 500."""
    if failure.kind == "test" and is_about_a_500(failure) and not failure.output:
        failure = failure.model_copy(update={"output": excerpt(_server_trace(failure, console), OUTPUT_CHARS, head=0)})
    only_says_it_died = not failure.frames and not failure.detail and _DIED.search(failure.message)
    if not only_says_it_died or not (fatal := FATAL.search(console)):
        return failure
    threads = [thread[0] for thread in _CRASHED_THREAD.finditer(console, fatal.end())]
    own = (thread for thread in threads if f" in {failure.id.rpartition('::')[2].partition('[')[0]}\n" in thread)
    trace = next(own, threads[0]) if threads else console[fatal.end() :]
    fault = Fault(f"{fatal[0]}\n{failure.message}", f"{fatal[0]}\n{trace[:_TRACE_CHARS]}", output=failure.output)
    crash = failure_from(failure.id, fault, paths, failure.source)
    return crash.model_copy(update={"kind": failure.kind, "test_file": failure.test_file})


def _server_trace(failure: Failure, console: str) -> str:
    """pytest prints each test's output under its name. Elsewhere a trace is the test's only if there is no other."""
    parts = _PYTEST_SECTION.split(console)
    if sections := list(zip(parts[1::2], parts[2::2], strict=True)):
        own = [text for name, text in sections if f".{failure.id.replace('::', '.')}".endswith(f".{name}")]
        console = own[0] if len(own) == 1 else ""
    texts = {trace.text for trace in traces_in(console)}
    return texts.pop() if len(texts) == 1 else ""
