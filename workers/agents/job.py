"""One call of an agent: what it is given, and what it has printed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from mendloop.events.model.reply import Reply
from mendloop.workers.agents import check_script
from mendloop.workers.agents.environment import inherited
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.repair.protocol import ProtocolError, RepairRequest
from mendloop.workers.system import process
from mendloop.workers.system.text import decode

NOT_FOUND = 127  # the shell's exit code for a program that is not there
LAST_WORDS_BYTES = 20_000


@dataclass(frozen=True)
class Job:
    settings: AgentSettings
    request: bytes
    root: Path
    folder: Path
    commands: Sequence[str]
    env: Callable[[Mapping[str, str]], Mapping[str, str]]  # adapts the environment to where the agent works
    cancelled: Callable[[], bool]
    real_diff: Callable[[], list[str]]

    @cached_property
    def repair(self) -> RepairRequest:
        return RepairRequest.model_validate_json(self.request)

    @property
    def checks(self) -> list[str]:
        return [command for command in dict.fromkeys([self.repair.validation_entrypoint, *self.commands]) if command]

    @property
    def allowed_commands(self) -> list[str]:
        """What the agent may run: one call of the script for each check."""
        return check_script.calls(self.checks)

    @cached_property
    def variables(self) -> dict[str, str]:
        return {**self.env({**inherited(self.settings), "PWD": str(self.root)}), **self.settings.env}

    @property
    def options(self) -> list[str]:
        """The arguments that the person chose. Every known agent spells --model the same way."""
        return [*(["--model", self.settings.model] if self.settings.model else []), *self.settings.args]

    @property
    def prompt_file(self) -> Path:
        return self.folder / "prompt.md"

    @property
    def log(self) -> Path:
        """What the agent prints for people, as it prints it."""
        return self.folder / "output.log"

    def events(self) -> Iterator[Any]:
        return json_lines(self.log)

    def last_words(self) -> str:
        return decode(process.tail(self.log, LAST_WORDS_BYTES)).strip()

    def why_stopped(self, ended: process.Exit) -> str | None:
        return {
            None: None,
            "cancelled": "the agent was cancelled",
            "timeout": f"the agent timed out after {self.settings.timeout_seconds:g} seconds; "
            "make it finish sooner, or raise repair.timeout_seconds",
            "output": f"the agent printed more than the limit of {process.MAX_OUTPUT_BYTES:,} bytes; make it log less",
        }[ended.stopped]

    def breach(self, fault: str) -> ProtocolError:
        return ProtocolError(f"{fault}. Its last line: {line}" if (line := last_line(self.last_words())) else fault)


def json_lines(path: Path) -> Iterator[Any]:
    """The lines of a file that are JSON."""
    with path.open("rb") as lines:
        for line in lines:
            with suppress(orjson.JSONDecodeError):
                yield orjson.loads(line)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]


def unavailable(cause: str) -> Reply:
    return Reply(status="failed", summary=cause, changed_files=(), unavailable=True)
