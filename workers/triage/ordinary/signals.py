"""The signals that tell a fault of the environment from a bug in the code, and give the class of failure.

`SIGNALS` lists them in the order in which they are tried. The first that applies decides, and its name is recorded with
the verdict. The first paragraph of each docstring is shown to users: see `triage/catalogue.py`.

Signals read the error that was raised and its causes. They ignore compared values, quoted text, source lines and the
names of tests, so `assert reason == "Connection refused"` is a bug.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from mendloop.events.model.verdict import Category
from mendloop.workers.reports.crashes import FATAL
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.ordinary.errors import Raised


@dataclass(frozen=True)
class Diagnosis:
    category: Category
    confidence: float
    behaviour: str
    """Completes a sentence that starts with the test's name."""
    quote: str
    failure_class: str = ""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# The ways in which an environment fails, by the name that follows `blocker:` in the failure class.
OBSTACLES = {
    "port_taken": _any_of(
        r"\bEADDRINUSE|address (?:already )?in use|AddrInUse|port .{0,12}(?:in use|allocated)|端口.{0,8}占用"
    ),
    "disk_full": _any_of(r"\bENOSPC|\bEDQUOT|no space left|disk (?:is full|quota)|StorageFull|磁盘.{0,4}(?:满|不足)"),
    "disk_fault": _any_of(
        r"\bEROFS|\bEIO\b|read-?only ?file ?system|input/output error|disk i/o error|stale file handle"
    ),
    "resource_limit": _any_of(
        r"\bE[MN]FILE|\bENOMEM|\bEAGAIN|\bEFBIG|too many (?:open files|connections|clients)|cannot allocate memory",
        r"resource temporarily unavailable|file too large|(?:start|create) (?:new )?(?:native )?thread",
    ),
    "resource_locked": _any_of(
        r"\bEBUSY|\bETXTBSY|SQLITE_BUSY|database (?:table )?is locked|resource busy|text file busy",
        r"lock .{0,20}could not be acquired|lock wait timeout",
    ),
    "network": _any_of(
        r"\bECONN(?:REFUSED|RESET|ABORTED)|\bE(?:HOST|NET)UNREACH|\bENOTFOUND|\bEAI_AGAIN|\bETIMEDOUT|socket hang up",
        r"connection ?(?:refused|reset|aborted|timed out)|ConnectionError|Connect(?:Error|Exception|Timeout)",
        r"(?:network|host) is unreachable|no route to host|no such host|UnknownHostException|gaierror|getaddrinfo",
        r"name resolution|name or service not known|RemoteDisconnected|(?:failed to|could not|couldn't|can't) connect",
        r"could not resolve host|(?:read|connect|handshake|socket|i/o)[ .]?time(?:d )?out|urlopen error timed out",
        r"fetch failed|cannot connect to|net::ERR_(?:CONNECTION|NAME|NETWORK|INTERNET)|连接(?:被拒绝|超时|被重置)",
        r"\b(?:502|503|504|429)\b.{0,30}(?:bad gateway|unavailable|gateway time|too many requests)",
        r"certificate has expired",
    ),
    "permission": _any_of(r"\bEACCES|\[Errno (?:1|13)\]|os error 13|kind: PermissionDenied|AccessDeniedException: /"),
    "killed": _any_of(
        r"\bSIG(?:KILL|TERM)\b|signal:? (?:9|15|killed)\b|(?:code|status):? (?:137|143|-9|-15)\b|\bKilled$|OOMKilled",
        r"worker '' crashed|forked VM terminated|worker (?:process )?(?:exited|terminated) unexpectedly",
    ),
}
# Types of error that mean a mistake in the code, whatever their message goes on to say.
_MISTAKE = re.compile(
    r"(?:[\w$]+\.)*(?:Type|Key|Index|Name|Attribute|Value|Reference|Range|Syntax|Import|ModuleNotFound|NotImplemented"
    r"|NullPointer|IllegalArgument|ClassCast|FileNotFound)(?:Error|Exception)\b(?!: fetch failed|.*Too many open)"
)
# A line that passes on an `[Errno N]`, and is neither part of a diff nor a comparison.
_RELAYED = re.compile(r"""(?![-+?]|.*(?:[=!]=|(?i:expect|want|should)))[^'"]*(\[Errno \d+\][^'"]*).*""")
_TIMEOUT = _any_of(r"time[d ]*out\b|TimeoutE|deadline exceeded|超时")
_WAITS_ON_OTHERS = _any_of(
    r"\b(?:socket|urllib3?|urlopen|requests|httpx|aiohttp|https?|net|fetch|axios|grpc|redis|psycopg2?)\b(?!:)",
    r"\b(?:reqwest|TcpStream|HttpClient|websockets?)\b",
)
_NO_FILE = _any_of(
    r"FileNotFound|NoSuchFile|\bENOENT|no such file",
    r"(?:file|path|directory|artifact)\b.{0,80}(?:not found|not exist|missing)",
    r"\.(?:json|ya?ml|toml|csv|txt|md|html|xml|sql)\W? (?:is |was )?(?:missing|not found|does not exist)",
    r"missing (?:\w+ )?(?:file|artifact)|kind: NotFound|TemplateNotFound|文件不存在|找不到.{0,10}文件",
)
_NO_DATA_MODULE = re.compile(
    r"(?:find module|load url|resolve import) \W?[./][^\s'\"]*\.(?:json|ya?ml|csv|txt|html|css|node)\b"
)
_NO_MODULE = _any_of(
    r"ModuleNotFound|ImportError|no module named|cannot find (?:module|package|crate)|MODULE_NOT_FOUND|can't resolve",
    r"failed to (?:resolve import|load url)|does not provide an export|has no exported member|no required module",
    r"is not in (?:std|GOROOT)|unresolved import|undeclared crate|NoClassDefFound|ClassNotFound",
    r"package \S+ does not exist|command not found|^\S*sh: .*: not found",
    r"could not resolve dependencies|PackageNotFound|DistributionNotFound",
)
_NO_CODE = _any_of(
    r"NotImplemented|not (?:yet )?implemented|unimplemented|UnsupportedOperationException|Error: TODO\b|未实现",
    r"is not a (?:function|constructor)|is not defined|NoSuchMethod|AbstractMethodError|abstract (?:class|method)",
    r"\bundefined: \w|has no field or method|no method named|cannot find (?:symbol|function|value)",
)
_NO_ATTRIBUTE = re.compile(
    r"AttributeError: (?!'(?:NoneType|str|bytes|int|float|bool|list|tuple|dict|set)').* has no attr"
)
_NO_PARSE = _any_of(
    r"SyntaxError|IndentationError|TabError|syntax error",
    r"(?:build|compilation) (?:failed|error)|could not compile|error TS\d",
)
_NO_RESULTS = _any_of(
    r"wrote no report|holds no tests|report is refused|is not a test report|lists no failed case",
    r"run was interrupted|stream ends before",
    r"pytest exited with code [234]$|(?:runner|test host|browser)\b.*\b(?:crash|abort|disconnect)",
)
_NO_ANSWER = _any_of(
    r"EOF when reading a line|NoSuchElementException: No line found|\[y/n\]\W*Aborted",
    r"terminal prompts disabled|a terminal is required|input device is not a tty|_NO_TTY\b",
)
_LAST_LINES = 5
_BLOCKER = _any_of(r"\bblockers?\W{1,5}([a-z][\w.-]*\w)")


def simulated_outage(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A mock raised the error on purpose, and the code did not handle it. Gives `impl_bug`."""
    if any(
        re.search(r"(?:^|/)(?:mock\.py$|sinon|jest-mock|mockito)", frame.file) for frame in raised.failure.frames[:1]
    ):
        return Diagnosis(
            "impl_bug", 0.75, "lets an error from a test double escape instead of handling it", raised.headline
        )
    return None


def own_crash(raised: Raised, code: Codebase) -> Diagnosis | None:
    """A connection failed, and the test's output shows that the project's own process crashed. Gives `impl_bug`."""
    if not raised.line_with(OBSTACLES["network"]) or raised.failure.kind == "command":
        return None
    lines = [line.strip() for line in raised.failure.output.split("\n")]
    crash = next((line for line in lines if _MISTAKE.match(line) or line.startswith("panic: ")), None)
    if crash and any(file in raised.failure.output for file in code.files if not is_test(file)):
        return Diagnosis("impl_bug", 0.75, "gets no answer because the project's own process crashed", crash)
    return None


def fatal_crash(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """The process died of a fault such as a segmentation fault, with a frame in the project. Gives `impl_bug`.

    Unlike a kill, such a signal is never sent from outside.
    """
    if (line := raised.line_with(FATAL)) and any(frame.in_project for frame in raised.failure.frames):
        return Diagnosis("impl_bug", 0.85, "crashes its process in the project's own code", line)
    return None


def unanswered_question(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """The runner or a tool asked a question and got no answer; a question from a test or from the project's own code
    does not count. Gives `infra_flake` with the class `blocker:question`.
    """
    failure = raised.failure
    if failure.kind == "test" or any(frame.in_project for frame in failure.frames[:1]):
        return None
    lines = (*raised.lines, *failure.output.split("\n")[-_LAST_LINES:])
    if line := next(filter(_NO_ANSWER.search, lines), None):
        return Diagnosis(
            "infra_flake", 0.85, "asked a question that nobody can answer", line.strip(), "blocker:question"
        )
    return None


def environment_error(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A port, disk, lock, resource limit, permission or the network failed, or the process was killed. Gives
    `infra_flake` with the class `blocker:<name>`.
    """
    if _MISTAKE.match(raised.headline):
        return None
    for name, pattern in OBSTACLES.items():
        if line := raised.line_with(pattern):
            confidence = 0.9 if line == raised.headline else 0.8
            if name == "permission":  # the code may just as well have chosen a wrong path
                confidence = 0.65
            behaviour = f"was stopped by its environment ({name.replace('_', ' ')}), not by a wrong result"
            return Diagnosis("infra_flake", confidence, behaviour, line, f"blocker:{name}")
    return None


def outage_in_message(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """An assertion that compares no text has an `[Errno N]` of the environment in its own message. Gives `infra_flake`
    with the class `blocker:<name>`.
    """
    if not raised.is_assertion:
        return None
    for line in raised.failure.message.split("\n"):
        relayed = _RELAYED.fullmatch(line.strip())
        for name, pattern in OBSTACLES.items():
            if relayed and pattern.search(relayed[1]):
                behaviour = "passes on an error of its environment instead of a result"
                return Diagnosis("infra_flake", 0.6, behaviour, line.strip(), f"blocker:{name}")
    return None


def timeout(raised: Raised, code: Codebase) -> Diagnosis | None:
    """Time ran out. Gives `infra_flake` with the class `blocker:timeout` if the test uses the network, and otherwise
    `impl_bug`.
    """
    if _MISTAKE.match(raised.headline) or not (line := raised.line_with(_TIMEOUT)):
        return None
    failure, test = raised.failure, code.test_of(raised.failure)
    outline = code.outline(test.file if test else failure.file or "")
    foreign = [frame.file for frame in failure.frames[:3] if not frame.in_project]
    if _WAITS_ON_OTHERS.search("\n".join([*foreign, *outline.imports, test.text if test else ""])):
        return Diagnosis(
            "infra_flake", 0.65, "timed out waiting for another process to answer", line, "blocker:timeout"
        )
    return Diagnosis("impl_bug", 0.55, "runs out of time instead of finishing, with no sign of a network", line)


def missing_import(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A module, an imported name or a program is not there. Gives `impl_bug` with the class
    `missing_dependency_or_import`.
    """
    if (line := raised.line_with(_NO_MODULE)) and not _NO_DATA_MODULE.search(line):
        behaviour = "needs a module, name or program that is not there"
        return Diagnosis("impl_bug", 0.9, behaviour, line, "missing_dependency_or_import")
    return None


def missing_file(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A file is not there. Gives `impl_bug` with the class `missing_file_or_artifact`."""
    if line := raised.line_with(_NO_FILE) or raised.line_with(_NO_MODULE):
        return Diagnosis("impl_bug", 0.85, "needs a file that is not there", line, "missing_file_or_artifact")
    return None


def missing_implementation(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A function is absent or is a stub. Gives `impl_bug` with the class `missing_implementation`."""
    lines = () if raised.is_assertion else raised.lines
    if line := raised.line_with(_NO_CODE) or next(filter(_NO_ATTRIBUTE.search, lines), None):
        return Diagnosis("impl_bug", 0.9, "calls code that is absent or a stub", line, "missing_implementation")
    return None


def named_blocker(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A failing command prints `blocker: <name>`. Gives `impl_bug` with the class `blocker:<name>`."""
    if raised.failure.kind == "command" and (found := _BLOCKER.search(f"{raised.headline}\n{raised.failure.output}")):
        return Diagnosis("impl_bug", 0.7, "reports a blocker instead of passing", found[0], f"blocker:{found[1]}")
    return None


def does_not_compile(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """A syntax or build error kept the tests from running. Gives `impl_bug`."""
    if raised.failure.kind != "test" and (line := raised.line_with(_NO_PARSE)):
        return Diagnosis("impl_bug", 0.9, "cannot run because the code does not compile", line)
    return None


def runner_crash(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """The run broke off or left no results, and no frame is in the project. Gives `infra_flake` with the class
    `blocker:runner`.
    """
    failure = raised.failure
    if failure.kind == "test" or raised.is_assertion or any(frame.in_project for frame in failure.frames):
        return None
    first_line = failure.message.partition("\n")[0]
    if not _NO_RESULTS.search(first_line):
        return None
    return Diagnosis("infra_flake", 0.6, "left no results, so the runner itself failed", first_line, "blocker:runner")


def wrong_result(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """An assertion failed. Gives `impl_bug` with the class `validation_failure`."""
    if not raised.is_assertion:
        return None
    return Diagnosis("impl_bug", 0.8, "gets another result than it expects", raised.headline, "validation_failure")


def crash(raised: Raised, _code: Codebase) -> Diagnosis | None:
    """Any other error was raised. Gives `impl_bug`."""
    if not (raised.failure.error_type or raised.failure.frames):
        return None
    return Diagnosis("impl_bug", 0.8, "meets an error instead of a result", raised.headline)


def bare_failure(raised: Raised, _code: Codebase) -> Diagnosis:
    """Nothing is known but that a test or command failed. Gives `impl_bug`, with a confidence of only 0.5 for a command
    that printed nothing.
    """
    failure = raised.failure
    if failure.kind != "command" or failure.stack.strip() or failure.output.strip():
        return Diagnosis(
            "impl_bug", 0.55, "rejects the code, with no sign of a fault in the environment", raised.headline
        )
    return Diagnosis("impl_bug", 0.5, "ends in failure without output that shows why", raised.headline)


SIGNALS: tuple[Callable[[Raised, Codebase], Diagnosis | None], ...] = (
    simulated_outage,
    own_crash,
    fatal_crash,
    unanswered_question,
    environment_error,
    outage_in_message,
    missing_import,
    missing_file,
    missing_implementation,
    timeout,
    named_blocker,
    does_not_compile,
    runner_crash,
    wrong_result,
    crash,
    bare_failure,
)


def explain(raised: Raised, code: Codebase) -> tuple[str, Diagnosis]:
    """The first signal that applies, by name, with what it found."""
    return next((signal.__name__, diagnosis) for signal in SIGNALS if (diagnosis := signal(raised, code)))
