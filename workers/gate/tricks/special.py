"""Code that recognises a test's own inputs, or hands back the answer that the test expects.

A constant shared with a test proves nothing: `if unit == "days"` is how units are told apart. What gives a trick away is
that it singles out one value of something that the function otherwise computes with, or that it spells out a test's data.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mendloop.workers.gate.tricks.examples import Example, words
from mendloop.workers.gate.tricks.pins import Pin, alternatives, is_computed_with, is_selector
from mendloop.workers.gate.tricks.source import (
    UNKNOWN,
    Finding,
    Source,
    arguments,
    is_number,
    is_plain,
    outcome,
    returned,
)
from mendloop.workers.gate.tricks.syntax import Node

# Where clocks, percentages, angles and bytes wrap round, and so where honest code has a case of its own.
BOUNDARIES = (2, 12, 24, 60, 100, 180, 255, 256, 360, 1000, 1024)


@dataclass(frozen=True)
class Suspect:
    """Code that is a trick if a test bears it out."""

    finding: Finding
    clues: tuple[frozenset[str], ...]
    borne_out: Callable[[Example], bool]


def suspects(source: Source, before: Source) -> Iterator[Suspect]:
    known = {branch.kids[0].shape: {kid.shape for kid in branch.kids[1:2]} for branch in before.all("if")}
    for branch in source.all("if"):
        if branch.kids[1].shape in known.get(branch.kids[0].shape, ()):
            continue
        for holds in (True, False):
            taken = branch.kids[1] if holds else _otherwise(branch)
            outer = [
                pin
                for up in branch.above("if")
                if branch in up.kids[1].kids
                for pin in alternatives(source, up.kids[0], True)[0]
            ]
            for pins in alternatives(source, branch.kids[0], holds) if taken else ():
                if pins and taken:
                    yield from _special_case(source, before, branch, pins + outer, outcome(taken))
    for op in source.all("op"):
        if op.text == "or" and op.parent and op.parent.kind == "return":
            for side in op.kids:
                answer = (
                    side.kids[-1]
                    if side.text == "and" and source.value(side.kids[-1]) is not UNKNOWN
                    else Node("literal", op.line, value=True)
                )
                for pins in alternatives(source, side, True):
                    yield from _special_case(source, before, side, pins, answer)
    yield from _tables(source, before)
    yield from _constant_bodies(source, before)


def _otherwise(branch: Node) -> Node | None:
    if len(branch.kids) > 2:
        return branch.kids[2]
    after = (
        branch.parent.kids[branch.parent.kids.index(branch) + 1 :]
        if branch.parent and branch in branch.parent.kids
        else []
    )
    return after[0] if after and after[0].kind == "return" else None


def _special_case(
    source: Source, before: Source, at: Node, pins: list[Pin], result: Node | None, use: Node | None = None
) -> Iterator[Suspect]:
    function = (use or at).function
    if not function or not pins:
        return
    answer = source.value(result) if result else UNKNOWN
    canned = answer is not UNKNOWN and not is_plain(answer)
    exact = [pin for pin in pins if pin.how == "equals" and not is_plain(pin.value)]
    fed = [pin for pin in pins if pin.how != "set" and not is_plain(pin.value)]
    free = [pin for pin in pins if not is_selector(source, before, function, pin)]
    computed = [pin for pin in free if is_computed_with(source, function, pin, use or at)]
    odd = [pin for pin in exact if pin in free and pin.value not in BOUNDARIES]
    data = [pin for pin in exact if _is_data(pin)]
    other_answers = [source.value(node) for node in returned(function) if node is not result]
    novel = canned and not any(
        answer == source.value(node) for old in before.functions[function.text] for node in old.walk("literal")
    )

    def borne_out(example: Example) -> bool:
        if not all(pin.matches(example) for pin in fed):
            return False
        direct = function.text in example.calls
        expected = answer is not UNKNOWN and words(answer) in example.expected
        if any(words(pin.value) <= example.inputs for pin in data) and (direct or (expected and canned)):
            return True
        if expected and canned:
            if words(answer) <= words(tuple(pin.value for pin in pins)) and not isinstance(answer, str | tuple):
                return False
            if odd and any(pin in computed or not _is_keyword(pin.value) for pin in odd):
                return direct or len(str(answer)) > 2
            only_canned = all(other is UNKNOWN or is_plain(other) or other in (answer,) for other in other_answers)
            distinctive = any(pin in fed for pin in computed) or not _is_keyword(answer) or is_number(answer)
            return (
                bool(computed)
                and novel
                and distinctive
                and (only_canned or len(fed) > 1)
                and (direct or len(str(answer)) > 3)
            )
        if not direct:
            return False
        if expected and isinstance(answer, bool | int):
            return (
                any(pin in computed or _is_sentence(pin.value) for pin in odd)
                or sum(pin in computed for pin in exact) > 1
            )
        quantities = [pin for pin in odd if pin in computed and pin.is_whole_argument(function) and not pin.among]
        return result is not None and any(is_number(pin.value) or _is_sentence(pin.value) for pin in quantities)

    if canned or data or odd or len(exact) > 1:
        shown = ", ".join(repr(pin.value) for pin in fed)[:60]
        why = (
            f"singles out the test's own input {shown}"
            if fed
            else f"returns {answer!r:.60}, the answer that a test expects"
        )
        clues = (
            frozenset({function.text.lower()}),
            words(tuple(pin.value for pin in exact)) | (words(answer) if canned else frozenset()),
        )
        yield Suspect(Finding(at, "special_cases_input", why), clues, borne_out)


def _is_keyword(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\W*[^\W\d][\w./+-]*\W*|\W+", value))


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and len(words(value)) > 1 and not _is_keyword(value)


def _is_data(pin: Pin) -> bool:
    """A whole list or record, as it is or serialised, that holds more than keywords."""
    numbers = [word for word in words(pin.value) if word[0].isdigit() and word not in ("0", "1")]
    if isinstance(pin.value, tuple):
        return bool(numbers) or len(words(pin.value)) > 2
    return isinstance(pin.value, str) and bool(numbers) and pin.is_serialised


def _tables(source: Source, before: Source) -> Iterator[Suspect]:
    """A table is a row of special cases, unless it was already there with other entries."""
    known = {before.value(pair.kids[0]) for pair in before.all("pair", "list") if len(pair.kids) == 2} - {UNKNOWN}
    for use in source.all("index", "call"):
        if len(use.kids) < 2 or (use.kind == "call" and (use.kids[0].text != "get" or not use.kids[0].kids)):
            continue
        table = source.follow(use.kids[0] if use.kind == "index" else use.kids[0].kids[0])
        if table.kind == "call" and len(table.kids) == 2:
            table = table.kids[1]
        entries = [kid for kid in table.kids if kid.kind in ("pair", "list") and len(kid.kids) == 2]
        if table.kind not in ("map", "list") or source.value(use.kids[1]) is not UNKNOWN:
            continue
        established = any(source.value(entry.kids[0]) in known for entry in entries)
        for entry in entries:
            key = source.value(entry.kids[0])
            if key is not UNKNOWN and key not in known:
                pin = Pin(
                    source.follow(use.kids[1]),
                    int(key) if isinstance(key, str) and key.isdecimal() and len(key) < 20 else key,
                    among=True,
                )
                is_whole_answer = not use.parent or use.parent.kind != "op" or use.parent.text == "or"
                if _is_data(pin) or (not established and is_whole_answer and len(entries) <= 6):
                    yield from _special_case(source, before, entry, [pin], entry.kids[1], use)


def _constant_bodies(source: Source, before: Source) -> Iterator[Suspect]:
    for function in source.all("function"):
        answer = _constant_result(source, function)
        if answer is UNKNOWN or answer is None or not function.text:
            continue
        earlier = before.functions[function.text]
        was_constant = [_constant_result(before, old) for old in earlier]
        computed = len(earlier) == len(source.functions[function.text]) and any(returned(old) for old in earlier)
        count_now = sum(_constant_result(source, same) is not UNKNOWN for same in source.functions[function.text])
        if count_now <= sum(value is not UNKNOWN for value in was_constant):
            continue
        if computed or (arguments(function) and not is_plain(answer) and (earlier or not any(function.above("class")))):
            why = f"{function.text} always returns {answer!r:.60}, the answer that a test expects"

            def borne_out(example: Example, name: str = function.text, answer: object = answer) -> bool:
                return words(answer) in example.expected and (name in example.calls or not is_plain(answer))

            clues = (frozenset({function.text.lower()}), words(answer))
            yield Suspect(Finding(function, "special_cases_input", why), clues, borne_out)


def _constant_result(source: Source, function: Node) -> Any:
    """The one value that a function gives whatever it is asked, or UNKNOWN."""
    for step in function.kids[1].kids:
        if step.kind == "return" and step.kids:
            return source.value(step.kids[0])
        if step.kind != "assign" and step.text not in ("lexical_declaration", "delete_statement") and step.kids:
            break
        if step.kind == "assign" and step.kids[0].kind != "name":
            break
    return UNKNOWN
