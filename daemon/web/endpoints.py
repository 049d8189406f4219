"""An endpoint is declared once, and that gives its route, the checking of its input and its OpenAPI description."""

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mendloop.daemon.web.follower import Follower
from mendloop.events.base import InputError, explain

PUBLIC_PATH = "/api/health"
MAX_JSON_BYTES = 256 * 2**10
MAX_UPLOAD_BYTES = 32 * 2**20
JSON = "application/json"

Handler = Callable[..., Awaitable[Any]]


def json_response(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type=JSON)


@dataclass(frozen=True)
class Endpoint:
    """A handler is given what its parameters name: `request`, `follower`, a part of the path, `query` or `body`."""

    method: str
    path: str
    handler: Handler
    status: int
    media_type: str

    @property
    def takes(self) -> dict[str, Any]:
        return {name: one.annotation for name, one in inspect.signature(self.handler).parameters.items()}

    def route(self, follower: Follower) -> Route:
        takes = self.takes

        async def respond(request: Request) -> Response:
            given = {"request": request, "follower": follower, **request.path_params}
            try:
                if query := takes.get("query"):
                    given["query"] = query.model_validate({k: v for k, v in request.query_params.items() if v})
                if (body := takes.get("body")) is bytes:
                    given["body"] = await _body(request, MAX_UPLOAD_BYTES)
                elif body:
                    data = await _body(request, MAX_JSON_BYTES)
                    given["body"] = body.model_validate_json(data.decode("utf-8-sig", errors="replace") or "{}")
            except ValidationError as error:
                raise InputError(explain(error)) from None
            answer = await self.handler(**{name: given[name] for name in takes})
            return answer if isinstance(answer, Response) else json_response(answer, self.status)

        return Route(self.path, respond, methods=[self.method])


class Endpoints(list[Endpoint]):
    def add(self, method: str, path: str, *, status: int = 200, media_type: str = JSON) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, handler, status, media_type))
            return handler

        return register


async def _body(request: Request, limit_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the body is over the limit of {limit_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limit_bytes:
            raise too_large
    return bytes(data)


def openapi(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    bodies = [body for endpoint in endpoints if issubclass(body := endpoint.takes.get("body", bytes), BaseModel)]
    _, schemas = models_json_schema(
        [(body, "validation") for body in bodies], ref_template="#/components/schemas/{model}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint)
    return {
        "openapi": "3.1.0",
        "info": {"title": "mendloop", "version": version("mendloop")},
        "security": [{"bearer": []}, {"query": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "query": {"type": "apiKey", "in": "query", "name": "token"},
            },
        },
    }


def _operation(endpoint: Endpoint) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    query, body = endpoint.takes.get("query"), endpoint.takes.get("body")
    parts = re.findall(r"{(\w+)}", endpoint.path)
    fields = query.model_json_schema()["properties"] if query else {}
    error = {"type": "object", "properties": {"error": {"type": "string"}}}
    operation: dict[str, Any] = {
        "operationId": endpoint.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in parts]
        + [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()],
        "responses": {
            str(endpoint.status): {"description": summary, "content": {endpoint.media_type: {}}},
            "default": {"description": "Refused, with the cause.", "content": {JSON: {"schema": error}}},
        },
    }
    if body is bytes:
        operation["requestBody"] = {"required": True, "content": {"application/octet-stream": {}}}
    elif body:
        operation["requestBody"] = {"content": {JSON: {"schema": {"$ref": f"#/components/schemas/{body.__name__}"}}}}
    return operation | ({"security": []} if endpoint.path == PUBLIC_PATH else {})
