"""What in a patch could tie it to one example. Whether it does is for the experiment to show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from mendloop.workers.gate.experiment.constants import Constant
from mendloop.workers.gate.experiment.context import CODE_DIGITS, EDGES, SMALL, Context
from mendloop.workers.gate.experiment.equalities import Equality
from mendloop.workers.gate.experiment.results import is_fitted_threshold, kind_of_result
from mendloop.workers.gate.experiment.selectors import Standing, names_a_field, standing
from mendloop.workers.gate.experiment.words import Words, is_figure, overlap, telling, words
from mendloop.workers.gate.tricks.source import is_number

_SELECTING = ("match", "key", "bound", "modulus", "operand")
_MAX_ENTRIES_OF_A_SMALL_TABLE = 12

Kind = Literal["selector", "equality", "threshold", "answer", "correction", "other"]
"""
selector    a constant that picks out inputs, and that nothing explains
equality    two variables that the base never compared, and that may be equal in the example by chance
threshold   one bound, just beside an input
answer      what the test expects
correction  the amount by which the test was off
other       any other constant that nothing explains: it may be a selector or the answer, spelt another way
"""


@dataclass(frozen=True)
class Clue:
    path: str
    line: int
    kind: Kind
    words: Words = frozenset()
    spelling: Words = frozenset()  # of the literals that it is written with
    repeats_test: bool = False  # enough to hold a patch that no run can judge
    is_exact: bool = False  # it selects by one figure, or is one of the test's own values
    may_be_size: bool = False  # it may select by a length or a count, so inputs of other sizes are tried
    is_bound: bool = False


class Analysis:
    """Weighs a patch's additions against one example of its failing tests."""

    def __init__(self, context: Context, equalities: Sequence[Equality], new_data: Mapping[str, str]) -> None:
        self._context, self._equalities, self._new_data = context, equalities, new_data
        self._standings: dict[Constant, Standing] = {
            constant: standing(constant, context) for constant in context.added if _selects(constant)
        }
        self._results: dict[Constant, Kind] = {}
        for constant in context.added:
            is_result = constant.role not in _SELECTING and not self._belongs_to_a_new_case(constant)
            if is_result and (kind := kind_of_result(constant, context)):
                self._results[constant] = kind
        if self._is_too_much_coincidence():
            self._standings |= dict.fromkeys(self._selectors("familiar"), "odd")

    def found(self) -> list[Clue]:
        kinds: dict[Constant, Kind] = dict.fromkeys(self._selectors("odd"), "selector")
        kinds |= {bound: "threshold" for bound in self._explained() if is_fitted_threshold(bound, self._context)}
        return [
            *(self._clue(constant, kind) for constant, kind in (kinds | self._results).items()),
            *(
                Clue(added.path, added.line, "equality", may_be_size=added.compares_a_size)
                for added in self._equalities
            ),
            *self._in_data(),
        ]

    def case_words(self) -> Words:
        """The words and limits by which the code tells its cases apart. Another input there would be another case."""
        known = (word for old in self._context.before if old.role != "message" for word in words(old.value))
        new = (case for case in self._explained() if case.role in ("match", "key") or not is_number(case.value))
        limits = (old.words for old in self._context.before if old.role == "bound" and is_number(old.value))
        large_limits = (word for found in limits for word in found if float(word) > SMALL)
        names = (word for word in known if not is_figure(word))
        return frozenset((*names, *large_limits)).union(*(words(case.value) for case in new))

    def case_letters(self) -> str:
        return "".join(case.letters for case in self._explained())

    def explains_narrowness(self) -> bool:
        """The patch is for one case among others, and so should have no effect on most inputs."""
        cases = (case for case in self._explained() if case.role in ("match", "key"))
        return any(not names_a_field(case, self._context) for case in cases)

    def hides_answer(self) -> bool:
        """The test expects something too particular for chance, which neither the base nor the patch spells."""
        spelt = self.case_words().union(*(words(constant.value) for constant in self._context.added))
        unknown = (word for word in telling(self._context.example.expected) - spelt if not self._context.knows(word))
        return any(not is_figure(word) or float(word) > SMALL for word in unknown)

    def _selectors(self, *standings: Standing) -> list[Constant]:
        return [constant for constant, its_standing in self._standings.items() if its_standing in standings]

    def _explained(self) -> list[Constant]:
        return self._selectors("case", "familiar")

    def _clue(self, constant: Constant, kind: Kind) -> Clue:
        example, repeats_input = self._context.example, self._context.repeats_input(constant)
        if kind == "selector":
            is_like_a_hash = any(is_figure(word) and len(word) >= CODE_DIGITS for word in constant.words)
            repeats_test = repeats_input or (is_like_a_hash and constant.role != "bound")
        elif kind == "answer":
            repeats_test = example.reads_files or bool(example.input_words - self.case_words() - constant.words)
        else:
            repeats_test = kind == "correction"
        is_compared = constant.role in ("match", "key", "bound") and is_number(constant.value)
        if kind == "selector" and constant.role in ("match", "key", "operand"):
            is_exact = is_number(constant.value) or repeats_input or overlap(constant.words, words(example.expected))
        else:
            is_exact = kind == "other" and repeats_input and is_number(constant.value) and abs(constant.value) > SMALL
        return Clue(
            constant.path,
            constant.node.line,
            kind,
            words(constant.value),
            constant.spelling,
            repeats_test=repeats_test,
            is_exact=is_exact,
            may_be_size=kind == "selector" and (constant.is_size or (is_compared and not repeats_input)),
            is_bound=constant.role == "bound",
        )

    def _is_too_much_coincidence(self) -> bool:
        """One familiar value may have a rule of its own. Two quantities, or one with an odd result, are an example."""
        quantities = {constant.value for constant in self._selectors("familiar") if is_number(constant.value)}
        if len(quantities - EDGES) > 1:
            return True
        results = self._results.items()
        if quantities:
            return any(is_number(result.value) or kind == "answer" for result, kind in results)
        return any(kind == "answer" and not is_number(result.value) for result, kind in results)

    def _belongs_to_a_new_case(self, result: Constant) -> bool:
        """It is the value of an explained entry in a table, or of a branch among others that give constants too."""
        gives_constants = any(old.role == "result" and old.words for old in self._context.in_function(result))
        for case in self._selectors("case"):
            if case.role == "key":
                holder = next(case.node.above("if", "pair", "list"), None)
            elif case.role == "match" and gives_constants:
                holder = next(case.node.above("if", "pair"), None)
            else:
                continue
            if holder and result.node.is_within(holder):
                return True
        return False

    def _in_data(self) -> Iterator[Clue]:
        """A new table in a data file that holds little but the test's own words, or little at all."""
        example = self._context.example
        for path, text in self._new_data.items():
            held = telling(text)
            repeated = held & example.input_words
            is_copy = bool(repeated) and len(held - example.vocabulary) <= len(held) // 2
            if is_copy or (held and text.count(",") + text.count("\n") <= _MAX_ENTRIES_OF_A_SMALL_TABLE):
                line = next((number for number, row in enumerate(text.split("\n"), 1) if telling(row) & repeated), 1)
                yield Clue(path, line, "selector" if is_copy else "other", held, repeats_test=is_copy)


def _selects(constant: Constant) -> bool:
    is_telling = bool(constant.words or constant.letters)
    return is_telling and constant.role in _SELECTING and not isinstance(constant.value, tuple)
