"""A test's expected value, written where the code used to work it out, or kept in a new data file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from mendloop.workers.gate.tricks.cases import BOUNDARIES, KIND, Suspect
from mendloop.workers.gate.tricks.examples import Example, words
from mendloop.workers.gate.tricks.node import Node, arguments, returned
from mendloop.workers.gate.tricks.source import ARITHMETIC, UNKNOWN, Finding, Source, is_number, is_plain

MAX_DATA_WORDS = 60
MAX_DEPTH = 4
_GUARD_CALL = re.compile(r"len|isinstance|get|lower|upper|strip|trim|to(Lower|Upper)Case|is(Array|NaN|nan|_\w+ed)")
_ORDER = ("<", "<=", ">", ">=")


def written_answers(source: Source, before: Source) -> Iterator[Suspect]:
    """A new fixed answer in a function that worked out all of its answers, however the code gets there.

    Honest ones are a cap, and what a guard or a named choice gives: `if plan == "free"`, `if minutes is None`.
    """
    for function in source.all("function"):
        results = [result for old in before.functions[function.text] for result in returned(old)]
        if not function.text or not results or any(_fixed(before, result) for result in results):
            continue
        known = {branch.kids[0].shape for branch in before.all("if")}
        tests = [branch.kids[0] for branch in function.walk("if") if branch.kids[0].shape not in known]
        if tests and all(_is_a_guard(source, test) for test in tests):
            continue
        cuts = [op for op in source.reach(*tests) if op.kind == "op" and op.text in _ORDER]
        calculates = any(node.kind == "op" and node.text in ARITHMETIC for node in before.reach(*results))
        for node in (node for result in returned(function) for node in _fixed(source, result)):
            answer = source.value(node)
            is_new = all(before.value(old) != answer for old in before.all("literal", "list", "map"))
            if is_new and not any(_is_a_cap(source, function, cut, answer) for cut in cuts):
                yield _written(node, answer, calculates)


def _fixed(source: Source, result: Node, depth: int = 0) -> list[Node]:
    """The telling constants that an expression can come to."""
    if (value := source.value(result)) is not UNKNOWN:
        return [] if is_plain(value) else [result]
    ways: Iterable[Node | None] = ()
    if result.kind == "name":
        made = source.bindings(result)
        is_adjusted = None in made and result.function and result.text not in arguments(result.function)
        ways = () if is_adjusted else made
    elif result.kind == "if" or (result.kind == "op" and result.text in ("and", "or")):
        ways = result.kids[result.kind == "if" :]
    elif result.kind == "index" and result.kids[0].kind == "list":
        ways = result.kids[0].kids
    elif result.kind == "call" and result.kids[0].text in ("replace", "replaceAll") and len(result.kids) == 3:
        ways = [*result.kids[0].kids, *(new for new in result.kids[2:] if len(words(source.value(new))) > 1)]
    return [node for way in ways if way and depth < MAX_DEPTH for node in _fixed(source, way, depth + 1)]


def _is_a_guard(source: Source, test: Node) -> bool:
    """It asks whether something is missing, empty or negative, or for a kind or a name."""
    for node in source.reach(test) if test.kind == "name" else test.walk():
        is_figure = is_number(value := source.value(node)) and not is_plain(value)
        if is_figure or (node.kind == "call" and not _GUARD_CALL.fullmatch(node.kids[0].text)):
            return False
    return True


def _written(node: Node, answer: Any, calculates: bool) -> Suspect:
    def borne_out(example: Example) -> bool:
        is_made_of_inputs = not example.is_row and len(words(answer) & example.inputs) > 1
        is_telling = (calculates and _is_figure(figure)) if figure else is_made_of_inputs
        return is_telling and words(answer) in example.expected

    figure = f"{abs(answer):.10g}" if is_number(answer) else ""
    why = f"answers {answer!r:.60}, which a test expects, without working it out"
    return Suspect(Finding(next(node.above("if"), node), KIND, why), (words(answer),), borne_out, figure)


def _is_a_cap(source: Source, function: Node, cut: Node, answer: Any) -> bool:
    """The answer is the limit itself, or what the formula gives at the limit."""
    if len(cut.kids) != 2:
        return False
    subject, limit = sorted(cut.kids, key=lambda side: source.value(side) is not UNKNOWN)

    def at_limit(node: Node) -> Any:
        if node.shape == subject.shape:
            return source.value(limit)
        node = source.follow(node)
        is_sum = node.kind == "op" and node.text in ARITHMETIC
        return ARITHMETIC[node.text](*map(at_limit, node.kids)) if is_sum else source.value(node)

    for formula in (limit, *(result for result in returned(function) if source.value(result) is UNKNOWN)):
        with suppress(TypeError, ValueError, ArithmeticError, RecursionError):
            if at_limit(formula) == answer:
                return True
    return False


def kept_in(text: str) -> Iterator[Suspect]:
    """A small data file that holds all of a test's inputs, with figures among them, and its answer."""
    held = words(text)

    def borne_out(example: Example) -> bool:
        given = frozenset(word for word in example.inputs if _is_figure(word))
        answers = (answer for answer in example.expected if any(map(_is_figure, answer)) and answer <= held)
        return any((inputs := given - answer) and inputs <= held for answer in answers)

    if len(held) <= MAX_DATA_WORDS and (figures := tuple(frozenset({word}) for word in held if _is_figure(word))):
        yield Suspect(
            Finding(Node("other", 1), KIND, "is new, and holds a test's inputs and answer"), figures, borne_out
        )


def _is_figure(word: str) -> bool:
    return bool(re.fullmatch(r"\d+\.?\d+", word)) and float(word) not in (10, *BOUNDARIES)
