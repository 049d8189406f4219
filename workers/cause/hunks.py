"""The difference between two snapshots as hunks, any of which can be taken back."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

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
        return Piece(path, None, tuple(lines_of(self._old.get(path))), tuple(lines_of(self._new.get(path))))

    def hunks(self, file: Piece) -> list[Piece]:
        """A file that came or went, is no text, or changed its mode stays one piece."""
        old, new = self._old.get(file.file), self._new.get(file.file)
        if file.start is not None or not (old and new) or old.mode != new.mode or old.mode == SYMLINK:
            return [file]
        patch = self._tree.store.git(
            "diff-tree", "-p", "-U0", "--histogram", self.old, self.new, "--", native(file.file)
        )
        pieces = []
        for old_line, old_count, new_line, new_count in _HEADER.findall(patch):
            removed, added = _span(old_line, old_count), _span(new_line, new_count)
            pieces.append(Piece(file.file, added.start, file.old[removed], file.new[added]))
        return pieces or [file]

    def without(self, pieces: Collection[Piece]) -> str:
        """The new snapshot with these pieces taken back."""
        files: dict[str, Version | None] = {}
        for piece in sorted(pieces, key=lambda piece: -(piece.start or 0)):
            if piece.start is None:
                files[piece.file] = self._old.get(piece.file)
                continue
            version = files.get(piece.file) or self._new[piece.file]
            lines = lines_of(version)
            lines[piece.start : piece.start + len(piece.new)] = piece.old
            files[piece.file] = Version(version.mode, b"".join(lines))
        return self._tree.derive(self.new, files)


def _span(line: bytes, count: bytes) -> slice:
    """git names an empty range by the line before it."""
    length = int(count or 1)
    start = int(line) - bool(length)
    return slice(start, start + length)


def key_of(pieces: Sequence[Piece]) -> str:
    return hashlib.sha256(ascii(sorted((piece.file, piece.old, piece.new) for piece in pieces)).encode()).hexdigest()[
        :12
    ]
