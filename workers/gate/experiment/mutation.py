"""The patch with other values in place of some of its own constants."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tree_sitter import Parser

from mendloop.workers.gate.experiment.clues import Clue
from mendloop.workers.gate.experiment.example import Edit, Slot
from mendloop.workers.gate.experiment.testcode import descendants, text_of
from mendloop.workers.gate.experiment.variation import applied, far_values
from mendloop.workers.gate.experiment.words import words
from mendloop.workers.gate.tricks.grammars import MEANINGS, language, suffix_of
from mendloop.workers.gate.tricks.scan import Patch, is_code
from mendloop.workers.gate.tricks.syntax import scalar

_QUOTED = re.compile(r"""(?s)(\w*#*(["'`/]))(.*)(\2[#\w]*)""")


def mutants(patch: Patch, clues: Sequence[Clue]) -> Iterator[Mapping[str, bytes]]:
    """One with larger values and one with smaller, if each clue is written on a line that the patch adds."""
    literals = [slot for path, (old, new) in patch.items() if is_code(path, new) for slot in _added(path, old, new)]
    written = [[slot for slot in literals if words(slot.value) & clue.spelling] for clue in clues]
    if not all(written):
        return
    slots = list(dict.fromkeys(slot for found in written for slot in found))
    for edits in far_values(slots):
        paths = {edit.path for edit in edits}
        yield {path: applied(patch[path][1].encode(), [edit for edit in edits if edit.path == path]) for path in paths}


def _added(path: str, old: str, new: str) -> Iterator[Slot]:
    if "\ufffd" in new:  # its bytes cannot be had back from the text
        return
    old_lines, lines = set(old.split("\n")), new.split("\n")
    string_end = 0
    for node in descendants(Parser(language(suffix_of(path))).parse(new.encode()).root_node):
        meaning, text = MEANINGS.get(node.type), text_of(node)
        if node.start_byte < string_end or lines[node.start_point[0]] in old_lines:
            continue
        where = Edit(path, node.start_byte, node.end_byte, text)
        if meaning == "number":
            yield Slot(where, scalar(text))
        elif meaning in ("string", "character", "regex") and (quoted := _QUOTED.fullmatch(text)):
            string_end = node.end_byte
            start, end = where.start + len(quoted[1]), where.end - len(quoted[4])
            yield Slot(replace(where, start=start, end=end, text=quoted[3]), quoted[3])
