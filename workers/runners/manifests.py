"""Reading a project's own settings. A file that is missing or broken says nothing: its runner will complain."""

import re
import tomllib
from pathlib import Path
from typing import Any

import orjson

from mendloop.workers.system.text import decode

MAX_MANIFEST_BYTES = 1_000_000


def manifest(path: Path) -> str:
    try:
        return decode(path.read_bytes()) if path.is_file() and path.stat().st_size <= MAX_MANIFEST_BYTES else ""
    except OSError:
        return ""


def table(path: Path, *keys: str) -> dict[str, Any] | None:
    """The table under these keys in a JSON or TOML file."""
    try:
        found = orjson.loads(manifest(path)) if path.suffix == ".json" else tomllib.loads(manifest(path))
    except ValueError:
        return None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def installed_version(folder: Path, package: str) -> tuple[int, ...]:
    """Of a Node package, as seen from `folder`. Empty if it is not found."""
    found = (table(place / "node_modules" / package / "package.json") for place in (folder, *folder.parents))
    version = next((about.get("version", "") for about in found if about), "")
    return tuple(map(int, re.findall(r"\d{1,9}", str(version))[:3]))
