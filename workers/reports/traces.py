"""Stack frames and the error itself, found in the text of a trace."""

import re

from mendloop.workers.reports.limits import MAX_FRAMES
from mendloop.workers.reports.model import Frame
from mendloop.workers.reports.paths import ProjectPaths

_LINE_CHARS = 600
_SOURCE = (
    r"(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|clj|cs|fs|vb|rb|php|swift|mm?|dart|exs?|erl|lua|zig"
    r"|c|cc|cpp|cxx|h|hpp|sh|bats|pl|pm|t|feature)"
)
_PATH = rf"(?P<file>(?:[A-Za-z]:|file:|webpack:)?[\w.@~+/\\-]{{1,300}}\.{_SOURCE})"
_LINE = r"(?P<line>\d{1,9})"

# Python prints the innermost frame last; the others print it first.
_PYTHON = re.compile(rf'File "(?P<file>[^"]+)", line {_LINE}(?:, in (?P<function>\S+))?')
_FAULT_HANDLER = re.compile(rf'File "(?P<file>[^"]+)", line {_LINE} in (?P<function>\S+)')  # innermost first
_PYTEST = re.compile(rf"^(?P<file>(?:[A-Za-z]:)?[^\s:]+\.py):{_LINE}:(?: in (?P<function>\S+)| [\w.]*)?$")
_JVM = re.compile(rf"^at (?:\S*/)?(?P<function>[\w$.<> -]+)\((?P<file>[\w$-]+\.\w+):{_LINE}\)")
_FRAMES = (
    _FAULT_HANDLER,
    _PYTHON,
    _PYTEST,
    _JVM,
    re.compile(rf"^at (?P<function>[^(]+)\(.*\) in (?P<file>.+):line {_LINE}"),  # .NET
    re.compile(rf"^(?:at )?(?:async )?(?P<function>[^(:]+?) \((?P<file>.+?):{_LINE}:\d+\)(?: \{{)?$"),  # Node
    re.compile(rf"^at (?:async )?(?P<file>[^(]+?):{_LINE}:\d+(?: \{{)?$"),  # Node and Rust, with no function
    re.compile(rf"^❯ (?:(?P<function>\S+) )?(?P<file>\S+?):{_LINE}:\d+$"),  # Vitest
    re.compile(rf"(?<![\w.@~+/\\-]){_PATH}(?::line |:|\(|,? line ){_LINE}"),  # Go, Rust, compilers and the rest
)
_DEFINITION = re.compile(r"^(?:> +)?(?:async )?def (\w+)\(")
_CALL = re.compile(r"^(?:\d+: (?P<rust>\S+)|(?P<go>[\w./-]+\.[\w.*()\[\]]+)\([^()]*\))$")

_TYPE = r"(?>(?:[A-Za-z_][\w$]*+\.)*)(?:[A-Z][\w$]*)?(?:Error|Exception|Failure|Failed|Interrupt|Exit|Timeout)"
_TYPED = re.compile(rf"(?:Uncaught |Exception in thread \"[^\"]*\" |Caused by: )?({_TYPE})(?: \[\w+\])?(?::|$| : )")
_HEADLINES = (
    re.compile(r"^(?:panic|fatal error): "),
    _TYPED,
    re.compile(r"(?i)(?:.*\W)?(?:error|fatal|exception|not found|segmentation fault|killed)\b"),
    re.compile(r"(?i).*\bfail"),
)
_FATAL_PYTHON = "Fatal Python error: "
_PYTEST_ERROR = re.compile(r"(?>(?:^E   .*\n?)+)", re.MULTILINE)
_PYTEST_RAISED = re.compile(r"\.py:\d+: ([A-Z]\w+)$")
_BANNER = re.compile(
    r"● Test suite failed to run|.* › .*─{3}$|Traceback \(most|=== [A-Z]+ |--- FAIL|FAILED:$|# |[\W_]*$"
)


def frames_in(text: str, paths: ProjectPaths) -> tuple[Frame, ...]:
    frames = [
        Frame(file=paths.locate(file) or file, line=line, function=function, in_project=bool(paths.locate(file)))
        for file, line, function in places_in(text)
    ]
    # A deep library stack must not push the project's own frames out.
    kept = [frame for depth, frame in enumerate(frames) if frame.in_project or depth < MAX_FRAMES // 2]
    return tuple(kept[:MAX_FRAMES])


def places_in(text: str) -> list[tuple[str, int, str]]:
    """File, line and function of every frame in the text, innermost first, from the root cause's for the JVM."""
    python: list[tuple[str, int, str]] = []
    causes: list[list[tuple[str, int, str]]] = [[]]
    is_python = ".py:" in text
    named = ""  # pytest, Go and Rust name the function on an earlier line than its place
    for line in _lines(text):
        if line.startswith("Caused by: "):
            causes.append([])
        if definition := _DEFINITION.match(line):
            named = named or definition[1]
        elif call := _CALL.match(line):
            if not is_python:
                named = call["rust"] or call["go"]
        elif match := _frame_in(line):
            file, function = match["file"], (match.groupdict().get("function") or named).strip()
            if match.re is _JVM:
                file = "/".join([*function.split(".")[:-2], file])
            places = python if match.re in (_PYTHON, _PYTEST) else causes[-1]
            places.append((file, int(match["line"]), function))
            named = ""
    return list(dict.fromkeys([*reversed(python), *(place for cause in reversed(causes) for place in cause)]))


def _frame_in(line: str) -> re.Match[str] | None:
    if ":" not in line and "line " not in line and "(" not in line:
        return None
    return next(filter(None, (pattern.search(line) for pattern in _FRAMES)), None)


def headline(text: str) -> str:
    """The line of a trace or log that says what went wrong, or "" when none does."""
    if marked := _PYTEST_ERROR.search(text):
        lines = [line[1:].strip() for line in _lines(marked[0])]
        return next((line for line in lines if _TYPED.match(line)), lines[0]) if _PYTHON.match(lines[0]) else lines[0]
    lines, raw = _lines(text), text.splitlines()
    if fatal := next((line[line.index(_FATAL_PYTHON) :] for line in lines if _FATAL_PYTHON in line), None):
        return fatal
    if start := max((at + 1 for at, line in enumerate(lines) if _PYTHON.match(line)), default=0):
        margin = raw[start - 1].index("File ")  # the exception is the first line that starts left of the last frame
        if raised := next((line for line in raw[start:] if line[:margin].strip()), None):
            return raised.strip()
    for at, line in enumerate(lines):
        if "panicked at " in line:
            return lines[at + 1] if line.endswith(":") and at + 1 < len(lines) else line.partition("panicked at ")[2]
    return next((line for pattern in _HEADLINES for line in lines if pattern.match(line)), "")


def message_in(stack: str) -> str:
    """The message of a failure that came as one text: what precedes the frames, or for Python follows them."""
    if ("panicked at " in stack or _PYTHON.search(stack) or _PYTEST_ERROR.search(stack)) and (line := headline(stack)):
        return line
    message: list[str] = []
    for line in stack.splitlines():
        if message and line.lstrip().startswith(("at ", "❯ ", "goroutine ")):
            break
        if message or not _BANNER.match(line[:_LINE_CHARS].strip()):
            message.append(line)
    return "\n".join(message).strip()


def error_type_in(message: str, trace: str) -> str:
    if message.startswith("assert "):  # pytest leaves the type out
        return "AssertionError"
    typed = _TYPED.match(_first(message)) or _PYTEST_RAISED.search(trace[-_LINE_CHARS:]) or _TYPED.match(_first(trace))
    typed = typed or _TYPED.match(_first(headline(trace)))
    return typed[1] if typed else ""


def _first(text: str) -> str:
    return text[:_LINE_CHARS].partition("\n")[0]


def _lines(text: str) -> list[str]:
    return [line[:_LINE_CHARS].strip() for line in text.splitlines()]
