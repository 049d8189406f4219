"""`demo`: the whole loop on a copy of the example."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="A new or empty folder for the copy. Default: a temporary one."),
    ] = None,
) -> None:
    """Watch the whole loop mend a copy of a small bookshop. It needs no model, account or network.

    Example: `mendloop demo --dir bookshop`
    """
    from mendloop.daemon.setup.demo import play

    raise typer.Exit(0 if play(folder) else 1)
