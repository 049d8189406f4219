"""A recorded HTTP call, whatever recorded it. It holds credentials, so only what `redaction` makes of it is kept."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, parse_qsl

NOT_JSON: Any = object()
Headers = Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Message:
    headers: Headers = field(default=(), repr=False)
    body: bytes | None = field(default=None, repr=False)  # None if it was not recorded

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    @property
    def media_type(self) -> str:
        return (self.header("content-type") or "").partition(";")[0].strip().lower()

    @property
    def claims_json(self) -> bool:
        return self.media_type.endswith(("/json", "+json"))

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.body) if self.body and self.claims_json else NOT_JSON
        except (ValueError, RecursionError):
            return NOT_JSON


@dataclass(frozen=True, eq=False)
class Call:
    method: str
    url: SplitResult = field(repr=False)
    status: int  # 0 if there was no answer
    request: Message
    response: Message

    @property
    def host(self) -> str:
        """With its port, and without a user and password."""
        return self.url.netloc.rpartition("@")[2].lower()

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(self.url.query, keep_blank_values=True)
