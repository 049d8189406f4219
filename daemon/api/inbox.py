"""People's commands, and notices from the gate and the hook, are files that the log's writer takes in."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from mendloop.events.base import Frozen
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.judgement import AgentSeen, ChangeJudged
from mendloop.events.model.policy import Land, Mode
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import clean


class Message(Frozen):
    """One file in the inbox: the fact to record, and for `run` the options from which the writer makes its policy."""

    command: HumanActed | ChangeJudged | AgentSeen
    mode: Mode | None = Field(default=None, description="For `run`: the mode that was typed")
    land: Land | None = Field(default=None, description="For `run`: how patches land")
    already_failing: tuple[str, ...] = Field(default=(), description="For `run`: the tests that it leaves alone")
    environment: dict[str, str] = Field(default_factory=dict, description="For `run`: its overriding variables")


def post(layout: Layout, message: Message) -> str:
    """Returns the id under which the command will be in the log."""
    name = uuid.uuid4().hex[:12]
    command = message.command.model_copy(update={"id": name})
    if isinstance(command, HumanActed):
        command = _masked(command)
    data = message.model_copy(update={"command": command}).model_dump_json().encode()
    layout.prepare()
    write_atomically(layout.inbox / f"{time.time_ns()}-{name}.json", data, durable=True)
    return name


def _masked(command: HumanActed) -> HumanActed:
    if correction := command.correction:
        correction = correction.model_copy(update={"note": clean(correction.note)})
    return command.model_copy(update={"text": clean(command.text), "correction": correction})


def is_waiting(layout: Layout, name: str) -> bool:
    return any(layout.inbox.glob(f"*-{name}.json"))


def withdraw(layout: Layout, name: str) -> None:
    for path in layout.inbox.glob(f"*-{name}.json"):
        path.unlink(missing_ok=True)


def messages(layout: Layout) -> Iterator[tuple[Path, Message]]:
    """Oldest first. A file that is not a command is renamed out of the way."""
    names = os.listdir(layout.inbox) if layout.inbox.is_dir() else []  # noqa: PTH208 (polled, so it must be cheap)
    for path in (layout.inbox / name for name in sorted(names) if name.endswith(".json")):
        try:
            yield path, Message.model_validate_json(path.read_bytes() if path.is_file() else b"")
        except FileNotFoundError:
            continue
        except (ValidationError, PermissionError):
            with suppress(OSError):
                path.rename(path.with_suffix(".refused"))
