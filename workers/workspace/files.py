"""Bringing a workspace's files in line: the snapshot's, the ignored ones, and none besides."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mendloop.workers.tree.disk import SYMLINK
from mendloop.workers.tree.git import git
from mendloop.workers.tree.stamps import MISSING, Stamp, stamp_of, stamps_of
from mendloop.workers.workspace.cache import remove
from mendloop.workers.workspace.folders import is_build_cache
from mendloop.workers.workspace.installs import repoint


def check_out(store: Path, snapshot: str, root: Path, index: Path) -> None:
    """git rewrites only what differs, so that build caches stay warm."""
    index.with_suffix(".lock").unlink(missing_ok=True)
    command = (f"--git-dir={store}", "--work-tree=.", "read-tree", "--reset", "-u", snapshot)
    git(root, *command, env={"GIT_INDEX_FILE": str(index)})


def strays(root: Path, files: Collection[str], folders: Collection[str], kept: Collection[str]) -> Iterator[str]:
    """The topmost paths that are neither wanted nor a build cache."""
    pending = [""]
    while pending:
        folder = pending.pop()
        names = os.listdir(f"{root}/{folder}")  # noqa: PTH208 (quicker)
        for name in [name for name in names if folder + name not in files]:
            path = folder + name
            if path in kept:
                continue
            is_folder = stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode)
            if is_folder and is_build_cache(name, names):
                continue
            if is_folder and path in folders:
                pending.append(f"{path}/")
            else:
                yield path


def parents_of(paths: Collection[str]) -> set[str]:
    found: set[str] = set()
    for folder in {path.rpartition("/")[0] for path in paths}:
        while folder and folder not in found:
            found.add(folder)
            folder = folder.rpartition("/")[0]
    return found


def copy_extras(
    source: Path,
    root: Path,
    wanted: Mapping[str, Stamp],
    copied: Mapping[str, tuple[Stamp, Stamp]],
    translate: Callable[[str], str],
) -> dict[str, tuple[Stamp, Stamp]]:
    """Copy each file again if the original or its copy has changed. Returns both stamps of each."""
    present, stamps = stamps_of(root, wanted), {}
    for path, original in wanted.items():
        if present[path] != MISSING and copied.get(path) == (original, present[path]):
            stamps[path] = copied[path]
            continue
        file = root / path
        # The original may have gone since, be unreadable, or lie where the snapshot has a file.
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError, FileExistsError):
            file.parent.mkdir(parents=True, exist_ok=True)
            if file.parent.resolve().is_relative_to(root):
                remove(file)
                shutil.copy2(source / path, file, follow_symlinks=False)
                if file.is_symlink():
                    repoint(file, translate)
                stamps[path] = original, stamp_of(file.lstat())
    return stamps


def repoint_links(root: Path, entries: Mapping[str, str], translate: Callable[[str], str]) -> None:
    for path, entry in entries.items():
        if entry.startswith(SYMLINK):
            repoint(root / path, translate)


def restore_permissions(root: Path, entries: Mapping[str, str], permissions: Mapping[str, int]) -> None:
    """Give files the permissions that they have in the project, unless the snapshot differs on being executable."""
    for path, bits in permissions.items():
        if path in entries and not entries[path].startswith(SYMLINK):
            file = root / path
            present = file.stat().st_mode & 0o777
            if present != bits and present & stat.S_IXUSR == bits & stat.S_IXUSR:
                file.chmod(bits)


def make_folders(root: Path, paths: Collection[str]) -> None:
    for path in paths:
        with suppress(FileExistsError, NotADirectoryError):  # the snapshot has a file there
            os.makedirs(f"{root}/{path}", exist_ok=True)  # noqa: PTH103 (quicker)


def make_links(source: Path, root: Path, paths: Collection[str]) -> None:
    for path in paths:
        if not (root / path).is_symlink():
            remove(root / path)
            (root / path).symlink_to(source / path)
