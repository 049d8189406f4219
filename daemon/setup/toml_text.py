"""Adding and removing one table of a TOML file, so that the comments around it stay."""

import re
import tomllib
from typing import Any

import tomlkit

from mendloop.daemon.setup.json_text import Keys


class TomlText:
    """Raises ValueError if the text is not TOML."""

    def __init__(self, text: str) -> None:
        self._parse(text)

    def _parse(self, text: str) -> None:
        self.value: Any = tomllib.loads(text)
        self.text = text

    def add(self, container: Keys, key: str | None, value: object) -> None:
        """Put a table at the end of the text."""
        for name in reversed((*container, key)):
            value = {name: value}
        assert isinstance(value, dict)
        table = tomlkit.dumps(value)
        if self.text:  # a blank line goes before it
            table = ("\n" if self.text.endswith("\n") else "\n\n") + table
        try:
            self._parse(self.text + (table.replace("\n", "\r\n") if "\r\n" in self.text else table))
        except tomllib.TOMLDecodeError:
            raise ValueError(f"{container[0]} is an inline table; write it as [{container[0]}.NAME] tables") from None

    def remove(self, keys: Keys) -> None:
        """Take out a table's lines and its sub-tables'. tomlkit would also take the comments above the next table."""
        expected = tomllib.loads(self.text)
        parent = expected
        for key in keys[:-1]:
            parent = parent[str(key)]
        del parent[str(keys[-1])]
        name = r"\s*\.\s*".join(rf"""["']?{re.escape(str(key))}["']?""" for key in keys)
        # Each line of a value, with the blank lines and comments above it. Those above the next header are left.
        lines = r"(?:(?>(?:[ \t]*(?:#.*)?\r?\n)*)[ \t]*+[^\[#\s].*(?:\n|\Z))*"
        self._parse(re.sub(rf"(?m)(?:^\r?\n)?^[ \t]*\[\s*{name}\s*[.\]].*(?:\n|\Z){lines}", "", self.text))
        if _without_empty_tables(self.value) != _without_empty_tables(expected):
            raise ValueError(f"{'.'.join(map(str, keys))} is not a table of its own, so take it out by hand")


def _without_empty_tables(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != {}}
