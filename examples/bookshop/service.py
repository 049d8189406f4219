"""A very small web framework: JSON routes, calls made from a contract, and a trace of every call."""

import json
import os
import re
import socketserver
import time
from collections.abc import Callable
from datetime import UTC, datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Handler = Callable[..., Json]
HOST = "127.0.0.1"


class Refusal(Exception):
    """Raised with a status and a body, to answer with those."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def port_of(unit: str) -> int:
    return int(os.environ[f"{unit.upper()}_PORT"])


def call(caller: str, unit: str, method: str, path: str, body: Json | None, tags: Json) -> Json:
    """Make a request, and return its line of the trace. `tags` name the test case and step that it serves."""
    line = {"ts": now(), **tags, "from": caller, "to": unit, "method": method}
    line |= {"url": f"http://{HOST}:{port_of(unit)}{path}", "status": None, "request_body": body, "response_body": None}
    began, connection = time.monotonic(), HTTPConnection(HOST, port_of(unit), timeout=20)
    try:
        connection.request(method, path, json.dumps(body) if body else None, {"X-Trace": json.dumps(tags)})
        response = connection.getresponse()
        line |= {"status": response.status, "response_body": json.load(response)}
    except OSError as error:
        line["error"] = f"{type(error).__name__}: {error}"
    finally:
        connection.close()
    line["duration_ms"] = round((time.monotonic() - began) * 1000)
    with Path(os.environ["TRACE_FILE"]).open("a") as trace:
        trace.write(json.dumps(line) + "\n")
    return line


class Service:
    """Answers one request at a time."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.routes: list[tuple[str, str, Handler]] = []
        self.tags: Json = {}
        contract = json.loads(Path(f"units/{unit}/contract.json").read_text())
        self.consumes = {entry["name"]: entry for entry in contract["consumes"]}

    def route(self, method: str, path: str) -> Callable[[Handler], None]:
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path)
        return lambda handler: self.routes.append((method, pattern, handler))

    def ask(self, name: str, **values: object) -> Json:
        """Make the call that the contract lists under this name. A refusal is passed on."""
        entry = self.consumes[name]
        path, body = entry["path"].format(**values), values if entry["method"] == "POST" else None
        line = call(self.unit, entry["unit"], entry["method"], path, body, self.tags)
        if line["status"] != 200:
            raise Refusal(line["status"] or 502, line["response_body"] or {"error": "bad_gateway"})
        return dict(line["response_body"])

    def answer(self, method: str, path: str, body: Json) -> Json:
        for wanted, pattern, handler in self.routes:
            if wanted == method and (found := re.fullmatch(pattern, path)):
                return handler(**found.groupdict(), **body)
        raise Refusal(404, {"error": "no_such_route"})

    def serve(self) -> None:
        service = self

        class Request(BaseHTTPRequestHandler):
            def respond(self) -> None:
                service.tags = json.loads(self.headers.get("X-Trace", "{}"))
                sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                try:
                    status, body = 200, service.answer(self.command, self.path, sent)
                except Refusal as refusal:
                    status, body = refusal.args
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_GET = do_POST = respond

            def log_message(self, format: str, *values: object) -> None:
                print(format % values)

        socketserver.TCPServer.allow_reuse_address = True
        with socketserver.TCPServer((HOST, port_of(self.unit)), Request) as server:
            print(f"listening on {HOST}:{port_of(self.unit)}")
            server.serve_forever()
