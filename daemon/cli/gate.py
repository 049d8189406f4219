"""`gate`: judge anybody's change."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.daemon.cli.common import JsonOption, ProjectOption, print_json

if TYPE_CHECKING:
    from mendloop.events.model.judgement import Judgement

commands = typer.Typer()

_EXIT_CODES = {"passed": 0, "refused": 1, "not judged": 2}
_MARKS = {"passed": ("✓", "green"), "refused": ("✗", "red"), "not judged": ("?", "yellow")}


@commands.command()
def gate(
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Compare with the commit at which HEAD left this. Default: HEAD.")
    ] = None,
    allow_test_changes: Annotated[
        bool, typer.Option("--allow-test-changes", help="Let tests be changed or removed that would fail as they were.")
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Run the tests even if their results are known.")] = False,
    summary: Annotated[Path | None, typer.Option(metavar="FILE", help="Append the judgement as Markdown.")] = None,
    annotations: Annotated[
        bool, typer.Option("--annotations", help="Mark the guilty lines with GitHub's workflow commands.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Judge your tree against a base: the tests that it breaks, those that were bent to hide that, and tricks.

    Exits 0 if the change passes, 1 if it is refused, and 2 if it could not be judged. Calls no agent. With no
    mendloop.toml, it uses the checks that `init` would write. Each judgement is recorded in the log.

    Example: `mendloop gate --base origin/main`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.guard import report
    from mendloop.daemon.guard.gate import judge
    from mendloop.workers.tree.repository import Repository

    root = find_root(project)
    if summary:
        summary.open("a").close()  # so that a bad path is told before the tests run
    judgement = judge(root, base=base, allow_test_changes=allow_test_changes, afresh=again, tell=_tell)
    if summary:
        with summary.open("a", encoding="utf-8") as file:
            file.write(report.markdown(judgement))
    if annotations and (repository := Repository.find(root)):
        for line in report.annotations(judgement, repository.prefix):
            print(line, file=sys.stderr if as_json else sys.stdout, flush=True)
    if as_json:
        print_json(report.as_json(judgement))
    else:
        _print(judgement)
    raise typer.Exit(_EXIT_CODES[judgement.outcome])


def _tell(progress: str) -> None:
    from mendloop.daemon.guard.report import one_line

    print(f"· {one_line(progress)}", file=sys.stderr, flush=True)


def _print(judgement: "Judgement") -> None:
    from mendloop.daemon.guard.headline import headline
    from mendloop.daemon.guard.report import one_line, sections
    from mendloop.daemon.present.terminal import say

    for section in sections(judgement):
        say((section.title, "bold red" if section.counts else "bold"))
        for row in section.rows:
            say(f"  - {row}")
    mark, style = _MARKS[judgement.outcome]
    say((f"{mark} {one_line(headline(judgement))}", f"bold {style}"))
    if judgement.overruled and not judgement.allow_test_changes:
        say("If the tests were meant to change: ", ("--allow-test-changes", "cyan"))
    elif judgement.base == judgement.tree and judgement.base_name == "HEAD":
        say("To judge what is committed, name a base: ", ("--base main", "cyan"))
