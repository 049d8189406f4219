"""Code that a change removes outright. Tests that need nothing but that code back were removed with good reason."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from mendloop.workers.cause.hunks import Difference, Piece
from mendloop.workers.gate.protected import is_source
from mendloop.workers.system.text import decode

_DEFINED = re.compile(
    r"\b(?:def|class|function\*?|fn|struct|enum|trait|interface|type)\s+(\w+)"
    r"|\bfunc\s+(?:\([^)]*\)\s*)?(\w+)"
    r"|^(?:export\s+|pub\s+)?(?:const\s+|let\s+|var\s+|(?:module\.)?exports\.)?(\w+)\s*(?::[^=\n]+)?=(?!=)"
    r"|^[ \t]*(?:[\w<>\[\].]+ )*(?!(?:if|for|while|switch|catch|try|match|synchronized)\b)"
    r"(\w+)\([^;\n]*\)[^;\n]*\{\s*$",
    re.MULTILINE,
)
_PASSES_NAMES_ON = re.compile(r"\b(import|export|exports|require|__all__|use|mod)\b|\A[\s\w,:'\"]*,\s*\Z")
_WORD = re.compile(r"\w+")


def removals(change: Difference, protected: Collection[str]) -> list[Piece]:
    """Deleted source files and definitions, with their imports and exports. A removed call is not among them."""
    files = [file for file in change.files if is_source(file.file) and file.file not in protected]
    deleted = [file for file in files if file.old and not file.new]
    gone = defined_in(file.old for file in files) - defined_in(file.new for file in files)
    names = gone | {PurePosixPath(file.file).stem for file in deleted}
    found = list(deleted)
    for hunk in (hunk for file in files if file.old and file.new for hunk in change.hunks(file)):
        old, new = decode(b"".join(hunk.old)), decode(b"".join(hunk.new))
        old_words, new_words = set(_WORD.findall(old)), set(_WORD.findall(new))
        removes_a_definition = not new.strip() and gone & defined_in([hunk.old])
        drops_a_name = new_words <= old_words and names & (old_words - new_words) and _PASSES_NAMES_ON.search(old)
        if removes_a_definition or drops_a_name:
            found.append(hunk)
    return found


def defined_in(texts: Iterable[tuple[bytes, ...]]) -> set[str]:
    return {"".join(groups) for lines in texts for groups in _DEFINED.findall(decode(b"".join(lines)))}
