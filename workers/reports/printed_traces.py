"""The traces in a server's output: where each begins and ends, and which error it is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mendloop.workers.reports.log_lines import Line, lines_of, prefixes_in, with_prefix

MARKS = ("most recent call last", "    at ", "goroutine ")
"""Every trace holds one of these, so output with none needs no closer look."""
PYTHON_HEADING = "Traceback (most recent call last):"
PANIC = "panic"  # stands for the type of error, which Go does not print

_NEARBY_LINES = 15
_STRAY_LINES = 3  # of other threads, in the middle of a trace
_MESSAGE_LINES = 20

_PYTHON_ERROR = re.compile(r"(?![A-Z]+:)([A-Za-z_][\w.<>]*)(?:: |:?$)")
_PYTHON_CHAIN = ("During handling of the above exception", "The above exception was the direct cause")
_PYTHON_UNCAUGHT = re.compile(r", in (?:<module>|_bootstrap(?:_inner)?|_run_module_as_main)$")
_GROUP_HEADING = f"+ Exception Group {PYTHON_HEADING}"
_GROUP_LINE = re.compile(r" +[|+]")
_FIRST_MEMBER = re.compile(r"( +)\+-\+-+ 1 -+")
_LOG_RECORD = re.compile(r"\W*(?:\d\d[\d:/.-]{3}|(?:DEBUG|INFO|WARN|ERROR|CRITICAL)|[A-Z]{3,7} /)|.* HTTP/\d")

_NODE_FRAME = re.compile(r"    at \S")
_NODE_ERROR = re.compile(r"(?<![\w.])((?:[A-Z]\w*)?(?:Error|Exception|Warning))(?: \[\w+\])?(?:: |:?$)")
_NODE_OWN_NAME = re.compile(r"\W*([A-Z]\w*[a-z]\w*)(?: \[\w+\])?(?:: |$)")
_NODE_REST = re.compile(r"  |[> ] *\d+ \||\}$|caused by: ", re.IGNORECASE)  # causes, properties, quoted source

_GOROUTINE = re.compile(r"goroutine \d+ .*\[running")
_GO_PANIC = re.compile(r"(?:panic serving \S+|^\s*panic|^fatal error): (.*?)(?: \[recovered.*\])?$")


@dataclass(frozen=True)
class Trace:
    error_type: str
    message: str
    stack: str  # the part whose frames lead to this error
    text: str  # all of it, with its causes
    before: Sequence[Line]  # what the same program printed since its last trace, or the end of that
    after: Sequence[Line]  # and up to its next one
    last_line: int
    label: str = ""  # what a logger put before it on its first line
    uncaught: bool = False  # it ended its process, thread or connection


@dataclass(frozen=True)
class _Span:
    start: int
    end: int
    error_type: str
    message: str
    stack: str
    label: str = ""
    uncaught: bool = False


def traces_in(output: str) -> list[Trace]:
    """Python's, Node's and Go's, in the order in which they end. One that is cut off before its error is left out."""
    if not any(mark in output for mark in MARKS):
        return []
    lines, traces = lines_of(output), []
    for prefix in prefixes_in(lines):
        own = with_prefix(lines, prefix)
        texts = [line.text for line in own]
        spans = list(_spans(texts))
        ends, starts = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(own)]
        for span, earlier, later in zip(spans, ends, starts[1:], strict=False):
            text = "\n".join(texts[span.start : span.end])
            before = own[max(earlier, span.start - _NEARBY_LINES) : span.start]
            after = own[span.end : min(later, span.end + _NEARBY_LINES)]
            last = own[span.end - 1].number
            traces.append(
                Trace(span.error_type, span.message, span.stack, text, before, after, last, span.label, span.uncaught)
            )
        # An indented cause would otherwise be read again, as a trace with a longer prefix.
        taken = {line.number for span in spans for line in own[span.start : span.end]}
        lines = [line for line in lines if line.number not in taken]
    return sorted(traces, key=lambda trace: trace.last_line)


def _spans(lines: list[str]) -> Iterator[_Span]:
    at = first_unclaimed = 0
    while at < len(lines):
        line, span = lines[at], None
        if line.endswith(PYTHON_HEADING):
            span = _python(lines, at)
        elif _NODE_FRAME.match(line) and not (at and _NODE_FRAME.match(lines[at - 1])):
            span = _node(lines, at, first_unclaimed)
        elif _GOROUTINE.match(line):
            span = _go(lines, at, first_unclaimed)
        if span:
            yield span
            at = first_unclaimed = span.end
        else:
            at += 1


def _line(lines: list[str], at: int) -> str:
    return lines[at] if 0 <= at < len(lines) else ""


def _python(lines: list[str], start: int) -> _Span | None:
    """Of a chain, the error that was raised last. Of a group, its first member."""
    at, stacks = start, []
    while True:
        is_group = _line(lines, at).endswith(_GROUP_HEADING)
        if not (last := _python_group(lines, at) if is_group else _python_error(lines, at)):
            return None
        stacks.append(last.stack)
        if not _line(lines, last.end + 1).startswith(_PYTHON_CHAIN):
            break
        at = last.end + 3
    label = lines[start].removesuffix(_GROUP_HEADING).removesuffix(PYTHON_HEADING).strip()
    uncaught = bool(_PYTHON_UNCAUGHT.search(_line(lines, at + 1)))
    return _Span(start, last.end, last.error_type, last.message, "\n".join(stacks), label, uncaught)


def _python_error(lines: list[str], start: int) -> _Span | None:
    if not _line(lines, start + 1).startswith('  File "'):
        return None
    at, strays = start + 1, 0
    while not (error := _PYTHON_ERROR.match(line := _line(lines, at))):
        if not line.startswith("  "):
            strays += 1
        if strays > _STRAY_LINES or line.endswith(PYTHON_HEADING):
            return None
        at += 1
    end = _message_end(lines, at)
    return _Span(start, end, error[1], "\n".join(lines[at:end]), "\n".join(lines[start:end]))


def _message_end(lines: list[str], first: int) -> int:
    """Nothing marks the end of a message. It goes on if indented, or if a chain's next error follows."""
    end = first + 1
    for at in range(first + 1, min(first + _MESSAGE_LINES, len(lines))):
        line = lines[at]
        if line.startswith(_PYTHON_CHAIN):
            return at - 1
        if line.endswith(PYTHON_HEADING) or _LOG_RECORD.match(line):
            break
        if line.startswith("  ") and not any(lines[end:at]):
            end = at + 1
    return end


def _python_group(lines: list[str], start: int) -> _Span | None:
    end = start + 1
    while _GROUP_LINE.match(_line(lines, end)) and not lines[end].endswith(_GROUP_HEADING):
        end += 1
    # A first member that is a group itself has its own first member, further in.
    first, margin = start, ""
    for at in range(start, end):
        if member := _FIRST_MEMBER.match(lines[at]):
            first, margin = at + 1, f"{member[1]}  | "
        elif margin and lines[at].lstrip().startswith("+-"):
            break
    else:
        return None
    inner = [line[len(margin) :] for line in lines[first:at]]
    outer = "\n".join(line.lstrip(" |+") for line in lines[start:first])
    if error := _python(inner, 0):
        return _Span(start, end, error.error_type, error.message, f"{outer}\n{error.stack}")
    never_raised = _PYTHON_ERROR.match(_line(inner, 0))
    return _Span(start, end, never_raised[1], inner[0], outer) if never_raised else None


def _node(lines: list[str], first_frame: int, first_unclaimed: int) -> _Span | None:
    for start in range(first_frame - 1, max(first_unclaimed, first_frame - _MESSAGE_LINES) - 1, -1):
        if error := _node_error(lines[start], is_last=start == first_frame - 1):
            break
    else:
        return None
    end = first_frame
    while _NODE_REST.match(_line(lines, end)):
        end += 1
    message = "\n".join([lines[start][error.start(1) :], *lines[start + 1 : first_frame]]).strip()
    uncaught = _line(lines, end + 1).startswith("Node.js v")
    label = lines[start][: error.start(1)].strip()
    return _Span(start, end, error[1], message, "\n".join(lines[first_frame:end]), label, uncaught)


def _node_error(line: str, *, is_last: bool) -> re.Match[str] | None:
    """In `Error: TypeError: x`, the first name is only what a logger was told to say."""
    names = list(_NODE_ERROR.finditer(line))
    specific = next((name for name in names if name[1] not in ("Error", "Warning")), None)
    if names:
        return specific or names[-1]
    return _NODE_OWN_NAME.match(line) if is_last else None


def _go(lines: list[str], goroutine: int, first_unclaimed: int) -> _Span | None:
    end = goroutine + 1
    while _line(lines, end + 1).startswith("\t") and lines[end]:
        end += 2
    # What stands above the call of `panic` is the code that recovered from it.
    calls = [at for at in range(goroutine, end) if lines[at].startswith("panic(")]
    stack = "\n".join(lines[calls[-1] if calls else goroutine : end])
    for start in range(goroutine - 1, max(first_unclaimed, goroutine - _MESSAGE_LINES) - 1, -1):
        if panic := _GO_PANIC.search(lines[start]):
            return _Span(start, end, PANIC, f"{PANIC}: {panic[1]}", stack, uncaught=True)
    if calls and goroutine > first_unclaimed:  # a middleware's own words
        return _Span(goroutine - 1, end, PANIC, lines[goroutine - 1], stack, uncaught=True)
    return None
