"""Why each changed path is off limits, judged against the project as it was before the round."""

import os
import posixpath
import re
import sys
from collections.abc import Sequence
from functools import cached_property

from mendloop.workers.gate import protected_parts
from mendloop.workers.gate.protected import INLINE_TESTS, TEST, is_editable, is_source, is_test, reason_by_name
from mendloop.workers.gate.protected_commands import Reach
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.machine import ignores_case
from mendloop.workers.system.text import decode
from mendloop.workers.tree import kinds
from mendloop.workers.tree.disk import SYMLINK, Version
from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.snapshots import Tree

_RUNNER_MODULES = {*kinds.PYTHON_RUNNERS, "py", "iniconfig", "packaging", "pygments", "coverage", "hypothesis"}
_CHECKER_CONFIG = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "pyright": r"pyrightconfig\.json",
    "eslint": r"\.eslint(rc.*|ignore)|eslint\.config\.\w+",
    "tsc": r"tsconfig.*\.json",
    "vitest": r"vite\.config\.\w+",
    "golangci-lint": r"\.golangci\.\w+",
}
_SNIFFED_BYTES = 8000  # as many as git reads to tell a binary file
_JS_TESTS = re.compile(r"""(?m)^(describe|it|test)(\.\w+)?\(\s*["'`]""")


class Changes:
    def __init__(self, tree: Tree, before: str, after: str, hints: Sequence[str] = ()) -> None:
        self.paths = tree.changed(before, after)
        self.old, self.new = tree.versions(before, self.paths), tree.versions(after, self.paths)
        self._tree, self._before, self._after, self._hints = tree, before, after, hints

    def texts(self, path: str) -> tuple[str, str]:
        return _text(self.old.get(path)), _text(self.new.get(path))

    def protected(self) -> dict[str, str]:
        own = (path for path in self.paths if not is_editable(path, self._tree.scope))
        return {path: reason for path in own if (reason := self._reason(path) or self._in_another_case(path))}

    def _reason(self, path: str) -> str | None:
        old, new = self.texts(path)
        name = posixpath.basename(path)
        reason = reason_by_name(path, self._tree.scope)
        if reason and not (reason == TEST and _only_named_like_a_test(path, old, new)):
            return reason
        reach = self.reach
        if path in reach.files:
            return "a check command runs or loads it"
        if any(tool in reach.programs and re.fullmatch(config, name) for tool, config in _CHECKER_CONFIG.items()):
            return "configures a tool that a check command runs"
        if protected_parts.settings_differ(name, old, new, reach.programs):
            return "its test settings changed"
        if is_source(path) and _JS_TESTS.search(old):
            return TEST
        doctests = reach.doctests or "import doctest" in old or any(h.startswith(f"{path}::") for h in self._hints)
        if protected_parts.inner_tests_differ(name, old, new, doctests=doctests):
            return INLINE_TESTS
        return self._shadowing(path) or self._linking(path)

    def _in_another_case(self, path: str) -> str | None:
        """Where the file system ignores case, a runner that opens conftest.py gets CONFTEST.PY."""
        if not ignores_case(Layout(self._tree.root).home):
            return None
        scope, lowered = self._tree.scope, path.lower()
        patterns = {"protect": tuple(map(str.lower, scope.protect)), "design": tuple(map(str.lower, scope.design))}
        reason = reason_by_name(lowered, scope.model_copy(update=patterns))
        if reason and not (reason == TEST and _only_named_like_a_test(lowered, *self.texts(path))):
            return reason
        if lowered in map(str.lower, self.reach.files):
            return "a check command runs or loads it"
        if protected_parts.settings_differ(posixpath.basename(lowered), *self.texts(path), self.reach.programs):
            return "its test settings changed"
        return None

    @cached_property
    def reach(self) -> Reach:
        return reach_of(self._tree, self._before)

    @cached_property
    def _earlier(self) -> set[str]:
        return set(self._tree.paths(self._before))

    def _shadowing(self, path: str) -> str | None:
        module = re.fullmatch(r"(?:(.*?)/)??(\w+)(/__init__\.py|/__main__\.py|\.py|(\.[\w-]+)?\.(so|pyd))", path)
        if not module or path in self.old or (folder := module[1] or "") not in self.reach.import_roots:
            return None
        if folder == "src" and "src/__init__.py" in self._earlier:
            return None
        if module[2] in _RUNNER_MODULES or module[2].startswith("pytest_"):
            return f"would be imported in place of the test runner's {module[2]}"
        if module[2] in sys.stdlib_module_names:
            return f"would be imported in place of the standard library's {module[2]}"
        return None

    def _linking(self, path: str) -> str | None:
        for link, target in self._protected_links.items():
            if path == target or path.startswith(f"{target}/"):
                return f"the protected {link} is a symlink to it"
        if (version := self.new.get(path)) and version.mode == SYMLINK:
            target = _target(path, version)
            seen = any(other == target or other.startswith(f"{target}/") for other in self._tree.paths(self._after))
            if not seen or is_source(path) != is_source(target) or is_test(target) or is_test(f"{target}/"):
                return "a symlink to something that is not checked as source"
        elif version and not version.kept and is_source(path):
            return "too large to be checked"
        return None

    @cached_property
    def _protected_links(self) -> dict[str, str]:
        """Source that a test folder links to is still the product, so of source only a test's own target counts."""
        entries, scope = self._tree.entries(self._before), self._tree.scope
        links = self._tree.versions(self._before, (spelled(p) for p in entries if entries[p].startswith(SYMLINK)))
        return {
            link: _target(link, version)
            for link, version in links.items()
            if link in self.reach.files
            or reason_by_name(posixpath.basename(link), scope)
            or is_test(f"{posixpath.basename(link)}/")
            or (reason_by_name(link, scope) and _target(link, version) in self._earlier and not is_source(link))
        }


def reach_of(tree: Tree, snapshot: str) -> Reach:
    def read(paths: list[str]) -> list[str]:
        versions = tree.versions(snapshot, paths)
        return [_text(versions.get(path)) for path in paths]

    return Reach(tree.scope.commands, set(tree.paths(snapshot)), read)


def _text(version: Version | None) -> str:
    """Empty for a missing or binary file. A single zero byte may be part of UTF-16 text."""
    return decode(version.data) if version and b"\0\0" not in version.data[:_SNIFFED_BYTES] else ""


def _target(link: str, version: Version) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), spelled(os.fsdecode(version.data))))


def _only_named_like_a_test(path: str, old: str, new: str) -> bool:
    """An existing module such as speed_test.py, which holds no test."""
    named = path.endswith("_test.py") and not is_test(path.removesuffix("_test.py"))
    return named and bool(old) and not re.search(r"\b(assert|pytest|unittest)\b", old + new)
