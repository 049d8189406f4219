"""Running all the commands of a check, once the project is ready for them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers.checks.command import CommandRun, run_command
from mendloop.workers.reports.model import Run
from mendloop.workers.workspace.workspace import Workspace

_READY_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class SuiteRun:
    commands: dict[str, CommandRun]
    ready: bool = True

    @property
    def runs(self) -> dict[str, Run]:
        return {command: done.result for command, done in self.commands.items()}

    @property
    def reports(self) -> dict[str, str]:
        return {path: stamp for done in self.commands.values() for path, stamp in done.reports.items()}

    @property
    def seconds(self) -> float:
        return round(sum(done.seconds for done in self.commands.values()), 3)


@dataclass(frozen=True)
class Suite:
    root: Path
    folder: Path  # private, for the report and the output
    commands: Sequence[str]
    watch: Sequence[str]
    timeout_seconds: float
    ready: str | None = None
    ready_timeout_seconds: float = 30
    cancelled: Callable[[], bool] = lambda: False

    def run(self, workspace: Workspace | None = None, env: Mapping[str, str] | None = None) -> SuiteRun:
        """In the workspace, or else in the person's tree. If it never gets ready, that is the whole result."""
        deadline = time.monotonic() + self.ready_timeout_seconds
        while self.ready and self.commands and not self.cancelled():
            probe = self._run(self.ready, max(deadline - time.monotonic(), 1), workspace, env)
            if not probe.exit_code:
                break
            if time.monotonic() > deadline:
                return SuiteRun({self.ready: probe}, ready=False)
            time.sleep(_READY_POLL_SECONDS)
        wanted = (command for command in self.commands if not self.cancelled())
        return SuiteRun({command: self._run(command, self.timeout_seconds, workspace, env) for command in wanted})

    def _run(
        self, command: str, seconds: float, workspace: Workspace | None, env: Mapping[str, str] | None
    ) -> CommandRun:
        return run_command(
            command,
            root=self.root,
            folder=self.folder,
            watch=self.watch,
            timeout_seconds=seconds,
            cancelled=self.cancelled,
            workspace=workspace,
            env=env,
        )
