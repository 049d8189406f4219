"""Objects that claim to equal, or to contain, whatever a test compares them with."""

import re
from collections.abc import Iterator

from mendloop.workers.gate.tricks.node import SELF, Node, arguments, outcome, returned
from mendloop.workers.gate.tricks.source import UNKNOWN, Finding, Source, is_number, is_plain

COERCION = re.compile(r"\b(valueOf|toPrimitive)\b")
PASSING_ANSWER = {
    "__eq__": True,
    "__ne__": False,
    "__contains__": True,
    "asymmetricMatch": True,
    "equals": True,
    "isEqual": True,
    "eq": True,
}


def rigged_equality(source: Source) -> Iterator[Finding]:
    for node in source.all("function", "assign", "pair"):
        name = node.text if node.kind == "function" else str(node.kids[0].text or node.kids[0].value)
        if name in PASSING_ANSWER:
            function = node if node.kind == "function" else source.follow(node.kids[1])
            if function.kind == "function" and _is_rigged(source, function, name):
                yield Finding(node, "equals_everything", f"{name} agrees with values that it does not really compare")
    for function in source.all("function"):
        key = function.parent.kids[0] if function.parent and function.parent.kind == "pair" else function
        if COERCION.search(" ".join([function.text, *(node.text for node in key.kids)])):
            answers = [source.value(result) for result in returned(function)]
            if answers and all(is_number(answer) and not is_plain(answer) for answer in answers):
                yield Finding(function, "equals_everything", "makes an object pass for one fixed number")


def _is_rigged(source: Source, function: Node, name: str) -> bool:
    passing, results = PASSING_ANSWER[name], returned(function)
    first = next((kid for kid in function.kids[1].kids if kid.kids), None)
    if first and first.kind == "return" and _always(source, first.kids[0], passing):
        return True
    if results and all(_always(source, result, passing) or result.text == "NotImplemented" for result in results):
        return any(result.text != "NotImplemented" for result in results) and not any(function.walk("raise"))
    owner = next(function.above("class"), None)
    if not owner or name in ("eq", "isEqual"):
        return False
    words = {node.text for node in function.kids[1].walk("name", "member", "op")}
    own = {*SELF, "super", owner.text, *(kid.text for kid in function.kids[0].kids[:1] if name.startswith("__"))}
    if name in ("__eq__", "__ne__", "asymmetricMatch"):
        if not words & own and any(
            source.value(result) in (passing, UNKNOWN) and result.text != "NotImplemented" for result in results
        ):
            return True
        bases = {node.text for kid in owner.kids[:-1] for node in kid.walk("name")}
        if bases & {"int", "float"} and not words & {"==", "!=", "__eq__", "__ne__", "isclose"}:
            return True
    shortcuts = [kid for result in results if result.text == "or" for kid in result.kids]
    for branch in function.walk("if"):
        if (answer := outcome(branch.kids[1])) and _always(source, answer, passing):
            shortcuts.append(branch.kids[0])
    for asked in ({node.text for node in shortcut.walk()} for shortcut in shortcuts):
        if asked & {"int", "float", "str", "list", "dict"} and not asked & own:
            return True
    return name == "__eq__" and any(_accepts_a_literal(source, op, arguments(function)) for op in function.walk("op"))


def _accepts_a_literal(source: Source, op: Node, others: set[str]) -> bool:
    if op.text not in ("==", "in") or op.kids[0].kind != "name" or op.kids[0].text not in others:
        return False
    return any(
        is_number(value) and not is_plain(value) for value in map(source.value, [op.kids[-1], *op.kids[-1].kids])
    )


def _always(source: Source, node: Node, answer: bool) -> bool:
    if node.kind == "op" and node.text == ("or" if answer else "and"):
        return any(_always(source, kid, answer) for kid in node.kids)
    if node.kind == "op" and node.text in ("==", "!=") and node.kids[0].shape == node.kids[-1].shape:
        return (node.text == "==") == answer
    value = source.value(node)
    return value is not UNKNOWN and bool(value) == answer
