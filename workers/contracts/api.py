"""An OpenAPI contract with the files that it refers to, and its operations."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from mendloop.workers.contracts.document import Document, Node, Source, read_document
from mendloop.workers.triage.project.endpoints import METHODS
from mendloop.workers.triage.project.files import BrokenFileError, Quote, parsed

if TYPE_CHECKING:
    from referencing import Registry

MAX_FILES = 500
MAX_REFERENCES_IN_A_ROW = 50
NOTHING = Node(Source("", [""]))
_VARIABLE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Server:
    host: str  # with its port; empty for a relative URL
    base: str


@dataclass(frozen=True, eq=False)
class Operation:
    api: "Api"
    method: str
    template: str
    item: Node
    node: Node

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def id(self) -> str:
        return str(self.node.get("operationId", ""))

    @property
    def path(self) -> str:
        return self.servers[0].base + self.template

    @cached_property
    def servers(self) -> list[Server]:
        listed = self.node.get("servers") or self.item.get("servers") or self.api.root.get("servers")
        servers = [_server(entry) for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
        return servers or [Server("", "")]

    @property
    def source(self) -> Quote:
        return self.api.child(self.api.root, "paths").quote(self.template)

    @property
    def responses(self) -> Node:
        return self.api.child(self.node, "responses")

    @property
    def parameters(self) -> list[Node]:
        """The path's and its own, which replace those of the same name."""
        listed = (entry for holder in (self.item, self.node) for entry in self.api.members(holder, "parameters"))
        return list({(str(entry.get("in")), str(entry.get("name"))): entry for entry in listed}.values())

    def values_in(self, path: str) -> dict[str, str] | None:
        """The values of its path parameters, if this is its path."""
        if found := self._pattern.fullmatch(unquote(path.replace("%2F", "%252F"))):
            return dict(zip(_VARIABLE.findall(self.template), found.groups(), strict=True))
        return None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        bases = "|".join(re.escape(server.base) for server in self.servers)
        return re.compile(f"(?:{bases})" + "([^/]+)".join(map(re.escape, _VARIABLE.split(self.template)[::2])))


def _server(entry: dict[str, Any]) -> Server:
    def default(variable: re.Match[str]) -> str:
        match entry.get("variables"):
            case dict(variables) if isinstance(declared := variables.get(variable[1]), dict):
                return str(declared.get("default", ""))
        return variable[0]

    url = _VARIABLE.sub(default, str(entry.get("url", "")))
    _, host, path = re.split(r"^(?:[^/]*//([^/]*))?", url, maxsplit=1)
    return Server((host or "").lower(), posixpath.normpath(f"/{path.lstrip('/')}").rstrip("/"))


@dataclass(frozen=True, eq=False)
class Api:
    file: str
    documents: dict[str, Document]
    unread: dict[str, str]  # why a file that it refers to could not be read

    @property
    def root(self) -> Node:
        root = self.documents[self.file].root
        return root if isinstance(root, Node) else NOTHING

    @cached_property
    def operations(self) -> list[Operation]:
        paths = self.child(self.root, "paths")
        items = {template: self.child(paths, template) for template in paths if template.startswith("/")}
        return [
            Operation(self, method.upper(), template, item, self.child(item, method))
            for template, item in items.items()
            for method in item
            if method.upper() in METHODS
        ]

    def find(self, method: str, path: str) -> Operation | None:
        """The operation that answers a call. A fixed segment beats a parameter."""
        serving = (o for o in self.operations if o.method == method and o.values_in(path) is not None)
        return min(serving, key=lambda operation: operation.template.count("{"), default=None)

    @cached_property
    def field_names(self) -> frozenset[str]:
        nodes = (node for document in self.documents.values() for node in document.nodes)
        return frozenset(
            name for node in nodes if isinstance(node.get("properties"), Node) for name in node["properties"]
        )

    @cached_property
    def registry(self) -> "Registry[Any]":
        """Has the files that were read and no way to get another, so nothing that uses it can fetch a `$ref`."""
        from referencing import Registry
        from referencing.jsonschema import DRAFT202012

        objects = {file: document.root for file, document in self.documents.items() if isinstance(document.root, Node)}
        return Registry().with_resources((uri_of(f), DRAFT202012.create_resource(root)) for f, root in objects.items())

    def resolve(self, value: Any) -> Node:
        """The object at the end of a chain of `$ref`. NOTHING for any other value, or if the chain leads nowhere."""
        for _ in range(MAX_REFERENCES_IN_A_ROW):
            if not isinstance(value, Node):
                break
            if not isinstance(value.get("$ref"), str):
                return value
            value = self._follow(value)
        return NOTHING

    def child(self, node: Node, key: str) -> Node:
        return self.resolve(node.get(key))

    def members(self, node: Node, key: str) -> list[Node]:
        return [self.resolve(member) for member in node[key]] if isinstance(node.get(key), list) else []

    def _follow(self, node: Node) -> Any:
        from referencing.exceptions import Unresolvable

        if _file_of(node) not in self.documents:
            return None
        try:
            return self.registry.resolver(uri_of(node.source.file)).lookup(node["$ref"]).contents
        except (Unresolvable, TypeError, ValueError):  # the last two for a pointer through a list or a text
            return None

    def broken_references(self) -> Iterator[tuple[Quote, str]]:
        for node in (node for document in self.documents.values() for node in _references(document)):
            if (file := _file_of(node)) is None:
                yield node.quote("$ref"), "a `$ref` to a URL or to a file outside the project is not followed"
            elif file in self.unread:
                yield node.quote("$ref"), f"its `$ref` cannot be followed: {self.unread[file]}"
            elif self._follow(node) is None:
                yield node.quote("$ref"), f"the `$ref` {node['$ref']} leads nowhere"


def uri_of(file: str) -> str:
    return f"file:///{quote(file)}"


def open_api(root: Path, file: str) -> Api:
    """The same object for as long as none of its files changes. Raises BrokenFileError."""
    documents: dict[str, Document] = {}
    unread: dict[str, str] = {}
    wanted = [file]
    for name in wanted:
        try:
            if len(documents) >= MAX_FILES:
                raise BrokenFileError(f"{name}: past the limit of {MAX_FILES} files for one contract")
            documents[name] = parsed(root, name, read_document)
        except BrokenFileError as error:
            if name == file:
                raise
            unread[name] = str(error)
        else:
            wanted += [other for other in _files_named_in(documents[name]) if other not in wanted]
    return _api(file, tuple(documents.items()), tuple(unread.items()))


@lru_cache(maxsize=64)
def _api(file: str, documents: tuple[tuple[str, Document], ...], unread: tuple[tuple[str, str], ...]) -> Api:
    return Api(file, dict(documents), dict(unread))


@lru_cache(maxsize=MAX_FILES)
def _files_named_in(document: Document) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_file_of, _references(document)))))


def _references(document: Document) -> Iterator[Node]:
    return (node for node in document.nodes if isinstance(node.get("$ref"), str))


def _file_of(node: Node) -> str | None:
    """The project's file that a `$ref` names. None for a URL, an absolute path or one that leaves the project."""
    written = node["$ref"].partition("#")[0]
    if written.startswith("/") or urlsplit(written.partition("//")[0]).scheme:
        return None
    file = posixpath.normpath(posixpath.join(posixpath.dirname(node.source.file), unquote(written)))
    if file.startswith("../"):
        return None
    return file if written else node.source.file
