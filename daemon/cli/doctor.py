"""`mendloop doctor`."""

import typer

from mendloop.daemon.cli.common import JsonOption, ProjectOption

commands = typer.Typer()


@commands.command()
def doctor(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Try the config, the checks, Redis and the watched folders, look the agent up, and say how to mend what fails.

    Example: `mendloop doctor`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.setup.doctor import examine
    from mendloop.daemon.setup.findings import fail, report
    from mendloop.events.base import InputError

    root = find_root(project)
    try:
        config = load_config(root)
    except InputError as error:
        report([fail("config", str(error), "`mendloop schema config` lists every key.")], as_json=as_json)
        raise typer.Exit(2) from None
    raise typer.Exit(0 if report(examine(root, config), as_json=as_json) else 1)
