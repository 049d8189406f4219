"""YAML and JSON, read into objects that remember where each of their keys is written."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from mendloop.workers.triage.project.files import Quote

MAX_DEPTH = 100
MAX_VALUES = 1_000_000  # with YAML's aliases spelled out
QUOTE_CHARACTERS = 120

_JSON_STRING = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"(\s*+:)?')
# OpenAPI asks for YAML 1.2, in which `no`, `12:30` and `2024-01-31` are text. PyYAML's own rules are those of 1.1.
_YAML_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9]*)",
    "float": r"[-+]?(?:\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    lines: list[str]


class Node(dict[str, Any]):
    """An object of a document. Its keys are text, also where YAML has a number, as for a status."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.places: dict[str, tuple[int, int]] = {}  # line and column, from 0
        self.pointer = ""  # the keys that lead here, which unlike a line outlive most edits

    def quote(self, key: object = None, word: str = "") -> Quote:
        """Where a key is written, else where the object starts. With `word`, that word's line in the key's list."""
        line, column = self.places.get(str(key)) or min(self.places.values(), default=(0, 0))
        lines = self.source.lines
        if word and isinstance(listed := self.get(str(key)), list):
            spelled = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
            below = range(line, min(line + len(listed) + 1, len(lines)))
            if (found := next((number for number in below if spelled.search(lines[number])), line)) != line:
                line, column = found, 0
        start = column if len(lines[line]) > QUOTE_CHARACTERS else 0
        return Quote(self.source.file, lines[line][start : start + QUOTE_CHARACTERS].strip(), line + 1)


@dataclass(frozen=True, eq=False)
class Document:
    root: Any
    nodes: list[Node]


def read_document(file: str, text: str) -> Document:
    """Raises ValueError, with the line where there is one."""
    source = Source(file, text.split("\n"))
    root = _read_json(source, text) if file.lower().endswith(".json") else _read_yaml(source, text)
    return Document(root, _named_nodes(root))


def _named_nodes(root: Any) -> list[Node]:
    """Every object once, in the document's order, each given its pointer."""
    nodes: dict[int, Node] = {}
    pending, count = [(root, "#", 0)], 0
    while pending:
        value, pointer, depth = pending.pop()
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError(f"past the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values")
        if isinstance(value, Node) and id(value) not in nodes:
            nodes[id(value)], value.pointer = value, pointer
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([(item, f"{pointer}/{key}", depth + 1) for key, item in items])
    return list(nodes.values())


class _Pairs(list[tuple[str, Any]]):
    """A JSON object as it is written, with any repeated key."""


def _read_json(source: Source, text: str) -> Any:
    try:
        written = json.loads(text, object_pairs_hook=_Pairs)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from None
    line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
    key_offsets = (found.start() for found in _JSON_STRING.finditer(text) if found[1])

    def placed(value: Any) -> Any:
        """Meets the keys in the order in which the text has them."""
        if not isinstance(value, _Pairs):
            return [placed(item) for item in value] if isinstance(value, list) else value
        node = Node(source)
        for key, item in value:
            offset = next(key_offsets)
            line = bisect_right(line_starts, offset) - 1
            node.places[key] = (line, offset - line_starts[line])
            node[key] = placed(item)
        return node

    return placed(written)


def _read_yaml(source: Source, text: str) -> Any:
    import yaml  # slow to import, and most projects have none

    text = re.sub("\r(?!\n)|[\x85\u2028\u2029]", " ", text)  # YAML counts these as line ends, and citations do not
    try:
        depth = 0
        for event in yaml.parse(text, _yaml_loader()):  # the loader recurses in C, where depth ends the process
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise ValueError(f"past the limit of {MAX_DEPTH} levels of nesting")
        loader = _yaml_loader()(text)
        loader.source = source
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = min(error.problem_mark.line + 1, len(source.lines)) if error.problem_mark else 1
        raise ValueError(f"line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(error) from None


@cache
def _yaml_loader() -> Any:
    import yaml

    def construct_node(loader: Any, written: yaml.MappingNode) -> Iterator[Node]:
        node = Node(loader.source)
        yield node  # PyYAML takes the empty object first, so that an alias inside it can refer to it
        loader.flatten_mapping(written)
        for key, value in written.value:
            node[str(key.value)] = loader.construct_object(value)
            node.places[str(key.value)] = (key.start_mark.line, key.start_mark.column)

    loader: Any = type("Loader", (yaml.CSafeLoader,), {"yaml_implicit_resolvers": {}})
    for name, pattern in _YAML_SCALARS.items():
        loader.add_implicit_resolver(f"tag:yaml.org,2002:{name}", re.compile(rf"(?:{pattern})\Z"), None)
    loader.add_constructor("tag:yaml.org,2002:map", construct_node)
    return loader
