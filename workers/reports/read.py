"""A file or folder, recognised by its content and read into one run."""

import os
import stat
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from mendloop.workers.reports.formats import log
from mendloop.workers.reports.limits import MAX_BYTES, MAX_CASES, MAX_FILES, MAX_NODES, LimitError, require_within
from mendloop.workers.reports.model import EmptyError, Failure, NotAReportError, ReportError, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.recognise import runs_in, runs_printed
from mendloop.workers.reports.sniff import is_recording, might_be_report, named_like_report
from mendloop.workers.reports.tally import merge
from mendloop.workers.reports.watched import COMPANIONS, RESULT
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode

__all__ = ["merge", "read_console", "read_output", "read_report"]

_LOG_SUFFIXES = (".log", ".txt")
# Each stands once in a case, so that a file with too many is refused before it is parsed.
_XML_CASE_MARKS = (b"<testcase", b"<UnitTestResult ")
_CASE_MARKS = (*_XML_CASE_MARKS, b'"Action":"pass"', b'"status"', b'"nodeid"')
_UNKNOWN = (
    "not a test report in a known format (JUnit, TRX, TAP, CTRF, HAR, result.json, or a runner's own JSON or output)"
)


def read_report(
    path: Path, root: Path, *, logs: bool = True, confined: bool = False, design: Sequence[str] = ()
) -> Run:
    """Read a report, a run folder, or a folder of reports from one execution.

    With `logs`, plain text is a failure too. With `confined`, nothing outside the project is read.
    Recorded calls are held against the contracts that `design` names, and against the units' own.
    """
    paths = ProjectPaths(root)
    try:
        if not path.is_dir():
            return _read_file(path, paths, logs, confined, design)
        if (path / RESULT).exists():
            return _read_file(path / RESULT, paths, logs, confined, design)
        # Text beside reports is their console output, as in Surefire's folder.
        runs = list(_read_folder(path, paths, False, confined, design))
        runs = runs or list(_read_folder(path, paths, logs, confined, design))
    except OSError as error:
        raise ReportError(f"cannot be read: {error.strerror}") from None
    if not runs:
        raise NotAReportError("the folder holds no test report")
    return merge(runs)


def read_console(output: Path, source: str, root: Path) -> Run | None:
    """The tests that a command named in its output, if its runner is one that does."""
    try:
        text = _load(output)
    except (NotAReportError, LimitError):
        return None
    runs = runs_printed(text, source, ProjectPaths(root))
    return merge(runs) if runs else None


def read_output(command: str, exit_code: int, output: str, root: Path) -> Failure:
    """The failure of a command that left no report."""
    return log.failure(clean(f"$ {command}"), output, ProjectPaths(root), otherwise=f"exited with code {exit_code}")


def _read_folder(folder: Path, paths: ProjectPaths, logs: bool, confined: bool, design: Sequence[str]) -> Iterator[Run]:
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names if might_be_report(name))
    files = sorted(islice(found, MAX_FILES + 1))
    require_within(len(files), MAX_FILES, "files in a folder")
    cases = 0
    for file in files:
        try:
            run = _read_file(file, paths, logs, confined, design)
        except NotAReportError:
            continue
        except ReportError as error:  # the broken file may be the red one
            raise type(error)(f"{file.relative_to(folder)}: {error}") from None
        cases += run.total
        require_within(cases, MAX_CASES, "test cases")
        yield run


def _read_file(path: Path, paths: ProjectPaths, logs: bool, confined: bool, design: Sequence[str]) -> Run:
    real = Path(os.path.realpath(path))
    if confined and not real.is_relative_to(paths.root):
        raise NotAReportError("a link that leads out of the project")
    if path.name == "triage.json" or (path.name in COMPANIONS and path.with_name(RESULT).exists()):
        raise NotAReportError("part of a run folder, whose report is result.json")
    is_log = path.suffix.lower() in _LOG_SUFFIXES
    text = _load(real)
    logs = logs and not is_recording(path.name, text)
    if not text.strip():
        if named_like_report(path):
            raise EmptyError("incomplete: the file is empty")
        raise NotAReportError("the file is empty")
    place = Path(os.path.realpath(path.parent), path.name)
    source = clean(str(place.relative_to(paths.root) if place.is_relative_to(paths.root) else place))
    try:
        runs = runs_in(text, source, paths, design)
    except ReportError as error:
        if isinstance(error, LimitError) or not (logs and is_log):
            raise
        runs = []
    # A log may quote something that resembles an empty report.
    if runs and not (logs and is_log and not any(run.total or run.red for run in runs)):
        return merge(runs).model_copy(update={"sources": (source,)})
    if logs and (is_log or log.recognises(text, path.suffix)):
        return log.read(text, source, paths)
    if path.suffix.lower() == ".har":
        raise ReportError('a HAR must be a JSON object with "log" and "entries"')
    if path.name == RESULT:
        raise ReportError('result.json must be a JSON object with a "failures" list')
    raise NotAReportError(_UNKNOWN)


def _load(path: Path) -> str:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise NotAReportError("not a regular file")
    with path.open("rb") as file:
        head = file.read(4096)
        if b"\0\0" in head[:256].rstrip(b"\0") and not head.startswith(b"<"):  # UTF-16 text has only single zeros
            raise NotAReportError("a binary file")
        require_within(status.st_size, MAX_BYTES, "bytes")
        data = head + file.read(status.st_size)
    narrow = data.replace(b"\0", b"")  # so that the marks are found in UTF-16 too
    is_xml = head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    marks = _XML_CASE_MARKS if is_xml else _CASE_MARKS
    for mark in marks:
        require_within(narrow.count(mark), MAX_CASES, "test cases")
    nodes = 0 if is_xml else sum(map(data.count, (b"{", b"[", b",")))
    require_within(max(nodes, data.count(b"<"), data.count(b"\n")), MAX_NODES, "lines, tags or values")
    return decode(data).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
