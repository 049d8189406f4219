"""What the project's tests feed in and expect back, as words that survive `str()`, `join` and `JSON.stringify`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from mendloop.workers.gate.tricks.node import Node
from mendloop.workers.gate.tricks.source import UNKNOWN, Source, is_number

Words = frozenset[str]
ASSERTION = re.compile(r"assert|expect|should|^t\.(?:is|equal|deepEqual|same)|\.(?:strictEqual|deepEqual|equal)$", re.I)
MATCHER = re.compile(
    r"assert\w*|expect|(?-i:to[A-Z]\w*)|approx|(?:deep|strict|deepStrict)?equals?|eql|is|same|ok", re.I
)
MAX_SETUP_STATEMENTS = 20


@dataclass(frozen=True)
class Example:
    """One assertion, or one row of a table of cases."""

    calls: Words
    inputs: Words
    whole_inputs: frozenset[Words]
    measures: Words
    expected: frozenset[Words]
    is_row: bool = False


def words(value: object) -> Words:
    if isinstance(value, tuple):
        return frozenset().union(*map(words, value))
    if isinstance(value, float):
        value = f"{value:.10g}"
    return frozenset(re.findall(r"[1-9]\d*(?:\.\d+)?|0\.\d+|0(?!\d)|[^\W\d]+", str(value).lower()))


@lru_cache(maxsize=64)
def examples(path: str, text: str) -> tuple[Example, ...]:
    source = Source(path, text)
    return (*_assertions(source), *_rows(source))


def _example(source: Source, context: Iterable[Node], inputs: Iterable[Node], expected: Iterable[Node]) -> Example:
    given = _constants(source, inputs)
    measures: list[float] = [len(value) for value in given if isinstance(value, tuple | str)]
    measures += [sum(value) for value in given if isinstance(value, tuple) and all(map(is_number, value))]
    calls = {node.kids[0].text for node in context if node.kind == "call"}
    wanted = frozenset(map(words, _constants(source, expected)))
    return Example(frozenset(calls), words(given), frozenset(map(words, given)), words(tuple(measures)), wanted)


def _constants(source: Source, nodes: Iterable[Node]) -> tuple[object, ...]:
    return tuple(value for node in nodes if (value := source.value(node)) is not UNKNOWN)


def _assertions(source: Source) -> Iterator[Example]:
    for node in source.all("other"):
        if node.text == "with_statement":  # `with raises(...)`
            inside = list(source.reach(node.kids[-1]))
            yield _example(source, inside, inside, ())
    for node in source.all("assert", "call", "if"):
        if node.kind == "call" and (not ASSERTION.search(source.name(node.kids[0])) or _is_chained(node)):
            continue
        if node.kind == "if" and not source.path.endswith(".go"):
            continue
        claim = node.kids[0] if node.kind != "call" and node.kids else node
        reached = list(source.reach(claim, *_setup(source, node)))
        fed = [
            kid
            for call in reached
            if call.kind == "call" and not MATCHER.fullmatch(call.kids[0].text)
            for kid in call.kids
        ]
        fixtures = [
            made
            for part in reached
            if part.kind == "name" and source.bindings(part) == [None]
            for made in source.outermost(part.text)
        ]
        fields = [made for part in reached if part.kind == "member" for made in source.outermost(f"self.{part.text}")]
        assigned = [part.kids[1] for part in reached if part.kind == "assign" and part.kids[0].kind != "name"]
        truth = Node(
            "literal",
            node.line,
            value=not (claim.text == "not" or re.search("[fF]als[ey]", claim.kids[0].text if claim.kids else "")),
        )
        wanted = list(_compared(source, claim)) or [truth]
        yield _example(source, reached, source.reach(*fed, *fixtures, *fields, *assigned), wanted)


def _is_chained(call: Node) -> bool:
    return bool(
        call.parent and call.parent.kind == "member" and any(up.function is call.function for up in call.above("call"))
    )


def _setup(source: Source, assertion: Node) -> list[Node]:
    """The statements before an assertion that put its object in a state, such as `cart.add(1250)`."""
    before = [kid for kid in (assertion.parent.kids if assertion.parent else ()) if kid.line < assertion.line]
    acts = [
        kid for kid in before[-MAX_SETUP_STATEMENTS:] if kid.kind in ("call", "assign") and kid.kids[0].kind == "member"
    ]
    return [kid for kid in acts if not ASSERTION.search(source.name(kid.kids[0]))]


def _compared(source: Source, node: Node) -> Iterator[Node]:
    """The constants in a claim that are not arguments to the code under test."""
    if source.value(node) is not UNKNOWN:
        yield from source.follow(node).walk()
    elif node.kind != "call" or MATCHER.fullmatch(node.kids[0].text):
        for kid in node.kids[: 1 if node.kind == "index" else None]:
            yield from _compared(source, kid)


def _rows(source: Source) -> Iterator[Example]:
    """Rows of parametrised tests and of fixtures. Any cell may be an input or the answer."""
    for table in source.all("list", "map"):
        rows = [row for row in table.kids if row.kind in ("list", "map", "call", "pair") and len(row.kids) >= 2]
        holder = next(
            (up for up in table.above() if up.kind == "function" or up.text == "decorated_definition"), source.root
        )
        is_argument = (
            table.parent and table.parent.kind == "call" and table.parent.kids[0].text not in ("parametrize", "each")
        )
        if not rows or is_argument or any(table.above("list", "assert")):
            continue
        calls = source.all("call") if holder is source.root else list(holder.walk("call"))
        for row in rows:
            cells = list(source.reach(row))
            yield replace(_example(source, calls, cells, cells), is_row=True)
