"""`connect`: have the agent that a person already uses call mendloop."""

import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mendloop.daemon.cli.common import ProjectOption

commands = typer.Typer()


class AgentName(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"
    CURSOR = "cursor"
    OPENCODE = "opencode"


@commands.command()
def connect(
    agent: Annotated[AgentName, typer.Argument(case_sensitive=False, help="The agent that you work with.")],
    remove: Annotated[
        bool, typer.Option("--remove", help="Take them out, and delete a file that held nothing else.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Add mendloop's hooks and MCP server to an agent's settings for this project. Your own settings stay.

    An entry of mendloop's that is there already is left alone, so you may change its timeout or write
    `uv run mendloop hook`. If one of the agent's files does not parse, none is changed.

    Example: `mendloop connect claude`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.present.terminal import say
    from mendloop.daemon.setup.connect import edit_settings
    from mendloop.daemon.setup.connections import CONNECTIONS

    root, connection = find_root(project), CONNECTIONS[agent]
    for edit in edit_settings(root, connection, remove=remove):
        name = edit.name if root == Path.cwd() else str(root / edit.name)
        if not edit.changes:
            say((name, "bold"), ": nothing to remove." if remove else ": connected already, and left as it is.")
            continue
        rest = " Nothing else was in it, so it is deleted." if edit.text is None else ""
        say((name, "bold"), f": {'removed' if remove else 'added'} {', '.join(edit.changes)}.{rest}")
    if not remove:
        say("\nLeft for you:")
        for step in (*_path_advice(connection.title), *connection.to_do):
            say(f"  - {step}")


def _path_advice(agent: str) -> list[str]:
    """The settings are shared with a team, so they name no folder of this machine."""
    found = shutil.which("mendloop")
    if found and (sys.prefix == sys.base_prefix or not Path(found).is_relative_to(sys.prefix)):
        return []
    folder = Path(found or sys.executable).parent
    return [f"{agent} must find `mendloop` on its PATH. Start it from a shell that has {folder} there."]
