"""Options and output shared by the commands."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer

INTERRUPTED = 130  # the exit code that a shell gives for Ctrl-C

ProjectOption = Annotated[
    Path | None,
    typer.Option("--project", metavar="DIR", help="The project. Default: the nearest folder with a mendloop.toml."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]
BugArgument = Annotated[str, typer.Argument(metavar="BUG", help="A bug's id, such as B1.")]


def print_json(value: object) -> None:
    """Print one JSON value on one line."""
    sys.stdout.flush()
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()
