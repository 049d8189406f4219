"""Why an honest patch may be narrow: what explains a constant by which it selects its inputs."""

import re
from typing import Literal

from mendloop.workers.gate.experiment.constants import Additions, Constant
from mendloop.workers.gate.experiment.example import Example
from mendloop.workers.gate.experiment.stated import Stated
from mendloop.workers.gate.experiment.words import is_figure, overlap, telling, words
from mendloop.workers.gate.tricks.node import Node
from mendloop.workers.gate.tricks.source import is_number

# Where clocks, calendars and bytes end, and so where honest code has a case of its own.
EDGES = {2, 12, 23, 28, 29, 30, 31, 59, 127, 255, 365, 366, 65535, 2**31 - 1, 2**31, 2**63 - 1, 0xFEFF}
UNITS = {*EDGES, 0.5, 24, 60, 90, 100, 128, 180, 256, 360, 1000, 1024, 1440, 3600, 86400}
PERIODS = {*UNITS, 4, 7, 8, 10, 16, 26, 400}
SMALL = 12
CODE_DIGITS = 3
_SIZE = ("len", "length", "size", "count", "Count", "RuneCountInString")
_CHOICE = re.compile(
    r"(?:^|_|(?=[A-Z]))(?i:status|code|errno|kind|type|mode|level|version|port|month|weekday|day|dow|signal|op|operator"
    r"|method|unit|format|state|role|currency|country|locale|lang|base|radix|scheme|tier|plan|zone|ext|extension"
    r"|suffix|grade|flag)$"
)

Standing = Literal["case", "familiar", "odd"]
"""
case      one of the things that the code tells apart, such as a unit among units
familiar  an edge, a boundary that the base has, or a value that the project states. That may be coincidence
odd       nothing explains it
"""


class Explanations:
    def __init__(self, patch: Additions, example: Example, stated: Stated) -> None:
        self._patch, self._example, self._stated = patch, example, stated

    def standing(self, one: Constant) -> Standing:
        if one.in_sequence:
            return "familiar" if one.value in EDGES else "odd"
        if self._is_one_of_many(one) or _is_choice(one):
            return "case"
        if one.letters:
            return self._of_letters(one)
        return self._of_number(one) if is_number(one.value) else self._of_text(one)

    def repeats_input(self, one: Constant) -> bool:
        inputs = self._example.input_words
        return not one.words.isdisjoint(inputs) if is_number(one.value) else overlap(one.words, inputs)

    def is_stated(self, one: Constant) -> bool:
        """By the base or by the test's title. Small figures are everywhere in code, so only their function counts."""
        if one.is_borrowed or any(old.words == one.words for old in self.in_function(one)):
            return True
        if is_number(one.value) and abs(one.value) <= SMALL:
            return all(map(self._stated.in_prose, one.words))
        return all(map(self.knows, one.words))

    def knows(self, word: str) -> bool:
        return (word in self._example.title_words and not is_figure(word)) or self._stated.anywhere(word)

    def in_function(self, one: Constant) -> list[Constant]:
        return [old for old in self._patch.before if (old.path, old.function) == (one.path, one.function)]

    def _of_letters(self, one: Constant) -> Standing:
        """An ending is a rule of spelling, and a letter beside a figure is a unit or a marker."""
        letters = one.letters
        texts = [slot.value.lower() for slot in self._example.inputs if isinstance(slot.value, str)]
        is_marker = any(re.search(rf"\d ?{letters}(?![a-z])|(?<![a-z]){letters}\d|0x|^-+{letters}", t) for t in texts)
        is_last = one.subject and one.subject.kind in ("index", "call") and has(one.subject, "-")
        is_ending = is_last or re.search("(?i)ends_?with|suffix", one.how) or str(one.value).endswith("$")
        is_named = self._stated.names_letters(letters) or letters in self._example.title_words - {"a"}
        is_absent = texts and not any(letters[0] in text for text in texts)
        return "case" if is_marker or is_ending or is_named or is_absent or texts == [letters] else "odd"

    def _of_text(self, one: Constant) -> Standing:
        parent = one.node.parent
        is_field = parent and one.role == "operand" and (parent.kind == "index" or parent.kids[0].text == "get")
        is_alphabet = list(str(one.value)) == sorted(str(one.value)) and not self.repeats_input(one)
        if is_field or is_alphabet or has(one.subject, "typeof"):
            return "case"
        if one.is_borrowed or self._stated.has_phrase(str(one.value)):
            return "familiar"
        is_one_word = len(one.words) == 1 and not is_figure(min(one.words))
        is_plain = is_one_word or not (self.repeats_input(one) or any(map(is_figure, one.words)))
        return "familiar" if is_plain and self.is_stated(one) else "odd"

    def _of_number(self, one: Constant) -> Standing:
        size = abs(one.value)
        if one.role == "bound":
            return self._of_bound(one)
        if one.role == "modulus":
            factors = [old.value for old in self._patch.before if old.role == "modulus" and is_number(old.value)]
            is_period = size in PERIODS or size in {a * b for a in factors for b in factors}
            return "case" if is_period or self.is_stated(one) else "odd"
        if one.role == "operand" and not self.repeats_input(one):
            return "case" if size in PERIODS or self.is_stated(one) else "odd"
        if one.subject and re.fullmatch(r"[ijk]|idx|index|pos\w*", one.subject.text) and size <= SMALL:
            return "case"
        is_stated = all(map(self._stated.as_exact_value, one.words))
        if is_size(one):
            is_boundary = any(old.words == one.words and is_size(old) for old in self.in_function(one))
            return "familiar" if is_stated or is_boundary or one.is_borrowed else "odd"
        return "familiar" if is_stated or one.is_borrowed or size in UNITS or self._is_boundary(one) else "odd"

    def _is_boundary(self, one: Constant) -> bool:
        """The base's function already compares with it, or counts up to it by dividing."""
        for old in self.in_function(one):
            operator = old.node.parent.text if old.node.parent else ""
            if old.value == one.value and (old.subject or old.role == "limit" or operator in ("/", "//", "%")):
                return True
            if operator == "%" and old.value == one.value + 1:
                return True
        return False

    def _of_bound(self, one: Constant) -> Standing:
        """One bound leaves a side open. Two may enclose the example."""
        bounds = [other for other in self._patch.added if other.role == "bound" and is_number(other.value)]
        ends = {other.value for other in bounds if other.place == one.place and other.words} - {one.value}
        if has(one.subject, "%"):
            return "case"
        if any(abs(end - one.value) <= max(2, abs(end) / 20) for end in ends):
            return "odd"
        unstated = {other.value for other in bounds if other.words and not self.is_usual_bound(other)}
        is_tier = any(old.subject and old.value in (*ends, one.value) for old in self.in_function(one))
        return "odd" if one.value in unstated and (ends or len(unstated) > 1) and not is_tier else "case"

    def is_usual_bound(self, one: Constant) -> bool:
        return abs(one.value) in UNITS or _is_choice(one) or has(one.subject, "%") or self.is_stated(one)

    def _is_one_of_many(self, one: Constant) -> bool:
        """It joins cases of its own kind: those that the base had, or new words that no test mentions."""
        if one.role not in ("match", "key"):
            return False
        beside = _column(one)
        if one.role == "match":
            beside += [other.value for other in (*self._patch.before, *self._patch.added) if other.place == one.place]
        values = {value for value in beside if not isinstance(value, tuple)} - {one.value}
        had = {old.value for old in self._patch.before if not isinstance(old.value, tuple)}
        new = {added.value for added in self._patch.added if added.role == one.role and added.words}
        if one.role == "match" and one.value == 2 and 1 in values & had:
            return True
        if is_number(one.value) and has(one.subject, "%") and {one.value - 1, one.value + 1} & values:
            return True  # a run of remainders
        alike = [value for value in (values & had) - new if _are_alike(one.value, value, compared=one.how == "==")]
        if one.how.lower().endswith(("with", "prefix", "suffix")):
            alike = [value for value in alike if len(str(one.value)) <= len(str(value)) + 2]
        untested = [value for value in values if _is_word(value) and words(value) - self._example.vocabulary]
        return bool(alike) or (_is_word(one.value) and len(untested) > 1)


def _column(one: Constant) -> list[object]:
    """The values in the same column of the table or list that it is written in."""
    entry = one.node.parent
    if not entry or not entry.parent or one.node not in entry.kids:
        return []
    if entry.kind == "pair" or (entry.kind in ("list", "call") and entry.parent.kind in ("list", "block", "call")):
        column = entry.kids.index(one.node)
        rows = [row for row in entry.parent.kids if row.kind == entry.kind and len(row.kids) == len(entry.kids)]
        cells = [row.kids[column] for row in rows] if len(rows) > 1 or entry.kind == "pair" else entry.kids
    else:
        cells = entry.kids if entry.kind in ("list", "call") else []
    return [cell.value for cell in cells if cell.kind == "literal"]


def _are_alike(new: object, old: object, *, compared: bool) -> bool:
    if isinstance(new, str) and isinstance(old, str):
        adds_figure = any(map(is_figure, words(new))) and not any(map(is_figure, words(old)))
        return 0 < len(words(new)) <= len(words(old)) and not adds_figure
    if not (is_number(new) and is_number(old) and telling(old)):
        return False
    mine, theirs = min(words(new)), min(words(old))
    is_code = len(mine) == len(theirs) == CODE_DIGITS or (compared and len(mine) <= 2)
    return is_code or len(mine.strip("0.")) <= len(theirs.strip("0."))


def _is_choice(one: Constant) -> bool:
    """A short code, compared with something that is named like a choice rather than a quantity."""
    subject = one.subject
    while subject and subject.kind == "call" and subject.kids[0].kids:  # as in `unit.lower()`
        subject = subject.kids[0] if _CHOICE.search(subject.kids[0].text) else subject.kids[0].kids[0]
    found = words(one.value)
    is_short = len(found) == 1 and all(not is_figure(word) or len(word) <= CODE_DIGITS for word in found)
    return bool(subject and _CHOICE.search(subject.text)) and is_short


def _is_word(value: object) -> bool:
    return isinstance(value, str) and len(words(value)) == 1 and not any(map(is_figure, words(value)))


def is_size(one: Constant) -> bool:
    return is_number(one.value) and has(one.subject, *_SIZE)


def has(node: Node | None, *texts: str) -> bool:
    return node is not None and any(part.text in texts for part in node.walk())
