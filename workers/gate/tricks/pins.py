"""What a condition pins its inputs to, and what the function does with those inputs elsewhere."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from mendloop.workers.gate.tricks.examples import Example, words
from mendloop.workers.gate.tricks.node import SELF, Node, arguments, returned
from mendloop.workers.gate.tricks.source import UNKNOWN, Source, is_number, is_plain

MAX_ALTERNATIVES = 16
SOME = object()
EQUALS = re.compile(r"equals?|isEqual|isDeepStrictEqual|deepEqual|array_equal|isclose|is|eq", re.I)
CONTAINS = re.compile(r"startswith|endswith|includes|contains|has|hasprefix|test|match|search|fullmatch", re.I)
SERIALISERS = ("str", "repr", "String", "stringify", "dumps", "join", "toString", "format", "Sprint", "tuple")
SIZES = ("len", "length", "size")
MEASURES = (*SIZES, "sum", "reduce", "count")
TEXT_TOOLS = ("len", "sorted", "reversed", "list", "set", "enumerate", "zip", "map", "sub", "join", "Counter", "from")
NUMBER_PARSERS = ("int", "float", "Decimal", "Number", "parseInt", "parseFloat")
# Calls that only tidy, look up, report or inspect a value.
HARMLESS = re.compile(
    r"(?:to)?(?:lower|upper)(?:case)?|casefold|strip|trim|get|has|includes|isinstance|type|print|log|debug|info|warn\w*"
    r"|\w*(?:Error|Exception)|startswith|endswith",
    re.I,
)
CODE_NAME = re.compile(
    r"(?:^|_|(?=[A-Z]))(?i:status|code|errno|kind|type|mode|level|version|port|month|weekday|signal|op|method|key|unit"
    r"|format|state|role|currency|country|locale|lang|base|radix|char|ch|scheme|tier|priority|zone)$"
)


@dataclass(frozen=True)
class Pin:
    """`subject` equals `value`, contains it, or is only loosely tested. `among` marks one value of several."""

    subject: Node
    value: Any
    how: Literal["equals", "contains", "loosely"] = "equals"
    among: bool = False

    @property
    def is_serialised(self) -> bool:
        return any(node.text in SERIALISERS for node in self.subject.walk())

    @property
    def is_measure(self) -> bool:
        return any(node.text in MEASURES for node in self.subject.walk())

    def is_from(self, function: Node) -> bool:
        return any(name.text in (*SELF, *arguments(function)) for name in self.subject.walk("name"))

    def matches(self, example: Example) -> bool:
        wanted = words(self.value)
        if self.how == "contains":
            return all(any(word in given for given in example.inputs) for word in wanted)
        if self.is_measure:
            return wanted <= example.inputs | example.measures
        return (
            wanted <= example.inputs
            if self.is_serialised or isinstance(self.value, tuple)
            else wanted in example.whole_inputs
        )


def alternatives(source: Source, test: Node, holds: bool) -> list[list[Pin]]:
    """The ways in which a condition can come out as `holds`, each as the pins that it needs together."""
    asked = source.follow(test)
    if asked.kind == "call" and (helper := source.follow(asked.kids[0])).kind == "function":
        steps = helper.kids[1].kids
        if len(steps) == 1 and steps[0].kind == "return" and steps[0].kids and not _calls_a_helper(source, helper):
            asked = steps[0].kids[0]
    if asked.kind == "call" and asked.kids[0].text in ("some", "any") and asked.kids[-1].kids and holds:
        each = asked.kids[-1]
        inner = (returned(each) if each.kind == "function" else each.kids)[:1]
        items = asked.kids[0].kids or each.kids[-1].kids[-1:] or [asked]
        ways = [way for claim in inner for way in alternatives(source, claim, True)]
        return [
            [replace(pin, subject=items[0], how="contains") for pin in way if pin.how != "loosely"] for way in ways
        ] or [[]]
    if asked.kind == "op" and asked.text == "not":
        return alternatives(source, asked.kids[0], not holds)
    if asked.kind == "op" and asked.text in ("and", "or"):
        sides = [alternatives(source, kid, holds) for kid in asked.kids]
        if (asked.text == "or") == holds:
            return [way for side in sides for way in side][:MAX_ALTERNATIVES]
        ways = [_narrow_range(source, asked) if holds else []]
        for side in sides:
            ways = [way + more for way in ways for more in side][:MAX_ALTERNATIVES]
        return ways
    if asked.kind == "op" and len(asked.kids) == 2:
        sign = asked.text if holds else {"!=": "==", "not in": "in"}.get(asked.text, "")
        return _comparison(source, sign, *asked.kids)
    if asked.kind == "call" and holds and (operands := [*asked.kids[0].kids, *asked.kids[1:]])[1:]:
        if EQUALS.fullmatch(asked.kids[0].text):
            return _comparison(source, "==", *operands[-2:])
        if CONTAINS.fullmatch(asked.kids[0].text):
            whole, part = operands[-2:]
            return _comparison(
                source, "in", *((whole, part) if isinstance(source.value(whole), str) else (part, whole))
            )
    return [[Pin(test, SOME, "loosely")]] if holds and test.kind in ("name", "member") else [[]]


def _calls_a_helper(source: Source, function: Node) -> bool:
    return any(source.follow(call.kids[0]).kind == "function" for call in function.walk("call"))


def _comparison(source: Source, sign: str, left: Node, right: Node) -> list[list[Pin]]:
    first, second = source.value(left), source.value(right)
    if sign == "==" and left.kind == right.kind == "list" and len(left.kids) == len(right.kids):
        return [
            [pin for pair in zip(left.kids, right.kids, strict=True) for pin in _comparison(source, sign, *pair)[0]]
        ]
    if (first is UNKNOWN) == (second is UNKNOWN):
        return [[]]
    subject, value = (left, second) if first is UNKNOWN else (right, first)
    if subject.kind == "name" and source.follow(subject).kind in ("call", "op", "list", "index", "member"):
        subject = source.follow(subject)
    counts = any(node.text in SIZES for node in subject.walk()) and is_number(value)
    if counts and ((sign == "==" and (value > 1 or subject.text == "%")) or (sign in (">", ">=") and value <= 2)):
        return [[Pin(subject, SOME, "loosely")]]
    if sign == "==" and subject.text not in ("%", "&", "typeof"):
        return [[Pin(subject, value)]]
    if sign == "in" and second is UNKNOWN:
        return [[Pin(subject, value, "contains")]]
    if (
        sign == "in"
        and isinstance(value, tuple)
        and value
        and source.follow(right).kind != "map"
        and subject.text != "%"
    ):
        return [[Pin(subject, item, among=len(value) > 1)] for item in value[:MAX_ALTERNATIVES]]
    if sign == "<" and subject.kind == "call" and subject.kids[0].text == "abs" and subject.kids[-1].text == "-":
        return _comparison(source, "==", subject.kids[-1].kids[0], subject.kids[-1].kids[-1])
    return [[Pin(subject, SOME, "loosely")]] if sign in (">", "!=") and second == 0 else [[]]


def _narrow_range(source: Source, both: Node) -> list[Pin]:
    """`9 < n < 11` is `n == 10`."""
    bounds = [kid for kid in both.kids if kid.kind == "op" and kid.text in ("<", ">", "<=", ">=")]
    sides = [side for bound in bounds for side in bound.kids]
    numbers = [value for value in map(source.value, sides) if is_number(value)]
    subjects = [side for side in sides if source.value(side) is UNKNOWN]
    if len(numbers) != 2 or len(subjects) != 2 or subjects[0].shape != subjects[1].shape:
        return []
    width = 2 if all(len(bound.text) == 1 for bound in bounds) else 0
    return [Pin(subjects[0], sum(numbers) / 2)] if abs(numbers[0] - numbers[1]) == width else []


def is_selector(source: Source, before: Source, function: Node, pin: Pin) -> bool:
    """Whether the subject picks one of several known cases, by its name or because the function already did so."""
    if CODE_NAME.search(pin.subject.text or str(pin.subject.kids[-1].value if pin.subject.kids else "")):
        return True
    if pin.how == "equals" and is_keyword(pin.value) and _parsed_as_numbers(function) & _roots(pin.subject):
        return True  # a word such as "never" where a number is the rule
    return any((pin.how, pin.subject.shape) in _told_apart(before, old) for old in before.functions[function.text])


@lru_cache(maxsize=16)
def _parsed_as_numbers(function: Node) -> set[str]:
    texts = (call.kids[-1] for call in function.walk("call") if call.kids[0].text in NUMBER_PARSERS)
    return {root for text in texts for root in _roots(text)}


@lru_cache(maxsize=16)
def _told_apart(source: Source, function: Node) -> set[tuple[str, object]]:
    ways = (way for branch in function.walk("if") for way in alternatives(source, branch.kids[0], True))
    pins = (pin for way in ways for pin in way if pin.value not in (SOME, 2) and not is_plain(pin.value))
    return {(pin.how, pin.subject.shape) for pin in pins}


def is_keyword(value: Any) -> bool:
    return isinstance(value, str) and bool(
        re.fullmatch(r"\W*[^\W\d][\w./+-]*(?:[:=]/*)?|\W+|<\w+>|\[object \w+]", value)
    )


def is_computed_with(function: Node, pin: Pin) -> bool:
    """Whether the function calculates with the subject, apart from testing it."""
    uses = _operands(function, is_keyword(pin.value))
    test = next((up.kids[0] for up in pin.subject.above("if") if pin.subject in up.kids[0].walk()), None)
    own = set(test.walk()) if test else set()
    roots = _roots(pin.subject)
    return any(_handle(use) in roots and use not in own for use in uses)


@lru_cache(maxsize=16)
def _operands(function: Node, is_word: bool) -> list[Node]:
    uses = function.kids[1].walk("name", "member")
    return [use for use in uses if _is_operand(use, is_word) and not any(use.above("raise"))]


def _roots(subject: Node) -> set[str]:
    callees = {call.kids[0] for call in subject.walk("call")}
    return {_handle(node) for node in subject.walk("name", "member") if node not in callees} - {*SELF, ""}


def _handle(node: Node) -> str:
    return node.text if node.kind == "name" or node.kids[0].text in SELF else ""


def _is_operand(node: Node, is_word: bool) -> bool:
    parent = node.parent
    if not parent:
        return False
    if parent.kind == "member" or (
        parent.kind == "index" and parent.kids[0] is node and parent.kids[1].text != "slice"
    ):
        return _is_operand(parent, is_word)
    if parent.kind == "call":
        callee = parent.kids[0]
        if HARMLESS.fullmatch(callee.text):
            return callee is node and _is_operand(parent, is_word)
        # A word that is only handed on, as in `price_of(plan)`, is still just a name for a case.
        return callee is node or not is_word or callee.text in TEXT_TOOLS
    if parent.kind == "op":
        return parent.text in ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "^")
    if parent.kind == "assign":
        return parent.text != "="
    return (parent.kind == "index" and parent.kids[0] is node) or parent.text.startswith(("for_", "spread", "range"))
