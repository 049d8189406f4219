"""Three-way merge of one file. Unlike git's, it lets changes on neighbouring lines both stand."""

import tempfile
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path
from typing import NamedTuple

from mendloop.workers.tree.disk import SYMLINK, Version
from mendloop.workers.tree.git import GitError, git

_MAX_CLOSE_MERGE_LINES = 5_000


class Conflict(Exception):
    """Both sides changed the same thing."""


class _Edit(NamedTuple):
    start: int
    end: int
    lines: list[bytes]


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


def _merge_text(base: bytes, current: bytes, wanted: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        texts = {"current": current, "base": base, "wanted": wanted}
        for name, data in texts.items():
            Path(folder, name).write_bytes(data)
        try:
            return git(Path(folder), "merge-file", "--stdout", "--quiet", *texts)
        except GitError:
            return _merge_closely(base, current, wanted)


def _merge_closely(base: bytes, current: bytes, wanted: bytes) -> bytes:
    # Appending to a file without a final newline must not read as a change to its last line.
    newline = b"\r\n" if b"\r\n" in current else b"\n"
    ended = [data.endswith(b"\n") or not data for data in (base, current, wanted)]
    lines, later, undone = (
        (data if whole else data + newline).splitlines(keepends=True)
        for data, whole in zip((base, current, wanted), ended, strict=True)
    )
    theirs = _edits(lines, later)
    ours = [edit for edit in _edits(lines, undone) if not any(_already_made(edit, their) for their in theirs)]
    if any(_collide(lines, our, their) for our, their in product(ours, theirs)):
        raise Conflict
    for edit in sorted(ours + theirs, reverse=True):
        lines[edit.start : edit.end] = edit.lines
    keeps_newline = ended[2] if ended[1] == ended[0] else ended[1]
    return b"".join(lines).removesuffix(b"" if keeps_newline else newline)


def _edits(old: list[bytes], new: list[bytes]) -> list[_Edit]:
    if max(len(old), len(new)) > _MAX_CLOSE_MERGE_LINES:
        raise Conflict
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 1_000).get_opcodes()
    return [_Edit(start, end, new[first:last]) for tag, start, end, first, last in steps if tag != "equal"]


def _already_made(ours: _Edit, theirs: _Edit) -> bool:
    """The person put the old lines back by hand, perhaps with some of their own beside them."""
    covered = theirs.start <= ours.start and ours.end <= theirs.end
    text = b"\n" + b"".join(ours.lines)
    return ours == theirs or (covered and bool(text.strip()) and text in b"\n" + b"".join(theirs.lines))


def _collide(base: list[bytes], ours: _Edit, theirs: _Edit) -> bool:
    if (ours.start < theirs.end and theirs.start < ours.end) or ours[:2] == theirs[:2]:
        return True
    if ours.end != theirs.start and theirs.end != ours.start:
        return False
    # The neighbour may be a line that the person already put back by hand.
    if any(line.strip() and line in theirs.lines for line in ours.lines):
        return True
    # A line added to the end of a block that is going away would be left without its head.
    gone = [_indent(line) for line in base[ours.start : ours.end] if line.strip()]
    added = [_indent(line) for line in theirs.lines if line.strip()]
    staying = [_indent(line) for line in ours.lines if line.strip()]
    return bool(ours.end == theirs.start and gone and added and added[0] > min(gone) and staying[-1:] != gone[-1:])


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
