"""`mendloop read`: what a report says."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.daemon.cli.common import JsonOption, ProjectOption, print_json

if TYPE_CHECKING:
    from mendloop.workers.reports.model import Run

commands = typer.Typer()

_TESTS_SHOWN = 5


@commands.command()
def read(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Reports, logs or folders of reports.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a report says, with its failures grouped by cause. Records nothing.

    Exits 2 if any path is refused, and otherwise 0, even for a red run. `--json` prints a line for each path.

    Example: `mendloop read test-results/junit.xml`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.present.terminal import err, say
    from mendloop.workers.reports.model import ReportError
    from mendloop.workers.reports.read import read_report
    from mendloop.workers.system.masking import clean

    root, refused = find_root(project), False
    design = load_config(root).design
    for path in paths:
        name = clean(path)
        try:
            run = read_report(Path(path), root, design=design)
        except ReportError as error:
            refused = True
            if as_json:
                print_json({"path": name, "error": str(error)})
            else:
                say(("error: ", "bold red"), f"{name}: {error}", console=err)
        else:
            if as_json:
                _print_json(name, run)
            else:
                _show(name, run)
    if refused:
        raise typer.Exit(2)


def _print_json(path: str, run: "Run") -> None:
    from mendloop.workers.reports.grouping import group

    line = {"path": path, **run.model_dump(include={"format", "red", "total", "failed"})}
    line |= {"skipped": run.skipped_count, "flaky": run.flaky_count}
    if run.problems:
        line["problems"] = list(run.problems.values())
    fingerprints = {failure.id: bug.fingerprint for bug in group(run) for failure in bug.failures}
    line["failures"] = [
        {**failure.model_dump(exclude={"source"}), "fingerprint": fingerprints[failure.id]} for failure in run.failures
    ]
    print_json(line)


def _show(path: str, run: "Run") -> None:
    from mendloop.daemon.present.terminal import say
    from mendloop.workers.reports.grouping import group

    if run.red:
        colour = "red", "bold red"
    elif run.total > run.skipped_count or (run.claim and run.claim.ok):
        colour = "green", "bold green"
    else:
        colour = "no tests ran", "yellow"
    counts = f"{run.total:,} total, {run.failed:,} failed, {run.skipped_count:,} skipped, {run.flaky_count:,} flaky"
    say((path, "bold"), f" ({run.format}): ", colour, f", {counts}")
    for problem in run.problems.values():
        say(("  warning: ", "yellow"), problem)
    for bug in group(run):
        say("\n  ", (bug.summary, "red"))
        for failure in bug.failures[:_TESTS_SHOWN]:
            place = ":".join(str(part) for part in (failure.file, failure.line) if part)
            say(f"    {failure.id}", (f"  {place}" if place else "", "dim"))
        if len(bug.failures) > _TESTS_SHOWN:
            say((f"    and {len(bug.failures) - _TESTS_SHOWN:,} more", "dim"))
