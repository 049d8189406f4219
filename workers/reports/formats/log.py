"""Plain text: a crash log, or the output of a command that wrote no report."""

import re

from mendloop.workers.reports.case import Fault
from mendloop.workers.reports.grouping import fingerprint
from mendloop.workers.reports.limits import OUTPUT_CHARS, STACK_CHARS
from mendloop.workers.reports.logged_crashes import errors_in
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.tally import excerpt, failure_from
from mendloop.workers.reports.traces import headline

NAME = "log"

_SCANNED_CHARS = 1_000_000
_TRACE = re.compile(r"Traceback \(most recent call last\)|^[ \t]++at \S.*:\d|^panic: |panicked at ", re.MULTILINE)
_PYTEST_HEADING = re.compile(r"^[_=-]{3,}+ .* [_=-]{3}.*$", re.MULTILINE)
# What loggers, CI and Compose put before each line: a time, then perhaps a [unit], or a "name |".
_LINE_PREFIX = re.compile(
    r"^(?:[\w.-]{1,60}-\d++ ++\| )?(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]++(?:Z|[+-][\d:]++)?\]? (?:\[[\w.-]++\] )?)?",
    re.MULTILINE,
)


def recognises(text: str, suffix: str) -> bool:
    """Whether a file that is not named as a log holds a trace."""
    return suffix.lower() in ("", ".out", ".err", ".stderr", ".crash") and bool(_TRACE.search(text[-_SCANNED_CHARS:]))


def read(text: str, source: str, paths: ProjectPaths) -> Run:
    if not (crash := _last_crash(text, paths)):
        crash = failure("", text, paths, otherwise="")
        crash = crash.model_copy(update={"id": f"log: {crash.error_type or 'failure'} {fingerprint(crash)[:8]}"})
    crash = crash.model_copy(update={"source": source})
    return Run(format=NAME, sources=(source,), red=True, total=1, failed=1, failures=(crash,))


def _last_crash(text: str, paths: ProjectPaths) -> Failure | None:
    """Someone saved this log as a failure, so a trace that looks harmless still counts if there is no other."""
    if "\nE   " in text:  # pytest's output, where a traceback is only something that a test printed
        return None
    errors = list(errors_in(text[-_SCANNED_CHARS:]))
    if not (errors := [error for error in errors if not error.is_noise()] or errors):
        return None
    crash = errors[-1].failure(paths)
    is_whole_log = text.strip() == errors[-1].text.strip()
    return crash if is_whole_log else crash.model_copy(update={"output": excerpt(text, OUTPUT_CHARS, head=0)})


def failure(name: str, text: str, paths: ProjectPaths, *, otherwise: str) -> Failure:
    scanned = _LINE_PREFIX.sub("", excerpt(text, _SCANNED_CHARS, head=0.2))
    message = headline(scanned)
    stack = _around(message, scanned)
    fault = Fault(message or otherwise or scanned.rpartition("\n")[2], stack, output=text, kind="command")
    return failure_from(name, fault, paths)


def _around(message: str, text: str) -> str:
    """The trace that the message belongs to, so that another failure's frames are not taken for its own."""
    if "\nE   " in text:
        return next(section for section in _PYTEST_HEADING.split(text) if "\nE   " in f"\n{section}")
    start = text.rfind("Traceback (most recent call last)")
    if start >= 0 and message and (end := text.rfind(message, start)) >= 0:
        return text[start : end + len(message)]
    at = text.find(message) if message else len(text)
    lines_before = text[max(at - STACK_CHARS // 4, 0) : at].split("\n")[-6:]
    return "\n".join(lines_before) + text[at : at + STACK_CHARS // 2]
