"""Commands for people who write an agent: `schema` and `try-agent`."""

from pathlib import Path
from typing import Annotated, Literal

import orjson
import typer

from mendloop.daemon.cli.common import JsonOption, ProjectOption
from mendloop.events.base import InputError

commands = typer.Typer()

SchemaName = Literal["repair-request", "repair-reply", "triage-request", "triage", "config", "result", "event"]


@commands.command()
def schema(name: Annotated[SchemaName, typer.Argument(help="The file or message.")]) -> None:
    """Print the JSON Schema of a file or message.

    Example: `mendloop schema repair-reply`
    """
    from mendloop.daemon.setup.schemas import json_schema

    print(orjson.dumps(json_schema(name), option=orjson.OPT_INDENT_2).decode())


@commands.command("try-agent")
def try_agent(
    command: Annotated[str | None, typer.Argument(help="A shell command. Default: the configured agent.")] = None,
    request: Annotated[bool, typer.Option("--request", help="Print the sample request, and call nothing.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Call an agent on a small bug in a throwaway project, and explain each breach of repair-bridge/v1.

    Example: `mendloop try-agent "python my_agent.py"`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.setup import trial
    from mendloop.daemon.setup.findings import report

    if request:
        print(trial.SAMPLE.model_dump_json(indent=2))
        return
    root = find_root(project)
    settings = load_config(root).repair
    if command:
        settings, root = settings.model_copy(update={"command": command}), root if project else Path.cwd()
    elif not (settings.command or settings.agent):
        raise InputError("no agent to try; give a command, or set `agent` or `command` under [repair]")
    raise typer.Exit(0 if report(trial.try_agent(settings, root), as_json=as_json) else 1)
