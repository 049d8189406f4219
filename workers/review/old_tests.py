"""Today's source under the base's tests and harness, which is what shows a test that was bent to pass."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from mendloop.workers.cause.hunks import Difference, Piece, taken_back
from mendloop.workers.gate.protected import INLINE_TESTS
from mendloop.workers.gate.protected_parts import inner_tests_differ
from mendloop.workers.review.refactoring import Refactoring
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree


def with_old_tests(tree: Tree, change: Difference, protected: Mapping[str, str]) -> str:
    return taken_back(tree, change.new, list(pieces_of_tests(change, protected)))


def pieces_of_tests(change: Difference, protected: Mapping[str, str]) -> Iterator[Piece]:
    """Whole files, except where tests share a file with the source."""
    if not protected:
        return
    refactoring = Refactoring(change, protected)
    for file in change.files:
        if protected.get(file.file) == INLINE_TESTS:
            yield from (hunk for hunk in change.hunks(file) if _changes_inner_tests(file, hunk))
        elif file.file in protected:
            yield refactoring.applied_to(file)


def _changes_inner_tests(file: Piece, hunk: Piece) -> bool:
    """In either direction, since a line that is only added can skip a test."""
    if hunk.start is None:
        return True
    lines = list(file.new)
    lines[hunk.start : hunk.start + len(hunk.new)] = hunk.old
    name, without, now = PurePosixPath(file.file).name, decode(b"".join(lines)), decode(b"".join(file.new))
    return any(inner_tests_differ(name, *texts, doctests=True) for texts in ((without, now), (now, without)))


def edits_to(change: Difference, protected: Mapping[str, str], files: Collection[str | None]) -> list[Piece]:
    """What was done to the tests in these files. If nothing was, then what was done to the harness."""
    pieces = list(pieces_of_tests(change, protected))
    chosen = [piece for piece in pieces if piece.file in files] or pieces
    whole = {file.file: file for file in change.files}
    hunks = []
    for piece in chosen:
        hunks += change.hunks(whole[piece.file]) if piece.start is None else [piece]
    return hunks
