"""HAR, in which browsers, proxies and Playwright save their calls."""

import base64
from typing import Any
from urllib.parse import urlsplit

from mendloop.workers.contracts.calls import Call, Message
from mendloop.workers.reports.case import number_of, text_of
from mendloop.workers.reports.model import ReportError
from mendloop.workers.reports.recording import Recording

NAME = "har"

# What Playwright and Chrome put on an answer that no server gave just now.
_NOT_FROM_A_SERVER = ("_wasFulfilled", "_fromCache", "_fetchedViaServiceWorker")


def recognises(report: dict[str, Any]) -> bool:
    return isinstance(report.get("log"), dict) and "entries" in report["log"]


def read(report: dict[str, Any]) -> Recording:
    calls = []
    for number, entry in enumerate(report["log"]["entries"], 1):
        try:
            if _is_served(entry):
                calls.append(_call(entry["request"], entry["response"]))
        except KeyError as error:
            raise ReportError(f"malformed HAR: entry {number}: {error} is missing") from None
        except (AttributeError, TypeError, ValueError):  # whose message may quote a password
            raise ReportError(f"malformed HAR: entry {number}: a field has the wrong type or form") from None
    return Recording(calls)


def _is_served(entry: dict[str, Any]) -> bool:
    response = entry.get("response")
    return bool(response) and not any(entry.get(mark) or entry["response"].get(mark) for mark in _NOT_FROM_A_SERVER)


def _call(request: dict[str, Any], response: dict[str, Any]) -> Call:
    return Call(
        method=text_of(request["method"]).upper(),
        url=urlsplit(text_of(request["url"])),
        status=number_of(response["status"]) or 0,
        request=_message(request, request.get("postData") or {}),
        response=_message(response, response.get("content") or {}),
    )


def _message(message: dict[str, Any], content: dict[str, Any]) -> Message:
    headers = [(text_of(header["name"]), text_of(header.get("value"))) for header in message.get("headers") or ()]
    headers += (("cookie", f"={cookie.get('value')}") for cookie in message.get("cookies") or ())
    if (media_type := text_of(content.get("mimeType"))) not in ("", "x-unknown"):
        headers.append(("content-type", media_type))
    if text := text_of(content.get("text")):
        return Message(headers, base64.b64decode(text) if content.get("encoding") == "base64" else _encoded(text))
    # A recorder that leaves a body out may still give its size as 0, so only the server's own word counts.
    return Message(headers, b"" if Message(headers).header("content-length") == "0" else None)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
