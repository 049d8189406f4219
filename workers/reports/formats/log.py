"""Plain text: a crash log, or the output of a command that wrote no report."""

import re

from mendloop.workers.reports.case import Fault
from mendloop.workers.reports.grouping import fingerprint
from mendloop.workers.reports.limits import STACK_CHARS
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.tally import excerpt, failure_from
from mendloop.workers.reports.traces import headline

NAME = "log"

_SCANNED_CHARS = 1_000_000
_TRACE = re.compile(r"Traceback \(most recent call last\)|^[ \t]++at \S.*:\d|^panic: |panicked at ", re.MULTILINE)
# What loggers, CI and Compose put before each line: a time, then perhaps a [unit], or a "name |".
_LINE_PREFIX = re.compile(
    r"^(?:[\w.-]{1,60}-\d++ ++\| )?(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]++(?:Z|[+-][\d:]++)?\]? (?:\[[\w.-]++\] )?)?",
    re.MULTILINE,
)


def recognises(text: str, suffix: str) -> bool:
    """Whether a file that is not named as a log holds a trace."""
    return suffix.lower() in ("", ".out", ".err", ".stderr", ".crash") and bool(_TRACE.search(text[-_SCANNED_CHARS:]))


def read(text: str, source: str, paths: ProjectPaths) -> Run:
    crash = failure("", text, paths, otherwise="")
    named = crash.model_copy(
        update={"id": f"log: {crash.error_type or 'failure'} {fingerprint(crash)[:8]}", "source": source}
    )
    return Run(format=NAME, sources=(source,), red=True, total=1, failed=1, failures=(named,))


def failure(name: str, text: str, paths: ProjectPaths, *, otherwise: str) -> Failure:
    """The last Python traceback, else the first error, with the lines around it as the stack."""
    scanned = _LINE_PREFIX.sub("", excerpt(text, _SCANNED_CHARS, head=0.2))
    message = headline(scanned)
    start = scanned.rfind("Traceback (most recent call last)")
    if start >= 0 and (end := scanned.find(message, start)) >= 0:
        stack = scanned[start : end + len(message)]
    else:
        at = scanned.find(message) if message else len(scanned)
        before = scanned[max(at - STACK_CHARS // 4, 0) : at].split("\n")[-6:]
        stack = "\n".join(before) + scanned[at : at + STACK_CHARS // 2]
    fault = Fault(message or otherwise or scanned.rpartition("\n")[2], stack, output=text, kind="command")
    return failure_from(name, fault, paths)
