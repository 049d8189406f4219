"""Where workspaces are kept, what they take, and their pruning. Anyone may delete them at any time."""

import hashlib
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from mendloop.events.base import InputError
from mendloop.workers.system.locks import try_lock

UNUSED_SECONDS = 7 * 86_400
OWNER_FILE = "project"
FULL_BELOW_BYTES = 1_000_000


def all_projects(root: Path) -> Path:
    """The user's cache folder, unless that is inside the project or cannot be written."""
    preferred = (user_cache_path("mendloop") / "workspaces").resolve()
    existing = next(folder for folder in (preferred, *preferred.parents) if folder.exists())
    if os.access(existing, os.W_OK) and not preferred.is_relative_to(root):
        return preferred
    private = Path(tempfile.gettempdir(), f"mendloop-workspaces-{os.getuid()}").resolve()
    private.mkdir(mode=0o700, exist_ok=True)
    if private.stat().st_uid != os.getuid():
        raise PermissionError(f"{private} belongs to another user; set XDG_CACHE_HOME to a folder of your own")
    return private


def project_folder(root: Path) -> Path:
    name = re.sub(r"[^\w.-]+", "-", root.name, flags=re.ASCII)[:20]
    return all_projects(root) / f"{name}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def claim(root: Path) -> Path:
    """The project's folder, marked as in use."""
    folder = project_folder(root)
    if not folder.exists():
        prune(root)  # so that someone who never runs the daemon does not collect copies either
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / OWNER_FILE).write_bytes(os.fsencode(root))
    except OSError:
        if is_full(folder):
            raise _no_room(folder.parent) from None
        raise
    return folder


def is_full(folder: Path) -> bool:
    """Tools tell of a full disk each in their own words, or not at all, so the disk is asked."""
    disk = os.statvfs(next(path for path in (folder, *folder.parents) if path.exists()))
    no_inodes = disk.f_files > 0 and disk.f_favail == 0
    return disk.f_bavail * disk.f_frsize < FULL_BELOW_BYTES or no_inodes


def require_room(workspace: Path) -> None:
    """A workspace that has filled its disk is of no use, and is removed to give the room back."""
    if is_full(workspace):
        remove(workspace)
        raise _no_room(workspace.parent.parent)


def _no_room(folder: Path) -> InputError:
    return InputError(
        f"the disk that holds {folder} is full; free some space, set XDG_CACHE_HOME to a folder on another disk, "
        "or list large ignored files in workspace.exclude"
    )


def deleted(workspace: Path) -> InputError:
    return InputError(f"the workspace {workspace} was deleted while it was in use; the next job makes another")


@contextmanager
def explaining_failure(workspace: Path) -> Iterator[None]:
    """Name the cause, where it is a full disk or a deleted cache."""
    try:
        yield
    except (OSError, InputError):
        if not (workspace.parent / OWNER_FILE).exists():
            raise deleted(workspace) from None
        require_room(workspace)
        raise


def size_bytes(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total


def prune(root: Path) -> None:
    """Remove the copies of every project that is gone or has not needed them for a week."""
    for owner in all_projects(root).glob(f"*/{OWNER_FILE}"):
        with suppress(OSError), ExitStack() as held:
            project = owner.read_bytes()
            gone = project and not Path(os.fsdecode(project)).is_dir()
            if not gone and time.time() - owner.stat().st_mtime < UNUSED_SECONDS:
                continue
            locks = [try_lock(path) for path in owner.parent.glob("*.lock")]
            for lock in filter(None, locks):
                held.enter_context(lock)
            if all(locks):
                remove(owner.parent)


def remove(path: Path) -> None:
    """A file, a link or a folder, even one that a tool has made read-only. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
