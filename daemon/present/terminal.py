"""Writing to a terminal. Text from reports and agents stays text: no markup, no escape codes."""

import re

from rich.console import Console
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def styled(*parts: str | tuple[str, str]) -> Text:
    """Join strings and (string, style) pairs, with control characters made harmless."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((_UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n")), style) for text, style in pairs))


def say(*parts: str | tuple[str, str], console: Console = out) -> None:
    console.print(styled(*parts))


def shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def first_rows(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most else [*rows[:most], "…"]


def say_diff(patch: str) -> None:
    for line in patch.split("\n")[:-1]:
        row = line.removesuffix("\r")
        say((f"    {row}", _DIFF_STYLES.get(row[:1], "dim")))
