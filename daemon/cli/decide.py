"""What a person decides. Each command is an event, whether or not the daemon is running."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from mendloop.daemon.cli.common import BugArgument, JsonOption, ProjectOption, print_json
from mendloop.events.base import InputError, explain
from mendloop.workers.system.layout import Layout

if TYPE_CHECKING:
    from mendloop.events.model.bug import Bug
    from mendloop.events.model.state import State

commands = typer.Typer()
Test = Callable[["State", "Bug"], bool]


class CategoryName(StrEnum):
    IMPL_BUG = "impl_bug"
    INFRA_FLAKE = "infra_flake"
    CONTRACT_MISMATCH = "contract_mismatch"
    SPEC_AMBIGUOUS = "spec_ambiguous"


@commands.command(rich_help_panel="Decide")
def fix(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Call the agent on a bug, with its rounds renewed. With no daemon running, this waits for the result.

    Example: `mendloop fix B1`
    """
    _give(project, as_json, "fix", bug, done=_is_settled, beside_daemon=False)


@commands.command(rich_help_panel="Decide")
def revert(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Take back the hunks that broke a bug's tests, and no others. No agent is called, and `undo` reverses it.

    Example: `mendloop revert B1`
    """
    _give(project, as_json, "revert", bug, done=_is_settled, succeeded=lambda state, bug: bool(bug.closed))


@commands.command(rich_help_panel="Decide")
def intended(
    bug: BugArgument,
    text: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="What you meant, for the agent.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say that the change which broke the tests was meant. The agent updates the tests, and you review that.

    Example: `mendloop intended B1 "Prices now include the fee"`
    """
    _give(project, as_json, "intended", bug, done=_is_settled, beside_daemon=False, text=" ".join(text or ()))


@commands.command(rich_help_panel="Decide")
def answer(
    bug: BugArgument,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="An option's letter, or your own words.")],
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Answer a bug's question. The answer goes into the next prompt, and renews the rounds.

    Example: `mendloop answer B1 "Round half up, as the test does"`
    """
    _give(project, as_json, "answer", bug, text=" ".join(text))


@commands.command(rich_help_panel="Decide")
def correct(
    bug: BugArgument,
    kind: Annotated[CategoryName | None, typer.Argument(metavar="CATEGORY", help="The right category.")] = None,
    category: Annotated[CategoryName | None, typer.Option(help="The same, as an option.")] = None,
    unit: Annotated[
        list[str] | None, typer.Option("--unit", "--units", help="A unit at fault; may be repeated.")
    ] = None,
    note: Annotated[str, typer.Option(help="The real cause, in a sentence.")] = "",
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Overrule a verdict. The correction also holds for the next failure like this one.

    Example: `mendloop correct B1 infra_flake --note "The VPN drops at noon"`
    """
    from mendloop.daemon.api.corrections import correction

    if not (chosen := kind or category):
        raise InputError(f"say which category is right: {', '.join(CategoryName)}")
    units = [name for names in unit or () for name in names.split(",") if name]
    _give(project, as_json, "correct", bug, correction=correction(_layout(project).root, chosen, units, note))


@commands.command(rich_help_panel="Decide")
def accept(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Land a patch that waits for you. It still has to pass the check.

    Example: `mendloop accept B1`
    """
    _give(project, as_json, "accept", bug, done=_is_settled, succeeded=lambda state, bug: bool(bug.closed))


@commands.command(rich_help_panel="Decide")
def undo(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Take back a bug's patch and nothing else. Later edits survive; if they overlap, nothing is changed.

    Example: `mendloop undo B1`
    """

    def succeeded(state: "State", bug: "Bug") -> bool:
        return not any(attempt.in_tree for attempt in bug.attempts)

    _give(project, as_json, "undo", bug, done=_tree_is_settled, succeeded=succeeded)


@commands.command(rich_help_panel="Decide")
def dismiss(
    bug: Annotated[str | None, typer.Argument(metavar="[BUG]", help="Such as B1.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Put all of this branch's failures aside as known.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Close a bug without a fix. The same failure opens no other until its tests have passed.

    Example: `mendloop dismiss B1`
    """
    if every == bool(bug):
        raise InputError("name one bug, or give --all")
    _give(project, as_json, "dismiss", bug, done=_tree_is_settled)


@commands.command(rich_help_panel="Decide")
def cancel(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Stop the agent that is at work on a bug. `diff` shows what it had written, and `accept` checks that.

    Example: `mendloop cancel B1`
    """
    _give(project, as_json, "cancel", bug, done=_is_settled)


@commands.command(rich_help_panel="Decide")
def pause(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Start no more checks or repairs. Watching and triage go on.

    Example: `mendloop pause`
    """
    _give(project, as_json, "pause", None)


@commands.command(rich_help_panel="Decide")
def resume(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Go on after `pause`, and try an agent that was unavailable again.

    Example: `mendloop resume`
    """
    _give(project, as_json, "resume", None)


def _layout(project: Path | None) -> Layout:
    from mendloop.daemon.config import find_root

    return Layout(find_root(project))


def _is_settled(state: "State", bug: "Bug") -> bool:
    from mendloop.events.status import is_at_rest

    has_stopped = bug.status.tag != "active" and not bug.diagnosis.pending
    return is_at_rest(state) or (has_stopped and _tree_is_settled(state, bug))


def _tree_is_settled(state: "State", bug: "Bug") -> bool:
    """Whether nothing of the bug's is on its way into the person's tree, or out of it."""
    leaving = state.interrupted or any(attempt.taking_back for attempt in bug.attempts)
    return not state.jobs or not (leaving or any(job.holds_tree for job in state.jobs_of(bug)))


def _give(
    project: Path | None,
    as_json: bool,
    action: str,
    name: str | None,
    *,
    done: Test | None = None,
    beside_daemon: bool = True,
    succeeded: Test | None = None,
    **fields: Any,
) -> None:
    """Record the command, and wait until it is `done`: beside a daemon too, unless `beside_daemon` is off."""
    from mendloop.daemon.api.client import Client
    from mendloop.daemon.api.inbox import Letter
    from mendloop.daemon.loop.journal import load
    from mendloop.daemon.loop.signals import exit_on_signals
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.terminal import err, out, say
    from mendloop.daemon.present.views import next_step
    from mendloop.events import status
    from mendloop.events.commands import find_leader
    from mendloop.events.model.facts import HumanActed

    layout = _layout(project)
    bug = find_leader(load(layout).state, name).id if name else None
    try:
        command = HumanActed.model_validate({"action": action, "bug": bug, **fields})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    exit_on_signals(130)
    with Client(layout, Narrator(err if as_json else out, layout, hints=False)) as client:
        if bug and client.engine and action != "dismiss":  # a job that was interrupted is accounted for first
            client.wait(lambda state: not (state.jobs_of(state.bugs[bug]) or state.interrupted) or not state.jobs)
        refused = client.give(Letter(command=command))
        if bug and done and not refused and (beside_daemon or client.engine):
            client.wait(lambda state: done(state, state.bugs[bug]))
        state, daemon = client.state, not client.engine
    if as_json:
        print_json(status.summary(state) | {"refused": refused or None})
    if refused:
        say(("refused: ", "bold red"), refused, console=err)
    elif not as_json:
        say(("next: ", "dim"), next_step(state, daemon))
    raise typer.Exit(int(bool(refused or (bug and succeeded and not succeeded(state, state.bugs[bug])))))
