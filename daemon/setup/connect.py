"""Merging mendloop's hooks and MCP server into an agent's settings, and taking them out again."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mendloop.daemon.setup.connections import Connection, SettingsFile
from mendloop.daemon.setup.json_text import JsonText, Keys
from mendloop.daemon.setup.toml_text import TomlText
from mendloop.events.base import InputError

SERVER_NAME = "mendloop"
MAX_SETTINGS_BYTES = 1_000_000
BYTE_ORDER_MARK = "\ufeff"
# A person may put a path or `uv run` before it. A line with further commands is their own.
_HOOK_COMMAND = re.compile(r"""(?:[^;&|\n]*[\s/"'])?mendloop["']? +hook(?: [^;&|\n]*)?""")

Settings = JsonText | TomlText


@dataclass(frozen=True)
class Edit:
    name: str
    changes: list[str]  # what is added or removed, in words
    text: str | None  # None if nothing is left of the file


def edit_settings(root: Path, connection: Connection, *, remove: bool) -> list[Edit]:
    """Nothing is written unless all of the agent's files can be edited."""
    if root == Path.home().resolve():
        raise InputError("this is your home folder, whose settings hold for every project; run it in a project")
    edits = [
        _plan(root, name, file, connection.title, remove)
        for file in connection.files
        for name in _names(root, file, remove)
    ]
    for edit in edits:
        if edit.changes:
            _write(root, edit)
    return edits


def _names(root: Path, file: SettingsFile, remove: bool) -> list[str]:
    """Entries are added to the first of the file's names that exists, and removed from all that do."""
    present = [name for name in file.names if (root / name).exists()] or [file.names[0]]
    return present if remove else present[:1]


def _plan(root: Path, name: str, file: SettingsFile, agent: str, remove: bool) -> Edit:
    path = root / name
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size > MAX_SETTINGS_BYTES):
            raise ValueError(f"it must be a file of at most {MAX_SETTINGS_BYTES:,} bytes")
        saved = path.read_bytes().decode() if path.exists() else ""
        text = saved.removeprefix(BYTE_ORDER_MARK)
        settings = (
            TomlText(text) if file.dialect == "toml" else JsonText(text if text.strip() else "{}\n", file.dialect)
        )
        changes = list(_remove(settings, file) if remove else _add(settings, file))
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8, so {agent} cannot read it. Nothing was changed.") from None
    except (ValueError, RecursionError) as error:
        allowed = {"strict": "no comments or trailing commas", "comments": "no trailing commas"}.get(file.dialect)
        hint = f" {agent} allows {allowed} there." if allowed and "column" in str(error) else ""
        raise InputError(f"{name}: {error}.{hint} Nothing was changed.") from None
    if remove and _is_empty(settings, file) and not path.is_symlink():
        return Edit(name, changes, None)
    return Edit(name, changes, (BYTE_ORDER_MARK if saved != text else "") + settings.text)


def _is_empty(settings: Settings, file: SettingsFile) -> bool:
    if isinstance(settings, TomlText):
        return not settings.text.strip()
    return settings.value in ({}, file.required) and not settings.has_comments_in(())


def _add(settings: Settings, file: SettingsFile) -> Iterator[str]:
    """An entry of ours that is there already stays as it is, since the person may have tuned it."""
    for key, value in file.required.items():
        if key not in _at(settings, (), dict):
            settings.add((), key, value)
            yield f'"{key}"'
    for event, hook in file.hooks.items():
        if not _our_hooks(settings, event):
            _put(settings, ("hooks", event), None, hook)
            yield f"the {event} hook"
    if file.servers and SERVER_NAME not in _at(settings, (file.servers,), dict):
        _put(settings, (file.servers,), SERVER_NAME, file.server)
        yield "the MCP server"


def _remove(settings: Settings, file: SettingsFile) -> Iterator[str]:
    for event in file.hooks:
        if places := _our_hooks(settings, event):
            for keys in reversed(places):
                _take_out(settings, keys)
            yield f"the {event} hook"
    if file.servers and SERVER_NAME in _at(settings, (file.servers,), dict):
        _take_out(settings, (file.servers, SERVER_NAME))
        yield "the MCP server"


def _our_hooks(settings: Settings, event: str) -> list[Keys]:
    """An event's entry is a handler, or a group of them. A group that holds only ours counts as a whole."""
    places: list[Keys] = []
    for index, entry in enumerate(_at(settings, ("hooks", event), list)):
        group = _at(settings, ("hooks", event, index, "hooks"), list)
        ours = [place for place, handler in enumerate(group) if _is_ours(handler)]
        if _is_ours(entry) or (ours and len(ours) == len(group)):
            places.append(("hooks", event, index))
        else:
            places += [("hooks", event, index, "hooks", place) for place in ours]
    return places


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_HOOK_COMMAND.fullmatch(str(handler.get("command"))))


def _at(settings: Settings, keys: Keys, kind: type[dict[str, Any]] | type[list[Any]]) -> Any:
    """The object or list at these keys, which is empty if they lead nowhere."""
    value = settings.value
    for depth, key in enumerate(keys):
        _require(value, dict if isinstance(key, str) else list, keys[:depth])
        if isinstance(key, str) and key not in value:
            return kind()
        value = value[key]
    _require(value, kind, keys)
    return value


def _require(value: object, kind: type, keys: Keys) -> None:
    if not isinstance(value, kind):
        place = ".".join(map(str, keys)) or "the whole file"
        raise ValueError(f"{place} should be {'a list' if kind is list else 'an object'}")


def _put(settings: Settings, container: Keys, key: str | None, value: object) -> None:
    """Add to an object or a list, and make it if it is missing."""
    if container and container[-1] not in _at(settings, container[:-1], dict):
        _put(settings, container[:-1], str(container[-1]), {key: value} if key else [value])
    else:
        settings.add(container, key, value)


def _take_out(settings: Settings, keys: Keys) -> None:
    """An object or a list that this empties goes too, unless it may hold a comment."""
    siblings = _at(settings, keys[:-1], list if isinstance(keys[-1], int) else dict)
    is_alone = len(keys) > 1 and len(siblings) == 1
    if is_alone and isinstance(settings, JsonText) and not settings.has_comments_in(keys[:-1]):
        _take_out(settings, keys[:-1])
    else:
        settings.remove(keys)


def _write(root: Path, edit: Edit) -> None:
    path = root / edit.name
    if edit.text is None:
        path.unlink()
        if path.parent != root:
            with suppress(OSError):  # the folder has other files
                path.parent.rmdir()
        return
    target = path.resolve()  # a link stays a link
    target.parent.mkdir(exist_ok=True)
    draft = target.with_name(f".{target.name}.mendloop")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)  # before the content, which may hold keys
        draft.write_bytes(edit.text.encode())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
