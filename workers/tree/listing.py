"""Which files a snapshot holds, and a stamp of each that changes whenever the file does.

The project's own files all count. In ignored and watched folders only source and settings count, and the search is
bounded. Installed packages, caches and build output do not count.
"""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from mendloop.workers.system.layout import HOME_NAME, Layout
from mendloop.workers.tree import kinds
from mendloop.workers.tree.git import GitError, fields, git
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.stamps import MISSING, Stamp, stamp_of, stamps_of

MAX_SIDE_ENTRIES = 2_000
"""Past this many entries, only the top level of an ignored, watched or cache folder is searched."""

Entry = os.DirEntry[str]
_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


class Listing:
    """One look at the tree. Paths are native; a folder's path is empty or ends in a slash."""

    def __init__(self, root: Path, scope: Scope, expected: Iterable[str] = ()) -> None:
        """The `expected` files counted last time. They are stamped while git works out what is ignored."""
        self.counted: dict[str, Stamp] = {}
        self.hidden: set[str] = set()
        """The counted files that are in places where a person would not see them."""
        self.guides: dict[str, Stamp] = {}
        """The folders and git files that decided what is listed. The list holds while their stamps do not change."""
        self.bytecode: list[str] = []
        self.folders: list[str] = []
        """The project's own folders, as opposed to ignored ones and those that tools write."""
        self._root = root
        self._outputs = {Path(path).as_posix() for path in (*scope.watch, *scope.logs)}
        self._outputs |= kinds.written_by(scope.commands)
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
        """Note that the list depends on these paths."""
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
        self.folders.append(folder)
        if entries.pop(".git", None) and folder:
            self._learn_ignored(folder)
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
        if path == HOME_NAME or name == "node_modules" or name in kinds.TOOL_FOLDERS or name.endswith(".egg-info"):
            return
        if self._is_built(folder, name, siblings) or (ignored and name in kinds.SCRATCH_IF_IGNORED):
            return
        if kinds.is_virtualenv(entries := self._entries(folder)):
            return
        if path in self._outputs or name in kinds.CACHES or kinds.is_coverage(name, entries):
            self._ignored_files(self._side(folder), output=True)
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
        """Source counts, except bundles and the scripts of an HTML report. So do settings, outside reports."""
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

    def _learn_ignored(self, folder: str) -> None:
        """Learn what this repository ignores. With none, the .gitignore files are read all the same."""
        # The project's own repository may begin in any folder above it.
        tops = [folder] if folder else ["../" * up for up in range(len(self._root.parts))]
        for top in tops:
            self._consult(f"{top}.gitignore", f"{top}.git/index", f"{top}.git/info/exclude")
        try:
            ignored = fields(git(self._root / folder, *_IGNORED))
        except GitError:
            ignored = ["./"]
        if "./" in ignored:
            ignored = []
            with suppress(GitError):  # there is no store before the first snapshot
                shadow = Layout(self._root).store / ".git"
                ignored = fields(git(self._root / folder, f"--git-dir={shadow}", "--work-tree=.", *_IGNORED))
        self._ignored.update(folder + path for path in ignored)

    def _side(self, folder: str) -> list[tuple[str, Entry]]:
        """The files in an ignored, watched or cache folder. If there are too many, only the source at its top level."""
        files: list[tuple[str, Entry]] = []
        for count, (path, entry) in enumerate(self._descend(folder, self._entries(folder))):
            if count > MAX_SIDE_ENTRIES:
                top = sorted(self._entries(folder).items())
                return [(folder + name, file) for name, file in top if name.endswith(kinds.SOURCE_SUFFIXES)][
                    :MAX_SIDE_ENTRIES
                ]
            if not entry.is_dir(follow_symlinks=False):
                files.append((path, entry))
        return files

    def _descend(self, folder: str, entries: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
        if folder.endswith("__pycache__/"):
            self.bytecode += (folder + name for name in entries if name.endswith(".pyc"))
        for name, entry in entries.items():
            if name in (".git", "node_modules") or name in kinds.TOOL_FOLDERS:
                continue
            yield folder + name, entry
            if entry.is_dir(follow_symlinks=False) and "pyvenv.cfg" not in (inner := self._entries(f"{folder}{name}/")):
                yield from self._descend(f"{folder}{name}/", inner)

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
