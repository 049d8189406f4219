"""Adding to and removing from JSON in place, so that every other character of the text stays as it is."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

Dialect = Literal["strict", "comments", "comments and trailing commas"]
Keys = tuple[str | int, ...]

# The two patterns that use this match whole strings too, so that nothing inside a string is taken for their group 1.
_STRING = r'"(?>(?:[^"\\]|\\.)*)"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Item:
    """A member of an object or an element of an array, by its offsets in the text."""

    key: str | int
    start: int
    value: int
    end: int
    comma: int | None


class JsonText:
    """Raises ValueError if the text is not JSON of this dialect."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self._dialect = dialect
        self._parse(text)

    def _parse(self, text: str) -> None:
        """The two copies keep the text's offsets: one has no comments, and the other no trailing commas either."""
        self.text = text
        self._code = text if self._dialect == "strict" else _COMMENT.sub(_blank, text)
        has_commas = self._dialect == "comments and trailing commas"
        self._plain = _TRAILING_COMMA.sub(_blank, self._code) if has_commas else self._code
        self.value: Any = json.loads(self._plain)

    def has_comments_in(self, container: Keys) -> bool:
        opening = self._find(container)
        span = slice(opening, self._items(opening)[1]) if container else slice(None)
        return self._code[span] != self.text[span]

    def add(self, container: Keys, key: str | None, value: object) -> None:
        """Put a member last in an object or, with no key, an element last in an array."""
        text, opening = self.text, self._find(container)
        items, closing = self._items(opening)
        newline = next(iter(re.findall(r"\r\n|\n|\r", text)), "\n")
        step = next(iter(re.findall(r'[\r\n]([ \t]+)"', self._code)), "  ")
        name = f"{json.dumps(key)}: " if key else ""
        end = len(text[:closing].rstrip())
        last, tail = items[-1] if items else None, text[end:]
        if last and not re.search(r"[\r\n]", text[opening:closing]):
            written = f" {name}{json.dumps(value)}"
        else:
            indent = self._indent(last.start) if last else self._indent(opening) + step
            written = f"\n{name}{json.dumps(value, indent=step)}".replace("\n", newline + indent)
            if not last:
                tail = newline + self._indent(opening) + text[closing:]
        if last and last.comma is None:
            self._parse(f"{text[: last.end]},{text[last.end : end]}{written}{tail}")
        else:
            self._parse(f"{text[:end]}{written}{',' if last else ''}{tail}")

    def remove(self, keys: Keys) -> None:
        items, _ = self._items(self._find(keys[:-1]))
        item = _named(items, keys[-1])
        comma = items[-2].comma if item.comma is None and len(items) > 1 else item.comma
        start = len(self.text[: item.start].rstrip())
        follows_comment = self.text[start - 1] != self._code[start - 1]
        if follows_comment and not re.match(r",?[ \t]*[\r\n]", self.text[item.end :]):
            start = item.start  # that line break ends the comment
        characters = list(self.text)
        characters[start : item.end] = [""] * (item.end - start)
        if comma is not None:
            characters[comma] = ""
        self._parse("".join(characters))

    def _find(self, keys: Keys) -> int:
        offset = self._skip_space(0)
        for key in keys:
            offset = _named(self._items(offset)[0], key).value
        return offset

    def _items(self, opening: int) -> tuple[list[_Item], int]:
        """What the object or array that opens here holds, and where it closes."""
        items: list[_Item] = []
        offset = self._skip_space(opening + 1)
        while self._code[offset] not in "]}":
            key, start = len(items), offset
            if self._code[opening] == "{":
                key, offset = _DECODER.raw_decode(self._plain, offset)
                offset = self._skip_space(self._skip_space(offset) + 1)
            _, end = _DECODER.raw_decode(self._plain, offset)
            after = self._skip_space(end)
            comma = after if self._code[after] == "," else None
            items.append(_Item(key, start, offset, end, comma))
            offset = after if comma is None else self._skip_space(comma + 1)
        return items, offset

    def _skip_space(self, offset: int) -> int:
        space = _SPACE.match(self._code, offset)
        return space.end() if space else offset

    def _indent(self, offset: int) -> str:
        line = re.split(r"[\r\n]", self.text[:offset])[-1]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _named(items: list[_Item], key: str | int) -> _Item:
    """Of a key that is given twice, the last one counts."""
    return next(item for item in reversed(items) if item.key == key)


def _blank(match: re.Match[str]) -> str:
    """Spaces in place of a comment or a trailing comma. An unfinished comment stays, so that parsing fails at it."""
    is_unfinished_comment = match[0].startswith("/*") and not match[0][2:].endswith("*/")
    return re.sub(r"[^\r\n]", " ", match[0]) if match[1] and not is_unfinished_comment else match[0]
