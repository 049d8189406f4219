"""Python's import graph, read backwards: which test files can see a file, and by how few steps."""

import ast
import re
import warnings
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import orjson

from mendloop.workers.system.layout import write_atomically
from mendloop.workers.tree.names import native
from mendloop.workers.tree.snapshots import Tree

_DOTTED = re.compile(r"[A-Za-z_]\w*(\.\w+)+")
_TEST_MODULE = re.compile(r"test.*\.py|.*_tests?\.py")
_ANYTHING = "*"  # stands for the imports of a file that cannot be parsed


def is_test_module(path: str) -> bool:
    return bool(_TEST_MODULE.fullmatch(PurePosixPath(path).name))


class ImportGraph:
    def __init__(self, tree: Tree, snapshot: str, deleted: Collection[str], cache: Path) -> None:
        """A name matches every file that it could mean, whatever the search path is, so no test is missed."""
        self.files = [path for path in tree.paths(snapshot) if path.endswith(".py")]
        by_name = defaultdict(set)
        for path in (*self.files, *deleted):
            parts = _module(path).split(".")
            for start in range(len(parts)):
                by_name[".".join(parts[start:])].add(path)
        self._users: dict[str, set[str]] = defaultdict(set)
        for path, names in _imports(tree, snapshot, self.files, cache).items():
            for name in names:
                if name == _ANYTHING:
                    imported = self.files
                else:
                    modules = _with_parents(_absolute(name, path))
                    imported = [file for module in modules for file in by_name.get(module, ())]
                for used in imported:
                    self._users[used].add(path)
            for folder in PurePosixPath(path).parents:
                self._users[str(folder / "__init__.py")].add(path)
                if is_test_module(path):
                    self._users[str(folder / "conftest.py")].add(path)

    def tests_of(self, path: str) -> dict[str, int]:
        """The test modules that reach this file, each with the number of imports between."""
        steps, queue = {path: 0}, deque([path])
        while queue:
            used = queue.popleft()
            for user in self._users[used] - steps.keys():
                steps[user] = steps[used] + 1
                queue.append(user)
        return {file: count for file, count in steps.items() if is_test_module(file)}


def _module(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _absolute(name: str, importer: str) -> str:
    if not (level := len(name) - len(name.lstrip("."))):
        return name
    return ".".join([*importer.split("/")[:-level], *filter(None, [name[level:]])])


def _with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _imports(tree: Tree, snapshot: str, files: Collection[str], cache: Path) -> dict[str, list[str]]:
    """Each version of a file is parsed once."""
    entries = tree.entries(snapshot)
    known: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        known = orjson.loads(cache.read_bytes())
    unread = tree.versions(snapshot, (path for path in files if entries[native(path)] not in known))
    known |= {entries[native(path)]: sorted(set(_names(version.data))) for path, version in unread.items()}
    found = {path: known[entries[native(path)]] for path in files}
    if unread:
        write_atomically(cache, orjson.dumps({entries[native(path)]: names for path, names in found.items()}))
    return found


def _names(source: bytes) -> Iterator[str]:
    """Also strings such as "shop.urls", by which frameworks and mocks import."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # also for a newer Python's syntax
        yield _ANYTHING
        return
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (package + alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _DOTTED.fullmatch(node.value):
            yield node.value
