"""The `mendloop` command. Each module here has a `commands` group, and imports heavy things only when run."""

import atexit
import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from mendloop.events.base import InputError

_PANELS = ("Start", "Run", "Look", "Decide", "Agents", "Parts")
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # start-up and replay make many objects, and hardly any garbage


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mendloop {version('mendloop')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Watch test reports, triage failures, hand real bugs to a coding agent, and prove the repair.

    New here? Try `mendloop demo`, then `mendloop init` in your project.
    """


def build() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(__path__):
        if group := getattr(importlib.import_module(f"{__name__}.{module.name}"), "commands", None):
            app.registered_commands += group.registered_commands
    app.registered_commands.sort(key=lambda command: _PANELS.index(str(command.rich_help_panel)))
    return app


def _project_last(arguments: list[str]) -> list[str]:
    """Let --project come before the command's name too."""
    length = 2 if arguments[:1] == ["--project"] else int(bool(arguments) and arguments[0].startswith("--project="))
    return [*arguments[length : length + 1], *arguments[:length], *arguments[length + 1 :]]


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python searches everything for cycles once more, just before the process ends
    try:
        build()(_project_last(sys.argv[1:]), prog_name="mendloop")
    except (InputError, OSError) as error:
        from mendloop.daemon.present.terminal import err, say

        say(("error: ", "bold red"), str(error), console=err)
        sys.exit(2)
