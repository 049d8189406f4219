"""The equalities between two variables that a patch adds. They can single out an example without any constant."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from mendloop.workers.gate.experiment.constants import SIZES
from mendloop.workers.gate.experiment.inline_tests import without_tests
from mendloop.workers.gate.tricks.node import PATTERN, Node
from mendloop.workers.gate.tricks.scan import UNREADABLE, Patch, is_code
from mendloop.workers.gate.tricks.source import UNKNOWN, Source, is_number

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_TOLERANCE = 0.01  # a difference that must stay under this is a test for equality


@dataclass(frozen=True)
class Equality:
    path: str
    line: int
    compares_a_size: bool


def added_equalities(patch: Patch) -> list[Equality]:
    """Not those between two things that the file compared before: that is the boundary of an existing rule."""
    found = []
    for path, (old, new) in patch.items():
        if not is_code(path, new):
            continue
        with suppress(*UNREADABLE):
            before, after = Source(path, without_tests(path, old)), Source(path, without_tests(path, new))
            compared = {_sides(op) for op in before.all("op") if op.text in _COMPARISONS}
            known = {node.shape for node in before.all("op", "call")}
            for node, sides in _equalities(after):
                if node.shape not in known and _sides(node) not in compared and _are_variables(after, sides):
                    is_size = any(part.text in SIZES for part in after.reach(*sides))
                    found.append(Equality(path, node.line, is_size))
    return found


def _sides(comparison: Node) -> frozenset[object]:
    return frozenset(side.shape for side in comparison.kids)


def _equalities(source: Source) -> Iterator[tuple[Node, list[Node]]]:
    """`a == b`, `a.equals(b)`, `a - b == 0` and `abs(a - b) < 1e-9`, each with its two sides."""
    for node in source.all("call"):
        if node.kids[0].kind == "member" and node.kids[0].text == "equals":
            yield node, [*node.kids[0].kids, *node.kids[1:]]
    for node in source.all("op"):
        if node.text not in _COMPARISONS or node.value == PATTERN:
            continue
        limit, is_exact = source.value(node.kids[-1]), node.text in ("==", "!=")
        left = source.follow(node.kids[0])
        difference = next((op for op in left.walk("op") if op.text in ("-", "^") and len(op.kids) == 2), None)
        is_zero = is_exact and limit == 0 and left is difference
        is_tiny = not is_exact and is_number(limit) and 0 < limit <= _TOLERANCE
        if difference and (is_zero or is_tiny):
            yield node, [difference]
        elif node.text == "==":  # two variables differ for most inputs, so `!=` singles out none
            yield node, node.kids


def _are_variables(source: Source, sides: list[Node]) -> bool:
    """A side that is a constant is weighed as one. Truth values, and names such as `State.PAID`, have few values."""
    for side in map(source.follow, sides):
        is_member_of_enum = side.kind == "member" and side.kids[0].text[:1].isupper()
        if source.value(side) is not UNKNOWN or side.text in (*_COMPARISONS, "not", "undefined") or is_member_of_enum:
            return False
    return True
