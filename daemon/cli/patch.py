"""`diff` and `commit`: a bug's patch, for git."""

import sys
from typing import Annotated

import typer

from mendloop.daemon.cli.common import BugArgument, ProjectOption
from mendloop.workers.system.layout import Layout

commands = typer.Typer()


@commands.command()
def diff(bug: BugArgument, project: ProjectOption = None) -> None:
    """Print a bug's whole patch and nothing else. Exits 1 if it has none.

    Example: `mendloop diff B1 | git apply`
    """
    from mendloop.daemon.api import patches
    from mendloop.daemon.config import find_root
    from mendloop.daemon.loop.journal import load
    from mendloop.daemon.present.terminal import err, say
    from mendloop.events.commands import find_bug

    root = find_root(project)
    state = load(Layout(root)).state
    found = patches.patched_by(state, find_bug(state, bug))
    if not (patch := patches.diff(root, found)):
        say(f"{found.id} has no patch.", console=err)
        raise typer.Exit(1)
    sys.stdout.buffer.write(patch)


@commands.command()
def commit(
    bug: BugArgument,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Put the commit on a new branch, and stay on yours.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Commit a bug's fix alone. Your other work, staged or not, stays as it is. No git hook runs.

    Example: `mendloop commit B1`
    """
    from mendloop.daemon.api import patches
    from mendloop.daemon.api.client import Client
    from mendloop.daemon.api.inbox import Message
    from mendloop.daemon.config import find_root
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.terminal import err, say
    from mendloop.events.commands import find_bug
    from mendloop.events.model.facts import HumanActed
    from mendloop.workers.tree.commit import NotCommittedError

    root = find_root(project)
    with Client(Layout(root), Narrator(None)) as client:
        found = patches.patched_by(client.state, find_bug(client.state, bug))
        try:
            made = patches.commit_fix(root, found, branch)
        except NotCommittedError as error:
            say(("refused: ", "bold red"), str(error), console=err)
            raise typer.Exit(1) from None
        say(f"Committed the fix for {found.id} as {made[:12]}" + (f", on the new branch {branch}." if branch else "."))
        client.give(Message(command=HumanActed(action="commit", bug=found.id, text=made)))
