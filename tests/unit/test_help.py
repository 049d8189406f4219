"""`--help` lists every command under a heading, and shows none of Python's types."""

import importlib
import pkgutil
import re

import pytest
from typer.testing import CliRunner

from mendloop.daemon import cli


def test_every_command_has_a_heading():
    modules = (importlib.import_module(f"{cli.__name__}.{one.name}") for one in pkgutil.iter_modules(cli.__path__))
    defined = [one for module in modules if hasattr(module, "commands") for one in module.commands.registered_commands]
    assert {one.callback for one in defined} == {one.callback for one in cli.build().registered_commands}


def test_a_flag_shows_no_type():
    for arguments, flag in (["--help"], "version"), (["replay", "--help"], "verify"):
        shown = CliRunner().invoke(cli.build(), arguments).output
        assert flag in shown
        assert "bool" not in shown


def help_of(command):
    return CliRunner().invoke(cli.build(), [command, "--help"], env={"COLUMNS": "200"}).output


@pytest.mark.parametrize("command", [name for names in cli._HEADINGS.values() for name in names])
def test_no_argument_or_option_shows_a_type(command):
    shown = help_of(command)
    assert "--help" in shown
    assert not re.findall(r"<(?:str|int|float|bool|path|list)\b.*?>", shown, re.IGNORECASE)


def test_an_enumerated_argument_shows_its_choices():
    assert "claude|codex|gemini" in help_of("connect")
    assert "repair-request|repair-reply" in help_of("schema")
