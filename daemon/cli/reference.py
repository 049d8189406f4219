"""`mendloop reference`: tables that are drawn from the code, and so are true of the installed version."""

from typing import Annotated, Literal

import orjson
import typer

from mendloop.daemon.cli.common import JsonOption

commands = typer.Typer()

Topic = Literal["rules", "signals"]


@commands.command()
def reference(
    topic: Annotated[Topic, typer.Argument(help="What mendloop can decide, or what triage looks for.")],
    as_json: JsonOption = False,
) -> None:
    """List every rule or every triage signal with its meaning, in order of precedence.

    Example: `mendloop reference rules`
    """
    from rich.table import Column, Table

    from mendloop.daemon.present.terminal import out

    meanings = _meanings(topic)
    if as_json:
        print(orjson.dumps(meanings).decode())
        return
    table = Table(Column(style="bold", no_wrap=True), Column(), box=None, show_header=False, pad_edge=False)
    for name, meaning in meanings.items():
        table.add_row(name, meaning)
    out.print(table, soft_wrap=False)


def _meanings(topic: Topic) -> dict[str, str]:
    if topic == "rules":
        from mendloop.events.rules import explanations

        return explanations()
    from mendloop.workers.triage.catalogue import signal_explanations

    return signal_explanations()
