"""The difference between two snapshots as hunks, any of which can be taken back."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from mendloop.events.model.cause import Hunk
from mendloop.workers.tree.disk import SYMLINK, Version
from mendloop.workers.tree.names import native
from mendloop.workers.tree.snapshots import Tree

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Piece:
    """One hunk, or with no `start` all that has changed in a file."""

    file: str
    start: int | None = None  # counted from 0, in the new file
    old: tuple[bytes, ...] = ()
    new: tuple[bytes, ...] = ()
    old_mode: str = ""  # of a whole file that was there, or where only the mode has changed

    @property
    def hunk(self) -> Hunk:
        return Hunk(file=self.file, line=(self.start or 0) + 1, lines=len(self.new))

    def __str__(self) -> str:
        return self.file if self.start is None else f"{self.file}:{self.start + 1}"


def lines_of(version: Version | None) -> list[bytes]:
    """Split as git splits them."""
    return _LINE.findall(version.data) if version else []


class Difference:
    def __init__(self, tree: Tree, old: str, new: str) -> None:
        self._tree, self.old, self.new = tree, old, new
        paths = tree.changed(old, new)
        self._old, self._new = tree.versions(old, paths), tree.versions(new, paths)
        self.files = [self._whole(path) for path in paths]

    def _whole(self, path: str) -> Piece:
        old, new = self._old.get(path), self._new.get(path)
        return Piece(path, None, tuple(lines_of(old)), tuple(lines_of(new)), old.mode if old else "")

    def hunks(self, file: Piece) -> list[Piece]:
        """A file that came or went, or is no text, stays one piece. A change of mode is a piece of its own."""
        old, new = self._old.get(file.file), self._new.get(file.file)
        if not (old and new) or SYMLINK in (old.mode, new.mode):
            return [file]
        options = ("-p", "-U0", "--histogram", self.old, self.new)
        pieces = []
        for header in _HEADER.findall(self._tree.store.git("diff-tree", *options, "--", native(file.file))):
            removed, added = _span(*header[:2]), _span(*header[2:])
            pieces.append(Piece(file.file, added.start, file.old[removed], file.new[added]))
        if not pieces:
            return [file]
        if old.mode != new.mode:
            pieces.append(Piece(file.file, 0, old_mode=old.mode))
        return pieces

    def carried(self, pieces: Sequence[Piece]) -> list[Piece] | None:
        """Pieces of the old snapshot where they stand in the new one. None if this difference touches their lines."""
        edited, moved = {file.file: file for file in self.files}, []
        for piece in pieces:
            edits = self.hunks(edited[piece.file]) if piece.file in edited else []
            if edits and (piece.start is None or edits[0].start is None):
                return None
            start = piece.start
            for edit in (edit for edit in edits if not edit.old_mode):
                assert start is not None and edit.start is not None
                if edit.start + len(edit.old) <= start:
                    start += len(edit.new) - len(edit.old)
                elif edit.start < start + len(piece.new):
                    return None
            moved.append(replace(piece, start=start))
        return moved


def taken_back(tree: Tree, snapshot: str, pieces: Collection[Piece]) -> str:
    """The snapshot without these pieces."""
    files: dict[str, Version | None] = dict(tree.versions(snapshot, {p.file for p in pieces if p.start is not None}))
    for piece in sorted(pieces, key=lambda piece: -(piece.start or 0)):
        if piece.start is None:
            files[piece.file] = Version(piece.old_mode, b"".join(piece.old)) if piece.old_mode else None
        elif version := files[piece.file]:
            lines = lines_of(version)
            lines[piece.start : piece.start + len(piece.new)] = piece.old
            files[piece.file] = Version(piece.old_mode or version.mode, b"".join(lines))
    return tree.derive(snapshot, files)


def _span(line: bytes, count: bytes) -> slice:
    """git names an empty range by the line before it."""
    length = int(count or 1)
    start = int(line) - 1 if length else int(line)
    return slice(start, start + length)


def key_of(pieces: Sequence[Piece]) -> str:
    """An id for a change that stays the same when its lines move."""
    contents = sorted((piece.file, piece.old, piece.new) for piece in pieces)
    return hashlib.sha256(ascii(contents).encode()).hexdigest()[:12]
