"""The server: every endpoint behind the guard."""

import asyncio
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from mendloop.daemon.api.commands import RefusedError
from mendloop.daemon.api.queries import UnknownBugError
from mendloop.daemon.config import WebSettings
from mendloop.daemon.web import command_routes, metrics, read_routes, streams
from mendloop.daemon.web.endpoints import json_response
from mendloop.daemon.web.follower import Follower
from mendloop.daemon.web.guard import Guard
from mendloop.events.base import InputError
from mendloop.events.log.lines import DamagedLogError
from mendloop.workers.system.layout import Layout

ENDPOINTS = [*read_routes.endpoints, *command_routes.endpoints, *streams.endpoints, *metrics.endpoints]
MAX_CONNECTIONS = 100
_STATUSES = ((OSError, 503), (DamagedLogError, 503), (UnknownBugError, 404), (RefusedError, 409), (Exception, 400))


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """It ends with the process, so it need not wake ten times a second to ask."""
        await asyncio.Event().wait()


def serve(listener: socket.socket, layout: Layout, settings: WebSettings, token: str) -> None:
    follower = Follower(layout)
    app = Starlette(
        routes=[endpoint.route(follower) for endpoint in ENDPOINTS],
        exception_handlers=dict.fromkeys((HTTPException, InputError, OSError, ClientDisconnect), _refusal),
    )
    app.state.endpoints = ENDPOINTS
    config = uvicorn.Config(
        Guard(app, token, settings),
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
        return json_response({"error": error.detail}, error.status_code)
    return json_response({"error": str(error)}, next(code for kind, code in _STATUSES if isinstance(error, kind)))
