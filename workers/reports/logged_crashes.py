"""Which of a server's traces are crashes, and which request caused each."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mendloop.workers.reports.case import Fault
from mendloop.workers.reports.grouping import fingerprint
from mendloop.workers.reports.limits import STACK_CHARS
from mendloop.workers.reports.log_lines import Line
from mendloop.workers.reports.model import Failure
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.printed_traces import Trace, traces_in
from mendloop.workers.reports.same_crash import error_kind, function_names, statement_at
from mendloop.workers.reports.tally import excerpt, failure_from
from mendloop.workers.system.masking import clean

_ADJACENT_LINES = 3
_REQUEST = re.compile(
    r'\b(?P<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +"?(?P<target>(?:/|https?://)[^\s"]*)(?: HTTP/[\d.]+)?"?'
    r"(?: +(?P<status>[1-5]\d\d)\b(?P<timed> in \d)?)?"
)
_NAMED_PATH = re.compile(r"Internal Server Error: (?P<django>/\S*)|Exception on (?P<flask>/\S*) \[(?P<method>\w+)\]")
_LEVEL = re.compile(
    r"\b(?:ERROR|CRITICAL|FATAL)\b|⨯|\[error\b"
    r"|(?P<warning>\b(?:WARN|WARNING|DEBUG)\b|(?i:(?:^|[\[=] ?|\d |Z )(?:warn|warning|debug)\b)|⚠)"
)
_RELOAD = re.compile(r"(?i)\b(?:reloading|restarting|rerunning)\b")
_LOADING = re.compile(r", in <module>$|\b(?:Module\._compile|ModuleJob\.\w+|ModuleLoader\.\w+) \(", re.MULTILINE)
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_COMPILE_ERRORS = ("TSError", "TransformError", "ModuleBuildError")
_UNPARSED_FILE = re.compile(r'^ *File "[^"<]+", line \d+$|node:internal/modules/', re.MULTILINE)
_STOPPED = re.compile(r"^[ |]*(?:[\w.]+\.)?(?:KeyboardInterrupt|SystemExit)\b", re.MULTILINE)
_CLIENT_LEFT = re.compile(r"ClientDisconnect|WebSocketDisconnect|UnreadablePostError|ResponseAborted|CancelledError")
_CONNECTION_LOST = re.compile(
    r"BrokenPipeError|Connection(?:Reset|Aborted)Error|\b(?:EPIPE|ECONNRESET)\b|Error: (?:request )?aborted$"
    r"|net/http: abort Handler"
)
_REFUSAL = re.compile(r"^  status(?:Code)?: 4\d\d\b", re.MULTILINE)


@dataclass(frozen=True)
class Request:
    text: str  # such as "GET /cart?id=3"
    status: int | None = None
    line: int = -1
    follows_its_trace: bool = False


@dataclass(frozen=True)
class LoggedError:
    trace: Trace
    request: Request | None

    @property
    def text(self) -> str:
        """As a log of its own, which reads as the same error."""
        request = f"{self.request.text} {self.request.status or ''}".strip() if self.request else ""
        return f"{request}\n{self.trace.text}".lstrip("\n")

    @property
    def last_line(self) -> int:
        return max(self.trace.last_line, self.request.line if self.request else 0)

    @property
    def answered_500(self) -> bool:
        return bool(self.request and self.request.status == 500)

    def failure(self, paths: ProjectPaths) -> Failure:
        trace = self.trace
        fault = Fault(trace.message, trace.stack, trace.error_type, kind="command")
        failure = failure_from("", fault, paths).model_copy(update={"stack": excerpt(self.text, STACK_CHARS)})
        name = f"log: {failure.error_type} {_identity(failure)[:8]}"
        request = f"\n({clean(self.request.text)})" if self.request else ""
        return failure.model_copy(update={"id": name, "message": failure.message + request})

    def is_noise(self) -> bool:
        """Whether it is no crash: a stop, a client that left, a half-typed file, a warning or a handled error."""
        trace = self.trace
        if _STOPPED.search(trace.text) or _CLIENT_LEFT.search(trace.error_type) or _is_half_typed(trace):
            return True
        if trace.error_type.endswith("Warning") or trace.error_type == "Trace":
            return not (self.answered_500 or trace.uncaught)
        if self.answered_500:
            return False
        return bool(_CONNECTION_LOST.search(trace.message)) or (not trace.uncaught and _was_handled(trace))

    def is_the_projects(self, failure: Failure) -> bool:
        """A trace that never enters the project's code counts only if it made a request fail."""
        return self.answered_500 or any(frame.in_project for frame in failure.frames)


def errors_in(output: str) -> Iterator[LoggedError]:
    claimed: set[int] = set()
    for trace in traces_in(output):
        request = _request_of(trace, claimed)
        if request:
            claimed.add(request.line)
        yield LoggedError(trace, request)


def _identity(failure: Failure) -> str:
    """The type and the place. A message often quotes the request, and a line number moves with every edit."""
    if not (frame := next((frame for frame in failure.frames if frame.in_project), None)):
        return fingerprint(failure)
    names = sorted(function_names(frame))
    within = statement_at(frame, failure.stack) or ("" if names else str(frame.line))
    kind = error_kind(failure.error_type, failure.message)
    return hashlib.sha256(repr((kind, frame.file, names, within)).encode()).hexdigest()


def _requests(lines: Sequence[Line]) -> list[Request]:
    return [
        Request(f"{found['method']} {found['target']}", int(found["status"] or 0) or None, number, bool(found["timed"]))
        for number, text in lines
        if (found := _REQUEST.search(text))
    ]


def _request_of(trace: Trace, claimed: set[int]) -> Request | None:
    """Some servers log a request before its trace and some after, so a 500 belongs to the first trace beside it."""
    before = [logged for logged in reversed(_requests(trace.before)) if logged.line not in claimed]
    after = _requests(trace.after)
    if named := _NAMED_PATH.search(_heading(trace)):
        path = named["django"] or named["flask"]
        same = (
            logged for logged in after if logged.status == 500 and logged.text.partition("?")[0].endswith(f" {path}")
        )
        return next(same, Request(f"{named['method'] or ''} {path}".strip(), 500))
    adjacent = {line.number for line in trace.before[-_ADJACENT_LINES:]}
    earlier = [logged for logged in before if logged.line in adjacent and not logged.follows_its_trace]
    if _level(trace) == "warning":
        earlier, after = [], after[:1]
    failed = (logged for logged in (*earlier, *after) if logged.status and logged.status >= 500)
    begun = (logged for logged in before[:1] if not logged.status)
    return next(failed, None) or next(begun, None)


def _heading(trace: Trace) -> str:
    return trace.label or (trace.before[-1].text if trace.before else "")


def _level(trace: Trace) -> str:
    found = _LEVEL.search(_heading(trace))
    if not found:
        return ""
    return "warning" if found["warning"] else "error"


def _was_handled(trace: Trace) -> bool:
    """It was logged as a warning, or with no level by a request that then got a proper answer."""
    if level := _level(trace):
        return level == "warning"
    statuses_before = [logged.status for logged in _requests(trace.before[-1:]) if logged.status]
    statuses_after = [logged.status for logged in _requests(trace.after[:_ADJACENT_LINES]) if logged.status]
    if _REFUSAL.search(trace.text) or any(400 <= status < 500 for status in statuses_before):
        return True
    return bool(statuses_after) and statuses_after[0] < 500


def _is_half_typed(trace: Trace) -> bool:
    """A file that does not parse, or one that fails to load when a save has restarted the server."""
    if trace.error_type in _COMPILE_ERRORS:
        return True
    if trace.error_type in _SYNTAX_ERRORS and _UNPARSED_FILE.search(trace.stack):
        return True
    reloads = [line.number for line in trace.before if _RELOAD.search(line.text)]
    served_since = reloads and any(logged.line > reloads[-1] for logged in _requests(trace.before))
    return bool(reloads and not served_since and _LOADING.search(trace.stack))
