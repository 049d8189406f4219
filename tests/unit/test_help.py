"""`--help` lists every command under a heading, and shows no type beside a flag."""

import importlib
import pkgutil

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
