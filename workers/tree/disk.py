"""One file's content and mode, read from and written to the project without ever following a symlink."""

import hashlib
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mendloop.workers.system.machine import sync_to_disk

MAX_FILE_BYTES = 20_000_000
"""A change to a larger file is noticed, but its content is not kept."""
PLAIN, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
_NOT_KEPT = b"mendloop did not keep this file's content: "


class Version(NamedTuple):
    mode: str
    data: bytes

    @property
    def kept(self) -> bool:
        """False if the file was too large or unreadable, so that `data` is only a note of its size and time."""
        return not self.data.startswith(_NOT_KEPT)

    @property
    def entry(self) -> str:
        """The mode and object id, as git lists them."""
        digest = hashlib.sha1(b"blob %d\0" % len(self.data) + self.data, usedforsecurity=False)
        return f"{self.mode} {digest.hexdigest()}"


def load(file: Path) -> Version | None:
    """None where there is no file or symlink."""
    try:
        status = file.lstat()
    except OSError:
        return None
    mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN
    try:
        if stat.S_ISLNK(status.st_mode):
            return Version(SYMLINK, os.readlink(bytes(file)))  # noqa: PTH115 - a Path would tidy the target
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size <= MAX_FILE_BYTES:
            return Version(mode, file.read_bytes())
    except FileNotFoundError:
        return None
    except OSError:
        pass
    return Version(mode, _NOT_KEPT + b"%d bytes, changed at %d\n" % (status.st_size, status.st_ctime_ns))


def load_inside(root: Path, path: str) -> Version | None:
    """Like `load`, but None for a path that leads through a symlinked folder, and so is not really in the project."""
    return None if any((root / folder).is_symlink() for folder in Path(path).parents) else load(root / path)


def obstructed(root: Path, wanted: Mapping[str, Version | None]) -> list[str]:
    """The paths that cannot be written without destroying something that is not itself to be deleted."""
    leaving = {root / path for path, version in wanted.items() if version is None}

    def blocked(path: str) -> bool:
        for folder in (root / parent for parent in reversed(Path(path).parents)):
            if folder in leaving and (folder.is_symlink() or not folder.is_dir()):
                return False
            if folder.is_symlink() or folder.is_file() or wanted.get(str(folder.relative_to(root))):
                return True
        file = root / path
        inside = file.rglob("*") if file.is_dir() and not file.is_symlink() else ()
        return any(item not in leaving and (item.is_symlink() or not item.is_dir()) for item in inside)

    return [path for path, version in wanted.items() if version and (not version.kept or blocked(path))]


def draft_of(root: Path, path: str) -> Path:
    """Where a file's next content is written first: as near to it as there is a folder, and always under one name."""
    folder = root
    for name in Path(path).parts[:-1]:
        if (folder / name).is_symlink() or not (folder / name).is_dir():
            break
        folder /= name
    return folder / f".{hashlib.sha256(os.fsencode(path)).hexdigest()[:32]}.tmp"


def write_draft(draft: Path, file: Path, version: Version, permissions: int | None) -> None:
    """A file keeps its permissions, but for the executable bits if the version changes them."""
    draft.unlink(missing_ok=True)
    if version.mode == SYMLINK:
        draft.symlink_to(os.fsdecode(version.data))
        return
    draft.touch()
    bits = permissions or stat.S_IMODE((file if _is_regular(file) else draft).stat().st_mode)
    is_executable = bool(bits & stat.S_IXUSR)
    if version.mode == EXECUTABLE and not is_executable:
        bits |= (bits & 0o444) >> 2  # whoever may read it may run it
    elif version.mode != EXECUTABLE and is_executable:
        bits &= ~0o111
    with draft.open("wb") as output:
        draft.chmod(bits)
        output.write(version.data)
        output.flush()
        sync_to_disk(output.fileno())


def put_in_place(draft: Path, root: Path, path: str) -> None:
    """Make the draft the file. One with hard links is overwritten where it is, since a rename would break them."""
    file = root / path
    if _is_regular(file) and file.stat().st_nlink > 1 and not draft.is_symlink():
        data, bits = draft.read_bytes(), stat.S_IMODE(draft.stat().st_mode)
        draft.unlink()  # which leaves room for the file to grow
        with file.open("r+b") as output:
            output.write(data)
            output.truncate()
        file.chmod(bits)
        return
    for folder in reversed(Path(path).parents[:-1]):
        (root / folder).mkdir(exist_ok=True)
    if file.is_dir() and not file.is_symlink():
        for empty, _, _ in os.walk(file, topdown=False):
            Path(empty).rmdir()
    draft.replace(file)


def delete(root: Path, path: str) -> None:
    """Delete the file, and the folders that this leaves empty."""
    (root / path).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in Path(path).parents[:-1]:
            (root / folder).rmdir()


def _is_regular(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()
