"""Three-way merge of one file. No attempt is made to resolve what git calls a conflict."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from mendloop.workers.tree.disk import SYMLINK, Version
from mendloop.workers.tree.git import GitError, git

Edit = tuple[Version | None, Version | None]
"""A file's version before and after."""


class Conflict(Exception):
    """Both sides changed the same thing."""


def merge(base: Version | None, current: Version | None, wanted: Version | None) -> Version | None:
    """Carry the change from `base` to `wanted` over to `current`. None is a file that is not there."""
    if wanted in (base, current):
        return current
    if current == base:
        return wanted
    if base is None or current is None or wanted is None or SYMLINK in (base.mode, current.mode, wanted.mode):
        raise Conflict
    mode = wanted.mode if current.mode == base.mode else current.mode
    if wanted.data in (base.data, current.data):
        return Version(mode, current.data)
    if current.data == base.data:
        return Version(mode, wanted.data)
    if any(b"\0" in version.data or not version.kept for version in (base, current, wanted)):
        raise Conflict
    return Version(mode, _merge_text(base.data, current.data, wanted.data))


def merge_edits(current: Version | None, edits: Iterable[Edit]) -> tuple[Version | None, bool]:
    """Carry each edit over in turn, stopping at a conflict. Returns the version reached, and whether it stopped."""
    for old, new in edits:
        try:
            current = merge(old, current, new)
        except Conflict:
            return current, True
    return current, False


def _merge_text(base: bytes, current: bytes, wanted: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        texts = {"current": current, "base": base, "wanted": wanted}
        for name, data in texts.items():
            Path(folder, name).write_bytes(data)
        try:
            return git(Path(folder), "merge-file", "--stdout", "--quiet", *texts)
        except GitError:  # its exit code is the number of conflicts
            raise Conflict from None
