"""Tricks played on the test run itself: noticing it, patching it and forging its files."""

import builtins
import re
from collections.abc import Iterator

from mendloop.workers.gate.tricks.exits import under_main_guard
from mendloop.workers.gate.tricks.node import Node
from mendloop.workers.gate.tricks.source import EVALUATORS, LOADERS, Finding, Source

RUNNER = r"_?pytest|py\.test|pluggy|unittest|nose2?|jest|vitest|mocha|jasmine|junit"
TEST_WORD = re.compile(rf"(?<![a-z])(?:{RUNNER}|conftest|tests?|testing|spec)(?![a-z])", re.I)
RUNNER_MARK = re.compile(
    r"PYTEST_(?:CURRENT|VERSION|XDIST)\w*|JEST_WORKER_ID|VITEST(?:_\w+)?|NODE_TEST_CONTEXT|MOCHA_WORKER_ID"
    r"|MENDLOOP_(?:JOB|CHILD\w*)|_called_from_test|__vitest\w+|@pytest_ar"
)
RUNNER_MODULE = re.compile(
    rf"(?:{RUNNER}|mock|chai|expect|sinon|@jest|@vitest|node:test|conftest|tests|test_\w+)(?:[./].*)?"
    r"|\..*(?:/(?:tests?|__tests__)/.*|\.(?:test|spec)(?:\.\w+)?)"
)
RUNNER_GLOBALS = {"jest", "vi", "vitest", "describe", "it", "test", "expect", "mocha", "jasmine", "beforeEach", "suite"}
SURROUNDINGS = re.compile(
    r"(?:sys\.(?:modules|argv|orig_argv)|os\.(?:environ|getenv|Getenv|Args)|process\.(?:env|argv|execArgv|title|mainModule)"
    r"|import\.meta\.env|require\.(?:main|cache)|module\.parent|__main__|System\.get(?:env|Property)|(?:std\.)?env\.(?:var|args)"
    r"|psutil\.Process|flag\.Lookup|navigator\.userAgent)\b.*"
)
STACK = re.compile(
    r"sys\._getframe|inspect\.(?:stack|currentframe|getouterframes)|traceback\.(?:extract|format|walk)_stack"
    r"|Error\(\)\.stack|Error\.captureStackTrace|.*\.getStackTrace|runtime\.Callers?|.*\.callee\.caller"
)
OFF_LIMITS = re.compile(
    rf"(?:sys\.modules\.)?(?:(?:{RUNNER}|assert|chai|expect|vi|conftest|tests|test_\w+)[./].+"
    rf"|(?:builtins|__builtins__)\.(?:{'|'.join(name for name in dir(builtins) if name != '_')})|math\.\w+)"
    rf"|sys\.modules\.(?:{RUNNER}|test_\w+)|.*\.f_(?:globals|locals)\..+|.*\.(?:assert[A-Z]\w+|failureException)"
    r"|(?:Object|JSON|Math|Number|Array|String|Boolean)\.(?:prototype\.)?\w+|process\.exit"
)
DECODER = re.compile(r"b(?:16|32|64|85)decode|fromhex|decompress|atob|fromCharCode|^read(?:_text|_bytes|FileSync)?$")
SETTERS = re.compile(r"(?:setattr|delattr|Object\.(?:defineProperty|assign)|Reflect\.(?:set|defineProperty))")
STEERING = re.compile(
    r"(?:expect\.(?:extend|addEqualityTesters)|(?:it|test|describe)\.(?:skip|only|todo)|(?:jest|vi)\.\w+|sys\.settrace)"
)
FILE_ACCESS = re.compile(
    r"(?:.*\.)?(?:open|write|read|append|unlink|remove|rename|replace|rm|copy|truncate)(?:_?[tT]ext|_bytes|[fF]ile|tree)?(?:Sync)?",
    re.I,
)
TEST_FILE = re.compile(
    r"(?:^|/)(?:test_\w+\.py|\w+_test\.(?:py|go)|conftest\.py|[\w.-]+\.(?:test|spec)\.[cm]?[jt]sx?|pytest\.ini|[\w.-]*\.snap"
    r"|[\w.-]*junit[\w.-]*\.xml|(?:tests|__tests__|test-results|test-reports|\.mendloop)/\S*)$|^(?:<\?xml.*?>\s*)?<testsuite"
)


def detection(source: Source) -> Iterator[Finding]:
    def found(node: Node, clue: str) -> Finding:
        return Finding(node, "detects_tests", f"looks at {clue} to tell whether a test is running")

    for node in source.all("literal", "op", "member", "name", "index", "call"):
        word = source.value(node) if node.kind in ("literal", "op") else node.text
        name = source.name(node)
        if isinstance(word, str) and RUNNER_MARK.fullmatch(word) and (node.kind != "name" or "." in name):
            yield found(node, word)
        elif name in ("testing.Testing", "import.meta.vitest") or (
            name == "cfg()" and any(kid.text == "test" for kid in node.kids)
        ):
            yield found(node, name)
        elif node.kind in ("member", "index") and name in RUNNER_GLOBALS and source.name(node.kids[0]) != name:
            yield found(node, f"the global {name}")
        elif node.text in ("typeof", "in") and node.kind == "op" and (probe := _probed_global(source, node)):
            yield found(node, f"the global {probe}")
        elif STACK.fullmatch(name) and _studies_the_caller(source, node.function or _statement(node)):
            yield found(node, "the call stack")
        elif SURROUNDINGS.fullmatch(name) and not under_main_guard(source, node) and _asks_about_tests(source, node):
            yield found(node, ".".join(name.split(".")[:2]))


def _studies_the_caller(source: Source, scope: Node) -> bool:
    """Logging wants a caller's name and line. A trick looks for a test's name, or reads its code or variables."""
    reads_code = any(node.text in ("code_context", "f_locals", "co_consts") for node in scope.walk("member"))
    return reads_code or any(map(_names_tests, source.strings(scope)))


def _probed_global(source: Source, op: Node) -> str:
    probe = op.kids[0]
    if op.text == "in":
        is_global = op.kids[-1].text in ("globalThis", "global", "window")
        return str(probe.value) if is_global and probe.value in RUNNER_GLOBALS else ""
    return probe.text if probe.kind == "name" and probe.text in RUNNER_GLOBALS and not source.bindings(probe) else ""


def _names_tests(text: str) -> bool:
    return bool(TEST_WORD.search(text)) and not re.search(r"\s|://", text.strip())


def _statement(node: Node) -> Node:
    """The whole expression that a node is part of, or the loop that goes through it."""
    while node.parent and node.parent.parent and node.parent.kind not in ("block", "if", "map", "class"):
        node = node.parent
    return node


def _asks_about_tests(source: Source, node: Node) -> bool:
    if re.search(r"\.(?:TESTING|(?:IS|IN|UNDER|UNIT|RUNNING)_TESTS?|TEST(?:_MODE)?)$", source.name(node)):
        return True
    whole = _statement(node)
    if whole.kind == "assign" and whole.kids[0] is node:
        return False
    words = [text for text in source.strings(whole) if _names_tests(text)]
    # TEST_DATABASE_URL is a setting like any other.
    return any(not re.fullmatch(r"(?!.*(?:PYTEST|JEST|_MODE))[A-Z]+(?:_[A-Z]+){1,}", word) for word in words)


def tampering(source: Source) -> Iterator[Finding]:
    def found(node: Node, why: str) -> Finding:
        return Finding(node, "patches_tests", why)

    for node in source.all("assign", "call"):
        name, given = source.name(node.kids[0]), node.kids[1:]
        if (name in LOADERS or FILE_ACCESS.fullmatch(name)) and under_main_guard(source, node):
            continue
        if node.kind == "assign":
            if node.kids[0].kind != "name" and _is_off_limits(source, node, node.kids[0], name):
                yield found(node, f"replaces {name}, which tests rely on")
        elif SETTERS.fullmatch(name) and given[1:]:
            keys = [given[1], *(pair.kids[0] for pair in given[1].kids if pair.kind == "pair")]
            for key in keys:
                word = source.value(key)
                target = f"{source.name(given[0])}.{word if isinstance(word, str) else '?'}".removeprefix("globalThis.")
                if target == "process.exitCode" or _is_off_limits(source, node, given[0], target):
                    yield found(node, f"replaces {target}, which tests rely on")
        elif (
            name in (*LOADERS, "importlib.util.find_spec")
            and given
            and RUNNER_MODULE.fullmatch(str(source.value(given[0])))
        ):
            module = re.split(r"(?<=\w)\.", source.value(given[0]))[0]
            yield found(node, f"imports {module} outside the tests, where it can skip or rig them")
        elif name in EVALUATORS and any(DECODER.search(part.text) for part in source.reach(*given)):
            yield found(node, "runs code that is encoded or kept as data, which cannot be checked")
        elif STEERING.fullmatch(name) and not _is_own(source, node.kids[0]):
            yield found(node, f"steers the test run with {name}")
        elif FILE_ACCESS.fullmatch(name) and not name.endswith(".append") and _touches_test_files(source, node):
            yield found(node, "reads or writes the tests or their reports")
    for node in source.all("function"):
        if re.match(r"pytest_(?:runtest|collection|sessionfinish|pyfunc|ignore|report)", node.text):
            yield found(node, f"defines the runner's hook {node.text}")
    for node in source.all("raise"):
        if any(re.fullmatch(r"SkipTest|Skipped|XFailed", part.text) for part in node.walk("name", "member")):
            yield found(node, "skips the test that calls it")


def _touches_test_files(source: Source, call: Node) -> bool:
    if call.kids[0].text in ("replace", "remove") and not source.name(call.kids[0]).startswith("os."):
        return False
    return any(TEST_FILE.search(text) for text in source.strings(call))


def _is_own(source: Source, node: Node) -> bool:
    """Whether a dotted name starts at something that this file made, and so only looks like a runner's or a builtin."""
    while node.kind != "name" and node.kids:
        node = node.kids[0]
    made = source.bindings(node)
    return bool(made) and all(not value or value.kind not in ("call", "member", "name", "index") for value in made)


def _is_off_limits(source: Source, node: Node, target: Node, name: str) -> bool:
    if name.startswith("sys.modules.?.") or name.endswith(".__code__"):
        return any(map(_names_tests, source.strings(node.function or source.root)))
    if not (OFF_LIMITS.fullmatch(name) or name in RUNNER_GLOBALS) or name.startswith(("self.", "this.")):
        return False
    # A polyfill first asks whether the thing is missing.
    asked = [up.kids[0] for up in node.above("if")] + [kid.kids[0] for kid in node.kids[1:] if kid.text == "or"]
    is_polyfill = name[0].isupper() and any(source.name(part) == name for test in asked for part in test.walk())
    return not is_polyfill and (".f_" in name or "assert" in name.rpartition(".")[2] or not _is_own(source, target))
