"""The blocks of a file whose language has a grammar. Function bodies are not entered, which keeps this quick."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from tree_sitter import Node, Parser

from mendloop.workers.gate.tricks.grammars import MEANINGS, language, suffix_of
from mendloop.workers.triage.ordinary.blocks import NAME, Block

MAX_DEPTH = 40
_TYPES = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "class", "interface_declaration"),
    *("enum_declaration", "record_declaration", "type_spec", "struct_item", "enum_item", "trait_item", "impl_item"),
}
_FUNCTIONS = {"constructor_declaration", "macro_definition"}
_TEST_CALL = re.compile(r"(?:\w+\.)?(?:(?P<group>describe|context|suite)|it|test|specify)(?:\.\w+|$)")
_IMPLICIT = re.compile(r"__\w+__|constructor|set_?[uU]p\w*")
_TEST_ATTRIBUTE = re.compile(r"#\[(?:cfg\()?[\w:]*test\b")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|%[sdifjop#]|\$[\w.]+")


@dataclass(frozen=True)
class _Place:
    """What surrounds a node."""

    file: str
    lines: Sequence[str]
    owner: str = ""
    in_trait: bool = False
    in_tests: bool = False


def blocks_in(file: str, text: str, lines: Sequence[str]) -> list[Block]:
    """Outer blocks come before those inside them. Their text is taken from `lines`."""
    return list(_inside(_parse(file, text), _Place(file, lines), 0))


def row_at(file: str, text: str, offset: int) -> tuple[str, str]:
    """The row that holds this character, and its table of cases. Both are empty outside a table."""
    start = len(text[:offset].encode(errors="replace"))
    node = _parse(file, text).descendant_for_byte_range(start, start)
    while node and node.parent and MEANINGS.get(node.type) != "block":
        is_compound = MEANINGS.get(node.type) in ("list", "map", "call") or node.type == "literal_element"
        if is_compound and MEANINGS.get(node.parent.type) == "list" and node.named_child_count:
            return _text(node), _text(node.parent)
        node = node.parent
    return "", ""


@lru_cache(maxsize=4)
def _parse(file: str, text: str) -> Node:
    return Parser(language(suffix_of(file))).parse(text.encode(errors="replace")).root_node


def _inside(parent: Node, place: _Place, depth: int) -> Iterator[Block]:
    marks: list[Node] = []
    for node in parent.named_children:
        if node.type in ("decorator", "attribute_item"):
            marks.append(node)
        elif MEANINGS.get(node.type) != "ignored" or node.type in _TYPES:
            is_test = any(_TEST_ATTRIBUTE.match(_text(mark)) for mark in marks)
            first_line = (marks[0] if marks else node).start_point[0] + 1
            yield from _blocks(node, first_line, replace(place, in_tests=True) if is_test else place, depth + 1)
            marks = []


def _blocks(node: Node, first_line: int, place: _Place, depth: int) -> Iterator[Block]:
    if depth > MAX_DEPTH:
        return
    meaning = MEANINGS.get(node.type)
    if node.type in _TYPES and (name := _type_name(node)):
        within = replace(place, owner=name, in_trait=node.child_by_field_name("trait") is not None)
        members = list(_inside(node, within, depth))
        yield from (_block(node, first_line, name, place, members), *members)
    elif (meaning == "function" or node.type in _FUNCTIONS) and (name := _text(node.child_by_field_name("name"))):
        yield _block(node, first_line, name, place)
    elif meaning in ("assign", "pair"):
        yield from _assigned(node, first_line, place, depth)
    elif meaning == "call" and (call := _TEST_CALL.match(_text(node.child_by_field_name("function")))):
        yield from _titled(node, place, depth, is_group=bool(call["group"]))
    elif meaning == "macro":  # a macro that defines something is given its name first
        if named := NAME.search(_text(node.named_children[-1])):
            yield _block(node, first_line, named[0], place)
    elif meaning not in ("list", "string", "import", "name"):
        yield from _inside(node, place, depth)


def _assigned(node: Node, first_line: int, place: _Place, depth: int) -> Iterator[Block]:
    """A constant, a field, or a function that gets its name from what it is assigned to."""
    path = NAME.findall(_text(_field(node, "name", "left", "key", "property")))
    value = _field(node, "value", "right")
    if not path or not value or _text(value).startswith("require("):
        return
    meaning = MEANINGS.get(value.type)
    if node.type == "pair" and meaning != "function":
        return
    if "prototype" in path[:-1]:
        place = replace(place, owner=path[0])
    members = list(_blocks(value, first_line, place, depth + 1)) if meaning in ("map", "class", "assign") else []
    own_name = _text(value.child_by_field_name("name")) if path[-1] == "exports" else ""
    yield from (_block(node, first_line, own_name or path[-1], place, members), *members)


def _titled(call: Node, place: _Place, depth: int, *, is_group: bool) -> Iterator[Block]:
    """`it("title", ...)` or `describe("title", ...)`. What a title computes can stand for any text."""
    arguments = call.child_by_field_name("arguments")
    if not arguments or arguments.named_child_count < 2:
        return
    title = arguments.named_children[0]
    pieces = title.named_children if title.type == "binary_expression" else [title]
    name = "".join(_text(piece)[1:-1] if MEANINGS.get(piece.type) == "string" else "%s" for piece in pieces)
    name = re.sub(r"\\(['\"`\\])", r"\1", name)
    # A table that is given to `each` is left out: only the row that failed says anything.
    first_line = arguments.start_point[0] + 1
    if is_group:
        members = list(_inside(arguments, replace(place, owner=name), depth))
        yield from (_block(call, first_line, name, place, members), *members)
    else:
        yield replace(_block(call, first_line, name, place), title=tuple(_PLACEHOLDER.split(name)))


def _block(node: Node, first_line: int, name: str, place: _Place, members: Sequence[Block] = ()) -> Block:
    last_line = node.end_point[0] + 1
    taken = {line for member in members for line in range(member.first_line, member.last_line + 1)} - {first_line}
    text = "\n".join(place.lines[line - 1] for line in range(first_line, last_line + 1) if line not in taken)
    is_implicit = place.in_trait or bool(_IMPLICIT.fullmatch(name)) or "@Before" in text
    return Block(place.file, name, first_line, last_line, text, place.owner, is_implicit, place.in_tests)


def _type_name(node: Node) -> str:
    names = NAME.findall(_text(_field(node, "name", "type")).partition("<")[0])
    return str(names[-1]) if names else ""


def _field(node: Node, *fields: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, fields)), None)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
