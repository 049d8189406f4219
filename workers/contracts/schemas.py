"""Where a JSON body departs from its schema, in words that hold none of the body's data."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from textwrap import shorten
from typing import Any

from jsonschema.validators import extend  # type: ignore[import-untyped]
from openapi_core.validation.schemas.factories import SchemaValidatorsFactory
from openapi_schema_validator import OAS30ReadValidator, OAS30WriteValidator, OAS31Validator

from mendloop.workers.contracts.api import Api
from mendloop.workers.contracts.document import Node
from mendloop.workers.contracts.redaction import Redactor, names_in, type_of
from mendloop.workers.triage.project.files import Quote

_SHOWS_THE_VALUE = ("enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_FORBIDS_FIELDS = ("additionalProperties", "unevaluatedProperties")


@dataclass(frozen=True)
class Misfit:
    holder: str  # the object or array that it is in, as `body.lines[]`; empty for the body itself
    name: str
    description: str
    rules: tuple[Quote, ...]
    cause: str


@cache
def validators_for(version: str, *, of_requests: bool) -> SchemaValidatorsFactory:
    """The library's, but for two things that generated contracts rely on and servers tolerate.

    `nullable` admits null also beside `allOf` or `enum`, and a request may send back a `readOnly` field.
    """
    for_version_30 = OAS30WriteValidator if of_requests else OAS30ReadValidator
    base = OAS31Validator if version == "3.1" else for_version_30

    def unless_null(check: Callable[..., Any]) -> Callable[..., Any]:
        def keyword(validator: Any, rule: Any, value: Any, schema: Any) -> Any:
            return () if value is None and schema.get("nullable") is True else check(validator, rule, value, schema)

        return keyword

    keywords = {
        name: unless_null(base.VALIDATORS[name]) for name in ("type", "enum", "allOf", "anyOf", "oneOf", "$ref")
    }
    return SchemaValidatorsFactory(extend(base, {**keywords, "readOnly": lambda *_: ()}))


def holders_in(api: Api, body: Any) -> set[str]:
    """The objects and filled arrays of a body. An empty list says nothing about its items."""
    holders, pending = set(), [("body", body)]
    for place, value in pending:
        if isinstance(value, dict) or (isinstance(value, list) and value):
            holders.add(place)
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += ((place + _step(api, key), item) for key, item in items if isinstance(item, dict | list))
    return holders


def _step(api: Api, key: object) -> str:
    """A key that the contract does not name is data, as in a map by id."""
    if isinstance(key, int):
        return "[]"
    return f".{key}" if key in api.field_names else ".*"


def misfits(api: Api, errors: Iterable[Any], redactor: Redactor) -> Iterator[Misfit]:
    found = [inner for error in errors for inner in _innermost(error)]
    # A renamed field is both missing and unexpected, which is one fault.
    lacking = {tuple(error.absolute_path) for error in found if error.validator == "required"}
    for error in found:
        schema = error.schema if isinstance(error.schema, Node) else api.root
        steps = ["body", *(_step(api, key) for key in error.absolute_path)]
        if error.validator == "required":
            yield _missing(schema, error, "".join(steps))
        elif not (error.validator in _FORBIDS_FIELDS and tuple(error.absolute_path) in lacking):
            description = _describe(schema, error, "".join(steps).removeprefix("body."), redactor)
            cause = f"{schema.source.file}{schema.pointer}/{error.validator}"
            yield Misfit(
                "".join(steps[:-1]), steps[-1].lstrip("."), description, (schema.quote(error.validator),), cause
            )


def _innermost(error: Any) -> list[Any]:
    """Of alternatives such as "an address or null", the errors of the only one that has the value's type."""
    branches: dict[int, list[Any]] = {}
    for cause in error.context or ():
        branches.setdefault(cause.relative_schema_path[0], []).append(cause)
    fitting = [
        causes
        for causes in branches.values()
        if not any(not c.relative_path and (c.validator == "type" or c.validator_value == [None]) for c in causes)
    ]
    return [inner for cause in fitting[0] for inner in _innermost(cause)] if len(fitting) == 1 else [error]


def _missing(schema: Node, error: Any, holder: str) -> Misfit:
    """The fields that one object lacks share a cause."""
    absent = [str(name) for name in schema["required"] if name not in error.instance]
    name = next((name for name in absent if error.message.startswith(repr(name))), absent[0])
    undeclared = names_in(key for key in error.instance if key not in (schema.get("properties") or ()))
    field = f"{holder}.{name}".removeprefix("body.")
    description = f"has {field} missing, which the contract requires"
    if undeclared:
        description += f" (it has {undeclared} instead)"
    rules = tuple(dict.fromkeys((schema.quote("required", name), schema.quote("required"))))
    return Misfit(holder, name, description, rules, f"{schema.source.file}{schema.pointer}/required {absent}")


def _describe(schema: Node, error: Any, place: str, redactor: Redactor) -> str:
    keyword, value = error.validator, error.instance
    if keyword in _FORBIDS_FIELDS:
        extra = names_in(key for key in value if key not in (schema.get("properties") or ()))
        return f"has {extra} in {place}, which the contract does not allow"
    if keyword == "writeOnly":
        return f"has {place}, which the contract marks as writeOnly"
    got = redactor.value(place, value) if keyword in _SHOWS_THE_VALUE else type_of(value)
    rule = shorten(json.dumps(error.validator_value, ensure_ascii=False, default=str), 120, placeholder=" …")
    return f"has {place} as {got}, where the contract has {keyword}: {rule}"
