"""The `mendloop` command. Each module here has `commands`, listed in `_HEADINGS`, and imports heavy things late."""

import atexit
import gc
import importlib
import pkgutil
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command_name
from typer.models import CommandInfo

from mendloop.events.base import InputError

_HEADINGS = {
    "Set up a project": ("demo", "init", "doctor", "connect"),
    "Watch, repair or judge": ("up", "run", "gate", "pause", "resume"),
    "See what is wrong": ("status", "show", "explain", "diff", "output", "read", "triage"),
    "Settle a bug": ("fix", "revert", "intended", "answer", "correct", "accept", "dismiss", "cancel"),
    "Keep a patch, or take it back": ("commit", "undo", "restore"),
    "Audit a decision": ("why", "log", "replay", "bundle", "reference"),
    "Plug in an agent": ("try-agent", "schema", "hook", "mcp"),
    "Run the parts one by one": ("daemon", "worker", "broker"),
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # start-up and replay make many objects, and hardly any garbage


def _without_python_types(parameters: list[Any]) -> list[Any]:
    """Typer's help would say `<bool>` beside a flag and `<str>` beside an argument. An argument's choices stay."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
        elif parameter.param_type_name == "argument":
            descriptor = getattr(parameter, "type_descriptor", None)  # older versions of Typer have none
            if descriptor and not descriptor.is_choice:
                parameter.display_type = lambda ctx: None
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_python_types(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_python_types(super().get_params(ctx))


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
        cls=_Group,
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    commands: dict[str, CommandInfo] = {}
    for module in pkgutil.iter_modules(__path__):
        if group := getattr(importlib.import_module(f"{__name__}.{module.name}"), "commands", None):
            for command in group.registered_commands:
                commands[command.name or get_command_name(command.callback.__name__)] = command
    for heading, names in _HEADINGS.items():
        for name in names:
            commands[name].cls, commands[name].rich_help_panel = _Command, heading
            app.registered_commands.append(commands[name])
    return app


def _project_last(arguments: list[str]) -> list[str]:
    """Let --project come before the command's name too."""
    if arguments[:1] == ["--project"]:
        option, rest = arguments[:2], arguments[2:]
    elif arguments and arguments[0].startswith("--project="):
        option, rest = arguments[:1], arguments[1:]
    else:
        return arguments
    return [*rest[:1], *option, *rest[1:]]


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python searches everything for cycles once more, just before the process ends
    try:
        build()(_project_last(sys.argv[1:]), prog_name="mendloop")
    except (InputError, OSError) as error:
        from mendloop.daemon.present.terminal import err, say

        say(("error: ", "bold red"), str(error), console=err)
        sys.exit(2)
