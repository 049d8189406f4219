"""Contracts: what a unit provides and consumes, as plain lists or as OpenAPI 3."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import orjson

from mendloop.workers.triage.project.endpoints import METHODS, Endpoint, Field, field_from, fields_in
from mendloop.workers.triage.project.files import Quote

MAX_SCHEMA_NODES = 500


@dataclass(frozen=True)
class Contract:
    file: str
    provides: tuple[Endpoint, ...]
    consumes: tuple[Endpoint, ...]


def load_document(file: str, text: str) -> Any:
    if file.lower().endswith(".json"):
        return orjson.loads(text)
    import yaml  # slow to import, and most projects have none

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def read_contract(file: str, text: str, unit: str | None) -> Contract:
    document = load_document(file, text)
    if not isinstance(document, dict) or not document.keys() & {"provides", "consumes", "paths"}:
        raise ValueError("has no `provides`, `consumes` or `paths`")
    try:
        provides = [_plain(file, text, entry, unit, 0) for entry in document.get("provides") or ()]
        provides += (endpoint for endpoint, _ in operations(file, text, document, unit))
        start = max(text.find("consumes"), 0)
        consumes = [
            _plain(file, text, entry, entry.get("unit") or entry.get("from"), start)
            for entry in document.get("consumes") or document.get("x-consumes") or ()
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"an endpoint is malformed ({error})") from error
    return Contract(file, tuple(provides), tuple(consumes))


def _plain(file: str, text: str, entry: Any, unit: str | None, start: int) -> Endpoint:
    method, path = str(entry.get("method")).strip().upper(), str(entry.get("path")).strip().partition("?")[0]
    if method not in METHODS or not path.startswith("/"):
        raise ValueError(f"an endpoint needs an HTTP `method` and a `path`, but has {method} {path}")
    listed = entry.get("responses") or {}
    if isinstance(listed, list):
        listed = dict((item["status"], item) if isinstance(item, dict) else (item, {}) for item in listed)
    responses = {int(status): _shape(body) for status, body in listed.items() if str(status).isdecimal()}
    sent = (_shape(entry.get(key)) for key in ("request", "request_body", "requestBody", "query"))
    request = {name: field for shape in sent for name, field in shape.items()}
    return Endpoint(method, path, unit, locate(file, text, path, start), responses, request)


def _shape(declared: Any) -> dict[str, Field]:
    if not isinstance(declared, dict):
        return {}
    if any(isinstance(declared.get(key), dict) for key in ("schema", "content")):  # either may be a field's name
        return _schema_shape({}, declared)
    parts = [declared[key] for key in ("body", "query") if isinstance(declared.get(key), dict | list)]
    body = parts or {name: v for name, v in declared.items() if name not in ("status", "description")}
    return {name.removesuffix("?"): field_from(example) for name, example in fields_in(body).items()}


def operations(file: str, text: str, document: Any, unit: str | None) -> Iterator[tuple[Endpoint, Any]]:
    """Each operation of an OpenAPI document, read and as written."""
    base = urlsplit((document.get("servers") or [{}])[0].get("url", "")).path.rstrip("/")
    for path, item in (document.get("paths") or {}).items():
        for method, operation in _resolve(document, item).items():
            if method.upper() not in METHODS:
                continue
            responses = {
                int(status): _schema_shape(document, response)
                for status, response in (operation.get("responses") or {}).items()
                if str(status).isdecimal()
            }
            request = _schema_shape(document, operation.get("requestBody"))
            parameters = (_resolve(document, parameter) for parameter in operation.get("parameters") or ())
            request |= {parameter["name"]: Field() for parameter in parameters if parameter.get("in") == "query"}
            owner = unit or operation.get("x-unit") or item.get("x-unit")
            yield Endpoint(method.upper(), base + path, owner, locate(file, text, path), responses, request), operation


def _schema_shape(document: Any, holder: Any) -> dict[str, Field]:
    shape: dict[str, Field] = {}
    queue = [holder]
    for reference in queue:
        if len(queue) > MAX_SCHEMA_NODES:  # schemas may refer to themselves
            break
        node = _resolve(document, reference)
        properties = node.get("properties") or {}
        shape = {str(name): _field(_resolve(document, schema)) for name, schema in properties.items()} | shape
        queue += [*properties.values(), *(node.get("content") or {}).values()]
        queue += [node[key] for key in ("schema", "items") if key in node]
        queue += [part for key in ("allOf", "oneOf", "anyOf") for part in node.get(key, ())]
    return shape


def _field(schema: dict[str, Any]) -> Field:
    kind = None if schema.get("nullable") else schema.get("type")
    values = schema.get("enum") or [schema.get("const")]
    return Field(kind if isinstance(kind, str) else "", frozenset(v for v in values if isinstance(v, str)))


def _resolve(document: Any, node: Any) -> dict[str, Any]:
    """Follow a `$ref` within the document. One that leads elsewhere declares nothing."""
    if isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
        node = document if reference.startswith("#/") else {}
        for key in reference.split("/")[1:]:
            node = node.get(key.replace("~1", "/").replace("~0", "~"), {})
    return node if isinstance(node, dict) else {}


def locate(file: str, text: str, words: str, start: int = 0) -> Quote:
    found = re.compile(re.escape(words) + r"(?![\w/{])").search(text, start)
    return Quote(file, words, text.count("\n", 0, found.start()) + 1 if found else None)
