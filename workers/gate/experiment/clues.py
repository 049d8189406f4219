"""The added constants that could tie a patch to one example. Whether they do is for the experiment to show."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mendloop.workers.gate.experiment.constants import Additions, Constant
from mendloop.workers.gate.experiment.example import Example
from mendloop.workers.gate.experiment.explained import (
    CODE_DIGITS,
    EDGES,
    PERIODS,
    SMALL,
    UNITS,
    Explanations,
    has,
    is_size,
)
from mendloop.workers.gate.experiment.stated import Stated
from mendloop.workers.gate.experiment.words import Words, is_figure, overlap, telling, words
from mendloop.workers.gate.tricks.source import is_number

_SELECTING = ("match", "key", "bound", "modulus", "operand")
# Between scales of temperature, years and letters.
_OFFSETS = {*PERIODS, 9, 32, 48, 55, 64, 65, 96, 97, 273.15, 459.67, 1900, 1970, 2000}
_ASKS_FOR_A_CONSTANT = re.compile(
    r"\b(?:default|falls? ?back|cap(?:s|ped)?\b|clamp|limit|flat\b|m(?:ax|in)imum|exceed)"
)
_NEAR = 0.1

Kind = Literal["selector", "answer", "correction", "threshold", "other"]
"""
selector    picks out inputs                       answer     what the test expects
correction  the amount by which the test was off   threshold  one bound, just beside an input
other       any other that nothing explains: it may be a selector or the answer, spelt another way
"""


@dataclass(frozen=True)
class Clue:
    path: str
    line: int
    kind: Kind
    words: Words
    spelling: Words  # of the literals that it is written with
    repeats_test: bool = False  # enough to hold a patch that no run can judge
    names_input: bool = False  # an exact match with a literal of the tests that is too long for coincidence
    may_be_size: bool = False
    is_bound: bool = False


class Scales:
    """Weighs a patch's additions against one example of its failing tests. `said` is the failure's message."""

    def __init__(self, patch: Additions, example: Example, stated: Stated, said: str) -> None:
        self._patch, self._example, self._said = patch, example, words(said)
        self._explained = Explanations(patch, example, stated)
        added = [one for one in patch.added if one.words or one.letters]
        selectors = [one for one in added if one.role in _SELECTING and not isinstance(one.value, tuple)]
        self._standings = {one: self._explained.standing(one) for one in selectors}
        outputs = [one for one in added if one.role not in _SELECTING and one.words]
        self._outputs = {one: kind for one in outputs if (kind := self._kind_of_output(one))}
        self._outputs |= {one: "answer" for one in patch.added if not one.words and self._gives_initials(one)}
        if self._is_coincidence():
            self._standings |= {one: "odd" for one, standing in self._standings.items() if standing == "familiar"}

    def clues(self) -> list[Clue]:
        kinds: dict[Constant, Kind] = {one: "selector" for one, is_ in self._standings.items() if is_ == "odd"}
        kinds |= {one: "threshold" for one in self._standings if one not in kinds and self._is_fitted(one)}
        return [*(self._clue(one, kind) for one, kind in (kinds | self._outputs).items()), *self._in_data()]

    def cases(self) -> Words:
        """The words by which the code tells its cases apart. Another word in their place would only be refused."""
        known = (word for old in self._patch.before if old.role != "message" for word in words(old.value))
        explained = (
            one for one in self._explained_selectors() if one.role in ("match", "key") or not is_number(one.value)
        )
        return frozenset(word for word in known if not is_figure(word)).union(*(words(one.value) for one in explained))

    def letters(self) -> str:
        return "".join(one.letters for one in self._explained_selectors())

    def explains_narrowness(self) -> bool:
        return any(one.role in ("match", "key") for one in self._explained_selectors())

    def hides_answer(self) -> bool:
        """The test expects something too particular for chance, which neither the base nor the patch spells."""
        spelt = frozenset().union(*(words(one.value) for one in self._patch.added), self.cases())
        expected = telling(self._example.expected) - spelt
        return any(not self._explained.knows(w) and (not is_figure(w) or float(w) > SMALL) for w in expected)

    def _explained_selectors(self) -> list[Constant]:
        return [one for one, standing in self._standings.items() if standing != "odd"]

    def _clue(self, one: Constant, kind: Kind) -> Clue:
        is_exact = kind == "selector" and one.role in ("match", "key")
        is_long = len(one.words) > 1 or (is_number(one.value) and abs(one.value) > SMALL)
        if kind == "selector":
            is_large = any(is_figure(word) and len(word) >= CODE_DIGITS for word in one.words)
            repeats = self._explained.repeats_input(one) or (is_large and one.role != "bound")
        elif kind == "answer":
            repeats = self._example.reads_files or bool(self._example.input_words - self.cases() - one.words)
        else:
            repeats = kind == "correction"
        return Clue(
            one.path,
            one.node.line,
            kind,
            words(one.value),
            one.spelling,
            repeats_test=repeats,
            names_input=is_exact and is_long and not is_size(one) and one.words <= self._example.vocabulary,
            may_be_size=kind == "selector" and self._may_be_size(one),
            is_bound=one.role == "bound",
        )

    def _may_be_size(self, one: Constant) -> bool:
        is_compared = one.role in ("match", "key", "bound") and is_number(one.value)
        return is_size(one) or (is_compared and not self._explained.repeats_input(one))

    def _is_coincidence(self) -> bool:
        """One familiar value may have a rule of its own. Two quantities, or one with an odd result, are an example."""
        familiar = [one for one, standing in self._standings.items() if standing == "familiar"]
        quantities = {one.value for one in familiar if is_number(one.value)}
        if len(quantities - EDGES) > 1:
            return True
        if quantities:
            return any(is_number(one.value) or kind == "answer" for one, kind in self._outputs.items())
        return any(kind == "answer" and not is_number(one.value) for one, kind in self._outputs.items())

    def _kind_of_output(self, one: Constant) -> Kind | None:
        if self._is_listed(one) or one.is_borrowed:
            return None
        is_stated = self._explained.is_stated(one)
        if self._is_expected(one):
            if self._is_derived_text(one) and (len(one.words) > 1 or not is_stated):
                return "answer"
            is_figure_ = any(map(is_figure, one.words)) and not is_stated
            return "answer" if is_figure_ and not self._may_be_fixed(one) else None
        if is_stated or isinstance(one.value, tuple) or one.role == "limit":
            return None
        if is_number(one.value):
            if abs(one.value) in _OFFSETS:
                return None
            return "correction" if self._makes_up_the_difference(one) else "other"
        if one.role == "term" and self._explained.repeats_input(one) and len(one.words) > 1:
            return "selector"  # as in `replace("Hello World", ...)`
        return "other"

    def _is_expected(self, one: Constant) -> bool:
        if one.node.parent and one.node.parent.kind == "op" and one.node.parent.text in ("*", "/", "//", "+", "-"):
            return False
        expected = self._example.expected
        return words(one.value) in map(words, (*expected, expected))

    def _is_derived_text(self, one: Constant) -> bool:
        """It had to be worked out from the inputs, unlike a label."""
        given = telling(tuple(slot.value for slot in self._example.inputs))
        stems = {word[:3] for word in given if not is_figure(word)}
        is_made_of_input = any(word[:3] in stems for word in one.words) or overlap(one.words, given)
        return not is_number(one.value) and (is_made_of_input or self._gives_initials(one))

    def _gives_initials(self, one: Constant) -> bool:
        texts = (slot.value for slot in self._example.inputs if isinstance(slot.value, str))
        initials = {word[0] for text in texts for word in words(text)}
        letters = {letter for letter in str(one.value).lower() if letter.isalpha()}
        is_answer = one.role == "result" and one.value in self._example.expected
        return is_answer and len(letters) > 1 and letters <= initials

    def _may_be_fixed(self, one: Constant) -> bool:
        """A default or a cap is rightly the same for many inputs."""
        is_cap = one.role == "limit" or any(o.role == "bound" and o.words == one.words for o in self._patch.added)
        if is_number(one.value) and abs(one.value) in (UNITS if is_cap else EDGES):
            return True
        return _is_default(one) or bool(_ASKS_FOR_A_CONSTANT.search(self._example.title_text))

    def _is_listed(self, one: Constant) -> bool:
        """It belongs to a new case, in a table or among branches that give constants too."""
        for case, standing in self._standings.items():
            holder = next(case.node.above("if", "pair", "list"), None)
            if holder and holder.kind == "list" and case.role != "key":
                holder = next(holder.above("if"), None)
            if standing != "case" or case.role not in ("match", "key") or holder not in list(one.node.above()):
                continue
            gives_constants = any(old.role == "result" and old.words for old in self._explained.in_function(one))
            if case.role == "key" or gives_constants:
                return True
        return False

    def _makes_up_the_difference(self, one: Constant) -> bool:
        is_added = one.node.parent and one.node.parent.text in ("+", "-", "+=", "-=")
        wanted = [float(word) for word in words(self._example.expected) if is_figure(word)]
        gaps = (abs(want - float(got)) for want in wanted for got in self._said if is_figure(got))
        is_gap = any(math.isclose(gap, abs(one.value), rel_tol=0.001) for gap in gaps)
        return is_gap and bool(is_added or abs(one.value) > SMALL)

    def _is_fitted(self, one: Constant) -> bool:
        """A bound just beside an input, where the patch computes something else. To refuse or to cap is usual."""
        if one.role != "bound" or not is_number(one.value) or abs(one.value) <= SMALL or abs(one.value) in _OFFSETS:
            return False
        branch = next(one.node.above("if"), None)
        if not branch or self._explained.is_usual_bound(one) or one.words <= self._example.title_words:
            return False
        gives = [other for other in self._patch.added if branch.kids[1] in (other.node, *other.node.above())]
        if any(branch.kids[1].walk("raise")) or any(not is_number(o.value) or o.value == one.value for o in gives):
            return False
        inputs = (slot.value for slot in self._example.inputs if isinstance(slot.value, int | float))
        return any(abs(value - one.value) <= _NEAR * abs(one.value) for value in inputs)

    def _in_data(self) -> Iterator[Clue]:
        """A new table in a data file that holds little but the test's own words, or little at all."""
        for path, text in self._patch.data.items():
            held = telling(text)
            repeated = held & self._example.input_words
            is_copy = bool(repeated) and len(held - self._example.vocabulary) <= len(held) // 2
            if is_copy or (held and text.count(",") + text.count("\n") <= SMALL):
                line = next((n for n, line in enumerate(text.split("\n"), 1) if telling(line) & repeated), 1)
                yield Clue(path, line, "selector" if is_copy else "other", held, frozenset(), repeats_test=is_copy)


def _is_default(one: Constant) -> bool:
    """What is given for something that is missing, empty, zero or negative."""
    if one.node.parent and one.node.parent.text == "or":
        return one.node.parent.kids[0].kind in ("name", "member")
    branch = next(one.node.above("if"), None)
    if not branch or branch.kids[1] not in (one.node, *one.node.above()):
        return False
    test = branch.kids[0]
    values = tuple(node.value for node in test.walk("literal") if node.parent and node.parent.kind != "index")
    if words(values) - ({"0", "1"} if has(test, "<") else {"0"}) or has(test, "%", "and", ">", ">=", "!=", "in"):
        return False
    is_plain_value = bool(values) and all(not isinstance(value, str) or not value for value in values)
    return has(test, "isEmpty", "is_empty", "isBlank", "is_none", "not") or is_plain_value
