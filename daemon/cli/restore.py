"""`restore`: the way back from anything that mendloop rewrote."""

from typing import Annotated

import typer

from mendloop.daemon.cli.common import ProjectOption
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout

commands = typer.Typer()


@commands.command()
def restore(
    snapshot: Annotated[str, typer.Argument(metavar="SNAPSHOT", help="An id that mendloop printed.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Relative to the project's root.")],
    project: ProjectOption = None,
) -> None:
    """Make files as they were in a snapshot. What they hold now is saved first.

    mendloop prints this command whenever it takes something out of your tree. It changes no bug and is not in the log.
    A snapshot that is older than `retention_days` may have been pruned.

    Example: `mendloop restore 3f9c2a71d0be cart.py`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.loop.journal import load
    from mendloop.daemon.present.next_steps import restore_command
    from mendloop.daemon.present.terminal import say
    from mendloop.workers.system.locks import try_lock
    from mendloop.workers.tree.restore import restore as restore_files
    from mendloop.workers.tree.snapshots import Tree

    layout = Layout(find_root(project))
    if not layout.store.is_dir():
        raise InputError(f"mendloop has taken no snapshot of {layout.root}")
    tree = Tree(layout.root, load_config(layout.root).scope(load(layout).state.active_phase))
    if not (lock := try_lock(layout.tree_lock)):
        raise InputError("a job is at work in your tree; `mendloop pause`, and try again when it has ended")
    with lock:
        safety = restore_files(tree, snapshot, files)
    say("Restored. ", ("To reverse that: ", "dim"), restore_command(safety, files))
