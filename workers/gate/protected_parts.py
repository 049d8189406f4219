"""Files of which only a part is protected: the test settings in a manifest, the tests inside a source file."""

import ast
import configparser
import doctest
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

from lxml import etree

from mendloop.workers.tree.kinds import NODE_RUNNERS

Programs = Collection[str]
"""The programs and package scripts that the configured commands run."""

_CHECKERS = ("ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort", "bandit", "eslint", "prettier")
_PYPROJECT = (
    *("tool.pytest", "tool.pytest_env", "tool.coverage", "tool.tox", "tool.nox", "tool.hatch.envs.*.scripts"),
    *("tool.hatch.envs.*.env-vars", "tool.poe", "tool.pdm.scripts", "tool.taskipy", "tool.pixi.tasks"),
    *("project.entry-points.pytest11", "tool.poetry.plugins.pytest11"),
)
_PACKAGE = ("jest", "jest-junit", "mocha", "ava", "vitest", "tap", "c8", "nyc", "babel", "config")
_CARGO = ("test", "package.autotests", "profile.test", "lib.test", "lib.doctest", "lib.harness", "bin.*.test")
_POM = (
    "//*[local-name()='plugin'][*[contains(., 'surefire') or contains(., 'failsafe')]]"
    "/*[local-name()='configuration' or local-name()='executions']"
    " | //*[local-name()='properties']/*[re:test(local-name(), '(skip|test|groups|argLine)(?!.*version)', 'i')]"
    " | //*[starts-with(local-name(), 'testSource') or starts-with(local-name(), 'testResources')]"
)
_GRADLE = re.compile(
    r"^(?![ \t]*(test[A-Z]\w*[ \t(]+[\"'a-z]|id\b|import\b|val \w+Version|//))[^\n{]*?"
    r"(\b(test|check|testing|\w+Test|Test|ignoreFailures|excludedTaskNames)\b)(?![-:])",
    re.MULTILINE,
)
_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|[{}\[\]();\n]""", re.DOTALL)
_RUST_TEST = re.compile(r"(?:#\[[^\n]*\]\s*)*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:test|rstest|test_case)\b)")


def _item(text: str, start: int, ends: str) -> str:
    """The text from `start` up to the first of `ends` outside brackets, strings and comments."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in "{[(":
            depth += 1
        elif token[0] in "}])":
            depth -= 1
        if depth < 0 or (depth == 0 and token[0] in ends):
            return text[start : token.end()]
    return text[start:]


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _pick(value: Any, keys: list[str]) -> Iterator[Any]:
    if not keys:
        yield value
    elif keys[0] == "*" and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _pick(inner, keys[1:])
    elif isinstance(value, dict) and keys[0] in value:
        yield from _pick(value[keys[0]], keys[1:])


def _picked(document: Any, names: Collection[str]) -> dict[str, Any]:
    return {name: found for name in names if (found := list(_pick(document, name.split("."))))}


def _pyproject(text: str, programs: Programs) -> object:
    return _picked(tomllib.loads(text), [*_PYPROJECT, *(f"tool.{name}" for name in _CHECKERS if name in programs)])


def _ini(text: str, programs: Programs) -> object:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    names = ("tool:pytest", "pytest", "coverage", "tox", "testenv", "aliases", *(n for n in _CHECKERS if n in programs))
    return {
        (section, key): value.split()
        for section in parser.sections()
        for key, value in parser[section].items()
        if (section.startswith(names) and key not in ("deps", "extras")) or key == "pytest11"
    }


def _package(text: str, programs: Programs) -> object:
    package = json.loads(text or "{}")
    settings = _picked(package, [*_PACKAGE, *(["eslintConfig"] if "eslint" in programs else [])])
    for table, entries in package.items() if isinstance(package, dict) else ():
        for name, value in entries.items() if isinstance(entries, dict) else ():
            if table == "scripts":
                counts = bool(re.match(r"(pre|post)?test\b", name)) or f"script {name}" in programs
            else:  # a runner that comes from somewhere else than the registry
                counts = name in NODE_RUNNERS and bool(re.match(r"(file|link|npm|git\S*|https?):|[./]", str(value)))
            if counts:
                settings[f"{table}.{name}"] = value
    return settings


def _pom(text: str, _: Programs) -> object:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True)
    root = etree.fromstring(text.encode() or b"<project/>", parser)
    found = root.xpath(_POM, namespaces={"re": "http://exslt.org/regular-expressions"})
    return [_squeezed(etree.tostring(element, encoding="unicode", with_tail=False)) for element in found]


def _blocks(head: re.Pattern[str], ends: str) -> Callable[[str, Programs], object]:
    return lambda text, _: [_squeezed(_item(text, found.start(), ends)) for found in head.finditer(text)]


_SETTINGS: dict[str, Callable[[str, Programs], object]] = {
    r"pyproject\.toml": _pyproject,
    r"setup\.cfg|tox\.ini": _ini,
    r"package\.json": _package,
    r"Cargo\.toml": lambda text, _: _picked(tomllib.loads(text), _CARGO),
    r"pom\.xml": _pom,
    r"(build|settings|init)\.gradle(\.kts)?": _blocks(_GRADLE, "\n"),
    r"vite\.config\.\w+": _blocks(re.compile(r"""\btest["']?\s*(:(?!\s*/)|[,}=])"""), "}\n"),
    r"entry_points\.txt": lambda text, _: re.findall(r"\[pytest11\][^\[]*", text),
    r"setup\.py": _blocks(re.compile(r"pytest11"), "]\n"),
    r"\.npmrc|\.yarnrc(\.yml)?": lambda text, _: re.findall(r"(?im)^.*(?:shell|node.?options|yarn.?path).*", text),
}


def settings_differ(name: str, old: str, new: str, programs: Programs) -> bool:
    """Whether the test settings in a manifest changed. A manifest that cannot be parsed has none."""

    def settings(read: Callable[[str, Programs], object], text: str) -> object:
        with suppress(ValueError, SyntaxError, configparser.Error, RecursionError):
            return read(text, programs) or None
        return None

    readers = (read for pattern, read in _SETTINGS.items() if re.fullmatch(pattern, name))
    return any(settings(read, old) != settings(read, new) for read in readers)


def inner_tests_differ(name: str, old: str, new: str, *, doctests: bool) -> bool:
    """Whether tests that live beside the code changed. Adding one is no change, or the fix would go out with it."""
    if name.endswith(".rs"):
        return _rust_tests_differ(old, new)
    if name.endswith(".py") and _python_tests(old).items() - _python_tests(new).items():
        return not _is_broken(name, new)
    if doctests and name.endswith((".py", ".rst", ".md", ".txt")) and not _is_broken(name, new):
        now = _doctests(name, new)
        return any(all(kept[: len(examples)] != examples for kept in now) for examples in _doctests(name, old))
    in_source = _blocks(re.compile(r"if \(import\.meta\.vitest"), "}")
    return "import.meta.vitest" in old and in_source(old, ()) != in_source(new, ())


def _is_broken(name: str, text: str) -> bool:
    """A module that no longer parses fails the check by itself, which says why more clearly."""
    return name.endswith(".py") and bool(re.search(r"(?m)^\s*[^#\s]", text)) and not _parse(text).body


def _parse(text: str) -> ast.Module:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse(text)
    return ast.Module([], [])


def _python_tests(text: str) -> dict[str, str]:
    """The top-level functions and classes that are named like tests and assert something."""
    named = (
        node
        for node in (_parse(text).body if "test" in text.lower() else ())
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    )
    tests = {node.name: _code(node, text) for node in named}
    return {name: code for name, code in tests.items() if re.search(r"(?s)\bdef test.*(\bassert|\.raises\()", code)}


def _code(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, text: str) -> str:
    """Without its layout and comments, unless it is too deep or holds a number too long to be written back."""
    with suppress(RecursionError, ValueError):
        return ast.unparse(node)
    return "\n".join(ast.get_source_segment(text, part) or "" for part in (*node.decorator_list, node))


def _doctests(name: str, text: str) -> list[list[object]]:
    strings = (node.value for node in ast.walk(_parse(text)) if isinstance(node, ast.Constant))
    found: list[list[object]] = []
    for string in strings if name.endswith(".py") else [text]:
        with suppress(ValueError):
            if isinstance(string, str) and (examples := doctest.DocTestParser().get_examples(string)):
                found.append([(example.source, example.want, example.options) for example in examples])
    return found


def _rust_tests_differ(old: str, new: str) -> bool:
    then, now = _rust_tests(old), _rust_tests(new)
    # Inside a test module, a new helper wins over the function of that name that the tests imported.
    helpers = (
        re.match(r"(?:#\[cfg.*?\])?(?:pub)?(?:fn(\w+)|macro_rules!(\w+)|use.*as(\w+))", item) for item in now - then
    )
    shadows = any(re.search(rf"{name[name.lastindex or 0]}[(!]", item) for name in helpers if name for item in then)
    return shadows or not then <= now


def _rust_tests(text: str) -> set[str]:
    """Each test, each other item of a test module, the module's head, and each example in the documentation."""
    documentation = "\n".join(re.findall(r"(?m)^\s*//[/!](.*)", text))
    items = set(re.findall(r"(?s)```.*?```", documentation))
    text = _TOKEN.sub(lambda token: "" if token[0][0] == "/" else token[0], text)
    for found in _RUST_TEST.finditer(text):
        item = _item(text, found.start(), "};")
        if head := re.match(r"(#\[[^\n]*\]\s*)+(pub\s+)?mod\s+\w+\s*\{", item):
            items.add(head[0])
            at = head.end()
            while (inner := _item(item, at, "};")).strip("} \t\r\n"):
                items.add(inner)
                at += len(inner)
        else:
            items.add(item)
    return set(map(_squeezed, items))
