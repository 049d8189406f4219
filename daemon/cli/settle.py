"""What a person decides. Each command is an event, whether or not the daemon is running."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from mendloop.daemon.cli.common import INTERRUPTED, BugArgument, JsonOption, ProjectOption, print_json
from mendloop.events.base import InputError, explain
from mendloop.workers.system.layout import Layout

commands = typer.Typer()


class CategoryName(StrEnum):
    IMPL_BUG = "impl_bug"
    INFRA_FLAKE = "infra_flake"
    CONTRACT_MISMATCH = "contract_mismatch"
    SPEC_AMBIGUOUS = "spec_ambiguous"


@commands.command()
def fix(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Call the agent on a bug, with its rounds renewed. With no daemon running, this waits for the result.

    It overrules a doubtful verdict, drops a held patch and reopens a dismissed bug. For a failure of the environment,
    it runs the tests again instead.

    Example: `mendloop fix B1`
    """
    _give(project, as_json, "fix", bug)


@commands.command()
def revert(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Take back the hunks that broke a bug's tests, and no others. No agent is called, and `undo` reverses it.

    Your tree is changed only if the check then passes and nothing else breaks.

    Example: `mendloop revert B1`
    """
    _give(project, as_json, "revert", bug)


@commands.command()
def intended(
    bug: BugArgument,
    text: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What you meant, for the agent.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say that the change which broke the tests was meant. The agent updates the tests, and you review that.

    It may change only tests, fixtures and snapshots. One `accept` lands its patch, even if that removes tests.

    Example: `mendloop intended B1 "Prices now include the fee"`
    """
    _give(project, as_json, "intended", bug, text=" ".join(text or ()))


@commands.command()
def answer(
    bug: BugArgument,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="An option's letter, or your own words.")],
    instead: Annotated[bool, typer.Option("--instead", help="Replace your last answer.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Answer a bug's question. The answer goes into the next prompt, and renews the rounds.

    An answer is no consent to call the agent. With `repair.auto` off, follow it with `fix`.

    Example: `mendloop answer B1 "Round half up, as the test does"`
    """
    _give(project, as_json, "answer", bug, text=" ".join(text), instead=instead)


@commands.command()
def correct(
    bug: BugArgument,
    kind: Annotated[CategoryName | None, typer.Argument(metavar="CATEGORY", help="The right category.")] = None,
    category: Annotated[CategoryName | None, typer.Option(help="The same, as an option.")] = None,
    unit: Annotated[
        list[str] | None, typer.Option("--unit", "--units", metavar="UNIT", help="A unit at fault; may be repeated.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="The real cause, in a sentence.")] = "",
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Overrule a verdict. The correction also holds for the next failure like this one.

    Example: `mendloop correct B1 infra_flake --note "The VPN drops at noon"`
    """
    if not (chosen := kind or category):
        raise InputError(f"say which category is right: {', '.join(CategoryName)}")
    units = [name for names in unit or () for name in names.split(",") if name]
    _give(project, as_json, "correct", bug, category=chosen.value, units=units, text=note)


@commands.command()
def accept(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Land a patch that waits for you. It still has to pass the check.

    Example: `mendloop accept B1`
    """
    _give(project, as_json, "accept", bug)


@commands.command()
def undo(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Take back a bug's patch and nothing else. Later edits survive; if they overlap, nothing is changed.

    A fixed bug is then open again. A patch that has not landed is dropped.

    Example: `mendloop undo B1`
    """
    _give(project, as_json, "undo", bug)


@commands.command()
def dismiss(
    bug: Annotated[str | None, typer.Argument(metavar="BUG", help="Such as B1.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Put all of this branch's failures aside as known.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Close a bug without a fix. The same failure opens no other until its tests have passed.

    Example: `mendloop dismiss B1`
    """
    if every == bool(bug):
        raise InputError("name one bug, or give --all")
    _give(project, as_json, "dismiss", bug)


@commands.command()
def cancel(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Stop the agent that is at work on a bug. `diff` shows what it had written, and `accept` checks that.

    Example: `mendloop cancel B1`
    """
    _give(project, as_json, "cancel", bug)


@commands.command()
def pause(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Start no more checks or repairs. Watching and triage go on.

    Example: `mendloop pause`
    """
    _give(project, as_json, "pause", None)


@commands.command()
def resume(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Go on after `pause`. Also try again an agent that was unavailable, or a copy that could not be prepared.

    Example: `mendloop resume`
    """
    _give(project, as_json, "resume", None)


def _give(project: Path | None, as_json: bool, action: str, bug: str | None, **fields: Any) -> None:
    from mendloop.daemon.api.commands import Command, give
    from mendloop.daemon.config import find_root
    from mendloop.daemon.loop.signals import exit_on_signals
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.terminal import err, out, say
    from mendloop.daemon.present.views import next_step
    from mendloop.events import status

    layout = Layout(find_root(project))
    try:
        command = Command.model_validate({"action": action, "bug": bug, **fields})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    exit_on_signals(INTERRUPTED)
    result = give(layout, command, Narrator(err if as_json else out, layout, hints=False), "person")
    if as_json:
        print_json(status.summary(result.state) | {"refused": result.refused or None})
    if result.refused:
        say(("refused: ", "bold red"), result.refused, console=err)
    elif not as_json:
        say(("next: ", "dim"), next_step(result.state, result.to_daemon))
    raise typer.Exit(0 if result.succeeded else 1)
