"""Whether a test fails by the crash that a server logged: the same error in the same place."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mendloop.workers.reports.case import is_script
from mendloop.workers.reports.model import Failure, Frame
from mendloop.workers.reports.paths import is_library
from mendloop.workers.reports.printed_traces import PANIC, PYTHON_HEADING, Trace, traces_in
from mendloop.workers.reports.traces import places_in

_STATUS_500 = re.compile(r"(?<![\w.:/])500(?![\w:/])|Internal Server Error", re.IGNORECASE)
_GO_TEST_SAW_IT = re.compile(r"_test\.go:\d+: .*(?:\bEOF\b|\b500\b|connection reset)")
_ERROR_PAGE = re.compile(r"<pre>(.*?<br>.*?)</pre>", re.DOTALL)
_STATED_TYPE = re.compile(r"([A-Za-z_][\w.]*)(?: \[\w+\])?(?:: |$)", re.MULTILINE)
_RUNTIME_ERROR = re.compile(r"runtime error: [a-z ]*[a-z]")
_ANONYMOUS = re.compile(r"<anonymous>|<lambda>|eval|func\d+|\d+|")


@dataclass(frozen=True)
class _Error:
    type: str
    message: str
    frames: tuple[Frame, ...]
    text: str

    @property
    def place(self) -> Frame | None:
        return next((frame for frame in self.frames if frame.in_project), None)


def same_crash(crash: Failure, failure: Failure) -> bool:
    """The error may be the test's own, or one that its server printed as it answered 500."""
    logged = _own_error(crash)
    return bool(logged.type) and any(_is_same(logged, error) for error in _errors_shown(failure))


def is_about_a_500(failure: Failure) -> bool:
    return bool(_STATUS_500.search(failure.message) or _GO_TEST_SAW_IT.search(failure.stack))


def error_kind(error_type: str, message: str) -> str:
    """The type without its module. Go's runtime errors have no type but their words."""
    runtime_error = _RUNTIME_ERROR.search(message) if error_type == PANIC else None
    return runtime_error[0] if runtime_error else error_type.rpartition(".")[2]


def function_names(frame: Frame) -> set[str]:
    """Empty for a function with no name. Runners qualify names differently, so only the last part counts."""
    written = frame.function.removeprefix("async ").removeprefix("new ").replace("[...]", "").removesuffix("]")
    names = {name.rpartition(".")[2] for name in written.split(" [as ")}
    return {name for name in names if not _ANONYMOUS.fullmatch(name)}


def statement_at(frame: Frame, stack: str) -> str:
    """The line of source that Python printed for a frame, if it did."""
    place = f'{re.escape(frame.file.rpartition("/")[2])}", line {frame.line}, in {re.escape(frame.function)}'
    found = re.search(rf"{place}\n[ |]*    (\S.*)", stack)
    return found[1].strip() if found else ""


def _own_error(failure: Failure) -> _Error:
    stated = _STATED_TYPE.match(failure.message)
    return _Error(failure.error_type or (stated[1] if stated else ""), failure.message, failure.frames, failure.stack)


def _errors_shown(failure: Failure) -> Iterator[_Error]:
    yield _own_error(failure)
    # Reports give no type for a panic, and no useful one for a group.
    if not failure.error_type or failure.error_type.endswith("ExceptionGroup") or failure.error_type == PANIC:
        for trace in traces_in(failure.stack):
            if trace.text.lstrip().startswith(("panic: ", "fatal error: ", "+ Exception Group")):
                yield _printed_error(trace)
    # Express prints nothing under test, but it sends the trace, which a test can quote.
    for page in _ERROR_PAGE.findall(failure.message) or _ERROR_PAGE.findall(failure.stack):
        yield from map(_printed_error, traces_in(html.unescape(page.replace("<br>", "\n")).replace("\xa0", " ")))
    # A crash in a test's output counts only if the test complains of a 500. It may have failed for another reason.
    if is_about_a_500(failure):
        for text in (failure.stack, _with_heading(failure.output)):
            yield from map(_printed_error, traces_in(text))


def _with_heading(output: str) -> str:
    """Only the end of a test's output is kept, which may begin in the middle of a traceback."""
    start = output.find('\n  File "')
    is_cut = output.startswith("…") and start >= 0 and PYTHON_HEADING not in output[:start]
    return PYTHON_HEADING + output[start:] if is_cut else output


def _printed_error(trace: Trace) -> _Error:
    frames = tuple(
        Frame(file=file.replace("\\", "/"), line=line, function=function, in_project=not is_library(file))
        for file, line, function in places_in(trace.stack)
    )
    return _Error(trace.error_type, trace.message, frames, trace.stack)


def _is_same(logged: _Error, shown: _Error) -> bool:
    same_words = _words(logged) == _words(shown)
    same_kind = error_kind(logged.type, logged.message) == error_kind(shown.type, shown.message)
    if not same_kind and not (same_words and "Error" in (logged.type, shown.type)):
        return False  # Node names a subclass "Error" in its stack, and by its class on the console
    here, there = logged.place, shown.place
    if not here:  # a framework's own complaint, such as about a view that returned nothing
        return same_words and bool(logged.frames) and _innermost(logged) == _innermost(shown)
    if not there or not (there.file == here.file or _is_path_of(there.file, here.file)):
        return False
    names, other_names = function_names(here), function_names(there)
    if names & other_names:
        # One file may have many methods of one name, such as the `get` of each view.
        return here.line == there.line or not shown.text or statement_at(here, logged.text) in shown.text
    if not names and not other_names:
        return here.line == there.line or same_words
    # Jest names a frame after the word at its position, and not after its function.
    return is_script(here.file) and here.line == there.line and same_words


def _is_path_of(printed: str, project_file: str) -> bool:
    return printed.startswith(("/", "file://")) and printed.endswith(f"/{project_file}")


def _words(error: _Error) -> str:
    first = error.message.partition("\n")[0]
    stated = _STATED_TYPE.match(first)
    return re.sub(r"\d+", "#", first[stated.end() :] if stated else first)


def _innermost(error: _Error) -> list[tuple[str, str]]:
    return [(frame.file.rpartition("/")[2], frame.function) for frame in error.frames[:1]]
