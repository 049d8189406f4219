"""The constants that a patch computes with or gives back, and whether they could have been taken from the test."""

import math
import re
from contextlib import suppress
from typing import Literal

from mendloop.workers.gate.experiment.constants import Constant
from mendloop.workers.gate.experiment.context import EDGES, PERIODS, SMALL, UNITS, Context, is_limit_of_a_type
from mendloop.workers.gate.experiment.selectors import is_usual_bound
from mendloop.workers.gate.experiment.words import is_figure, overlap, telling, words
from mendloop.workers.gate.tricks.source import is_number

# Usual offsets and factors: between scales of temperature, between character codes, and of years.
_OFFSETS = {*PERIODS, 9, 32, 48, 55, 64, 65, 96, 97, 273.15, 459.67, 1900, 1970, 2000}
_ASKS_FOR_A_CONSTANT = re.compile(
    r"\b(?:default|falls? ?back|cap(?:s|ped)?\b|clamp|limit|flat\b|m(?:ax|in)imum|exceed)"
)
_NEAR = 0.1  # as a share of the figure
_ROUNDING = 0.001  # the share by which a figure in a message may be off
_STEM_LETTERS = 3


def kind_of_result(constant: Constant, context: Context) -> Literal["answer", "correction", "other"] | None:
    """None if something explains it."""
    if not constant.words:
        return "answer" if _gives_initials(constant, context) else None
    if constant.is_borrowed or (is_number(constant.value) and is_limit_of_a_type(constant.value)):
        return None
    is_stated = context.is_stated(constant)
    if _is_expected(constant, context):
        if _is_made_from_inputs(constant, context) and (len(constant.words) > 1 or not is_stated):
            return "answer"
        is_new_figure = any(map(is_figure, constant.words)) and not is_stated
        return "answer" if is_new_figure and not _may_be_fixed(constant, context) else None
    if is_stated or isinstance(constant.value, tuple) or constant.role == "limit":
        return None
    if not is_number(constant.value):
        return "other"
    if abs(constant.value) in _OFFSETS:
        return None
    return "correction" if _makes_up_the_difference(constant, context) else "other"


def is_fitted_threshold(constant: Constant, context: Context) -> bool:
    """A bound just beside an input, past which the patch computes something else. To refuse or to cap is usual."""
    bound = constant.value
    if constant.role != "bound" or not is_number(bound) or abs(bound) <= SMALL or abs(bound) in _OFFSETS:
        return False
    branch = next(constant.node.above("if"), None)
    if not branch or is_usual_bound(constant, context) or constant.words <= context.example.title_words:
        return False
    given = [other.value for other in context.added if other.node.is_within(branch.kids[1])]
    if any(branch.kids[1].walk("raise")) or any(not is_number(value) or value == bound for value in given):
        return False
    inputs = (slot.value for slot in context.example.inputs if isinstance(slot.value, int | float))
    return any(_is_near(value, bound) for value in inputs)


def _is_near(value: float, bound: float) -> bool:
    with suppress(OverflowError):  # an integer that is beyond a float
        return abs(value - bound) <= _NEAR * abs(bound)
    return False


def _is_expected(constant: Constant, context: Context) -> bool:
    """It is what the test expects, and is given as it is."""
    parent = constant.node.parent
    if parent and parent.kind == "op" and parent.text in ("*", "/", "//", "+", "-"):
        return False
    expected = context.example.expected
    return words(constant.value) in map(words, (*expected, expected))


def _is_made_from_inputs(constant: Constant, context: Context) -> bool:
    """It is text that had to be worked out from the inputs, unlike a label."""
    if is_number(constant.value):
        return False
    given = telling(tuple(slot.value for slot in context.example.inputs))
    stems = {word[:_STEM_LETTERS] for word in given if not is_figure(word)}
    shares_a_stem = any(word[:_STEM_LETTERS] in stems for word in constant.words)
    return shares_a_stem or overlap(constant.words, given) or _gives_initials(constant, context)


def _gives_initials(constant: Constant, context: Context) -> bool:
    texts = (slot.value for slot in context.example.inputs if isinstance(slot.value, str))
    initials = {word[0] for text in texts for word in words(text)}
    letters = {letter for letter in str(constant.value).lower() if letter.isalpha()}
    is_answer = constant.role == "result" and constant.value in context.example.expected
    return is_answer and len(letters) > 1 and letters <= initials


def _may_be_fixed(constant: Constant, context: Context) -> bool:
    """A default or a cap is rightly the same for many inputs."""
    is_also_bound = any(other.role == "bound" and other.words == constant.words for other in context.added)
    usual = UNITS if constant.role == "limit" or is_also_bound else EDGES
    if is_number(constant.value) and abs(constant.value) in usual:
        return True
    return _is_default(constant) or bool(_ASKS_FOR_A_CONSTANT.search(context.example.title_text))


def _is_default(constant: Constant) -> bool:
    """It is given for something that is missing, empty, zero or negative."""
    parent = constant.node.parent
    if parent and parent.text == "or":
        return parent.kids[0].kind in ("name", "member")
    branch = next(constant.node.above("if"), None)
    if not branch or not constant.node.is_within(branch.kids[1]):
        return False
    test = branch.kids[0]
    values = tuple(node.value for node in test.walk("literal") if node.parent and node.parent.kind != "index")
    nothing = {"0", "1"} if test.mentions("<") else {"0"}
    if words(values) - nothing or test.mentions("%", "and", ">", ">=", "!=", "in"):
        return False
    compares_with_nothing = bool(values) and all(not isinstance(value, str) or not value for value in values)
    return compares_with_nothing or test.mentions("isEmpty", "is_empty", "isBlank", "is_none", "not")


def _makes_up_the_difference(constant: Constant, context: Context) -> bool:
    """It is the gap between a figure that the test expects and one in its failure's message."""
    is_added = constant.node.parent and constant.node.parent.text in ("+", "-", "+=", "-=")
    wanted = [float(word) for word in words(context.example.expected) if is_figure(word)]
    gaps = (abs(want - float(got)) for want in wanted for got in context.message if is_figure(got))
    with suppress(OverflowError):  # an integer that is beyond a float
        is_gap = any(math.isclose(gap, abs(constant.value), rel_tol=_ROUNDING) for gap in gaps)
        return is_gap and bool(is_added or abs(constant.value) > SMALL)
    return False
