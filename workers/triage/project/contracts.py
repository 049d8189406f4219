"""Contracts: what a unit provides and consumes, as plain lists or as OpenAPI 3."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from mendloop.workers.contracts.api import Api, Operation
from mendloop.workers.contracts.document import Node
from mendloop.workers.contracts.shapes import Property, properties_of
from mendloop.workers.triage.project.endpoints import METHODS, Endpoint, Field, Responses, field_from, fields_in
from mendloop.workers.triage.project.files import BrokenFileError, Quote


@dataclass(frozen=True)
class Contract:
    file: str
    provides: tuple[Endpoint, ...]
    consumes: tuple[Endpoint, ...]


@lru_cache(maxsize=256)
def read_contract(api: Api, unit: str | None) -> Contract:
    document = api.root
    try:
        if not document.keys() & {"provides", "consumes", "paths"}:
            raise ValueError("has no `provides`, `consumes` or `paths`")
        provides = [_plain(api, entry, unit) for entry in document.get("provides") or ()]
        provides += (endpoint_of(operation, unit) for operation in api.operations)
        consumes = [
            _plain(api, entry, entry.get("unit") or entry.get("from"))
            for entry in document.get("consumes") or document.get("x-consumes") or ()
        ]
    except ValueError as error:
        raise BrokenFileError(f"{api.file}: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise BrokenFileError(f"{api.file}: an endpoint is malformed ({error})") from error
    return Contract(api.file, tuple(provides), tuple(consumes))


def _plain(api: Api, entry: Any, unit: str | None) -> Endpoint:
    method, path = str(entry.get("method")).strip().upper(), str(entry.get("path")).strip().partition("?")[0]
    if method not in METHODS or not path.startswith("/"):
        raise ValueError(f"an endpoint needs an HTTP `method` and a `path`, but has {method} {path}")
    listed = entry.get("responses") or {}
    if isinstance(listed, list):
        listed = dict((item["status"], item) if isinstance(item, dict) else (item, {}) for item in listed)
    responses = _responses({str(status): _shape(api, body) for status, body in listed.items()})
    sent = (_shape(api, entry.get(key)) for key in ("request", "request_body", "requestBody", "query"))
    request = {name: field for shape in sent for name, field in shape.items()}
    return Endpoint(method, path, unit, Quote(api.file, path, entry.quote("path").line), responses, request)


def _shape(api: Api, declared: Any) -> dict[str, Field]:
    if not isinstance(declared, Node):
        return {}
    if any(isinstance(declared.get(key), dict) for key in ("schema", "content")):  # either may be a field's name
        return _schema_shape(api, declared)
    parts = [declared[key] for key in ("body", "query") if isinstance(declared.get(key), dict | list)]
    body = parts or {name: v for name, v in declared.items() if name not in ("status", "description")}
    return {name.removesuffix("?"): field_from(example) for name, example in fields_in(body).items()}


def endpoint_of(operation: Operation, unit: str | None) -> Endpoint:
    api, listed = operation.api, operation.responses
    if not operation.node and not isinstance(operation.item.get(operation.method.lower()), dict):
        raise BrokenFileError(f"{api.file}: line {operation.source.line}: {operation} is not an object")
    responses = _responses({status: _schema_shape(api, api.child(listed, status)) for status in listed})
    request = _schema_shape(api, api.child(operation.node, "requestBody"))
    for parameter in (parameter for parameter in operation.parameters if parameter.get("in") == "query"):
        request[str(parameter.get("name"))] = Field(is_optional=parameter.get("required") is False)
    owner = unit or operation.node.get("x-unit") or operation.item.get("x-unit")
    source = Quote(operation.source.file, operation.template, operation.source.line)
    return Endpoint(operation.method, operation.path, owner, source, responses, request)


def _responses(shapes: dict[str, dict[str, Field]]) -> Responses:
    """`default` is taken to be for errors, as it nearly always is."""
    responses = Responses({int(status): shape for status, shape in shapes.items() if status.isdecimal()})
    responses.ranges = dict.fromkeys((4, 5), shapes["default"]) if "default" in shapes else {}
    responses.ranges |= {int(status[0]): shapes[status] for status in shapes if re.fullmatch(r"(?i)[1-5]XX", status)}
    return responses


def _schema_shape(api: Api, holder: Node) -> dict[str, Field]:
    shape: dict[str, Field] = {}
    for declared in sorted(properties_of(api, holder), key=lambda declared: (declared.depth, not declared.schema)):
        shape.setdefault(declared.name, _field(declared))
    return shape


def _field(declared: Property) -> Field:
    schema = declared.schema
    kind = None if schema.get("nullable") else schema.get("type")
    values = schema["enum"] if isinstance(schema.get("enum"), list) else [schema.get("const")]
    texts = frozenset(value for value in values if isinstance(value, str))
    return Field(kind if isinstance(kind, str) else "", texts, is_optional=declared.is_required is False)
