"""Who may ask. A request can start an agent that edits code, and any site that the user visits can reach loopback."""

import re
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mendloop.daemon.config import WebSettings
from mendloop.daemon.web import page
from mendloop.daemon.web.routing import PUBLIC_PATH, JsonResponse

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",  # the page carries the rest of its policy itself
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class AccessControl:
    """The token is never a cookie: a browser would send that to every port of the host, the dev server's too."""

    def __init__(self, app: ASGIApp, token: str, settings: WebSettings) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {name.lower().strip("[]") for name in (*_LOOPBACK, settings.host, *settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> ASGIApp | None:
        host = request.headers.get("host", "").lower()
        if (name := re.sub(r":\d+$", "", host).strip("[]")) not in self._hosts:
            return JsonResponse({"error": f"the host {name!r} is not in `allowed_hosts` under [web]"}, 403)
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return JsonResponse({"error": "requests from other sites are refused"}, 403)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = bearer.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")
        if request.scope["path"] == PUBLIC_PATH or compare_digest(token.encode(), self._token):
            return None
        advice = "open the address that `mendloop up` printed, or send .mendloop/store/web-token as a Bearer token"
        response: Response = JsonResponse({"error": f"the token is missing or wrong: {advice}"}, 401)
        if request.scope["path"] == "/" and "text/html" in request.headers.get("accept", ""):
            response = HTMLResponse(page.document("locked.js", {}), 401)
        response.headers["www-authenticate"] = "Bearer"
        return response
