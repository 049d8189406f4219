"""The fields that a contract declares, and what it asks of an operation in a sentence."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from mendloop.workers.contracts.api import Api, Operation
from mendloop.workers.contracts.document import Node
from mendloop.workers.triage.project.files import Quote

MAX_SCHEMAS = 500
MAX_FIELDS_DESCRIBED = 10


@dataclass(frozen=True)
class Property:
    name: str
    schema: Node
    is_required: bool | None  # None where the object has no `required` list at all
    depth: int
    source: Quote


def properties_of(api: Api, holder: Node) -> Iterator[Property]:
    """The fields of a response, request body or schema at every depth, the outermost first."""
    pending = [(holder, 0, frozenset[str]())]
    visited: set[int] = set()
    for node, depth, inherited in pending:
        if id(node) in visited or len(visited) > MAX_SCHEMAS:  # schemas may refer to themselves
            continue
        visited.add(id(node))
        parts = api.members(node, "allOf")
        properties, content = api.child(node, "properties"), api.child(node, "content")
        required = inherited.union(*map(_required, (node, *parts)))
        for name in properties:
            is_required = name in required if required else None
            yield Property(name, api.child(properties, name), is_required, depth, properties.quote(name))
        for name in _required(node):
            if name not in properties and not parts and not inherited:
                yield Property(name, api.child(properties, name), True, depth, node.quote("required", name))
        beside = (*(api.child(content, name) for name in content), api.child(node, "schema"), api.child(node, "items"))
        pending += ((part, depth, required) for part in parts)
        pending += (
            (n, depth, frozenset()) for n in (*beside, *api.members(node, "oneOf"), *api.members(node, "anyOf"))
        )
        pending += ((api.child(properties, name), depth + 1, frozenset()) for name in properties)


def _required(schema: Node) -> list[str]:
    return list(map(str, schema["required"])) if isinstance(schema.get("required"), list) else []


def response_key(operation: Operation, status: int | None) -> str | None:
    """The entry of `responses` for a status, else the first for a success."""
    responses = operation.responses
    keys = (str(status), f"{str(status)[0]}XX", "default") if status else ()
    return next((key for key in (*keys, *sorted(responses)) if key in responses), None)


def asks(operation: Operation, status: int | None = None, first: Collection[str] = ()) -> str:
    """As "GET /carts/{id} answers 200 with total (integer, required), or else 404". Names in `first` lead."""
    if not (key := response_key(operation, status)):
        return f"{operation} exists"
    response = operation.api.child(operation.responses, key)
    fields = [field for field in properties_of(operation.api, response) if field.name in first or not field.depth]
    described = [_described(field) for field in sorted(fields, key=lambda field: field.name not in first)]
    listed = ", ".join(described[:MAX_FIELDS_DESCRIBED]) + (
        " and more" if len(described) > MAX_FIELDS_DESCRIBED else ""
    )
    others = ", ".join(other for other in operation.responses if other != key and not other.startswith("x-"))
    sentence = f"{operation} answers {key}"
    if listed:
        sentence += f" with {listed}"
    if others:
        sentence += f", or else {others}"
    return sentence


def _described(field: Property) -> str:
    allowed = field.schema.get("enum") or field.schema.get("type")
    notes = []
    if allowed:
        notes.append(" or ".join(map(str, allowed[:8])) if isinstance(allowed, list) else str(allowed))
    if field.is_required:
        notes.append("required")
    return f"{field.name} ({', '.join(notes)})" if notes else field.name
