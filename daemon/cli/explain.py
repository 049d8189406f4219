"""`explain`: the change that broke a bug's tests."""

from typing import Annotated

import typer

from mendloop.daemon.cli.common import INTERRUPTED, BugArgument, JsonOption, ProjectOption, print_json
from mendloop.workers.system.layout import Layout

commands = typer.Typer()


@commands.command()
def explain(
    bug: BugArgument,
    again: Annotated[bool, typer.Option("--again", help="Search afresh, even if the cause is known.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Name the change that broke a bug's tests, searching for it first if need be. Calls no agent.

    Example: `mendloop explain B1`
    """
    from mendloop.daemon.api.commands import explain as find_cause
    from mendloop.daemon.api.queries import cause_of
    from mendloop.daemon.config import find_root
    from mendloop.daemon.loop.signals import exit_on_signals
    from mendloop.daemon.present.causes import print_cause, print_runs
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.terminal import err, out
    from mendloop.events.status import cause_summary
    from mendloop.workers.system.blobs import Blobs

    layout = Layout(find_root(project))
    exit_on_signals(INTERRUPTED)
    state, found = find_cause(
        layout, bug, Narrator(err if as_json else out, layout, hints=False), "person", again=again
    )
    cause = cause_of(state, found)
    if as_json:
        print_json({"bug": found.id, **cause_summary(cause)})
    else:
        print_cause(cause, Blobs(layout.blobs))
        print_runs(cause)
