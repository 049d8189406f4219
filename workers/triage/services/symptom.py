"""What one failing test asked for, expected and got."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.project.notation import METHOD_FIRST, STATUS
from mendloop.workers.triage.services.timeline import seconds
from mendloop.workers.triage.services.trace import as_json

MISSING: Any = ...  # stands for a field that the answer lacks, since None is a value that it can have
STATUS_KEYS = ("status", "status_code", "statusCode")
EXPECTED_STATUS = re.compile(
    r"(?i)(?:expected(?! \d+ to )|want(?:ed)?|to (?:be|equal)|[!=]=|期望|预期)\D{0,20}?\b([1-5]\d\d)\b", re.ASCII
)


@dataclass(frozen=True)
class Answer:
    status: int | None = None
    body: Any = None
    error: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (str(self.status or self.error), "" if self.body is None else shown(self.body))))

    @property
    def codes(self) -> list[str]:
        """The error codes in it, if it is a refusal."""
        values = fields_in(self.body).values() if (self.status or 0) >= 400 else ()
        return [value for value in values if isinstance(value, str) and " " not in value]


@dataclass(frozen=True)
class Difference:
    name: str
    got: Any
    expected: Any


@dataclass(frozen=True)
class Symptom:
    failure: Failure
    case: str
    step: str
    method: str
    path: str
    got: Answer
    expected: Answer
    time: float | None

    @property
    def wrong_status(self) -> bool:
        return self.expected.status is not None and self.expected.status != self.got.status

    @property
    def differences(self) -> list[Difference]:
        """The fields that differ. Under another status the body is another answer, so none is compared."""
        if self.wrong_status or self.expected.body is None:
            return []
        return list(_compare("body", self.got.body, self.expected.body))

    @property
    def refusal(self) -> Answer:
        """The refusal that the test misses, else the answer that it got."""
        return self.expected if (self.expected.status or 0) >= 400 else self.got

    @property
    def refusal_mark(self) -> str:
        """What code would spell to give that refusal."""
        return max(self.refusal.codes, key=_specificity, default=str(self.refusal.status))

    @property
    def contrast(self) -> tuple[str, str]:
        """What came and what was expected, in as few words as tell them apart."""
        if self.wrong_status:
            return str(self.got), str(self.expected)
        for difference in self.differences:
            got = f"no {difference.name}" if difference.got is MISSING else f"{difference.name} {shown(difference.got)}"
            return got, f"{difference.name} {shown(difference.expected)}"
        return str(self.got) or "wrongly", f"what the test asserts ({' '.join(self.failure.message.split())[:120]})"


def _specificity(code: str) -> tuple[bool, bool, int]:
    """An error's code is an identifier of several words; beside it may stand a message, or a plain "fail"."""
    return code.isascii(), not code.isalpha(), len(code)


def shown(value: Any) -> str:
    text = orjson.dumps(value, default=str).decode()
    return text if len(text) <= 80 else f"{text[:79]}…"


def symptom_of(failure: Failure) -> Symptom:
    """Read the fields of result.json, and the message where they are absent."""
    detail: dict[str, Any] = failure.detail
    request = detail.get("request")
    if isinstance(request, dict):
        request = f"{str(request.get('method', 'GET')).upper()} {request.get('path') or request.get('url')}"
    named = METHOD_FIRST.search(re.sub(r"\w+://[^/\s]*", "", f"{request} {failure.message[:2000]} {failure.id}"))
    got, expected = _answer(detail.get("got")), _answer(detail.get("expected", detail.get("expect")))
    message = failure.message[:2000]
    if got == expected == Answer() and (wanted := EXPECTED_STATUS.search(message)):
        others = [status for status in STATUS.findall(message) if status != wanted[1]]
        if others:
            got, expected = Answer(int(others[0])), Answer(int(wanted[1]))
    case, step = str(detail.get("case") or failure.id), str(detail.get("step", ""))
    method, path = (named["method"], named["path"]) if named else ("", "")
    if named and isinstance(request, str) and (whole := re.search(rf"{re.escape(path)}[^\s?]*", request)):
        path = whole[0]
    return Symptom(failure, case, step, method, path, got, expected, seconds(detail.get("at")))


def _answer(written: Any) -> Answer:
    if re.fullmatch(r"[1-5]\d\d", str(written)):
        return Answer(int(written))
    if not isinstance(written, dict):
        return Answer(body=written)
    key = next((key for key in STATUS_KEYS if re.fullmatch(r"[1-5]\d\d", str(written.get(key)))), None)
    rest = {name: value for name, value in written.items() if name != key and value is not None}
    body = next((as_json(value) for name, value in rest.items() if name.startswith(("body", "json"))), rest or None)
    if key is None and isinstance(rest.get("error"), str):
        return Answer(error=rest["error"])
    return Answer(int(written[key]) if key else None, body)


def _compare(name: str, got: Any, expected: Any) -> Iterator[Difference]:
    """A test names only the fields that it cares about."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            found = got
            path = [key] if isinstance(got, dict) and key in got else key.split(".")
            for part in path:
                found = found.get(part, MISSING) if isinstance(found, dict) else MISSING
            yield from _compare(key.rpartition(".")[2], found, value)
    elif isinstance(got, list) and isinstance(expected, list) and _same_records(got, expected):
        for ours, theirs in zip(got, expected, strict=True):
            yield from _compare(name, ours, theirs)
    elif got != expected:
        yield Difference(name, got, expected)


def _same_records(got: list[Any], expected: list[Any]) -> bool:
    records = len(got) == len(expected) and all(isinstance(item, dict) for item in expected)
    return records and not is_reordering(got, expected)


def is_reordering(got: Any, expected: Any) -> bool:
    lists = isinstance(got, list) and isinstance(expected, list)
    return lists and got != expected and sorted(map(repr, got)) == sorted(map(repr, expected))
