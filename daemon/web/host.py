"""Opening the port. The server is loaded when the first client connects, so it costs nothing until then."""

import os
import re
import secrets
import selectors
import socket
import threading
from contextlib import suppress

from mendloop.daemon.config import WebSettings
from mendloop.daemon.present.line import Line
from mendloop.workers.system.layout import Layout

NEARBY_PORTS = 10
_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def start(layout: Layout, settings: WebSettings) -> Line:
    """Serve until the process ends. Returns the line that tells where, or why not: the loop goes on without a page."""
    try:
        token, listener = private_token(layout), _listen(settings)
    except OSError as error:
        return Line("ask", "page", f"cannot be served on {settings.host}: {error.strerror}")
    threading.Thread(target=_serve, args=(listener, layout, settings, token), name="web", daemon=True).start()
    host = _LOOPBACK_FOR_ANY.get(settings.host, settings.host)
    if ":" in host:
        host = f"[{host}]"
    return Line("note", "page", f"http://{host}:{listener.getsockname()[1]}/?token={token}")


def private_token(layout: Layout) -> str:
    """It outlives a restart, for open pages and CI scripts. If others can read it, it is replaced."""
    path = layout.store / "web-token"
    with suppress(FileNotFoundError):
        token = path.read_text(errors="replace").strip()
        if re.fullmatch("[0-9a-f]{32}", token) and not path.stat().st_mode & 0o077:
            return token
        path.unlink()
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token := secrets.token_hex(16))
    return token


def _listen(settings: WebSettings) -> socket.socket:
    """On the configured port, else one of the next few, else any."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    for port in range(settings.port, 65536)[:NEARBY_PORTS]:
        with suppress(OSError):
            return socket.create_server((settings.host, port), family=family)
    return socket.create_server((settings.host, 0), family=family)


def _serve(listener: socket.socket, layout: Layout, settings: WebSettings, token: str) -> None:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)
        selector.select()
    from mendloop.daemon.web.app import serve

    serve(listener, layout, settings, token)
