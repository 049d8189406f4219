"""Paths as another machine wrote them (a CI checkout, a container, Windows), mapped onto the project's files."""

import os
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from mendloop.workers.reports.sniff import are_run_folders
from mendloop.workers.system.text import shared_length
from mendloop.workers.tree.names import spelled

_MAX_FOLDERS = 20_000
_NOT_SOURCE = {"node_modules", "site-packages", "__pycache__", "venv", "target", "build", "dist", "vendor"}
_URL = re.compile(r"^(?:file://|webpack://[^/]*/|https?://[^/]+/)")
_LIBRARY = re.compile(
    r"(?:^|/)(?:node_modules|site-packages|dist-packages|\.cargo|\.rustup|rustc|pkg/mod|gems|_pytest)/"
    r"|/lib(?:64)?/(?:python|pypy)\d|/Python\d+/Lib/"
    r"|(?:^|/go[^/]*/|/libexec/|/x64/)src/(?:runtime|testing|reflect|net|sync)/[^ ]*\.go$"
    r"|^(?:node:|<|internal/.*\.js$|(?:javax?|jdk|sun|junit|org/(?:junit|testng|opentest4j|gradle|apache/maven))/)"
)


def is_library(path: str) -> bool:
    return bool(_LIBRARY.search(path.replace("\\", "/")))


class ProjectPaths:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._known: dict[str, str | None] = {}

    def locate(self, written: str) -> str | None:
        """The project's file that shares the longest ending with the path. None if none does, or several fit
        equally.
        """
        if written not in self._known:
            self._known[written] = self._search(_tidy(written))
        return self._known[written]

    def name(self, written: str | None) -> str:
        """The name to use in an id: the project's where it has the file."""
        return (self.locate(written) or _tidy(written).removeprefix(f"{self.root}/")) if written else ""

    def _search(self, path: str) -> str | None:
        path = path.removeprefix(f"{self.root}/")
        if is_library(path) or len(path) > 1000 or "\0" in path:
            return None
        parts = [part for part in path.split("/") if part not in ("", "..")]
        if not parts:
            return None
        for start in range(len(parts)):
            # A bare file name is weak evidence, so it waits until longer matches elsewhere are ruled out.
            if (start == 0 or start < len(parts) - 1) and self._holds(tail := "/".join(parts[start:])):
                return tail
        fits: dict[int, list[str]] = defaultdict(list)
        for candidate in self._by_name.get(parts[-1], ()):
            own = candidate.split("/")
            shared = shared_length(reversed(own), reversed(parts))
            if shared >= min(2, len(own), len(parts)):
                fits[shared].append(candidate)
        best = fits[max(fits)] if fits else []
        return best[0] if len(best) == 1 and self._holds(best[0]) else None

    def _holds(self, relative: str) -> bool:
        real = os.path.realpath(self.root / relative)
        return os.path.isfile(real) and Path(real).is_relative_to(self.root)  # noqa: PTH113 (this one never raises)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for folder, folders, names in islice(os.walk(self.root), _MAX_FOLDERS):
            own = (name for name in folders if name not in _NOT_SOURCE and name[0] != "." and spelled(name) == name)
            folders[:] = [] if are_run_folders(folder, folders) else sorted(own)
            prefix = f"{folder}/".removeprefix(f"{self.root}/")
            for name in names:
                files[name].append(prefix + name)
        return files


def _tidy(path: str) -> str:
    path = path.encode(errors="replace").decode().replace("\\", "/")
    return posixpath.normpath(unquote(_URL.sub("", path)).partition("?")[0] if _URL.match(path) else path)
