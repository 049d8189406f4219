"""`explain`: the change that broke a bug's tests."""

from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.daemon.cli.common import BugArgument, JsonOption, ProjectOption, print_json
from mendloop.workers.system.layout import Layout

if TYPE_CHECKING:
    from mendloop.events.model.state import State

commands = typer.Typer()


@commands.command(rich_help_panel="Look")
def explain(
    bug: BugArgument,
    again: Annotated[bool, typer.Option("--again", help="Search afresh, even if the cause is known.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Name the change that broke a bug's tests, searching for it first if need be. Calls no agent.

    Example: `mendloop explain B1`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.loop.journal import load
    from mendloop.daemon.present.causes import print_cause, print_runs
    from mendloop.events.commands import find_leader
    from mendloop.events.model.cause import Cause
    from mendloop.events.rules.causes import no_search_because
    from mendloop.events.status import cause_summary
    from mendloop.workers.system.blobs import Blobs

    layout = Layout(find_root(project))
    state = load(layout).state
    found = find_leader(state, bug)
    if (again or not found.search.cause) and not no_search_because(state, found):
        state = _search(layout, found.id, as_json)
        found = find_leader(state, bug)
    obstacle = no_search_because(state, found) or "the search gave no result"
    cause = found.search.cause or Cause(kind="unknown", why=f"No cause is known, as {obstacle}.", tests=())
    if as_json:
        print_json({"bug": found.id, **cause_summary(cause)})
    else:
        print_cause(cause, Blobs(layout.blobs))
        print_runs(cause)


def _search(layout: Layout, bug: str, as_json: bool) -> "State":
    from mendloop.daemon.api.client import Client
    from mendloop.daemon.api.inbox import Letter
    from mendloop.daemon.loop.signals import exit_on_signals
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.terminal import err, out
    from mendloop.events.model.facts import HumanActed
    from mendloop.events.rules.causes import awaits_cause

    exit_on_signals(130)
    with Client(layout, Narrator(err if as_json else out, layout, hints=False)) as client:
        if not awaits_cause(client.state, client.state.bugs[bug]) or client.engine:
            client.give(Letter(command=HumanActed(action="explain", bug=bug)))
        return client.wait(lambda state: not (state.jobs and awaits_cause(state, state.bugs[bug])))
