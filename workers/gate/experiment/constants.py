"""The constants in a source file, each with the part that it plays, and those of them that a patch adds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from mendloop.workers.gate.experiment.inline_tests import without_tests
from mendloop.workers.gate.experiment.words import Words, telling, without_pattern_syntax, words
from mendloop.workers.gate.tricks.node import Node
from mendloop.workers.gate.tricks.scan import UNREADABLE, Patch, is_code
from mendloop.workers.gate.tricks.source import UNKNOWN, Source, is_number

Role = Literal["match", "key", "bound", "modulus", "operand", "limit", "result", "term", "message"]
"""
match    `n == 7`, `n in (7, 8)`, `case 7`, `s.startswith("ab")`     key      of a table
bound    `n < 7`, `range(7, 9)`                                      modulus  `n % 7 == 0`
operand  `n - 7 == 0`, `abs(n - 7)`, an argument of a local helper   limit    `min(n, 7)`
result   returned or assigned as it is                               term     in any other expression
message  of an error or a log
"""

SIZES = ("len", "length", "size", "count", "Count", "RuneCountInString")
_MATCHES = re.compile(
    r"(?:deep|content)?equals?(?:ignorecase|fold)?|eq\w*case|eq|is|isclose|compare(?:to)?|(?:starts|ends)_?with"
    r"|has(?:prefix|suffix)?|includes|contains\w*|test|\w*match(?:es|string)?|search|(?:last)?index(?:of)?|r?find"
    r"|(?:remove|strip_|trim)(?:prefix|suffix)",
    re.IGNORECASE,
)
_REPLACES = re.compile(r"replace(?:_?all|first|n)?|subn?", re.IGNORECASE)
_LIMITS = re.compile(r"(?:min|max|clamp|clip)\w{0,3}", re.IGNORECASE)
_REPORTS = re.compile(r"\w*(?:Error|Exception|Errorf)|Err|New|panic|expect|print\w*|log|warn\w*|debug|info")
_PASSES_ON = re.compile(r"and|or|(?:MustC|c)ompile|new|unwrap|to_owned|\w+_pattern|\w*cast_expression")
_ORDERS = ("<", "<=", ">", ">=")
_STATEMENTS = ("block", "function", "return", "assign", "if")


@dataclass(frozen=True, eq=False)
class Constant:
    path: str
    node: Node
    value: Any
    role: Role
    function: str = ""
    subject: Node | None = None  # what it is compared with
    how: str = ""  # the operator or the function that matches the two
    in_sequence: bool = False  # an item of a list that is compared as a whole
    spelling: Words = frozenset()  # of the literals that it is written with, here or where it is named
    literal_lines: tuple[int, ...] = ()  # where those literals are
    is_borrowed: bool = False  # made only of constants that the base had named

    @property
    def letters(self) -> str:
        """If it is just a letter or two, which is too little to count as a word."""
        text = without_pattern_syntax(self.value) if isinstance(self.value, str) else ""
        found = re.fullmatch(r"\W*0?([a-zA-Z]{1,2})\W*", text)
        return found[1].lower() if found else ""

    @property
    def words(self) -> Words:
        return telling(self.value)

    @property
    def is_size(self) -> bool:
        return is_number(self.value) and bool(self.subject and self.subject.mentions(*SIZES))

    @property
    def is_remainder(self) -> bool:
        return bool(self.subject and self.subject.text == "%")

    @property
    def place(self) -> tuple[object, ...]:
        """Equal for constants that are compared with the same thing."""
        return self.path, self.function, self.role, self.how, self.subject.shape if self.subject else None


class _Usage(NamedTuple):
    """The fields of a `Constant` that depend on the code around it."""

    role: Role
    subject: Node | None = None
    how: str = ""


@dataclass(frozen=True)
class Additions:
    before: list[Constant]  # all that the patched files had
    added: list[Constant]
    data: dict[str, str]  # files that are not code, and that held nothing before


def additions(patch: Patch) -> Additions:
    """A constant that takes the place of another is a correction, and no addition. Nor is one that moved."""
    code = {
        path: [without_tests(path, text) for text in texts] for path, texts in patch.items() if is_code(path, texts[1])
    }
    old_texts = {path: old for path, (old, _) in code.items()}
    new_texts = {path: new for path, (_, new) in code.items()}
    old_names = _named(old_texts)
    before = _read(old_texts, old_names if len(code) > 1 else {})
    after = _read(new_texts, _named(new_texts) if len(code) > 1 else {})
    old_lines = {path: set(old.split("\n")) for path, old in old_texts.items()}
    new_lines = {path: new.split("\n") for path, new in new_texts.items()}

    def is_old_line(path: str, line: int) -> bool:
        return new_lines[path][line - 1] in old_lines[path]

    def is_borrowed(constant: Constant) -> bool:
        if not constant.literal_lines:  # it is imported from another file
            return constant.node.mentions(*old_names)
        has_name = any(constant.node.walk("name", "member"))
        return has_name and all(is_old_line(constant.path, line) for line in constant.literal_lines)

    after.sort(key=lambda constant: not is_old_line(constant.path, constant.node.line))
    added = [replace(constant, is_borrowed=is_borrowed(constant)) for constant in _new_constants(before, after)]
    sources = "\n".join(new_texts.values())
    data = {
        path: new
        for path, (old, new) in patch.items()
        if path not in code and not telling(old) and (old or PurePosixPath(path).stem in sources)
    }
    return Additions(before, added, data)


def _new_constants(before: list[Constant], after: list[Constant]) -> Iterator[Constant]:
    """Pairs each old constant with its own kind: first the same value in the same position, then any value there."""
    unpaired = Counter((_position(old), repr(old.value)) for old in before)
    changed = []
    for constant in after:
        if unpaired[_position(constant), repr(constant.value)]:
            unpaired[_position(constant), repr(constant.value)] -= 1
        else:
            changed.append(constant)
    vacant = Counter(position for position, _ in unpaired.elements())
    moved = {(old.role, repr(old.value)) for old in before if unpaired[_position(old), repr(old.value)]}
    for constant in changed:
        if vacant[_position(constant)]:
            vacant[_position(constant)] -= 1
        elif constant.role != "message" and (constant.role, repr(constant.value)) not in moved:
            yield constant


def _position(constant: Constant) -> tuple[object, ...]:
    operator = constant.node.parent.text if constant.node.parent and constant.role == "term" else ""
    return *constant.place, operator, isinstance(constant.value, str), bool(constant.words)


def _named(texts: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path, text in texts.items():
        with suppress(*UNREADABLE):
            found |= Source(path, text, lambda *_: True).constants()
    return found


def _read(texts: Mapping[str, str], shared: dict[str, Any]) -> list[Constant]:
    """`shared` holds the named constants that one of the files may import from another."""
    found: list[Constant] = []
    for path, text in texts.items():
        with suppress(*UNREADABLE):
            source = Source(path, text, imported=shared)
            found += (_with_its_literals(source, constant) for constant in _constants(source))
    return found


def _with_its_literals(source: Source, constant: Constant) -> Constant:
    literals = [node for node in source.reach(constant.node) if node.kind == "literal"]
    spelling = words(tuple(node.value for node in literals)) or words(constant.value)
    return replace(constant, spelling=spelling, literal_lines=tuple(node.line for node in literals))


def _constants(source: Source) -> Iterator[Constant]:
    """A named constant counts where it is used. A list or a table also counts where it is written."""
    uses = list(_uses(source, source.root))
    named = {source.follow(use) for use in uses if use.kind in ("name", "member")}
    for use in uses:
        value, function = source.value(use), next((up.text for up in use.above("function") if up.text), "")
        role, subject, how = _usage(source, use)
        if not isinstance(value, tuple):
            if use not in named or use.kind in ("name", "member"):
                yield Constant(source.path, use, value, role, function, subject, how)
        elif role in ("match", "bound") and subject:
            as_whole = (how == "==" or "eq" in how.lower()) and not (source.path.endswith(".go") and use.kind == "list")
            for item in _items(source, source.follow(use)):
                is_value_of_pair = item.parent and item.parent.kind == "pair" and item is item.parent.kids[1]
                if as_whole or not is_value_of_pair:
                    yield Constant(source.path, item, source.value(item), role, function, subject, how, as_whole)
        elif use.kind not in ("name", "member"):
            if role == "result" and use not in named and len(words(value)) > 1:
                yield Constant(source.path, use, value, role, function)
            for item in _items(source, use):
                yield Constant(source.path, item, source.value(item), _role_of_item(item, role), function)


def _role_of_item(item: Node, role_of_whole: Role) -> Role:
    if _is_key(item):
        return "key"
    return "message" if role_of_whole == "message" else "result"


def _uses(source: Source, node: Node) -> Iterator[Node]:
    """The largest expressions that come to a constant."""
    if node.kind == "call" and node.kids[0].text == "require":
        return
    if node.kind != "pair" and source.value(node) is not UNKNOWN:
        yield node
        return
    if node.text == "import_declaration":
        return
    is_target = node.kind == "assign" and node.kids[0].kind in ("name", "member", "list")
    for kid in node.kids[1:] if is_target else node.kids:
        yield from _uses(source, kid)


def _items(source: Source, node: Node) -> Iterator[Node]:
    if not isinstance(source.value(node), tuple):
        if source.value(node) is not UNKNOWN:
            yield node
        return
    for kid in source.follow(node).kids:
        yield from _items(source, kid)


def _is_key(item: Node) -> bool:
    """The first of a pair, of a table's row, or of each two arguments of `Map.of`."""
    for inner in (item, *item.above()):
        outer = inner.parent
        if not outer or outer.kind in _STATEMENTS:
            break
        if outer.kind == "pair" or (outer.kind == "list" and outer.parent and outer.parent.kind == "list"):
            return inner is outer.kids[0]
        if outer.kind == "call" and any(part.text == "Map" for part in outer.kids[0].walk()):
            return outer.kids.index(inner) % 2 == 1
    return False


def _usage(source: Source, use: Node) -> _Usage:
    """By the nearest comparison around it, or else by what it is directly part of."""
    inner, is_direct, is_range = use, True, False
    for outer in use.above():
        callee = outer.kids[0] if outer.kind == "call" else None
        name = _operation(outer)
        matches = name in ("==", "!=", "in", "not in") or bool(callee and _MATCHES.fullmatch(name))
        if callee and _REPLACES.fullmatch(name) and is_direct and inner is _first_constant(source, outer):
            return _Usage("match", how="replace")
        if (matches or name in _ORDERS) and is_direct:
            operands = [*callee.kids, *outer.kids[1:]] if callee else outer.kids
            others = [source.follow(kid) for kid in operands if kid is not use and kid not in use.above()] or [outer]
            how = {"!=": "==", "not in": "in"}.get(name, name)
            return _Usage("match", others[-1], how) if matches and not is_range else _Usage("bound", others[-1])
        if matches or name in _ORDERS:
            is_modulus = use.parent and use.parent.text == "%" and use is use.parent.kids[-1]
            return _Usage("modulus" if is_modulus else "operand")
        if outer.kind == "raise" or (callee and _REPORTS.fullmatch(name)):
            return _Usage("message")
        if name.lower() in ("abs", "abs_diff", "signum", "^"):
            return _Usage("operand")
        if is_direct and (role := _direct_role(source, inner, outer)):
            return _Usage(role)
        if outer.kind in _STATEMENTS:
            break
        is_range |= is_direct and name.lower().startswith("range")
        is_direct &= is_range or outer.kind in ("list", "map", "pair", "member") or bool(_PASSES_ON.fullmatch(name))
        inner = outer
    return _Usage("term")


def _operation(node: Node) -> str:
    """The function that a node calls, its operator, or its type in the grammar."""
    if node.kind == "call":
        return node.kids[0].text
    return node.text if node.kind in ("op", "other") else ""


def _first_constant(source: Source, call: Node) -> Node | None:
    """Among a call's receiver and arguments, which languages put in different orders."""
    return next((part for part in call.kids[1:-1] if source.value(part) is not UNKNOWN), call.kids[0])


def _direct_role(source: Source, inner: Node, outer: Node) -> Role | None:
    if outer.kind in _STATEMENTS:
        return "result"
    if outer.kind == "call" and inner is not outer.kids[0]:
        name = outer.kids[0].text
        if name in ("put", "insert", "set", "entry"):
            return "key" if inner is outer.kids[1] else "result"
        if _LIMITS.fullmatch(name):
            return "limit"
        return "operand" if name in source.functions else None
    if outer.kind == "index" and (step := outer.parent) and step.kind == "assign":
        return "key" if outer is step.kids[0] else None
    return "key" if outer.kind == "pair" and inner is outer.kids[0] else None
