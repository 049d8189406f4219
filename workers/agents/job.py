"""One call of an agent: what it is given, and how it is run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers import process
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.text import decode

NOT_FOUND = 127  # the shell's exit code for a program that is not there
LAST_WORDS_BYTES = 20_000


@dataclass(frozen=True)
class Job:
    settings: AgentSettings
    request: bytes
    root: Path
    folder: Path
    commands: Sequence[str]
    env: Mapping[str, str]
    cancelled: Callable[[], bool]
    real_diff: Callable[[], list[str]]

    @property
    def log(self) -> Path:
        """What the agent prints for people, as it prints it."""
        return self.folder / "output.log"

    def last_words(self) -> str:
        return decode(process.tail(self.log, LAST_WORDS_BYTES))

    def why_stopped(self, ended: process.Exit) -> str | None:
        return {
            None: None,
            "cancelled": "the agent was cancelled",
            "timeout": f"the agent timed out after {self.settings.timeout_seconds:g} seconds; "
            "make it finish sooner, or raise repair.timeout_seconds",
            "output": f"the agent printed more than the limit of {process.MAX_OUTPUT_BYTES:,} bytes; make it log less",
        }[ended.stopped]
