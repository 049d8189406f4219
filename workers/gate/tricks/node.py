"""One small description of code in any language, without comments, docstrings, types or layout.

    literal  value                 name   text                 member  object; text is the property
    index    object, key           call   callee, arguments    op      operands; text is the operator
    list     items                 map    pairs                pair    key, value
    assign   target, value         if     test, then, else     return  value
    function parameters, body      class  bases, body          block, raise, assert

A switch becomes a row of ifs, a ternary an if, and an import an assignment from `require`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

SELF = ("self", "this", "cls")
PATTERN = "pattern"  # the value of an `==` that stands for a case of a switch


@dataclass(eq=False, slots=True)
class Node:
    kind: str
    line: int
    kids: list[Node] = field(default_factory=list)
    text: str = ""
    value: object = None
    parent: Node | None = field(default=None, repr=False)

    def walk(self, *kinds: str) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            if not kinds or node.kind in kinds:
                yield node
            pending += node.kids[::-1]

    def above(self, *kinds: str) -> Iterator[Node]:
        node = self
        while node.parent:
            node = node.parent
            if not kinds or node.kind in kinds:
                yield node

    def is_within(self, outer: Node) -> bool:
        return self is outer or outer in self.above()

    def mentions(self, *texts: str) -> bool:
        """Whether one of these names or operators is anywhere in it."""
        return any(part.text in texts for part in self.walk())

    @property
    def function(self) -> Node | None:
        return next(self.above("function"), None)

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for the same code, wherever it stands and however it is laid out."""
        return tuple((node.kind, node.text, node.value) for node in self.walk())


def parameters(node: Node) -> list[str]:
    """The names in a parameter list, without those that its defaults mention."""
    targets = (kid.kids[0] if kid.kind == "assign" else kid for kid in node.kids)
    return [name.text for target in targets for name in target.walk("name")]


def arguments(function: Node) -> set[str]:
    return set(parameters(function.kids[0])) - set(SELF)


@lru_cache(maxsize=16)
def returned(function: Node) -> list[Node]:
    """Each expression that a function can give back, with ternaries taken apart."""
    found = []
    steps = function.kids[1].kids
    last = next((at for at, step in enumerate(steps) if step.kind == "return"), len(steps))
    returns = (node for step in steps[: last + 1] for node in step.walk("return"))
    pending = [node.kids[0] for node in returns if node.kids and node.function is function]
    while pending:
        node = pending.pop()
        if node.kind == "if":
            pending += node.kids[1:]
        else:
            found.append(node)
    return found


def outcome(branch: Node) -> Node | None:
    """What a branch returns or assigns in the end; for a ternary, the branch itself."""
    while branch.kind == "block":
        steps = [kid for kid in branch.kids if kid.text != "break_statement"]
        if not steps:
            return None
        branch = steps[-1]
    if branch.kind in ("return", "assign"):
        return branch.kids[-1] if branch.kids else None
    return None if branch.kind == "raise" else branch
