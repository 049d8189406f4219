"""A server's output as its programs wrote it: without colours, the prefixes of process managers, or JSON wrapping."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from mendloop.workers.system.masking import uncoloured

MAX_PREFIXES = 20
_LINE_CHARS = 2_000
_PREFIX_CHARS = 200
# Parts of a trace that begin a line. Whatever stands before them was put there by something else.
_TRACE_LINE = re.compile(r'  File "| {0,2}\+ Exception Group Traceback|    at \S.*:\d|goroutine \d+ .*\[running')
_TIME = re.compile(r"\d[\d:.,/T+-]{3,}")
_LEVEL_KEYS = ("level", "levelname", "severity", "log.level", "lvl")
_NUMBERED_LEVELS = {10: "DEBUG", 20: "DEBUG", 30: "INFO", 40: "WARNING"}  # pino's and Bunyan's
_BELOW_ERROR = ("TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING")


class Line(NamedTuple):
    number: int  # in the whole output, from 0
    text: str


def lines_of(output: str) -> list[Line]:
    """A JSON record becomes the lines that a plain logger would have written, all with the record's number."""
    lines = []
    for number, text in enumerate(uncoloured(output).removeprefix("\ufeff").split("\n")):
        text = text.rstrip("\r")
        if text.endswith("}") and (start := text.find('{"', 0, _PREFIX_CHARS)) >= 0 and (plain := _plain(text[start:])):
            lines += [Line(number, text[:start] + part[:_LINE_CHARS]) for part in plain]
        else:
            lines.append(Line(number, text[:_LINE_CHARS]))
    return lines


def prefixes_in(lines: list[Line]) -> list[re.Pattern[str]]:
    """One for each program that printed a trace, shortest first, such as `web-1  | ` or `[api] `, with any time."""
    found = {match.string[: match.start()] for line in lines if (match := _TRACE_LINE.search(line.text))}
    shapes = {tuple(_TIME.split(prefix)) for prefix in found if len(prefix) <= _PREFIX_CHARS}
    ordered = sorted(shapes, key=lambda parts: (len("".join(parts)), parts))[:MAX_PREFIXES]
    return [re.compile(_pattern(parts)) for parts in ordered]


def _pattern(parts: tuple[str, ...]) -> str:
    """An empty line may have lost the space that ends the prefix."""
    last = parts[-1].rstrip()
    return _TIME.pattern.join(map(re.escape, [*parts[:-1], last])) + rf"(?:{re.escape(parts[-1][len(last) :])}|\s*$)"


def with_prefix(lines: list[Line], prefix: re.Pattern[str]) -> list[Line]:
    """One program's lines, without their prefix."""
    return [Line(number, text[match.end() :]) for number, text in lines if (match := prefix.match(text))]


def _plain(text: str) -> list[str]:
    try:
        record = orjson.loads(text)
    except orjson.JSONDecodeError:
        return []
    level = next((record[key] for key in _LEVEL_KEYS if key in record), "")
    level = _NUMBERED_LEVELS.get(level, "ERROR") if isinstance(level, int) else str(level).upper()
    message = next((record[key] for key in ("msg", "message", "event") if isinstance(record.get(key), str)), "")
    traces = [value for value in _texts(record) if "\n" in value and _TRACE_LINE.search(value)]
    if level in _BELOW_ERROR:  # Go's own server reports a panic through the default logger, at INFO
        traces = [trace for trace in traces if "panic" in trace]
    heading = [f"{level} {message}".strip().partition("\n")[0]] if message not in traces else []
    return [*filter(None, [_request(record), *heading]), *(traces[0].splitlines() if traces else ())]


def _texts(record: dict[str, Any], depth: int = 2) -> Iterator[str]:
    for value in record.values():
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict) and depth:
            yield from _texts(value, depth - 1)


def _request(record: dict[str, Any]) -> str:
    fields = dict(record)
    for key in ("req", "request", "res", "response"):
        if isinstance(record.get(key), dict):
            fields |= record[key]
    method, path = fields.get("method"), fields.get("url") or fields.get("path") or fields.get("uri")
    status = fields.get("statusCode") or fields.get("status_code") or fields.get("status") or ""
    return f"{method} {path} {status}".strip() if method and path else ""
