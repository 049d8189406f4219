"""One file's content and mode, read from and written to the project without ever following a symlink."""

import hashlib
import os
import stat
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 20_000_000
"""A change to a larger file is noticed, but its content is not kept."""
PLAIN, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
_NOT_KEPT = b"mendloop did not keep this file's content: "


class Version(NamedTuple):
    mode: str
    data: bytes

    @property
    def kept(self) -> bool:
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
    """What lies behind a symlinked folder is not at that path in the project."""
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


def save(root: Path, wanted: Mapping[str, Version | None]) -> None:
    """Deletions come first, so that a file can take a folder's place and a folder a file's."""
    for path in (path for path, version in wanted.items() if version is None and load_inside(root, path)):
        (root / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (root / folder).rmdir()
    for path, version in wanted.items():
        if version:
            _replace(root / path, version)


def _replace(file: Path, version: Version) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if version.mode == SYMLINK:
            draft.symlink_to(os.fsdecode(version.data))
        else:
            draft.write_bytes(version.data)
            bits = stat.S_IMODE((file if file.is_file() and not file.is_symlink() else draft).stat().st_mode)
            if (version.mode == EXECUTABLE) != bool(bits & stat.S_IXUSR):
                bits = bits | (bits & 0o444) >> 2 if version.mode == EXECUTABLE else bits & ~0o111
            draft.chmod(bits)
        if file.is_dir() and not file.is_symlink():
            for folder, _, _ in os.walk(file, topdown=False):
                Path(folder).rmdir()
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
