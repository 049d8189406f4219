"""From a failure to the examples in the tests that may have caused it, the likeliest first."""

import posixpath
import re
from collections.abc import Collection

from tree_sitter import Node

from mendloop.workers.gate.experiment.example import Example, examples_at
from mendloop.workers.gate.experiment.inline_tests import RUST_TESTS
from mendloop.workers.gate.experiment.outcome import PLACE
from mendloop.workers.gate.experiment.testcode import TestFile, text_of
from mendloop.workers.gate.experiment.words import words
from mendloop.workers.gate.protected import is_test
from mendloop.workers.gate.tricks.scan import is_code
from mendloop.workers.reports.model import Failure
from mendloop.workers.tree.snapshots import Tree

MAX_FILES_SEARCHED = 20
MAX_PLACES = 6
MAX_HELPERS = 5
_HEAD_CHARS = 200  # of a statement, in which a test's title is looked for


class Locator:
    def __init__(self, tree: Tree, base: str, harness: Collection[str]) -> None:
        self._tree, self._base, self._harness = tree, base, harness
        self._paths = [path for path in tree.paths(base) if self._is_for_tests(path) or path.endswith(".rs")]
        self._files: dict[str, TestFile | None] = {}

    def examples(self, failure: Failure) -> list[Example]:
        """Never empty: a test that cannot be read is an example without inputs."""
        title = "" if failure.kind == "command" else re.sub(r"\[.*\]$|(?<=\w)/[^:]*$", "", failure.id).split("::")[-1]
        reported = f"{failure.id}\n{failure.message}\n{failure.output if failure.kind == 'command' else ''}"
        found = list(examples_at(title, self._claims(failure)))
        if not any(example.inputs for example in found):
            guesses = [guess for claim in self._assertions(title) for guess in examples_at(title, [claim])]
            found = [guess for guess in guesses if guess.likeness(words(reported))] or found
        return sorted(found, key=lambda example: -example.likeness(words(reported)))

    def _claims(self, failure: Failure) -> list[tuple[TestFile, Node]]:
        places = [(frame.file, frame.line) for frame in failure.frames if frame.line and frame.in_project]
        text = f"{failure.message}\n{failure.stack}\n{failure.output}"
        places += [(name, int(line)) for name, line in PLACE.findall(text)]
        claims: dict[tuple[TestFile, Node], None] = {}
        for name, line in dict.fromkeys(places):
            file = self._named(name, failure)
            if not file or not (statement := file.statement_at(line)):
                continue
            # The innermost frame comes first. A later one may be the head of the test around it.
            if not any(_holds(statement, other) for home, other in claims if home is file):
                claims[file, statement] = None
        return list(claims)[:MAX_PLACES]

    def _assertions(self, title: str) -> list[tuple[TestFile, Node]]:
        """Where no line leads to inputs: the assertions of the test with that title, or else of any."""
        paths = self._tree.mentioning(self._base, title) if title else []
        paths = [path for path in paths if path in self._paths] or self._paths
        found = []
        for file in filter(None, map(self._file, paths[:MAX_FILES_SEARCHED])):
            tests = [
                node for node in file.statements if title and title in text_of(node).partition("{")[0][:_HEAD_CHARS]
            ]
            within = (node for node in file.statements if not tests or _holds(tests[-1], node))
            found += [(file, node) for node in within if file.is_assertion(node)]
        return found

    def _named(self, name: str, failure: Failure) -> TestFile | None:
        """Stack traces in Go and Java give a file's name without its folder."""
        ending = [path for path in self._paths if f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}")]
        known = words(f"{failure.id} {name}")
        ending.sort(key=lambda path: (path != name, -len(words(path) & known), len(path)))
        return self._file(ending[0]) if ending else None

    def _is_for_tests(self, path: str) -> bool:
        return is_test(path) or path in self._harness or path.endswith("conftest.py")

    def _file(self, path: str) -> TestFile | None:
        if path not in self._files:
            self._files[path] = None
            text = (self._tree.read(self._base, path) or b"").decode(errors="replace")
            if is_code(path, text) and "\ufffd" not in text and (self._is_for_tests(path) or RUST_TESTS in text):
                helpers = [other for other in self._paths if other != path and _is_helper(other, path, text)]
                self._files[path] = TestFile(path, text, list(filter(None, map(self._file, helpers[:MAX_HELPERS]))))
        return self._files[path]


def _is_helper(other: str, path: str, text: str) -> bool:
    """Whether the test file at `path` can use its definitions: a conftest.py above it, or a module that it imports."""
    folder, name = posixpath.split(other)
    if name == "conftest.py":
        return path.endswith(".py") and path.startswith(folder)
    stem, suffix = posixpath.splitext(name)
    if suffix == ".go":
        return folder == posixpath.dirname(path) and bool(re.search("help|fixture|util|common|data", stem))
    return suffix != ".rs" and bool(re.search(rf"\b(?:from|import|require)\b.*\b{re.escape(stem)}\b", text))


def _holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
