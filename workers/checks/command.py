"""Running one check command and making a run of what it leaves. Only a zero exit with a sound report is green."""

import shlex
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.workers.checks.own_reports import OwnReports
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.reports import watched
from mendloop.workers.reports.crashes import with_crash
from mendloop.workers.reports.model import Failure, NotAReportError, ReportError, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.read import merge, read_console, read_output, read_report
from mendloop.workers.system import process
from mendloop.workers.system.layout import HOME_NAME
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode
from mendloop.workers.workspace.places import Translation
from mendloop.workers.workspace.workspace import Workspace

OUTPUT_TAIL_BYTES = 64_000
SETUP_TAIL_BYTES = 600
JOB_VARIABLE = "MENDLOOP_JOB"
_KILLED_BY_SIGNAL = 128  # a shell adds this to the signal's number


@dataclass(frozen=True)
class CommandRun:
    exit_code: int
    run: Run | None  # what its reports say
    problem: str  # why its reports cannot be relied on
    result: Run  # the reports, the exit code and the output together
    reports: dict[str, str] = field(default_factory=dict)  # stamps of what it wrote into watched folders
    seconds: float = 0


def job_environment(root: Path, workspace: Workspace | None = None) -> dict[str, str]:
    """For a job's commands: marked as ours, so that they cannot speak for a person, and without the queue's URL."""
    inherited = process.ordinary_environment()
    return (workspace.environment(inherited) if workspace else inherited) | {JOB_VARIABLE: str(root)}


def run_command(
    command: str,
    *,
    root: Path,
    folder: Path,
    watch: Sequence[str],
    timeout_seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
    workspace: Workspace | None = None,
    env: Mapping[str, str] | None = None,
    line: str | None = None,
    design: Sequence[str] = (),
) -> CommandRun:
    """`folder` is private: the report goes there, and the output to its output.log.

    With a `workspace` the command runs there, and its result reads as if it had run in the project at `root`.
    A `line` runs in the command's place, and its result still goes by the command's name.
    """
    project, environment = root, job_environment(root, workspace)
    line = line or command
    if workspace:
        root, line = workspace.root, workspace.to_copy(line)
    report, output = folder / "report", folder / "output.log"
    # A command without {report} is judged by what it writes into watched folders, else by its console output,
    # else by its exit code.
    private = "{report}" in command

    def attempt() -> tuple[process.Exit, list[watched.Entry], float]:
        shutil.rmtree(report, ignore_errors=True)
        report.unlink(missing_ok=True)
        output.write_bytes(b"")
        before = {} if private else watched.entries(root, watch)
        started = time.monotonic()
        end = process.run(
            _with_report(line, report),
            cwd=root,
            stdout=output,
            env={**environment, **(env or {})},
            timeout_seconds=timeout_seconds,
            cancelled=cancelled,
        )
        seconds = time.monotonic() - started
        after = {} if private else watched.entries(root, watch)
        # A log that lands in failures/ meanwhile may be anybody's, so it is left to the watcher.
        return (
            end,
            [entry for entry in after.values() if entry != before.get(entry.path) and not _is_log(entry)],
            seconds,
        )

    end, written, seconds = attempt()
    own, earlier = OwnReports(project, command), list[watched.Entry]()
    if workspace:
        own.remember(written)
    elif not (end.stopped or own.are_expected(written)):
        end, again, seconds = attempt()
        earlier, written = own.settle(written, again)
    if private:
        run, problem = _read_private(report, root, design)
    else:
        paths = (
            entry.folder if entry.in_run_folder else entry.path
            for entry in written
            if entry.name not in watched.COMPANIONS
        )
        run, problem = _read([watched.on_disk(root, path) for path in paths], root, design)
        if not (run or problem):
            run, problem = _read_console(output, root)
    if end.stopped:
        reasons = {"timeout": f"it timed out after {timeout_seconds:g} s", "output": "it printed too much"}
        problem = reasons.get(end.stopped, "it was cancelled")
    elif run and not (problem or run.red or run.total) and run.names_passes:
        problem = "its report holds no tests"
    result = _result(command, end.code, run, problem, output, root)
    if workspace:
        result = _as_in_project(result, workspace, project)
    return CommandRun(
        end.code, run, problem, result, {entry.path: entry.stamp for entry in (*earlier, *written)}, seconds
    )


def _as_in_project(run: Run, workspace: Workspace, project: Path) -> Run:
    """Ids, fingerprints and citations must not depend on where a run was made."""
    own_files = Translation({project / HOME_NAME: Path(HOME_NAME)})
    return Run.model_validate(own_files.in_json(workspace.to_project.in_json(run.model_dump())))


def run_setup(command: str, workspace: Workspace, folder: JobFolder, timeout_seconds: float) -> str:
    """Returns what went wrong, or nothing."""
    folder.output.write_bytes(b"")
    end = process.run(
        workspace.to_copy(command),
        cwd=workspace.root,
        stdout=folder.output,
        env=job_environment(workspace.project.root, workspace),
        timeout_seconds=timeout_seconds,
        cancelled=folder.is_cancelled,
    )
    printed = clean(decode(process.tail(folder.output, SETUP_TAIL_BYTES))).strip()
    folder.output.write_bytes(b"")
    if not end.code:
        return ""
    ending = f"timed out after {timeout_seconds:g} s" if end.stopped == "timeout" else f"exited {end.code}"
    return f"`{clean(command)}` {ending}.\n{printed}".strip()


def _with_report(command: str, report: Path) -> str:
    for form in ('"{report}"', "'{report}'", "{report}"):
        command = command.replace(form, shlex.quote(str(report)))
    return command


def _is_log(entry: watched.Entry) -> bool:
    return watched.holds_logs(entry.path) and not entry.in_run_folder and entry.name.endswith((".log", ".txt"))


def _read(paths: Sequence[Path], root: Path, design: Sequence[str]) -> tuple[Run | None, str]:
    runs, problem = [], ""
    for path in paths:
        try:
            runs.append(read_report(path, root, logs=False, confined=path.is_relative_to(root), design=design))
        except NotAReportError:
            continue
        except ReportError as error:
            problem = f"its report is refused: {error}"
    return (merge(runs) if runs else None), problem


def _read_private(report: Path, root: Path, design: Sequence[str]) -> tuple[Run | None, str]:
    if not report.exists():
        return None, "it wrote no report to {report}"
    run, problem = _read([report], root, design)
    if not (run or problem):
        problem = "what it wrote to {report} is not a test report"
    return run, problem


def _read_console(output: Path, root: Path) -> tuple[Run | None, str]:
    """A command that runs no test may be meant only to compile, so it goes by its exit code."""
    try:
        run = read_console(output, _source(output, root), root)
    except ReportError as error:
        return None, f"its run is {error}"
    return (run if run and (run.total or run.red) else None), ""


def _source(output: Path, root: Path) -> str:
    return output.relative_to(root).as_posix() if output.is_relative_to(root) else str(output)


def _result(command: str, code: int, run: Run | None, problem: str, output: Path, root: Path) -> Run:
    run = run or Run(format="exit code", sources=(), red=False)
    if not (problem or run.red or code):
        return run
    console, source = clean(decode(process.tail(output, OUTPUT_TAIL_BYTES))), _source(output, root)
    failures, sources = run.failures, run.sources
    if problem or not run.red:
        failures = (_failure(command, code, problem, console, root).model_copy(update={"source": source}), *failures)
        sources = tuple(dict.fromkeys([*sources, source]))
    paths = ProjectPaths(root)
    return run.model_copy(
        update={
            "red": True,
            "failures": tuple(with_crash(failure, console, paths) for failure in failures),
            "sources": sources,
            "unexplained_exit": bool(run.total) and not (run.red or problem) and 0 < code < _KILLED_BY_SIGNAL,
        }
    )


def command_id(command: str) -> str:
    """The id under which a command fails as a whole."""
    return f"$ {clean(command)}"


def _failure(command: str, code: int, problem: str, console: str, root: Path) -> Failure:
    failure = read_output(command, code, console, root)
    failure = failure.model_copy(update={"id": command_id(command)})
    if problem and not (code > 0 and failure.error_type):
        message = f"The command exited {code}, and {problem}." if code >= 0 else f"The command was killed: {problem}."
        return failure.model_copy(update={"message": f"{message}\n{failure.message}" if code > 0 else message})
    return failure
