"""How likely a piece of a change is to have broken a test. It only orders the search, and never decides it."""

import re
from collections.abc import Sequence

from mendloop.workers.cause.hunks import Piece
from mendloop.workers.gate.protected import is_source, is_test
from mendloop.workers.reports.model import Failure

_WORD = re.compile(rb"[A-Za-z][a-z]{3,}|[A-Z]{4,}")
_COMMENT = re.compile(rb"\s*(#|//|/?\*|$)")
_PROSE = (".md", ".rst", ".adoc")
_NEAR_LINES = 3
_MAX_SHARED_WORDS = 6


def suspicion(piece: Piece, failure: Failure, suspect_files: Sequence[str]) -> float:
    """A weight, which is 1 for a piece of source with nothing for or against it.

    Prose and comments get almost none. Words shared with the failure, a high rank among triage's suspects and a place
    on the stack raise it. Tests and files that are not source get half.
    """
    changed = set(piece.old) ^ set(piece.new)
    if piece.file.endswith(_PROSE) or (changed and all(map(_COMMENT.match, changed))):
        return 0.05
    failure_words = _words(f"{failure.id}\n{failure.message}\n{failure.stack}".encode(errors="replace"))
    weight = 1.0 + min(len(failure_words & _words(b" ".join(changed))), _MAX_SHARED_WORDS) / 2
    if piece.file in suspect_files:
        weight *= 1 + 4 / (suspect_files.index(piece.file) + 1)
    if is_test(piece.file) or not is_source(piece.file):
        return weight / 2
    lines = [frame.line for frame in failure.frames if frame.file == piece.file and frame.line]
    if piece.start is not None:
        lines = [line for line in lines if -_NEAR_LINES < line - piece.start <= len(piece.new) + _NEAR_LINES]
    return weight * 4 if lines else weight


def _words(text: bytes) -> set[bytes]:
    return {word.lower() for word in _WORD.findall(text)}
