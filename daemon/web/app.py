"""The server: every route behind the access control."""

import asyncio
import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from mendloop.daemon.api.commands import RefusedError
from mendloop.daemon.api.queries import UnknownBugError
from mendloop.daemon.config import WebSettings
from mendloop.daemon.web import command_routes, metrics, read_routes, streams
from mendloop.daemon.web.access import AccessControl
from mendloop.daemon.web.follower import Follower
from mendloop.daemon.web.routing import JsonResponse
from mendloop.events.base import InputError, explain_faults
from mendloop.events.log.lines import DamagedLogError
from mendloop.workers.system.layout import Layout

ROUTERS = (read_routes.public_router, read_routes.router, command_routes.router, streams.router, metrics.router)
MAX_CONNECTIONS = 100
_STATUSES = ((OSError, 503), (DamagedLogError, 503), (UnknownBugError, 404), (RefusedError, 409), (Exception, 400))


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """It ends with the process, so it need not wake ten times a second to ask."""
        await asyncio.Event().wait()


def serve(listener: socket.socket, layout: Layout, settings: WebSettings, token: str) -> None:
    refused = (HTTPException, RequestValidationError, InputError, OSError, ClientDisconnect)
    app = FastAPI(
        title="mendloop",
        version=version("mendloop"),
        openapi_url=None,  # a route of ours serves it, and FastAPI's own pages would load scripts from elsewhere
        exception_handlers=dict.fromkeys(refused, _refusal),
        # The variables that would export it are meant for the dev server, and an address may hold the token.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.follower = Follower(layout)
    for router in ROUTERS:
        app.include_router(router)
    config = uvicorn.Config(
        AccessControl(app, token, settings),
        loop="asyncio",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        limit_concurrency=MAX_CONNECTIONS,
        log_config=None,
        log_level="error",
        access_log=False,  # an address may hold the token
    )
    _Server(config).run([listener])


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JsonResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        # The first part of a location says only whether the field was in the query or in the body.
        faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
        return JsonResponse({"error": explain_faults(faults)}, 400)
    return JsonResponse({"error": str(error)}, next(code for kind, code in _STATUSES if isinstance(error, kind)))
