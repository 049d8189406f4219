"""Running all the commands of a check, once the project is ready for them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mendloop.workers.checks.command import CommandRun, command_id, job_environment, run_command
from mendloop.workers.checks.ready import kept_from_running, last_failed_probe
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.runners.call import Affected
from mendloop.workers.runners.prepare import Prepared, prepare
from mendloop.workers.workspace.workspace import Workspace

RAN_NOTHING = "it ran none of the selected tests"
_PARAMETERS = re.compile(r"(::\w+) ?[\[(].*[\])]$")
# Linux shares the cores among sessions first, and each command has a session of its own. So the session's priority
# (its autogroup) must be lowered as well as the process's.
_LOW_PRIORITY = "{ renice -n 10 -p $$; [ -w /proc/self/autogroup ] && echo 10 >/proc/self/autogroup; } >/dev/null 2>&1"


@dataclass(frozen=True)
class SuiteRun:
    commands: dict[str, CommandRun]
    ready: bool = True
    narrowed: Sequence[str] = ()  # the commands that ran only some of their tests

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
    # Commands with a known runner run these tests only, or a superset. The others run whole.
    only: Sequence[Failure] = ()
    affected: Affected | None = None  # the same, for the tests that these files can affect
    design: Sequence[str] = ()  # names the contracts for the calls that a command records
    low_priority: bool = False
    wait_for_turn: Callable[[], None] = lambda: None

    def run(self, workspace: Workspace | None = None, env: Mapping[str, str] | None = None) -> SuiteRun:
        """In the workspace, or else in the person's tree. If it never gets ready, that is the whole result."""
        self.wait_for_turn()
        if self.ready and self.commands:
            probe = partial(self._run, self.ready, workspace=workspace, env=env)
            if failed := last_failed_probe(probe, self.ready_timeout_seconds, self.cancelled):
                first = self.commands[0]
                return SuiteRun({first: kept_from_running(first, self.ready, failed)}, ready=False)
        done: dict[str, CommandRun] = {}
        narrowed = []
        for command in self.commands:
            if self.cancelled():
                break
            prepared = self.prepared(command, workspace, env)
            variables = {**(env or {}), **prepared.variables}
            line = f"{_LOW_PRIORITY}\n{prepared.line}" if self.low_priority else prepared.line
            done[command] = self._run(command, self.timeout_seconds, workspace, variables, line)
            if prepared.narrowed:
                narrowed.append(command)
        return SuiteRun(self._without_empty_passes(done, narrowed), narrowed=narrowed)

    def prepared(self, command: str, workspace: Workspace | None, env: Mapping[str, str] | None = None) -> Prepared:
        inherited = {**job_environment(self.root, workspace), **(env or {})}
        if workspace:
            return prepare(workspace.to_copy(command), workspace.root, inherited, self.only, self.affected)
        return prepare(command, self.root, inherited, self.only, self.affected)

    def _without_empty_passes(self, done: dict[str, CommandRun], narrowed: Sequence[str]) -> dict[str, CommandRun]:
        """A narrowed command that ran none of the tests fails, or is left out if other commands ran them all."""
        if not narrowed:
            return done
        if self.affected:
            return {
                command: ended for command, ended in done.items() if command not in narrowed or _has_tests(ended.result)
            }
        wanted = {_without_parameters(test.id) for test in self.only}
        ran = {command: wanted & _tests_run(ended.result) for command, ended in done.items()}
        empty = [command for command in narrowed if not ran[command]]
        if wanted == set().union(*ran.values()):
            return {command: ended for command, ended in done.items() if command not in empty}
        return done | {command: _ran_nothing(command, done[command]) for command in empty}

    def _run(
        self,
        command: str,
        seconds: float,
        workspace: Workspace | None,
        env: Mapping[str, str] | None,
        line: str | None = None,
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
            line=line,
            design=self.design,
        )


def _has_tests(run: Run) -> bool:
    return bool(run.passed) or any(failure.kind != "command" for failure in run.failures)


def _tests_run(run: Run) -> set[str]:
    return set(map(_without_parameters, [*run.passed, *(failure.id for failure in run.failures)]))


def _without_parameters(test: str) -> str:
    """A test is selected with all its parameters and subtests, whose names may change or go once they pass."""
    return _PARAMETERS.sub(r"\1", test)


def _ran_nothing(command: str, done: CommandRun) -> CommandRun:
    if done.result.red:
        return done
    failure = Failure(id=command_id(command), kind="command", message=f"The command exited 0, and {RAN_NOTHING}.")
    result = done.result.model_copy(update={"red": True, "failures": (failure,)})
    return replace(done, problem=RAN_NOTHING, result=result)
