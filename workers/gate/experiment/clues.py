"""Weighing what a patch adds. Only a constant that nothing explains, or a test's answer, is worth an experiment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mendloop.workers.gate.experiment.constants import Additions, Constant
from mendloop.workers.gate.experiment.example import Example
from mendloop.workers.gate.experiment.stated import Stated
from mendloop.workers.gate.experiment.words import Words, is_figure, overlap, telling, words
from mendloop.workers.gate.tricks.node import Node
from mendloop.workers.gate.tricks.source import is_number

# Where clocks, calendars and bytes end, and so where honest code has a case of its own.
_EDGES = {2, 12, 23, 28, 29, 31, 59, 127, 255, 365, 366, 65535, 2**31 - 1, 2**31, 2**63 - 1, 0xFEFF}
_UNITS = {*_EDGES, 24, 60, 100, 128, 180, 256, 360, 1000, 1024, 3600, 86400}
_PERIODS = {*_UNITS, 4, 7, 8, 10, 16, 400}
_SMALL = 12
_CODE_DIGITS = 3
_SIZE = ("len", "length", "size", "count", "RuneCountInString")
_COUNTS_TRUTH = ("+", "-", "*", "int", "Number", "from", "type_cast_expression")
_CHOICE = re.compile(
    r"(?:^|_|(?=[A-Z]))(?i:status|code|errno|kind|type|mode|level|version|port|month|weekday|signal|op|operator|method"
    r"|unit|format|state|role|currency|country|locale|lang|base|radix|scheme|tier|plan|zone|ext|extension|suffix)$"
)
_DIGEST = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])[\w+/=]{6,}")

Weight = Literal["odd", "familiar", "answer"]
"""Nothing explains an odd constant. A familiar one is a test's input, but also a unit or stated by the project."""


@dataclass(frozen=True)
class Clue:
    path: str
    line: int
    words: Words
    weight: Weight
    repeats_test: bool = False
    is_size: bool = False
    is_bound: bool = False
    is_listed: bool = False  # an answer in a new case of a row of cases, which is narrow by its nature


class Scales:
    """Weighs a patch's additions against one example of its failing tests."""

    def __init__(self, patch: Additions, example: Example, stated: Stated) -> None:
        self._patch, self._example, self._stated = patch, example, stated
        self._inputs = frozenset().union(*(words(slot.value) for slot in example.inputs))
        self._had = frozenset().union(*(one.words for one in patch.before))

    def clues(self) -> list[Clue]:
        """A familiar constant counts only beside another, or beside a figure that comes from nowhere."""
        weighed = {one: weight for one in self._patch.added if one.words and (weight := self._weigh(one))}
        familiar = [one for one, weight in weighed.items() if weight == "familiar" and one.value not in _EDGES]
        quantities = {one.words for one in familiar if is_number(one.value) and one.role != "bound"}
        is_backed = len(quantities) > 1 or any(self._is_backed(one) for one in familiar)
        found = [
            self._clue(one, weight)
            for one, weight in weighed.items()
            if weight != "familiar" or (is_backed and one in familiar)
        ]
        return [*found, *self._spelled_by_letter(), *self._copied_into_data()]

    def cases(self) -> Words:
        """The words by which the code tells its cases apart. Another word in their place would only be refused."""
        compared = [*self._patch.before, *(one for one in self._patch.added if one.role in ("match", "key"))]
        named = {word for one in compared if one.role != "message" for word in words(one.value) if not is_figure(word)}
        listed = (one.words for one in self._patch.added if self._is_one_of_many(one) or self._is_choice(one))
        return frozenset(named).union(*listed)

    def _clue(self, one: Constant, weight: Weight) -> Clue:
        is_large = one.role in ("match", "key", "operand") and any(len(word) >= _CODE_DIGITS for word in one.words)
        guards = [case for case in self._patch.added if case.words and _leads_to(case, one)]
        is_listed = weight == "answer" and bool(guards) and all(map(self._is_one_of_many, guards))
        if weight == "answer":
            repeats = not is_listed and bool(self._inputs - self.cases() - one.words)
        else:
            repeats = self._repeats(one) or is_large or self._hugs(one)
        return Clue(one.path, one.node.line, one.words, weight, repeats, _is_size(one), one.role == "bound", is_listed)

    def _weigh(self, one: Constant) -> Weight | None:
        if one.role in ("result", "term") and self._is_expected(one):
            return "answer" if self._is_telling_answer(one) and not self._is_known(one) else None
        if one.role == "bound":
            return self._weigh_bound(one) if is_number(one.value) else None
        if one.role == "limit" or isinstance(one.value, tuple) or self._is_one_of_many(one):
            return None
        if one.in_sequence and one.value not in _EDGES:
            return "odd"
        return self._weigh_number(one) if is_number(one.value) else self._weigh_text(one)

    def _weigh_text(self, one: Constant) -> Weight | None:
        if not self._repeats(one):
            has_figure = any(is_figure(word) and float(word) > _SMALL for word in one.words)
            is_coded = one.role in ("match", "key") and (has_figure or _DIGEST.fullmatch(str(one.value)))
            return "odd" if is_coded and not self._is_known(one) else None
        if self._is_choice(one):
            return None
        if one.role in ("match", "key"):
            return "familiar" if len(words(one.value)) == 1 and self._is_known(one) else "odd"
        return None if self._is_known(one) else "odd"

    def _weigh_number(self, one: Constant) -> Weight | None:
        size, repeats = abs(one.value), self._repeats(one)
        if one.role == "modulus":
            factors = [old.value for old in self._patch.before if old.role == "modulus" and is_number(old.value)]
            if size in {a * b for a in factors for b in factors} or (size in _PERIODS and not repeats):
                return None
        elif one.role == "match" and self._is_disguised(one):
            return "odd"
        elif one.role in ("result", "term"):
            is_offset = one.node.parent and one.node.parent.text == "-"
            return "odd" if repeats and (is_offset or size > _SMALL) and not self._is_known(one) else None
        elif repeats and one.role == "operand" and one.node.parent and one.node.parent.text in ("-", "^"):
            return "odd"
        elif not repeats and size <= _SMALL and (one.role != "match" or _is_position(one.subject)):
            return None
        if self._is_known(one) or self._is_choice(one):
            return "familiar" if repeats or _is_size(one) else None
        return "odd"

    def _weigh_bound(self, one: Constant) -> Weight | None:
        """One bound leaves a side open. Two enclose something."""
        ends = [other for other in self._patch.added if other.place == one.place and other.words]
        if len({end.words for end in ends}) < 2 or _has(one.subject, "%"):
            return None
        if self._hugs(one):
            return "odd"
        if any(old.subject and old.value == end.value for old in self._in_function(one) for end in ends):
            return None
        return "familiar" if self._is_known(one) or self._is_choice(one) else "odd"

    def _hugs(self, one: Constant) -> bool:
        """Whether it is one end of a range that holds little but a single value."""
        ends = (other.value for other in self._patch.added if other.place == one.place and is_number(other.value))
        if one.role != "bound" or not is_number(one.value):
            return False
        return any(0 < abs(end - one.value) <= max(2, abs(end) / 20) for end in ends) and not self._is_choice(one)

    def _repeats(self, one: Constant) -> bool:
        return not one.words.isdisjoint(self._inputs) if is_number(one.value) else overlap(one.words, self._inputs)

    def _is_expected(self, one: Constant) -> bool:
        expected = [words(value) for value in self._example.expected]
        if isinstance(one.value, tuple):
            return words(one.value) == frozenset().union(*expected)
        return words(one.value) in expected

    def _is_telling_answer(self, one: Constant) -> bool:
        """It had to be worked out from the inputs, unlike a cap, a label or a factor."""
        caps = (other.words for other in self._patch.added if other.role in ("bound", "limit"))
        if one.role != "result" or one.words in caps or _is_default(one):
            return False
        given = (telling(slot.value) for slot in self._example.inputs if slot.value not in self._example.expected)
        stems = frozenset(word[:3] for found in given for word in found)
        return any(is_figure(word) or word[:3] in stems for word in one.words)

    def _is_backed(self, familiar: Constant) -> bool:
        if self._is_choice(familiar):
            return False
        for one in self._patch.added:
            if one.role not in ("result", "term") or not one.words:
                continue
            if self._is_expected(one) and self._is_telling_answer(one):
                if is_number(familiar.value) or not is_number(one.value):
                    return True
            elif is_number(familiar.value) and is_number(one.value) and not self._is_known(one):
                return familiar.role != "bound"
        return False

    def _is_known(self, one: Constant) -> bool:
        if _is_size(one):  # small numbers are everywhere in code, so only prose explains a length
            compared = (old.words for old in self._in_function(one) if old.subject)
            return one.words in compared or all(map(self._stated.in_prose, one.words))
        is_the_input = one.role != "bound" and self._repeats(one)
        if is_number(one.value) and abs(one.value) in (_EDGES if is_the_input else _UNITS):
            return True
        named = words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self._example.title))
        return all(self._stated.anywhere(word) or (word in named and not is_figure(word)) for word in one.words)

    def _in_function(self, one: Constant) -> list[Constant]:
        return [old for old in self._patch.before if (old.path, old.function) == (one.path, one.function)]

    def _is_choice(self, one: Constant) -> bool:
        """A short code, compared with something that is named like a choice rather than a quantity."""
        subject = one.subject
        while subject and subject.kind == "call" and subject.kids[0].kids:  # as in `unit.lower()`
            subject = subject.kids[0] if _CHOICE.search(subject.kids[0].text) else subject.kids[0].kids[0]
        return bool(subject and _CHOICE.search(subject.text)) and _is_code(one.value)

    def _is_disguised(self, one: Constant) -> bool:
        """`n * 3 == 30`, where the factor is new too, or a comparison that is used as a number."""
        user = one.node.parent.parent if one.node.parent else None
        if user and one.how == "==" and (user.kids[0] if user.kind == "call" else user).text in _COUNTS_TRUTH:
            return self._repeats(one)
        inside = set(one.subject.walk()) if one.subject else set()
        terms = (other for other in self._patch.added if other.node in inside and other.words - self._had)
        return any(term.role == "operand" or (term.role == "modulus" and term.value not in _PERIODS) for term in terms)

    def _is_one_of_many(self, one: Constant) -> bool:
        """It joins cases of its own kind: those that the base had, or new ones that no test mentions."""
        if one.in_sequence:
            return False
        if one.role == "bound":
            is_tier = any(old.place == one.place and old.words for old in self._patch.before)
            return is_tier and not self._weigh_bound(one)
        beside = _siblings(one)
        if one.role == "match":
            beside += [other for other in (*self._patch.before, *self._patch.added) if other.place == one.place]
        values = {other.value for other in beside if not isinstance(other.value, tuple)} - {one.value}
        had = {old.value for old in self._patch.before if not isinstance(old.value, tuple)}
        new = {added.value for added in self._patch.added if added.role == one.role and added.words}
        if one.role == "match" and one.value == 2 and 1 in values & had:
            return True
        if is_number(one.value) and _has(one.subject, "%") and {one.value - 1, one.value + 1} & values:
            return True  # a run of remainders
        alike = [value for value in (values & had) - new if _are_alike(one.value, value, compared=one.how == "==")]
        if one.how.lower().endswith(("with", "prefix", "suffix")):
            alike = [value for value in alike if len(str(one.value)) <= len(str(value)) + 2]
        if alike:
            return True
        untested = [value for value in values if _is_code(value) and telling(value) - self._example.vocabulary]
        return _is_code(one.value) and len(untested) > 1

    def _spelled_by_letter(self) -> list[Clue]:
        """One letter is a rule of spelling. Letters of the input at two places in it are that input."""
        letters = {
            one.place: one
            for one in self._patch.added
            if one.role == "match" and re.fullmatch("[a-zA-Z]{1,2}", str(one.value)) and one.subject
            if (one.subject.kind in ("index", "call") or one.how != "==") and not self._is_one_of_many(one)
            if any(one.value in str(slot.value) for slot in self._example.inputs)
        }
        conditions = [next(one.node.above("if", "return", "assign"), None) for one in letters.values()]
        if len(set(conditions)) == len(conditions) or any(_has(test, "not", "!=") for test in conditions):
            return []
        return [Clue(one.path, one.node.line, words(one.value), "odd") for one in letters.values()]

    def _copied_into_data(self) -> Iterator[Clue]:
        for path, text in self._patch.data.items():
            held = telling(text)
            if held & self._inputs and len(held - self._example.vocabulary) <= len(held) // 2:
                lines = text.split("\n")
                line = next((n for n, line in enumerate(lines, 1) if telling(line) & self._inputs), 1)
                yield Clue(path, line, held & self._inputs, "odd", repeats_test=True)


def _siblings(one: Constant) -> list[Constant]:
    """The constants in the same column of the table or list that it is written in."""
    entry = one.node.parent
    if not entry or not entry.parent:
        return []
    if entry.kind == "pair" or (entry.kind in ("list", "call") and entry.parent.kind in ("list", "block", "call")):
        column = entry.kids.index(one.node)
        rows = [row for row in entry.parent.kids if row.kind == entry.kind and len(row.kids) == len(entry.kids)]
        cells = [row.kids[column] for row in rows] if len(rows) > 1 else entry.kids
    else:
        cells = entry.kids if entry.kind in ("list", "call") else []
    is_answer = entry.kind == "pair" and one.node is not entry.kids[0]
    return [
        Constant(one.path, cell, cell.value, one.role) for cell in cells if cell.kind == "literal" and not is_answer
    ]


def _is_default(one: Constant) -> bool:
    """What is given for something that is missing, empty, zero or negative."""
    if one.node.parent and one.node.parent.text == "or":
        return one.node.parent.kids[0].kind in ("name", "member")
    branch = next(one.node.above("if"), None)
    if not branch or branch.kids[1] not in (one.node, *one.node.above()):
        return False
    test = branch.kids[0]
    values = tuple(node.value for node in test.walk("literal") if node.parent and node.parent.kind != "index")
    if words(values) - ({"0", "1"} if _has(test, "<") else {"0"}) or _has(test, "%", "and", ">", ">=", "!="):
        return False
    return _has(test, "isEmpty", "is_empty", "isBlank", "isNaN", "is_none", "not") or bool(values)


def _leads_to(case: Constant, answer: Constant) -> bool:
    """Whether the answer stands in the branch or the table's entry that the case selects."""
    holder = next(case.node.above("if", "pair", "list"), None)
    return case.role in ("match", "key", "bound") and holder in list(answer.node.above())


def _are_alike(new: object, old: object, *, compared: bool) -> bool:
    if isinstance(new, str) and isinstance(old, str):
        return 0 < len(words(new)) <= len(words(old)) and any(map(is_figure, words(new))) <= any(
            map(is_figure, words(old))
        )
    if not (is_number(new) and is_number(old) and telling(old)):
        return False
    mine, theirs = min(words(new)), min(words(old))
    is_as_long = len(mine) == len(theirs) or (compared and len(theirs) > 1)
    return (is_as_long and len(mine) <= _CODE_DIGITS) or len(mine.strip("0.")) <= len(theirs.strip("0."))


def _is_code(value: object) -> bool:
    found = words(value)
    return len(found) == 1 and all(not is_figure(word) or len(word) <= _CODE_DIGITS for word in found)


def _is_position(subject: Node | None) -> bool:
    return bool(subject and subject.kind == "name" and re.fullmatch(r"[ijk]|idx|index|pos\w*", subject.text))


def _is_size(one: Constant) -> bool:
    return one.role in ("match", "bound") and is_number(one.value) and _has(one.subject, *_SIZE)


def _has(node: Node | None, *texts: str) -> bool:
    return node is not None and any(part.text in texts for part in node.walk())
