"""What the project's tests need beside a snapshot: ignored files, installed packages, and the repository."""

import hashlib
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mendloop.events.model.snapshot import Snapshot
from mendloop.workers.tree import disk, kinds
from mendloop.workers.tree.names import native
from mendloop.workers.tree.repository import Repository
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.stamps import Stamp, stamp_of
from mendloop.workers.workspace.folders import NOT_COPIED, is_build_cache, is_install, signature
from mendloop.workers.workspace.siblings import Siblings

MAX_EXTRA_BYTES = 2_000_000_000
MAX_EXTRA_FILES = 200_000
_USUAL_PERMISSIONS = (0o644, 0o664, 0o755, 0o775)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV")
_POETRY_SECONDS = 30


class Surroundings:
    """One look at the person's project. Paths are native."""

    def __init__(self, tree: Tree, exclude: Sequence[str] = ()) -> None:
        self.root = tree.root
        self.repository = Repository.find(tree.root)
        self.top = self.repository.top if self.repository else tree.root
        position = self.repository.position() if self.repository else Snapshot()
        self.snapshot = position.model_copy(update={"content": tree.snapshot()})
        self.hidden = set(map(native, tree.hidden()))

        self.extras: dict[str, Stamp] = {}
        """The files that the snapshot does not hold, or not with their content."""
        self.folders: set[str] = set()
        """The folders that hold no file of the snapshot directly, and that a checkout might therefore not make."""
        self.permissions: dict[str, int] = {}
        """The permissions of those files of the snapshot that have unusual ones, which git cannot record."""
        self.installs: dict[str, str] = {}
        """The signature of each folder of installed packages, by its absolute path."""
        self.too_large = ""
        """Why the extras cannot be copied. Empty if they can."""
        self._excluded = kinds.globs(tuple(exclude)) if exclude else None
        self._entries, self._extra_bytes = tree.entries(self.snapshot.content), 0
        self._walk("")
        self.siblings = Siblings(self.top, self.root)
        self.installs |= {str(folder): signature(folder) for folder in self.siblings.installs}
        self.outside_environment = self._find_outside_environment(tree.scope.commands)
        if self.outside_environment:
            self.installs[str(self.outside_environment)] = signature(self.outside_environment)

    @property
    def environment(self) -> str:
        """A proof holds for as long as this stays the same."""
        found = sorted(self.installs.items()), [os.environ.get(name) for name in _SEARCH_PATHS], bool(self.too_large)
        return hashlib.sha256(ascii(found).encode()).hexdigest()[:16]

    def _walk(self, folder: str) -> None:
        try:
            with os.scandir(f"{self.root}/{folder}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            return
        if folder and not any(folder + name in self._entries for name in entries):
            self.folders.add(folder[:-1])
        for name, entry in entries.items():
            path = folder + name
            if name in NOT_COPIED or self._is_excluded(path, entry):
                continue
            if entry.is_dir() and is_install(Path(entry.path)):
                self.installs[entry.path] = signature(Path(entry.path))
            elif not entry.is_dir(follow_symlinks=False):
                with suppress(OSError):
                    self._note_file(path, entry.stat(follow_symlinks=False))
            elif not is_build_cache(name, entries):
                self._walk(f"{path}/")

    def _is_excluded(self, path: str, entry: os.DirEntry[str]) -> bool:
        return bool(self._excluded and self._excluded.match_file(f"{path}/" if entry.is_dir() else path))

    def _note_file(self, path: str, status: os.stat_result) -> None:
        if path in self._entries and status.st_size <= disk.MAX_FILE_BYTES:
            if status.st_mode & 0o777 not in _USUAL_PERMISSIONS and stat.S_ISREG(status.st_mode):
                self.permissions[path] = status.st_mode & 0o777
            return
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) or self.too_large:
            return
        self.extras[path] = stamp_of(status)
        self._extra_bytes += status.st_size
        if self._extra_bytes > MAX_EXTRA_BYTES or len(self.extras) > MAX_EXTRA_FILES:
            self.too_large = (
                f"the project's ignored files are over {MAX_EXTRA_BYTES // 10**9} GB or {MAX_EXTRA_FILES:,} files "
                f"({path!a} is one); list what the tests do not need in workspace.exclude"
            )
            self.extras = {}

    def _find_outside_environment(self, commands: Sequence[str]) -> Path | None:
        """The project's virtualenv, where that is kept elsewhere. Poetry finds its own by the project's path."""
        found = os.environ.get("UV_PROJECT_ENVIRONMENT") or os.environ.get("VIRTUAL_ENV")
        if not found and (self.root / "poetry.lock").exists() and shutil.which("poetry"):
            with suppress(OSError, subprocess.SubprocessError):
                if any(re.search(r"\b(poetry|make|just)\b", command) for command in commands):
                    ask = ["poetry", "env", "info", "--path"]
                    answer = subprocess.run(
                        ask, cwd=self.root, capture_output=True, timeout=_POETRY_SECONDS, check=True
                    )
                    found = os.fsdecode(answer.stdout).strip()
        if not found or not is_install(folder := self.root / found) or str(folder) in self.installs:
            return None
        return None if folder.resolve().is_relative_to(self.root) else folder
