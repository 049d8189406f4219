"""Whether a contract is valid OpenAPI, and the view of it that openapi-core works on."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from textwrap import shorten
from typing import Any

from jsonschema_path import SchemaPath
from jsonschema_path.accessors import SchemaAccessor
from openapi_spec_validator import OpenAPIV30SpecValidator, OpenAPIV31SpecValidator

from mendloop.workers.contracts.api import Api, uri_of
from mendloop.workers.contracts.document import Node
from mendloop.workers.triage.project.files import Quote

MAX_FAULTS = 50
_VALIDATORS = {"3.0": OpenAPIV30SpecValidator, "3.1": OpenAPIV31SpecValidator}


def version_of(api: Api) -> str | None:
    """None for a version that cannot be checked."""
    version = str(api.root.get("openapi"))[:3]
    return version if version in _VALIDATORS else None


def spec_of(api: Api) -> SchemaPath:
    """Built on our own registry, because the one that `SchemaPath.from_dict` makes fetches any URL."""
    return SchemaPath(SchemaAccessor(api.root, api.registry.resolver(uri_of(api.file))), separator="#")


@lru_cache(maxsize=64)
def faults_of(api: Api) -> list[tuple[Quote, str]]:
    """Each place where the contract is not valid, with the cause."""
    if not (version := version_of(api)):
        key = "swagger" if "swagger" in api.root else "openapi"
        return [(api.root.quote(key), "only OpenAPI 3.0 and 3.1 are read")]
    faults = list(islice(api.broken_references(), MAX_FAULTS))
    try:
        faults.extend(_located(api, error) for error in islice(_errors(api, version), MAX_FAULTS))
    except Exception as error:  # the validator walks on past a fault, and stumbles over it
        faults = faults or [(api.root.quote("paths"), f"it cannot be validated: {type(error).__name__}")]
    return list(dict.fromkeys(faults))


def _errors(api: Api, version: str) -> Iterator[Any]:
    for error in _VALIDATORS[version](spec_of(api)).iter_errors():
        yield _innermost(error)


def _innermost(error: Any) -> Any:
    """OpenAPI 3.0 has everything as "one of" a reference and some kinds of object. This is the meant kind's error."""
    causes = [cause for cause in error.context or () if cause.validator_value != ["$ref"]]
    other_kinds = {cause.relative_schema_path[0] for cause in causes if cause.validator == "enum"}
    meant = [cause for cause in causes if cause.relative_schema_path[0] not in other_kinds] or causes
    return _innermost(max(meant, key=lambda cause: len(cause.absolute_path))) if meant else error


def _located(api: Api, error: Any) -> tuple[Quote, str]:
    """An error of a schema has a path from that schema and not from the root, so its object is searched for."""
    path, cause = list(error.absolute_path), shorten(error.message, 160, placeholder=" …")
    if isinstance(error.instance, Node) and error.instance:
        return error.instance.quote(), cause
    nodes = [node for document in api.documents.values() for node in document.nodes]
    if path:
        for start in nodes:
            if place := _place_of(error.instance, path, start):
                return place, cause
    # The remaining errors have no path, and name an operation, a parameter or a default.
    named = (o.source for o in api.operations if f"'{o.template}'" in error.message)
    defaults = (node.quote("default") for node in nodes if node.get("default", ...) is error.instance)
    return next(named, None) or next(defaults, None) or api.root.quote("paths"), cause


def _place_of(instance: Any, path: list[Any], start: Node) -> Quote | None:
    value: Any = start
    holder, key = start, None
    for step in path:
        if isinstance(value, Node) and step in value:
            holder, key = value, step
        elif not (isinstance(value, list) and isinstance(step, int) and step < len(value)):
            return None
        value = value[step]
    return holder.quote(key) if value is instance else None
