"""Code that a change renames or moves. The base's tests follow it there, so that they judge what it does."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from mendloop.workers.cause.hunks import Difference, Piece
from mendloop.workers.gate.protected import is_source
from mendloop.workers.review.removal import defined_in

MAX_WORDS = 5_000  # of one hunk, since aligning them takes quadratic time
_WORD = re.compile(rb"\w+")
_IMPORT_LINE = re.compile(rb"\s*(?:(?:import|from|use)\b.*|\}\s*from\b.*|.*=\s*require\(.*|[\w\s,]*,|[()]?)\s*")


class Refactoring:
    def __init__(self, change: Difference, protected: Collection[str]) -> None:
        self._change = change
        source = [file for file in change.files if is_source(file.file) and file.file not in protected]
        before = {file.file: _names(file.file, file.old) for file in source}
        after = {file.file: _names(file.file, file.new) for file in source}
        removed = {name for path in before for name in before[path] - after[path]}
        added = {name for path in before for name in after[path] - before[path]}
        self._moved = removed & added
        self._renamed = self._paired(removed - added, added - removed)

    def applied_to(self, file: Piece) -> Piece:
        """A changed test file, with its old form calling the code by its new names, from its new places."""
        if not (file.old and is_source(file.file) and (self._moved or self._renamed)):
            return file
        lines = list(file.old)
        if file.new and (hunks := self._change.hunks(file))[0].start is not None:
            lines = list(file.new)
            for hunk in sorted(hunks, key=lambda hunk: -(hunk.start or 0)):
                if not self._imports_moved_code(hunk):
                    start = hunk.start or 0
                    lines[start : start + len(hunk.new)] = hunk.old
        renamed = (_WORD.sub(lambda word: self._renamed.get(word[0], word[0]), line) for line in lines)
        return replace(file, old=tuple(renamed))

    def _imports_moved_code(self, hunk: Piece) -> bool:
        lines = (*hunk.old, *hunk.new)
        return all(map(_IMPORT_LINE.fullmatch, lines)) and not self._moved.isdisjoint(_words(lines))

    def _paired(self, gone: set[bytes], new: set[bytes]) -> dict[bytes, bytes]:
        """A name is renamed if one new name, and no other, has been written in its place."""
        if not (gone and new):
            return {}
        found: dict[bytes, set[bytes]] = {}
        for old_word, new_word in self._replacements():
            if old_word in gone and new_word in new:
                found.setdefault(old_word, set()).add(new_word)
        return {name: names.pop() for name, names in found.items() if len(names) == 1}

    def _replacements(self) -> Iterator[tuple[bytes, bytes]]:
        edited = (file for file in self._change.files if file.old and file.new and is_source(file.file))
        for hunk in (hunk for file in edited for hunk in self._change.hunks(file)):
            old, new = _words(hunk.old)[:MAX_WORDS], _words(hunk.new)[:MAX_WORDS]
            for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
                if kind == "replace" and old_end - old_start == new_end - new_start:
                    yield from zip(old[old_start:old_end], new[new_start:new_end], strict=True)


def _names(path: str, lines: tuple[bytes, ...]) -> set[bytes]:
    """What a file defines, and its own name as a module."""
    return {name.encode() for name in (*defined_in([lines]), PurePosixPath(path).stem)} if lines else set()


def _words(lines: tuple[bytes, ...]) -> list[bytes]:
    return _WORD.findall(b"".join(lines))
