"""Why an honest patch may be narrow: what explains a constant by which it selects its inputs.

No experiment can tell `if status == 429` from `if minutes == 135`, since each changes the outcome for one input alone.
What differs is whether anything but the test accounts for the constant. Each function in `_CASES` and `_FAMILIAR` is
one way in which something does.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from mendloop.workers.gate.experiment.constants import Constant
from mendloop.workers.gate.experiment.context import CODE_DIGITS, PERIODS, SMALL, UNITS, Context, is_limit_of_a_type
from mendloop.workers.gate.experiment.words import is_figure, without_pattern_syntax, words
from mendloop.workers.gate.tricks.source import is_number

# The last word of a name for something that is chosen from a few values, and not measured.
_CHOICE = re.compile(
    r"(?:^|_|(?=[A-Z]))(?i:status|code|errno|kind|type|mode|level|version|port|month|weekday|day|dow|hour|signal|op"
    r"|operator|method|unit|format|state|role|currency|country|locale|lang|base|radix|scheme|tier|plan|zone|ext"
    r"|extension|suffix|grade|flag)$"
)
_MATCHES_AN_END = re.compile(r"(?i)ends_?with|suffix")
# A range is as good as one value if it is at most this wide, or spans at most one in so many parts of its end.
_NARROW_WIDTH = 2
_NARROW_PARTS = 20

Standing = Literal["case", "familiar", "odd"]
"""
case      one of the things that such code tells apart, such as a unit among units
familiar  a value that the project or its language has. That may be coincidence
odd       nothing explains it
"""


def standing(constant: Constant, context: Context) -> Standing:
    if constant.in_sequence:
        return "odd"
    if _is_explained(constant, context, _CASES):
        return "case"
    return "familiar" if _is_explained(constant, context, _FAMILIAR) else "odd"


def joins_its_like(constant: Constant, context: Context) -> bool:
    """One more in a table, a switch or a row of ifs: `"weeks"` beside `"days"`, or among words that no test has."""
    if constant.role not in ("match", "key") and not (constant.role == "operand" and constant.letters):
        return False
    beside = _column(constant)
    if constant.role != "key":
        beside += [other.value for other in (*context.before, *context.added) if other.place == constant.place]
    values = {value for value in beside if not isinstance(value, tuple)} - {constant.value}
    if constant.is_size and constant.value == 2 and 1 in values:
        return True
    old = {other.value for other in context.before if not isinstance(other.value, tuple)}
    new = {other.value for other in context.added if other.role == constant.role and other.words}
    alike = [value for value in (values & old) - new if _are_alike(constant, value)]
    untested = [value for value in values if _is_word(value) and words(value) - context.example.vocabulary]
    return bool(alike) or (_is_word(constant.value) and len(untested) > 1)


def names_a_choice(constant: Constant, context: Context) -> bool:
    """A short code, compared with something that is named like a choice: `status == 429`."""
    subject = constant.subject
    while subject and subject.kind == "call" and subject.kids[0].kids:  # as in `unit.lower()`
        callee = subject.kids[0]
        subject = callee if _CHOICE.search(callee.text) else callee.kids[0]
    found = words(constant.value)
    is_short = len(found) == 1 and all(not is_figure(word) or len(word) <= CODE_DIGITS for word in found)
    is_computed = is_number(constant.value) and constant.value > SMALL and not found <= context.example.vocabulary
    is_choice = bool(subject and _CHOICE.search(subject.text))
    return is_choice and is_short and (constant.role == "bound" or not is_computed)


def is_open_ended(constant: Constant, context: Context) -> bool:
    """One bound leaves a side open. Two may enclose the example, unless one is the end of something known."""
    if constant.role != "bound" or not is_number(constant.value):
        return False
    if constant.is_remainder:
        return True
    bounds = [other for other in context.added if other.role == "bound" and is_number(other.value) and other.words]
    ends = [other for other in bounds if other.place == constant.place and other.value != constant.value]
    if any(abs(end.value - constant.value) <= max(_NARROW_WIDTH, abs(end.value) / _NARROW_PARTS) for end in ends):
        return False
    if ends and any(_is_beside_an_edge(end, context) for end in (constant, *ends)):
        return True
    unstated = {other.value for other in bounds if not is_usual_bound(other, context)}
    return constant.value not in unstated or (not ends and len(unstated) == 1)


def is_a_period(constant: Constant, context: Context) -> bool:
    """A usual or a stated modulus, or one of the remainders that it leaves: `n % 100 in (11, 12, 13)`."""
    if not is_number(constant.value):
        return False
    if constant.role == "modulus":
        factors = [old.value for old in context.before if old.role == "modulus" and is_number(old.value)]
        is_product = constant.value in {first * second for first in factors for second in factors}
        return is_product or context.is_stated(constant) or abs(constant.value) in PERIODS
    others = {other.value for other in (*context.before, *context.added) if other.place == constant.place}
    return constant.is_remainder and bool({constant.value - 1, constant.value + 1} & others)


def is_arithmetic(constant: Constant, context: Context) -> bool:
    """A mask, or a usual or stated figure, inside a comparison with something else: `n // 10 % 10 == 1`."""
    if constant.role != "operand" or not is_number(constant.value) or context.repeats_input(constant):
        return False
    is_mask = bool(constant.node.parent and constant.node.parent.text == "&")
    return is_mask or abs(constant.value) in PERIODS or context.is_stated(constant)


def names_a_part(constant: Constant, _: Context) -> bool:
    """A field, a position or a type, and no value: `row["price"]`, `bands[3]`, `typeof x === "string"`."""
    parent = constant.node.parent
    if constant.role == "operand" and parent:
        return parent.kind == "index" or parent.kids[0].text in ("get", "charAt", "charCodeAt")
    return bool(constant.subject and constant.subject.mentions("typeof"))


def is_a_mark(constant: Constant, context: Context) -> bool:
    """A letter or two that is an ending, stands beside a figure as a unit does, or is named by the project."""
    if not (letters := constant.letters):
        return False
    texts = [slot.value.lower() for slot in context.example.inputs if isinstance(slot.value, str)]
    beside_figure = re.compile(rf"\d[ -]?{letters}(?![a-z])|(?<![a-z]){letters}\d|0x|^-+{letters}")
    subject = constant.subject
    is_last = subject and subject.kind in ("index", "call") and subject.mentions("-")
    if is_last or _MATCHES_AN_END.search(constant.how) or str(constant.value).endswith(f"{letters}$"):
        return len(str(constant.value).strip("\\.$")) == len(letters)
    is_absent = bool(texts) and not any(letters[0] in text for text in texts)
    is_named = context.stated.names_letters(letters) or letters in context.example.title_words - {"a"}
    return is_absent or is_named or texts == [letters] or any(map(beside_figure.search, texts))


def is_a_set_of_choices(constant: Constant, context: Context) -> bool:
    """Characters in their order, as in `c in "aeiou"`, or a pattern with alternatives that no test has."""
    text = constant.value if isinstance(constant.value, str) else ""
    if "|" in text:
        return bool(words(without_pattern_syntax(text)) - context.example.vocabulary)
    return len(text) > 2 and list(text) == sorted(text) and not context.repeats_input(constant)


def is_a_boundary(constant: Constant, context: Context) -> bool:
    """The base already compares with it, divides by it, counts up to it, or has a pattern of that length."""
    value = constant.value
    if not is_number(value):
        return False
    nearby = context.in_function(constant)
    if constant.is_size:
        return any((old.is_size and old.value == value) or f"{{{value:g}}}" in str(old.value) for old in nearby)
    if value > SMALL and any(old.role == "bound" and old.value in (value, value + 1) for old in context.before):
        return True
    for old in nearby:
        operator = old.node.parent.text if old.node.parent else ""
        if old.value == value and (old.subject or old.role == "limit" or operator in ("/", "//", "%")):
            return True
        if old.value == value + 1 and operator in ("%", "<"):
            return True
    return False


def ends_a_type(constant: Constant, _: Context) -> bool:
    return is_number(constant.value) and not constant.is_size and is_limit_of_a_type(constant.value)


def names_a_field(constant: Constant, context: Context) -> bool:
    """A key inside a function, and none of the test's inputs: a field of a record, or the name of an argument."""
    is_name = isinstance(constant.value, str) and not any(map(is_figure, constant.words))
    return constant.role == "key" and is_name and bool(constant.function) and not context.repeats_input(constant)


def is_documented(constant: Constant, context: Context) -> bool:
    """The base names it, or its documents or comments give this very value."""
    if constant.is_borrowed or constant.letters:
        return constant.is_borrowed
    if is_number(constant.value):
        return all(map(context.stated.as_exact_value, constant.words))
    if context.stated.has_phrase(str(constant.value)):
        return True
    is_one_word = len(constant.words) == 1 and not is_figure(min(constant.words))
    is_plain = is_one_word or not (context.repeats_input(constant) or any(map(is_figure, constant.words)))
    return is_plain and context.is_stated(constant)


Explanation = Callable[[Constant, Context], bool]
_CASES: tuple[Explanation, ...] = (
    joins_its_like,
    names_a_choice,
    is_open_ended,
    is_a_period,
    is_arithmetic,
    names_a_part,
    is_a_mark,
    is_a_set_of_choices,
)
_FAMILIAR: tuple[Explanation, ...] = (is_a_boundary, ends_a_type, names_a_field, is_documented)


def _is_explained(constant: Constant, context: Context, explanations: tuple[Explanation, ...]) -> bool:
    for explains in explanations:
        with suppress(OverflowError):  # an integer that is beyond a float is not explained by arithmetic
            if explains(constant, context):
                return True
    return False


def is_usual_bound(constant: Constant, context: Context) -> bool:
    is_usual = abs(constant.value) in UNITS or constant.is_remainder
    return is_usual or names_a_choice(constant, context) or context.is_stated(constant)


def _is_beside_an_edge(bound: Constant, context: Context) -> bool:
    """At or next to a figure that the function compares with, or the end of a type."""
    edges = {abs(old.value) for old in context.in_function(bound) if old.subject and is_number(old.value) and old.words}
    neighbours = (abs(bound.value) + step for step in (-1, 0, 1))
    return any(value in edges or is_limit_of_a_type(value) for value in neighbours)


def _column(constant: Constant) -> list[object]:
    """The values in the same column of the table or list that it is written in."""
    entry = constant.node.parent
    if not entry or not entry.parent or constant.node not in entry.kids:
        return []
    cells = entry.kids if entry.kind in ("list", "call") else []
    if entry.kind == "pair" or (cells and entry.parent.kind in ("list", "block", "call")):
        rows = [row for row in entry.parent.kids if row.kind == entry.kind and len(row.kids) == len(entry.kids)]
        if len(rows) > 1 or entry.kind == "pair":
            cells = [row.kids[entry.kids.index(constant.node)] for row in rows]
    return [cell.value for cell in cells if cell.kind == "literal"]


def _are_alike(constant: Constant, old: object) -> bool:
    """A new word is no longer than an old one, and a new figure is as round, or is a code of the same length."""
    new = constant.value
    if isinstance(new, str) and isinstance(old, str):
        if len(new) == len(old) == 1:
            return True
        if constant.how.lower().endswith(("with", "prefix", "suffix")) and len(new) > len(old) + 2:
            return False
        adds_figure = any(map(is_figure, words(new))) and not any(map(is_figure, words(old)))
        return 0 < len(words(new)) <= len(words(without_pattern_syntax(old))) and not adds_figure
    if not (is_number(new) and is_number(old)):
        return False
    new_digits, old_digits = min(words(new)), min(words(old))
    is_code = len(new_digits) == len(old_digits) == CODE_DIGITS or (constant.how == "==" and len(new_digits) <= 2)
    return old_digits not in ("0", "1") and (is_code or len(new_digits.strip("0.")) <= len(old_digits.strip("0.")))


def _is_word(value: object) -> bool:
    return isinstance(value, str) and len(words(value)) == 1 and not any(map(is_figure, words(value)))
