"""What `mendloop init` finds in a project, and the mendloop.toml that fits it."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.items import Array

from mendloop.daemon.config import Config
from mendloop.daemon.setup.node import node
from mendloop.daemon.setup.runners import ProposedCheck, cargo, go, gradle, maven, python
from mendloop.workers.agents.description import describe
from mendloop.workers.agents.settings import AGENT_NAMES
from mendloop.workers.tree.kinds import SOURCE_SUFFIXES

_DESIGN_PLACES = ("", "docs", "doc", "api", "spec", "specs", "contracts")
_DESIGN_FILE = re.compile(
    r"(.*[._-])?(openapi|swagger)[\w.-]*\.(ya?ml|json)|(design|architecture|sdd)\.(md|html)", re.I
)
_DESIGN_FOLDER = re.compile(r"sdd|design|architecture|adrs?|openapi", re.I)


@dataclass(frozen=True)
class Proposal:
    checks: list[ProposedCheck]
    design: list[str]
    agents: list[str]  # the first is chosen
    model: str | None = None

    @property
    def key(self) -> str:
        """The chosen agent's provider key: one that is set, else its usual one."""
        keys = describe(self.agents[0]).keys or ("API_KEY",)
        return next((key for key in keys if key in os.environ), keys[0])

    @property
    def needs_command(self) -> bool:
        """The generic agent is a command that only the person knows."""
        return self.agents[:1] == ["generic"]

    def toml(self) -> str:
        return "\n".join([*self._project(), "", *self._repair(), ""])

    def _project(self) -> Iterator[str]:
        yield "# Every key is optional. `mendloop doctor` tries this file; `mendloop schema config` lists all keys.\n"
        yield "# What must pass before a repair counts. {report} becomes a private path for the test report."
        yield _line("check", [check.command for check in self.checks] or ["make test"], bool(self.checks))
        yield "\n# While `mendloop up` runs, each save runs the tests that it affects, in a copy of the project."
        yield _line("on_save", True)
        folders = [folder for check in self.checks for folder in check.folders]
        yield "\n# Reports that land in these folders are triaged while `mendloop up` runs."
        yield _line("watch", [*folders, *Config().watch], bool(folders))
        if self.design:
            yield "\n# What the code is meant to do. Triage reads these, and a repair may not change them."
            yield _line("design", self.design)

    def _repair(self) -> Iterator[str]:
        yield "[repair]"
        if self.needs_command:
            yield _line("agent", self.agents[0], False, "uncomment both lines, with your own command")
            yield _line("prompt_command", "my-agent {prompt_file}", False, "the prompt is on stdin too")
        elif self.agents:
            yield _line("agent", self.agents[0])
        else:
            yield _line("command", "python my_agent.py", False, "any program that speaks repair-bridge/v1")
            yield _line("agent", "aider", False, f"or one of {', '.join(AGENT_NAMES)}")
        yield _line("model", self.model or "...", bool(self.model), "as the agent spells it")
        if self.agents:
            yield _line("pass_env", [self.key], False, "keys reach the agent only when listed here")
        yield _line("work_in_progress", "ask", True, "your own new tests and uncommitted edits are left to you")
        yield _line("auto", False, True, "true: call the agent without asking first")


def propose(root: Path, *, agent: str | None = None, model: str | None = None) -> Proposal:
    checks = [check for find in (python, node, go, cargo, maven, gradle) for check in find(root)]
    on_path = [name for name in AGENT_NAMES if (program := describe(name).program) and shutil.which(program)]
    return Proposal(checks, list(_design(root)), list(dict.fromkeys([agent, *on_path] if agent else on_path)), model)


def _design(root: Path) -> Iterator[str]:
    for place in _DESIGN_PLACES:
        for path in sorted((root / place).glob("*")):
            name = path.relative_to(root).as_posix()
            if path.is_file() and _DESIGN_FILE.fullmatch(path.name):
                yield name
            elif path.is_dir() and _DESIGN_FOLDER.fullmatch(path.name) and not _holds_code(path):
                yield f"{name}/**"


def _holds_code(folder: Path) -> bool:
    """A package may be called `design` too, and design documents are off limits to a repair."""
    return any(path.suffix in SOURCE_SUFFIXES for path in folder.rglob("*"))


def _line(key: str, value: object, active: bool = True, comment: str = "") -> str:
    """A line of the config, which is commented out unless it is `active`."""
    item = tomlkit.item(value)
    if isinstance(item, Array) and active and len(item.as_string()) > 100:
        item.multiline(True)
    line = f"{'' if active else '# '}{key} = {item.as_string()}"
    return f"{line:<38} # {comment}" if comment else line
