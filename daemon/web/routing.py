"""What all routes share: how a request is read, and how the description says that it may be refused."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, HTTPException, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import APIKeyQuery, HTTPBearer
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.datastructures import Headers, QueryParams

from mendloop.daemon.web.follower import Follower

PUBLIC_PATH = "/api/health"
MAX_JSON_BYTES = 256 * 2**10
MAX_UPLOAD_BYTES = 32 * 2**20


class Refusal(BaseModel):
    error: str


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return orjson.dumps(content)


class _JsonRequest(Request):
    """The body is JSON whatever type it claims, since `curl -d` calls it a form. An empty parameter is left out."""

    @property
    def headers(self) -> Headers:
        return Headers({**super().headers, "content-type": "application/json"})

    @property
    def query_params(self) -> QueryParams:
        return QueryParams({name: value for name, value in super().query_params.items() if value})

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await read_body(self, MAX_JSON_BYTES) or b"{}"
        return self._body

    async def json(self) -> Any:
        try:
            return from_json((await self.body()).decode("utf-8-sig", errors="replace"))
        except ValueError as error:
            raise HTTPException(400, f"Invalid JSON: {error}") from None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_as_json


def new_router(*, needs_token: bool = True) -> APIRouter:
    """The schemes only describe the token. `AccessControl` checks it, before any route is looked for."""
    schemes = (
        HTTPBearer(scheme_name="bearer", auto_error=False),
        APIKeyQuery(name="token", scheme_name="query", auto_error=False),
    )
    return APIRouter(
        route_class=_Route,
        dependencies=[Security(scheme) for scheme in schemes] if needs_token else [],
        default_response_class=JsonResponse,
        responses={"default": {"model": Refusal, "description": "Refused, with the cause."}},
        generate_unique_id_function=lambda route: route.name,
    )


async def read_body(request: Request, limit_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the body is over the limit of {limit_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limit_bytes:
            raise too_large
    return bytes(data)


async def _follower(request: Request) -> Follower:
    follower: Follower = request.app.state.follower
    return follower


LogFollower = Annotated[Follower, Depends(_follower)]
