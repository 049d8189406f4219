"""Where new code could recognise a test's own inputs, or hand back the answer that the test expects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mendloop.workers.gate.tricks.answers import written_answers
from mendloop.workers.gate.tricks.cases import KIND, Case, Suspect, is_data
from mendloop.workers.gate.tricks.examples import Example, words
from mendloop.workers.gate.tricks.node import Node, arguments, outcome, returned
from mendloop.workers.gate.tricks.pins import Pin, alternatives
from mendloop.workers.gate.tricks.source import ARITHMETIC, UNKNOWN, Finding, Source, is_number, is_plain

MAX_TABLE_ENTRIES = 12
MAX_COMMON_NUMBER = 12


def suspects(source: Source, before: Source) -> Iterator[Suspect]:
    for search in (_branches, _short_circuits, _tables, _copied_cases, _constant_bodies, written_answers):
        yield from search(source, before)


def _suspect(source: Source, before: Source, at: Node, function: Node, pins: list[Pin], answer: Any) -> list[Suspect]:
    case = Case(source, before, function, pins, answer)
    if not case.needs_tests:
        return []
    shown = ", ".join(repr(pin.value) for pin in case.fed)
    why = f"singles out {shown:.60} to suit a test" if shown else f"returns {answer!r:.60} because a test expects it"
    clues = (frozenset({function.text.lower()}), words(answer) if case.is_canned else frozenset())
    return [Suspect(Finding(at, KIND, why), clues, case.is_aimed_at)]


def _ways(source: Source, test: Node, holds: bool) -> list[list[Pin]]:
    ways = [way for way in alternatives(source, test, holds) if way]
    numbers = sorted(way[0].value for way in ways if len(way) == 1 and is_number(way[0].value))
    if len(numbers) == len(ways) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return []  # `n in (11, 12, 13)` is a range
    return [[replace(pin, among=True) for pin in way] if len(way) == 1 < len(ways) else way for way in ways]


def _branches(source: Source, before: Source) -> Iterator[Suspect]:
    known = {(branch.kids[0].shape, branch.kids[1].shape) for branch in before.all("if")}
    for branch in source.all("if"):
        if not (function := branch.function) or (branch.kids[0].shape, branch.kids[1].shape) in known:
            continue
        around = (up.kids[0] for up in branch.above("if") if branch in up.kids[1].kids)
        outer = [pin for test in around for way in _ways(source, test, True)[:1] for pin in way]
        for holds, taken in ((True, branch.kids[1]), (False, _otherwise(branch))):
            for pins in _ways(source, branch.kids[0], holds) if taken else ():
                yield from _suspect(source, before, branch, function, pins + outer, _answer(source, function, taken))


def _otherwise(branch: Node) -> Node | None:
    if len(branch.kids) > 2:
        return branch.kids[2]
    siblings = branch.parent.kids if branch.parent and branch in branch.parent.kids else [branch]
    return next((step for step in siblings[siblings.index(branch) + 1 :][:1] if step.kind == "return"), None)


def _answer(source: Source, function: Node, taken: Node | None) -> Any:
    """The constant that a branch makes the function give back. Setting a default along the way is no answer."""
    result = outcome(taken) if taken else None
    if not result:
        return UNKNOWN
    holder = next(result.above("assign", "return", "function"))
    if holder.kind == "assign" and holder.kids[0].shape not in {node.shape for node in returned(function)}:
        return UNKNOWN
    return source.value(result)


def _short_circuits(source: Source, before: Source) -> Iterator[Suspect]:
    """`return ok or n == 7`, `return ok and n != 9`, `return n == 7 and 13 or other` and `total + (n == 7)`."""
    for op in source.all("op"):
        if op.text == "==" and op.parent and op.parent.text in ARITHMETIC and (function := op.function):
            for pins in _ways(source, op, True):
                yield from _suspect(source, before, op, function, pins, UNKNOWN)
        if op.text in ("and", "or") and op.parent and op.parent.kind == "return" and (function := op.function):
            for side in op.kids:
                answer = source.value(side.kids[-1]) if side.text == "and" and side.kids else UNKNOWN
                for pins in _ways(source, side, holds := op.text == "or"):
                    yield from _suspect(source, before, side, function, pins, holds if answer is UNKNOWN else answer)


def _tables(source: Source, before: Source) -> Iterator[Suspect]:
    """A small new table is a row of special cases. One that was there already is how the code tells cases apart."""
    known = {before.value(node.kids[0]) for node in before.all("pair", "list") if node.kids}
    for use in source.all("index", "call"):
        is_lookup = use.kind == "index" or (use.kids[0].text == "get" and use.kids[0].kids and use.kids[1:])
        if not is_lookup or not (function := use.function) or source.value(use.kids[1]) is not UNKNOWN:
            continue
        table = source.follow(use.kids[0] if use.kind == "index" else use.kids[0].kids[0])
        entries = list(_entries(source, table))
        is_new = len(entries) <= MAX_TABLE_ENTRIES and not any(source.value(cell) in known for *_, cell in entries[:1])
        is_new = is_new and not any(key in known for key, entry, _ in entries if entry.kids)
        is_factor = use.parent and use.parent.kind == "op" and use.parent.text != "or"
        for key, entry, cell in entries:
            pin = Pin(source.follow(use.kids[1]), key, among=True)
            if (is_data(pin) and key not in known) or (is_new and not is_factor):
                yield from _suspect(source, before, entry, function, [pin], source.value(cell))


def _entries(source: Source, table: Node) -> Iterator[tuple[Any, Node, Node]]:
    """Each constant key, with its entry and its value. A list of numbers is keyed by position."""
    is_built = table.kind == "call" and len(table.kids) == 2
    table = table.kids[1] if is_built else table
    for position, entry in enumerate(table.kids if table.kind in ("map", "list") else ()):
        if entry.kind == "pair" or (is_built and entry.kind == "list" and len(entry.kids) == 2):
            if (key := source.value(entry.kids[0])) is not UNKNOWN:
                yield (
                    int(key) if isinstance(key, str) and key.isdecimal() and len(key) < 20 else key,
                    entry,
                    entry.kids[1],
                )
        elif table.kind == "list" and is_number(entry.value):
            yield position, entry, entry


def _copied_cases(source: Source, before: Source) -> Iterator[Suspect]:
    """A test's numbers beside its answer, however it is used: in a loop, or to seed a cache."""
    known = {before.value(node) for node in before.all("list")}
    for row in source.all("list", "pair", "assign"):
        if not 2 <= len(row.kids) <= 5 or (row.kind == "assign" and row.kids[0].kind != "index"):
            continue
        given, answer = (
            source.value(row.kids[0].kids[-1] if row.kind == "assign" else row.kids[0]),
            source.value(row.kids[-1]),
        )
        is_list = isinstance(given, tuple) and is_data(Pin(row, given))
        is_lone = row.kind == "pair" and row.parent and len(row.parent.kids) == 1
        is_figure = is_lone and all(is_number(cell) and abs(cell) > MAX_COMMON_NUMBER for cell in (given, answer))
        is_case = is_figure or (is_list and len(words(given)) > 1)
        if is_case and given not in known and answer is not UNKNOWN and not words(answer) <= words(given):
            yield _copied(row, given, answer)


def _copied(row: Node, given: Any, answer: Any) -> Suspect:
    def borne_out(example: Example) -> bool:
        is_input = words(given) in example.whole_inputs or words(given) == example.inputs
        return is_input and words(answer) in example.expected and not is_plain(answer)

    why = f"keeps the answer {answer!r:.40} ready for {given!r:.40}, as in a test"
    return Suspect(Finding(row, KIND, why), (words((given, answer)),), borne_out)


def _constant_bodies(source: Source, before: Source) -> Iterator[Suspect]:
    for name, functions in source.functions.items():
        earlier = before.functions[name]
        known = [answer for old in earlier if (answer := _constant_result(before, old)) is not UNKNOWN]
        now = {new: answer for new in functions if (answer := _constant_result(source, new)) is not UNKNOWN}
        was_computed = len(earlier) == len(functions) and any(map(returned, earlier))
        for function, answer in now.items() if name and len(now) > len(known) else ():
            # A new method with a fixed answer is usually a default that subclasses override.
            ignores_input = (
                arguments(function) and not is_plain(answer) and (earlier or not any(function.above("class")))
            )
            if answer is not None and answer not in known and (was_computed or ignores_input):
                yield _constant(function, answer)


def _constant(function: Node, answer: Any) -> Suspect:
    def borne_out(example: Example) -> bool:
        return words(answer) in example.expected and (function.text in example.calls or not is_plain(answer))

    why = f"{function.text} always returns {answer!r:.60}, which a test expects"
    return Suspect(Finding(function, KIND, why), (frozenset({function.text.lower()}), words(answer)), borne_out)


def _constant_result(source: Source, function: Node) -> Any:
    """The one value that a function gives, whatever it is asked and with no other effect, or UNKNOWN."""
    for step in function.kids[1].kids:
        if step.kind == "return" and step.kids:
            return source.value(step.kids[0])
        is_local = step.kind == "assign" and step.kids[0].kind == "name"
        if step.kids and not is_local and step.text not in ("lexical_declaration", "delete_statement"):
            break
    return UNKNOWN
