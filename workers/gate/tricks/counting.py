"""Functions that answer by how often they were called, not by what they were asked."""

import re
from collections.abc import Iterator

from mendloop.workers.gate.tricks.node import SELF, Node, arguments, outcome, returned
from mendloop.workers.gate.tricks.source import UNKNOWN, Finding, Source, is_number, is_plain

MAX_CALL_NUMBER = 10
GROWS_A_LIST = ("append", "push", "add")
GROWS = (*GROWS_A_LIST, "write", "write_text", "touch", "open", "writeFileSync", "appendFileSync")
ADVANCES = ("next", "pop", "popleft", "shift")


def counted_calls(source: Source) -> Iterator[Finding]:
    for function in source.all("function"):
        state = _call_state(source, function)
        if not state:
            continue
        for branch in function.walk("if"):
            if branch.function is function and _answers_by_count(source, branch, state):
                yield Finding(branch, "counts_calls", "chooses its answer by how many times it has been called")


def _place(node: Node) -> str:
    """Where a value is kept, as the code spells it."""
    if node.kind == "member":
        return f"{_place(node.kids[0])}.{node.text}"
    if node.kind == "index":
        return f"{_place(node.kids[0])}.{node.kids[1].value if node.kids[1].kind == 'literal' else '?'}"
    if node.kind == "call" and node.kids[0].text in ("open", "Path") and node.kids[1:]:
        return _place(node.kids[1])
    if node.kind == "name":
        return node.text
    return node.value if isinstance(node.value, str) else "?"


def _call_state(source: Source, function: Node) -> set[str]:
    """The places that outlive a call and that each call moves one step on."""
    moved, undone = set(), set()
    for node in function.kids[1].walk("assign", "call"):
        target = node.kids[0]
        if node.kind == "call":
            if target.text not in GROWS + ADVANCES:
                continue
            by_argument = target.kind == "name" or target.text.endswith("Sync")
            if (by_argument and not node.kids[1:]) or (target.text == "open" and node.kids[-1].value not in ("w", "a")):
                continue
            target = node.kids[1] if by_argument else target.kids[0]
            if node.kids[0].text in GROWS_A_LIST and _keeps_data(source, target):
                continue
        elif node.text in ("-=", "--") or (node.text == "=" and repr(source.value(node.kids[1])) in ("0", "()")):
            undone.add(_place(target))
            continue
        elif not _is_step(source, node):
            continue
        if node.function is function and _outlives(source, function, target) and not any(_loops(node, function)):
            moved.add(_place(target))
    return {place for place in moved - undone if "?" not in place}


def _keeps_data(source: Source, target: Node) -> bool:
    """Whether a growing list is read for more than its length."""
    for use in source.all(target.kind):
        if use.text == target.text and (up := use.parent):
            counted = up.text in (*GROWS, "length", "size", "not", "global_statement") or up.kids[0].text == "len"
            if not counted and not (up.kind in ("assign", "if") and up.kids[0] is use):
                return True
    return False


def _is_step(source: Source, assign: Node) -> bool:
    value = assign.kids[1]
    if assign.text != "=":
        return bool(source.value(value) == 1)
    adds_one = any(op.text == "+" and source.value(op.kids[-1]) == 1 for op in value.walk("op"))
    return adds_one or value.value is True or value.value is False or value.text == "not"


def _loops(node: Node, function: Node) -> Iterator[Node]:
    return (up for up in node.above("other") if up.text.startswith(("for", "while", "do_")) and up.function is function)


def _outlives(source: Source, function: Node, target: Node) -> bool:
    root = target
    while root.kind != "name" and root.kids:
        root = root.kids[-1 if root.kind == "call" else 0]
    if root.text in SELF:
        return bool(re.search(r"call|\._*(?:n|count|counter)$", _place(target), re.I))
    if root.text in arguments(function):
        defaults = (
            kid.kids[1] for kid in function.kids[0].kids if kid.kind == "assign" and kid.kids[0].text == root.text
        )
        return any(default.kind in ("list", "map", "call") for default in defaults)
    shared = (node for node in function.walk("other") if node.text in ("global_statement", "nonlocal_statement"))
    if any(name.text == root.text for node in shared for name in node.kids):
        return True
    made = [
        node
        for node in function.walk("assign", "declare")
        if node.kids[0].text == root.text and node.kids[0].kind == "name"
    ]
    if source.path.endswith(".py"):
        return all(node.kids[-1].kind == "call" and node.kids[-1].kids[0].text in ("Path", "require") for node in made)
    if source.path.endswith((".go", ".rs")):  # where a declaration is described like any other assignment
        return not any(node.text == "=" and not _is_step(source, node) for node in made)
    return not any(node.parent and node.parent.kind == "other" for node in made)


def _reads(source: Source, node: Node, state: set[str]) -> bool:
    for part in source.reach(node):
        if part.kind in ("name", "member", "index", "literal") and _place(part) in state:
            return True
        if part.kind == "call" and part.kids[0].text in ("getattr", "hasattr", "get") and part.kids[1:]:
            owner, key, *_ = *part.kids[0].kids, *part.kids[1:], part
            if f"{_place(owner)}.{key.value}" in state:
                return True
    return False


def _answers_by_count(source: Source, branch: Node, state: set[str]) -> bool:
    test = branch.kids[0]
    if not _reads(source, test, state):
        return False
    returns = [node for node in (*branch.walk("return"), *branch.above("return")) if node.function is branch.function]
    answers = [source.value(result) for kid in branch.kids[1:] if (result := outcome(kid))]
    if not any(node.kids for node in returns):
        return _adjusts_one_call(source, branch, state)
    if any(is_number(answer) and not is_plain(answer) for answer in answers):
        return True
    # A limit refuses with a plain value; a trick has a real answer ready for the nth call.
    refuses = all(answer is not UNKNOWN and is_plain(answer) for answer in answers)
    for op in test.walk("op"):
        number = source.value(op.kids[-1])
        if not is_number(number) or number > MAX_CALL_NUMBER or not _reads(source, op.kids[0], state):
            continue
        if op.text in ("==", "%") or (op.text in ("<", "<=", ">", ">=", "!=") and number <= 2 and not refuses):
            return True
    return False


def _adjusts_one_call(source: Source, branch: Node, state: set[str]) -> bool:
    """`if calls == 1: hours += 1`, where the result is made from `hours`."""
    test, results = branch.kids[0], returned(branch.function or branch)
    used = {node.text for node in source.reach(*results) if node.kind == "name"} - state
    adjusts = any(step.kids[0].text in used for step in branch.kids[1].walk("assign") if step.kids[0].kind == "name")
    return adjusts and test.text == "==" and source.value(test.kids[-1]) in range(1, MAX_CALL_NUMBER)
