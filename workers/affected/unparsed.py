"""Files that a person has saved in the middle of typing."""

import ast
import json
import tomllib
import warnings
from collections.abc import Iterable, Mapping

from tree_sitter import Parser

from mendloop.workers.gate.tricks.grammars import language, suffix_of
from mendloop.workers.reports.model import Run
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree


def half_typed(tree: Tree, before: str, after: str, runs: Mapping[str, Run]) -> list[str]:
    """The changed files that no longer parse, and the new ones that do not parse and that a failure names.

    Our parsers may not know a dialect. So they are asked only about a red run, and only about what they could read.
    """
    failures = [failure for run in runs.values() for failure in run.failures]
    changed = tree.changed(before, after) if failures else []
    old, new = tree.versions(before, changed), tree.versions(after, changed)
    texts = [f"{failure.id}\n{failure.message}\n{failure.stack}\n{failure.output}" for failure in failures]

    def is_to_blame(path: str) -> bool:
        return _parses(path, old[path].data) if path in old else _names(texts, path)

    return [path for path, version in new.items() if not _parses(path, version.data) and is_to_blame(path)]


def _names(texts: Iterable[str], path: str) -> bool:
    return any(path.rpartition("/")[2] in text for text in texts)


def _parses(path: str, data: bytes) -> bool:
    suffix = suffix_of(path)
    if grammar := language(suffix):
        has_error = Parser(grammar).parse(decode(data).encode()).root_node.has_error
        return not has_error and not (suffix == ".py" and _is_misindented(data))
    try:
        if suffix == ".json":
            json.loads(data)
        elif suffix == ".toml":
            tomllib.loads(decode(data))
    except (ValueError, RecursionError):
        return False
    return True


def _is_misindented(source: bytes) -> bool:
    """The grammar takes a `def` with no body yet. Python's other complaints may be about a newer version's syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        return isinstance(error, IndentationError)
    return False
