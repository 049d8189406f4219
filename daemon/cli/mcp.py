"""`mcp`: mendloop's tools for the agent that a person works with."""

import typer

from mendloop.daemon.cli.common import ProjectOption

commands = typer.Typer()


@commands.command()
def mcp(project: ProjectOption = None) -> None:
    """Serve status, explain, run_tests and gate over MCP, on stdin and stdout. `connect` has an agent start this.

    The last two run in a copy, so they do not work with `workspace.live`. Inside mendloop's own repairs, every tool
    refuses. An answer's lists are cut to 20 items, and its texts to 4,000 characters.

    Example: `mendloop mcp`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.mcp.server import serve

    serve(find_root(project))
