"""From a grammar's parse tree to the shared description."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from tree_sitter import Node as Raw
from tree_sitter import Parser

from mendloop.workers.gate.tricks.grammars import MEANINGS, OPERATORS, language
from mendloop.workers.gate.tricks.node import PATTERN, Node

MAX_DEPTH = 150
# Python refuses to print an integer from here on. A decimal one is read as infinity, and so are those in other bases.
_UNPRINTABLE = 10**4300
ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))")


Skip = Callable[[str, str], bool]


def parse(text: str, suffix: str, skip: Skip | None = None) -> Node:
    """A syntax error costs only the code around it. `skip(name, text)` leaves a function out."""
    return _describe(Parser(language(suffix)).parse(text.encode(errors="replace")).root_node, 0, skip)


def _text(raw: Raw | None) -> str:
    return (raw.text or b"").decode(errors="replace") if raw else ""


def _parts(raw: Raw) -> list[Raw]:
    return [part for part in raw.named_children if MEANINGS.get(part.type) != "ignored"]


def _describe(raw: Raw, depth: int, skip: Skip | None = None) -> Node:
    """A node of the parse tree and all below it, in the shared description."""
    meaning, line = MEANINGS.get(raw.type, "other"), raw.start_point[0] + 1
    if meaning == "name":
        return Node("name", line, text=_text(raw))
    name = _text(raw.child_by_field_name("name")) if meaning == "function" else ""
    if depth > MAX_DEPTH or (name and skip and skip(name, _text(raw))):
        return Node("other", line)
    if meaning == "import":
        return Node("block", line, list(_imports(raw, line)))
    if meaning in ("number", "word", "regex"):
        return Node("literal", line, value=scalar(_text(raw)))
    if meaning == "character":
        return Node("literal", line, value=_text(raw).removeprefix("b")[1:-1])
    if meaning == "string":
        return _string(raw, line, depth)
    if meaning == "macro":
        return _macro(raw, line)
    parts = _parts(raw)
    kids = [_describe(part, depth + 1, None if name else skip) for part in parts]
    if raw.type == "expression_statement" and kids and kids[0].kind == "literal":
        return Node("block", line)
    if raw.type == "case_pattern" and kids and _text(raw).startswith("-"):
        return Node("op", line, kids[:1], "-")
    if raw.type == "let_condition" and len(kids) == 2:
        return _match_condition(kids[1], kids[0])
    if raw.type == "negative_literal" and kids:
        return Node("op", line, kids, "-")
    if raw.type == "match_pattern" and raw.child_by_field_name("condition"):
        return Node("other", line, kids, "guarded_pattern")
    if raw.type in ("match_pattern", "switch_label") and len(kids) > 1:  # several labels
        return Node("other", line, kids, "or_pattern")
    if kids and (meaning == "wrapper" or (raw.type == "expression_list" and len(kids) == 1)):
        return kids[0]
    if meaning == "block":
        kids = [step for kid in kids for step in (kid.kids if kid.kind == "block" else [kid])]
    node = Node(meaning, line, kids)
    return _arrange(node, raw, parts) or Node("other", line, kids, raw.type)


def _arrange(node: Node, raw: Raw, parts: list[Raw]) -> Node | None:
    """Puts the kids in the described order. None where the code has no such shape."""
    kids, line = node.kids, node.line

    def named(*fields: str) -> Node | None:
        return next(
            (kids[parts.index(part)] for name in fields if (part := raw.child_by_field_name(name)) in parts), None
        )

    match node.kind:
        case "member" | "index" if len(kids) >= 2:
            return Node("member", line, kids[:1], kids[-1].text) if node.kind == "member" else node
        case "call" if kids:
            type_name = _text(raw.child_by_field_name("type"))  # of Java's `new`
            callee = named("function", "constructor", "name") or Node("name", line, text=type_name)
            if owner := named("object"):
                callee = Node("member", line, [owner], callee.text)
            node.kids = [callee]
            if given := named("arguments"):
                node.kids += given.kids if given.text.startswith("argument") else [given]
            node.kids += [kid for kid in kids if kid.text == "class_body"]
        case "op" | "assign" if kids:
            signs = [OPERATORS.get(part.type, part.type) for part in raw.children if not part.is_named] or [""]
            if node.kind == "op" and len(kids) > 2:
                steps = [Node("op", line, kids[at : at + 2], sign) for at, sign in enumerate(signs[: len(kids) - 1])]
                return Node("op", line, steps, "and")
            if node.kind == "op":
                node.text = signs[0]
            else:
                node.text = next((sign for sign in signs if sign.startswith(tuple("+-*/^|%"))), "=")
                if len(kids) == 1 and node.text == "=":
                    return Node("declare", line, kids) if raw.type == "variable_declarator" else kids[0]
                node.kids = [kids[0], kids[-1] if len(kids) > 1 else Node("literal", line, value=1)]
                _name_function(kids[-1], kids[0])
        case "pair" if len(kids) == 2:
            if parts[0].type == "property_identifier" or raw.type == "keyword_argument":
                kids[0] = Node("literal", line, value=kids[0].text)
            _name_function(kids[1], kids[0])
        case "if" if len(kids) >= 2:
            if raw.type == "conditional_expression":
                kids[:2] = kids[1], kids[0]
            if start := named("initializer"):
                kids.remove(start)
                return Node("block", line, [start, node]) if len(kids) >= 2 else None
            while len(kids) > 3:
                kids[-2].kids.append(kids[-1])
                kids.pop()
        case "switch":
            subjects = [
                kid for kid, part in zip(kids, parts, strict=True) if not re.search("block|body|_case", part.type)
            ]
            cases = (named("body") or node).kids
            subject = subjects[0] if len(subjects) == 1 else Node("list", line, subjects)
            return Node("block", line, [_case(subject, case) for case in cases if case not in subjects])
        case "function" if body := named("body"):
            if body.kind != "block":
                body = Node("block", line, [Node("return", body.line, [body])])
            elif raw.type == "function_item" and body.kids and not _text(raw)[:-1].rstrip().endswith(";"):
                body.kids[-1] = Node("return", body.kids[-1].line, body.kids[-1:])
            given = named("parameters") or Node("list", line, [lone] if (lone := named("parameter")) else [])
            node.kids = [Node("parameters", line, given.kids), body]
            node.text = _text(raw.child_by_field_name("name"))
        case "class":
            node.text = _text(raw.child_by_field_name("name"))
        case "list" | "map" | "block" | "return" | "raise" | "assert":
            pass
        case _:
            return None
    return node


def _name_function(value: Node, target: Node) -> None:
    """An anonymous function takes the name that it is assigned to."""
    if value.kind == "function" and not value.text:
        value.text = target.text or str(target.value or "")


def _case(subject: Node, case: Node) -> Node:
    if len(case.kids) < 2:
        return case
    width = len(subject.kids) if subject.kind == "list" and len(case.kids) > len(subject.kids) else 1
    pattern = case.kids[0] if width < 2 else Node("list", case.line, case.kids[:width])
    return Node(
        "if", case.line, [_match_condition(subject, pattern), Node("block", case.line, case.kids[max(width, 1) :])]
    )


def _match_condition(subject: Node, pattern: Node) -> Node:
    """The condition that stands for matching the subject against a pattern."""
    if pattern.text == "guarded_pattern":
        return Node("op", pattern.line, [_match_condition(subject, pattern.kids[0]), pattern.kids[-1]], "and")
    if pattern.text in ("union_pattern", "or_pattern"):
        return Node("op", pattern.line, [subject, Node("list", pattern.line, pattern.kids)], "in")
    return Node("op", pattern.line, [subject, pattern], "==", PATTERN)


def scalar(text: str) -> object:
    if text.startswith("/"):
        return text[1:].rpartition("/")[0]
    digits = text.replace("_", "")
    with suppress(ValueError):
        number = int(digits.rstrip("nL"), 0)
        return number if number < _UNPRINTABLE else math.inf
    with suppress(ValueError):
        return float(re.sub(r"[iuf]\d+$|[fd]$", "", digits))
    return {"true": True, "false": False}.get(text.lower())


def _string(raw: Raw, line: int, depth: int) -> Node:
    def unescape(found: re.Match[str]) -> str:
        code = found[1] or found[2]
        if code:
            return chr(int(code, 16))
        return {"n": "\n", "t": "\t", "r": "\r"}.get(found[3], found[0] if found[3].isalpha() else found[3])

    pieces = [
        _describe(part, depth + 1)
        if part.type in MEANINGS
        else Node("literal", line, value=ESCAPE.sub(unescape, _text(part)))
        for part in _parts(raw)
    ]
    if all(piece.kind == "literal" for piece in pieces):
        return Node("literal", line, value="".join(str(piece.value) for piece in pieces))
    return Node("op", line, pieces, "format")


def _macro(raw: Raw, line: int) -> Node:
    """Rust leaves a macro's arguments unparsed, but they are nearly always expressions."""
    name, _, tokens = _text(raw).partition("!")
    wrapped = "\n" * (line - 1) + f"fn f() {{ [{tokens.strip()[1:-1]}]; }}"
    given = next(parse(wrapped, ".rs").walk("list"), Node("list", line))
    return given if name == "vec" else Node("call", line, [Node("name", line, text=name), *given.kids])


def _imports(raw: Raw, line: int) -> Iterator[Node]:
    def bind(alias: str, dotted: str) -> Node:
        required = Node("call", line, [Node("name", line, text="require"), Node("literal", line, value=dotted)])
        return Node("assign", line, [Node("name", line, text=alias), required], "=")

    origin = _text(raw.child_by_field_name("source") or raw.child_by_field_name("module_name")).strip("'\"")
    if origin:
        yield bind("", origin)
    pending = raw.children_by_field_name("name") or [part for part in _parts(raw) if part.type == "import_clause"]
    while pending:
        part = pending.pop()
        name = _text(part.child_by_field_name("name") or part)
        if part.type in ("import_clause", "named_imports", "namespace_import"):
            pending += _parts(part)
        elif part.type == "identifier":
            yield bind(name, origin)
        else:
            yield bind(_text(part.child_by_field_name("alias")) or name, f"{origin}.{name}" if origin else name)
