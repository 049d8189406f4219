"""The error in a 5xx answer. A debug page also lists cookies, settings and variables, so nothing else is taken."""

import html
import re
from collections.abc import Iterator
from typing import Any

from mendloop.workers.contracts.calls import NOT_JSON, Message

MAX_PAGE_BYTES = 2_000_000
MAX_LINE_CHARACTERS = 400
_PYTHON_FRAME = re.compile(r'File "[^"]+", line \d+, in \S+')
_NODE_FRAME = re.compile(r"at .*\S:\d+(?::\d+)?\)?")
_ERROR = re.compile(r"[\w.]*(?:Error|Exception)(?: \[\w+\])?: .+")
_DJANGO_ERROR = re.compile(r"^Exception Type: ([\w.]+) at .*\nException Value: (.*)", re.MULTILINE)


def error_in(response: Message) -> tuple[str, str]:
    """The error's own line and its trace. Each is empty if the answer does not show it."""
    if response.json is NOT_JSON:
        text = (response.body or b"")[:MAX_PAGE_BYTES].decode(errors="replace")
    else:
        text = "\n".join(_texts(response.json))
    if response.media_type == "text/html":
        text = html.unescape(re.sub(r"<br ?/?>|</?pre>", "\n", text))
    lines = [line.strip() for line in text.splitlines() if len(line) <= MAX_LINE_CHARACTERS]
    errors = list(filter(_ERROR.fullmatch, lines))
    if django := _DJANGO_ERROR.search(text):
        errors.append(f"{django[1]}: {django[2].strip()}"[:MAX_LINE_CHARACTERS])
    if frames := [f"  {line}" for line in lines if _PYTHON_FRAME.fullmatch(line)]:
        return "".join(errors[-1:]), "\n".join(["Traceback (most recent call last):", *frames, *errors[-1:]])
    frames = [f"    {line}" for line in lines if _NODE_FRAME.fullmatch(line)]
    return "".join(errors[:1]), "\n".join([*errors[:1], *frames]) if frames else ""


def _texts(body: Any) -> Iterator[str]:
    pending = [body]
    for value in pending:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
