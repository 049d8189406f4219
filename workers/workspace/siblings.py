"""The rest of the repository, around a project that is one of its subfolders.

Package managers write to the lock file at the top and into every member's folder, and Node follows a link back to the
original. So under a shared lock file all is copied. Otherwise the files above the project are, and folders are links.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

from mendloop.workers.tree.stamps import Stamp, stamp_of
from mendloop.workers.workspace.dependencies import LOCK_FILES
from mendloop.workers.workspace.folders import NOT_COPIED, is_build_cache, is_install

# What lies beyond these is linked.
MAX_FILES = 50_000
MAX_BYTES = 1_000_000_000


class Siblings:
    """Paths are relative to the repository's `top`."""

    def __init__(self, top: Path, root: Path) -> None:
        self.files: dict[str, Stamp] = {}
        self.folders: set[str] = set()
        self.links: set[str] = set()
        self.installs: list[Path] = []
        above = [folder for folder in root.parents if folder.is_relative_to(top)]
        self.lock_files = {name for folder in above for name in LOCK_FILES if (folder / name).exists()}
        self._root, self._above, self._bytes = root, above, 0
        if above:
            self._walk(top, "")

    def _walk(self, folder: Path, prefix: str) -> None:
        entries = {}
        with suppress(OSError), os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
        for name, entry in sorted(entries.items()):
            path = prefix + name
            if entry.is_dir() and folder / name in self._above:
                self._descend(folder / name, path)
            elif name in NOT_COPIED or entry.path == str(self._root):
                continue
            elif entry.is_dir() and is_install(folder / name):
                self.installs.append(folder / name)
            elif not entry.is_dir(follow_symlinks=False):
                with suppress(OSError):
                    self._note_file(path, entry.stat(follow_symlinks=False))
            elif is_build_cache(name, entries):
                continue
            elif self.lock_files and len(self.files) < MAX_FILES:
                self._descend(folder / name, path)
            else:
                self.links.add(path)

    def _descend(self, folder: Path, path: str) -> None:
        self.folders.add(path)
        self._walk(folder, f"{path}/")

    def _note_file(self, path: str, status: os.stat_result) -> None:
        if (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) and self._bytes + status.st_size <= MAX_BYTES:
            self.files[path] = stamp_of(status)
            self._bytes += status.st_size
        else:
            self.links.add(path)
