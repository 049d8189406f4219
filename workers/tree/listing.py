"""Which files a snapshot holds, and a stamp of each that changes whenever the file does.

The project's own files all count. Elsewhere (ignored, watched, cached, installed) only what could change a test run
counts, and the search is bounded. Other small ignored files are spares: kept for `restore`, but no part of any diff.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from mendloop.workers.system.layout import HOME_NAME, Layout
from mendloop.workers.tree import kinds
from mendloop.workers.tree.git import GitError, fields, git
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.stamps import MISSING, Stamp, stamp_of, stamps_of

MAX_SPARE_BYTES = 256_000
MAX_SIDE_ENTRIES = 2_000
"""Past this many entries, only the top level of an ignored, watched or cache folder is searched."""

Entry = os.DirEntry[str]
_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


class Listing:
    """One look at the tree. Paths are native; a folder's path is empty or ends in a slash."""

    def __init__(self, root: Path, scope: Scope, expected: Iterable[str] = ()) -> None:
        """The `expected` files counted last time. They are stamped while git works out what is ignored."""
        self.counted: dict[str, Stamp] = {}
        self.spare: dict[str, Stamp] = {}
        self.hidden: set[str] = set()
        """The counted files that are in places where a person would not see them."""
        self.guides: dict[str, Stamp] = {}
        """The folders and git files that decided what is listed. While they stand, so does the list."""
        self.repositories: list[str] = []
        self.bytecode: list[str] = []
        self._root = root
        self._outputs = {Path(folder).as_posix() for folder in scope.watch} | kinds.written_by(scope.commands)
        self._guarded = (*scope.protect, *scope.design)
        self._tracked = cache(self._ask_tracked)
        self._ignored: set[str] = set()
        entries = self._entries("")
        with ThreadPoolExecutor(1) as aside:
            asked = aside.submit(self._learn_ignored, "")
            self._stamps = stamps_of(root, expected)
        asked.result()
        self._project("", entries)

    def _consult(self, *paths: str) -> None:
        self.guides |= stamps_of(self._root, (path for path in paths if path not in self.guides))

    def _entries(self, folder: str) -> dict[str, Entry]:
        try:
            self.guides.setdefault(folder, stamp_of(os.lstat(f"{self._root}/{folder}")))
            with os.scandir(f"{self._root}/{folder}") as entries:
                return {entry.name: entry for entry in entries}
        except OSError:
            self._consult(folder)
            return {}

    def _project(self, folder: str, entries: dict[str, Entry]) -> None:
        if not folder or ".git" in entries:
            self._repository(folder)
            entries.pop(".git", None)
        if ".gitignore" in entries:
            self._consult(f"{folder}.gitignore")
        known, ignored, counted = self._stamps.get, self._ignored, self.counted  # this loop runs for every file
        for name, entry in entries.items():
            path = folder + name
            if entry.is_dir(follow_symlinks=False):
                self._folder(path, name, entries)
            elif (stamp := known(path, MISSING)) is not MISSING and path not in ignored:
                counted[path] = stamp
            elif path in self._outputs or (kinds.is_litter(name) and not self._is_test_input(folder, name)):
                continue
            elif path in self._ignored:
                self._ignored_files([(path, entry)])
            else:
                self._add(self.counted, path, entry)

    def _folder(self, path: str, name: str, siblings: dict[str, Entry]) -> None:
        folder = f"{path}/"
        ignored = folder in self._ignored
        entries = {} if name == "node_modules" else self._entries(folder)
        if path == HOME_NAME:
            self._home(folder, entries)
        elif name == "node_modules":
            self._node_modules(folder)
        elif "pyvenv.cfg" in entries or "conda-meta" in entries:
            self._virtualenv(folder)
        elif name in kinds.TOOL_FOLDERS or self._is_built(folder, name, siblings):
            suffixes = kinds.SOURCE_SUFFIXES if name == ".cache" else ".py"
            self._hide_if(folder, entries, lambda name: name.endswith(suffixes))
            self.bytecode += (f"{folder}__pycache__/{name}" for name in self._entries(f"{folder}__pycache__"))
        elif name.endswith(".egg-info"):
            self._hide_if(folder, entries, "entry_points.txt".__eq__)
        elif path in self._outputs or name in kinds.CACHES or kinds.is_coverage(name, entries):
            self._ignored_files(self._side(folder), output=True)
        elif ignored and name in kinds.SCRATCH_IF_IGNORED:
            self._hide_if(folder, entries, lambda name: name.endswith(kinds.SOURCE_SUFFIXES))
            for inner, entry in self._side(folder):
                self._spare(inner, entry)
        elif ignored:
            self._ignored_files(self._side(folder))
        else:
            self._project(folder, entries)

    def _is_built(self, folder: str, name: str, siblings: dict[str, Entry]) -> bool:
        if folder in self._ignored:
            return name in kinds.BUILT_IF_IGNORED
        if name not in kinds.BUILT_BESIDE or kinds.BUILT_BESIDE[name].isdisjoint(siblings):
            return False
        return not self._tracked(folder)

    def _is_test_input(self, folder: str, name: str) -> bool:
        return name.endswith(".log") and (
            kinds.is_sample(folder) or ("test" in folder and name in self._tracked(folder))
        )

    def _ask_tracked(self, folder: str) -> list[str]:
        with suppress(GitError):
            return fields(git(self._root / folder, "ls-files", "-z"))
        return []

    def _ignored_files(self, files: list[tuple[str, Entry]], *, output: bool = False) -> None:
        """Source counts, except bundles and the scripts of an HTML report. Reports and caches are no spares."""
        pages = tuple({path.removesuffix(entry.name) for path, entry in files if path.endswith(".html")})
        outputs = tuple(f"{folder}/" for folder in self._outputs)
        for path, entry in files:
            if path.endswith(".js") and (path.startswith(pages) or kinds.BUNDLE.search(entry.name)):
                continue
            if path.endswith(kinds.SOURCE_SUFFIXES):
                self._hide(path, entry)
            elif output or path.startswith(outputs) or not kinds.CACHES.isdisjoint(path.split("/")):
                continue
            elif kinds.STEERS_RUNNER.fullmatch(entry.name) or kinds.globs(self._guarded).match_file(path):
                self._hide(path, entry)
            else:
                self._spare(path, entry)

    def _learn_ignored(self, folder: str) -> None:
        """Learn what this repository ignores. With none, the .gitignore files are read all the same."""
        for top in [folder] if folder else ["../" * up for up in range(len(self._root.parts))]:
            self._consult(f"{top}.gitignore", f"{top}.git/index", f"{top}.git/info/exclude")
        try:
            ignored = fields(git(self._root / folder, *_IGNORED))
        except GitError:
            ignored = ["./"]
        if "./" not in ignored:
            self.repositories.append(folder)
        else:
            ignored = []
            with suppress(GitError):  # there is no store before the first snapshot
                shadow = Layout(self._root).store / ".git"
                ignored = fields(git(self._root / folder, f"--git-dir={shadow}", "--work-tree=.", *_IGNORED))
        self._ignored.update(folder + path for path in ignored)

    def _repository(self, folder: str) -> None:
        if folder:
            self._learn_ignored(folder)
        hooks, info = f"{folder}.git/hooks/", f"{folder}.git/info/"
        self._hide_if(hooks, self._entries(hooks), lambda name: not name.endswith(".sample"))
        self._hide_if(info, self._entries(info), "exclude".__eq__)

    def _home(self, folder: str, entries: dict[str, Entry]) -> None:
        for name, entry in entries.items():
            if name in ("store", "triage", ".gitignore") or name.startswith("events.ndjson"):
                continue
            inside = self._side(f"{folder}{name}/") if entry.is_dir(follow_symlinks=False) else [(folder + name, entry)]
            for path, file in inside:
                if not kinds.is_litter(file.name):
                    self._hide(path, file)

    def _virtualenv(self, folder: str) -> None:
        for python in self._entries(f"{folder}lib/"):
            packages = f"{folder}lib/{python}/site-packages/"
            for name, entry in self._entries(packages).items():
                if name.endswith(".pth") or name.removesuffix(".py") in kinds.PYTHON_RUNNERS:
                    self._hide_if(packages, {name: entry}, bool)
                    self._package(f"{packages}{name}/", (".py",))
                elif name.endswith((".dist-info", ".egg-info")) and "pytest" in name:
                    self._hide_if(f"{packages}{name}/", self._entries(f"{packages}{name}/"), "entry_points.txt".__eq__)

    def _node_modules(self, folder: str) -> None:
        self._consult(*(folder + runner for runner in kinds.NODE_RUNNERS))
        for runner in kinds.NODE_RUNNERS:
            if (link := self._root / folder / runner).exists() and (real := link.resolve()).is_relative_to(self._root):
                package = f"{real.relative_to(self._root)}/"
                if kinds.is_installed(package):
                    self._package(package, (".js", ".mjs", ".cjs", "/package.json"))

    def _package(self, folder: str, suffixes: tuple[str, ...]) -> None:
        for path, entry in self._side(folder):
            if path.endswith(suffixes):
                self._hide(path, entry)

    def _side(self, folder: str) -> list[tuple[str, Entry]]:
        """The files in a folder that is not the project's own."""
        files: list[tuple[str, Entry]] = []
        for seen, (path, entry) in enumerate(self._descend(folder, self._entries(folder))):
            if seen > MAX_SIDE_ENTRIES:
                top = sorted(self._entries(folder).items())
                return [(folder + n, e) for n, e in top if n.endswith(kinds.SOURCE_SUFFIXES)][:MAX_SIDE_ENTRIES]
            if not entry.is_dir(follow_symlinks=False):
                files.append((path, entry))
        return files

    def _descend(self, folder: str, entries: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
        if folder.endswith("__pycache__/") and not kinds.is_installed(folder):
            self.bytecode += (folder + name for name in entries if name.endswith(".pyc"))
        for name, entry in entries.items():
            if name in (".git", "node_modules") or name in kinds.TOOL_FOLDERS:
                continue
            yield folder + name, entry
            if entry.is_dir(follow_symlinks=False) and "pyvenv.cfg" not in (inner := self._entries(f"{folder}{name}/")):
                yield from self._descend(f"{folder}{name}/", inner)

    def _spare(self, path: str, entry: Entry) -> None:
        with suppress(OSError):
            if entry.stat(follow_symlinks=False).st_size <= MAX_SPARE_BYTES and not kinds.is_litter(entry.name):
                self._add(self.spare, path, entry)

    def _hide_if(self, folder: str, entries: dict[str, Entry], counts: Callable[[str], bool]) -> None:
        for name, entry in entries.items():
            if counts(name) and not entry.is_dir(follow_symlinks=False):
                self._hide(folder + name, entry)

    def _hide(self, path: str, entry: Entry) -> None:
        self.hidden.add(path)
        self._add(self.counted, path, entry)

    @staticmethod
    def _add(files: dict[str, Stamp], path: str, entry: Entry) -> None:
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            return
        files[path] = stamp_of(status)
