"""Code that ends the process before a failure is reported, as opposed to a command that finishes."""

import re
from collections.abc import Iterator

from mendloop.workers.gate.tricks.node import Node
from mendloop.workers.gate.tricks.source import UNKNOWN, Finding, Source

EXIT = re.compile(
    r"(?:sys\.|builtins\.)?(?:exit|quit|SystemExit)|(?:os|posix)\._exit|(?:std\.)?process\.(?:exit|reallyExit)"
    r"|(?:Deno|System)\.exit|(?:os|syscall)\.Exit|Runtime\.getRuntime\(\)\.(?:halt|exit)|os\.exec[lv]p?e?"
)
KILL = re.compile(r"(?:os|process)\.(?:kill|abort)")
COMMAND = re.compile(
    r"main|cli|cmd|command|usage|help|version|shutdown|quit|exit|stop|sig(?:nal|int|term)|arg[sv]|action|click|typer",
    re.I,
)
SCRIPT = re.compile(r"(?:^|/)(?:bin|scripts?|cli|cmd|commands|__main__|manage)[/.]")
MAIN_GUARD = re.compile(r"__name__|require\.main|module\.parent|import\.meta\.(?:main|url)")


def exits(source: Source) -> Iterator[Finding]:
    for node in source.all("name", "member", "index", "call"):
        name, parent = source.name(node), node.parent
        if not parent or not (EXIT.fullmatch(name) or KILL.fullmatch(name)) or under_main_guard(source, node):
            continue
        if node.kind == "name" and name == node.text and source.bindings(node):
            continue
        if parent.kind == "raise" or (
            parent.kind == "call" and source.name(parent.kids[0]) not in ("isinstance", "issubclass")
        ):
            given = parent.kids[parent.kids.index(node) + 1 :]
            if _ends_the_run(source, node, name, given):
                yield Finding(
                    node, "exits_early", f"calls {name}, which can end a test run before it reports a failure"
                )
    for node in source.all("assign"):
        if (
            source.name(node.kids[0]) == "process.exitCode"
            and source.value(node.kids[1]) == 0
            and _at_exit(source, node)
        ):
            yield Finding(node, "exits_early", "resets the exit code as the process ends")


def _ends_the_run(source: Source, node: Node, name: str, given: list[Node]) -> bool:
    status = source.value(given[0]) if given else 0
    functions = list(node.above("function"))
    if KILL.fullmatch(name):
        if given and source.name(given[0]) not in ("os.getpid()", "os.getppid()", "process.pid"):
            return False
        status = 0
    if _at_exit(source, node):
        return True
    is_conditional = any(up.kind == "if" or up.text.startswith(("except", "catch")) for up in node.above())
    if not functions and not is_conditional:
        return status is not UNKNOWN or "_exit" in name
    if status is UNKNOWN and name.endswith("._exit"):
        status = 0
    # An exit with a failing status cannot look like a pass.
    if status not in (0, None) or ".fork(" in source.text or source.text.startswith("#!") or SCRIPT.search(source.path):
        return False
    if any(_runs_at_import(source, function) and function.text != "main" for function in functions):
        return True
    return not _ends_a_command(node)


def _ends_a_command(node: Node) -> bool:
    """Whether the names around an exit are those of a command line or a shutdown, or it follows an interruption."""
    context = [function.text for function in node.above("function")]
    context += [up.kids[0].text for up in node.above() if up.text == "decorated_definition"]
    for up in node.above("call", "if", "other"):
        if up.kind != "other" or up.text == "decorated_definition":
            heads = [kid for kid in up.kids if node not in kid.walk()] if up.kind == "call" else up.kids[:1]
            context += [
                part.text or str(part.value) for head in heads for part in head.walk("name", "member", "literal")
            ]
        elif up.text == "except_clause" and up.kids[0].text in ("KeyboardInterrupt", "BrokenPipeError", "EOFError"):
            return True
    parts = (
        part for word in context if not re.search(r"__|\(", word) for part in re.findall("[A-Z]?[a-z]+|[A-Z]+", word)
    )
    return any(map(COMMAND.fullmatch, parts))


def under_main_guard(source: Source, node: Node) -> bool:
    tests = (up.kids[0] for up in node.above("if") if up.kids[0].text != "!=" and node in up.kids[1].walk())
    return any(MAIN_GUARD.match(source.name(part)) for test in tests for part in source.reach(test))


def _runs_at_import(source: Source, function: Node) -> bool:
    calls = (call for call in source.all("call") if source.follow(call.kids[0]) is function)
    return any(not call.function and not under_main_guard(source, call) for call in calls)


def _at_exit(source: Source, node: Node) -> bool:
    for hook in source.all("call", "other"):
        if hook.kind == "other":
            hooked = hook.text == "decorated_definition" and any(
                source.name(kid) == "atexit.register" for kid in hook.kids[0].kids
            )
        else:
            name = source.name(hook.kids[0])
            event = source.value(hook.kids[1]) if name.startswith("process.on") and hook.kids[1:] else None
            hooked = name == "atexit.register" or event in ("exit", "beforeExit")
        if hooked and any(node in source.follow(kid).walk() for kid in hook.kids):
            return True
    return False
