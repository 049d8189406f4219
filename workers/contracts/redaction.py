"""What may be said of a recorded call. A token can stand anywhere in one, so only what cannot be a token is shown."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote

from mendloop.workers.contracts.api import Operation
from mendloop.workers.contracts.calls import NOT_JSON, Call, Message
from mendloop.workers.system.known_secrets import KnownSecrets
from mendloop.workers.system.masking import MASK

MAX_SHOWN_CHARACTERS = 5  # of a value in a URL
MIN_SECRET_CHARACTERS = 4
MAX_NAMES = 12

_SECRET_NAME = re.compile(
    r"(?i)auth(?!or(?!iz))|cookie|credential|[cx]srf|jwt|key|nonce|otp|pass|pwd|secret|sess|sig|tok"
)
_SECRET_NAME_IN_URL = re.compile(r"(?i)code|pin|sid|state|ticket")
_NAME = re.compile(r"[A-Za-z_][a-z_.-]{0,19}(?:[A-Z][a-z]{1,15}){0,4}\d?")
_SEGMENT = re.compile(r"|v\d{1,2}|[a-z][a-z_.-]{0,23}")
_WORD = re.compile(r"[A-Za-z_ -]{0,15}")
_TYPES = {str: "a string", int: "an integer", float: "a number", bool: "a boolean", list: "an array", dict: "an object"}


def type_of(value: object) -> str:
    return _TYPES.get(type(value), "null")


def names_in(keys: Iterable[str]) -> str:
    """The keys of an object. One that is not like a name may be data."""
    names = list(dict.fromkeys(key if _NAME.fullmatch(key) else "…" for key in keys))
    if len(names) > MAX_NAMES:
        names[MAX_NAMES:] = ["…"]
    return ", ".join(names)


def path_of(call: Call, operation: Operation | None) -> str:
    """The same for every call of one route."""
    if operation:
        return operation.path
    segments = call.url.path.split("/")
    pairs = zip(["", *segments], segments, strict=False)
    return "/".join(
        now if _SEGMENT.fullmatch(now) and not _SECRET_NAME.search(before) else "{id}" for before, now in pairs
    )


def request_of(call: Call, operation: Operation | None) -> str:
    """The request with its short values, which are often what it takes to repeat it."""

    def shown(name: str, value: str) -> str:
        is_harmless = len(value) <= MAX_SHOWN_CHARACTERS and not _is_secret_parameter(name) and name not in keys
        return value if is_harmless and re.fullmatch(r"[\w.-]*", value) else MASK

    path, keys = path_of(call, operation), _key_names(operation)
    for name, value in _path_values(call, operation).items():
        path = path.replace(f"{{{name}}}", shown(name, value))
    query = "&".join(f"{names_in([name])}={shown(name, value)}" for name, value in call.query[:MAX_NAMES])
    sent = "" if call.request.json is NOT_JSON else f" with {_outline('', call.request.json, depth=2)}"
    target = f"{path}?{query}" if query else path
    return f"{call.method} {target}{sent}"


def _outline(name: str, value: Any, depth: int) -> str:
    if isinstance(value, dict) and depth:
        fields = (f"{names_in([key])}: {_outline(key, value[key], depth - 1)}" for key in list(value)[:MAX_NAMES])
        return f"{{{', '.join(fields)}}}"
    is_short = not isinstance(value, str | dict) and len(json.dumps(value)) <= MAX_SHOWN_CHARACTERS
    return json.dumps(value) if (is_short or value == "") and not _is_secret_parameter(name) else type_of(value)


def _path_values(call: Call, operation: Operation | None) -> dict[str, str]:
    return (operation.values_in(call.url.path) or {}) if operation else {}


def _key_names(operation: Operation | None) -> set[str]:
    """The parameters that the contract's security schemes take a key in."""
    if not operation:
        return set()
    api = operation.api
    schemes = api.child(api.child(api.root, "components"), "securitySchemes")
    return {str(api.child(schemes, name).get("name")) for name in schemes}


def _is_secret_parameter(name: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_NAME_IN_URL.search(name))


class Redactor:
    """Hides a recording's own credentials in text that others wrote, such as a server's error or an assertion's."""

    def __init__(self, calls: Mapping[Call, Operation | None], variables: Iterable[tuple[str, str]] = ()) -> None:
        self._calls, self._variables = calls, variables

    def text(self, text: str) -> str:
        if not text:
            return text
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return self._pieces.replace(text, MASK)

    def value(self, name: str, value: object) -> str:
        """A number or a plain word as it is, and anything else by its type."""
        is_word = isinstance(value, str) and _WORD.fullmatch(value) and self.text(value) == value
        is_plain = is_word or (isinstance(value, int | float) and len(str(value)) < 12)
        return json.dumps(value) if is_plain and not _SECRET_NAME.search(name) else type_of(value)

    @cached_property
    def _secrets(self) -> list[str]:
        found = {value for name, value in self._variables if _SECRET_NAME.search(name)}
        for call, operation in self._calls.items():
            found.update(_in_url(call, operation), _in_message(call.request), _in_message(call.response))
        spellings = {spelling for secret in found for spelling in (secret, unquote(secret))}
        return sorted((s for s in spellings if len(s) >= MIN_SECRET_CHARACTERS), key=lambda s: (-len(s), s))

    @cached_property
    def _pieces(self) -> KnownSecrets:
        return KnownSecrets(secret[:200] for secret in self._secrets)


def _in_url(call: Call, operation: Operation | None) -> Iterator[str]:
    yield call.url.password or ""
    segments = (("", segment) for segment in call.url.path.split("/") if not operation)
    written = (pair.partition("=")[::2] for pair in call.url.query.split("&"))
    for name, value in (*segments, *_path_values(call, operation).items(), *written, *call.query):
        could_be_token = len(value) > MAX_SHOWN_CHARACTERS and not re.fullmatch(r"[a-z_.-]{0,15}", value)
        if could_be_token or _SECRET_NAME.search(name) or name in _key_names(operation):
            yield value


def _in_message(message: Message) -> Iterator[str]:
    for name, value in message.headers:
        if name.lower() == "cookie":
            yield from (pair.partition("=")[2].strip('" ') for pair in value.split(";"))
        elif name.lower() == "set-cookie":
            yield from (line.partition(";")[0].partition("=")[2].strip('" ') for line in value.split("\n"))
        elif _SECRET_NAME.search(name) and not name.lower().startswith((":", "access-control-", "www-")):
            scheme, _, credential = value.rpartition(" ")
            yield credential
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    yield base64.b64decode(credential).decode().partition(":")[2]
    is_form = message.media_type == "application/x-www-form-urlencoded"
    pending = [dict(parse_qsl((message.body or b"").decode(errors="replace"))) if is_form else message.json]
    for part in pending:
        if isinstance(part, dict):
            yield from (item for key, item in part.items() if isinstance(item, str) and _SECRET_NAME.search(key))
        if isinstance(part, dict | list):
            pending += part.values() if isinstance(part, dict) else part
