"""`mcp`: mendloop's tools for the agent that a person works with."""

import typer

from mendloop.daemon.cli.common import ProjectOption

commands = typer.Typer()


@commands.command()
def mcp(project: ProjectOption = None) -> None:
    """Serve status, explain, run_tests and gate over MCP, on stdin and stdout. `connect` has an agent start this.

    Example: `mendloop mcp`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.mcp.server import serve

    serve(find_root(project))
