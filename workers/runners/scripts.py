"""Calls of a package.json script, such as `npm test -- --ci`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mendloop.workers.runners.manifests import table
from mendloop.workers.runners.shell import Word, steps, text_of
from mendloop.workers.runners.wrappers import programs

# How each package manager runs a shell line with the project's packages on PATH.
_RUNS_A_LINE = {"npm": "exec --call", "pnpm": "exec sh -c", "yarn": "exec -- sh -c"}
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_HARMLESS_OPTIONS = ("-s", "--silent", "--if-present")
_OWN_COMMANDS = ("exec", "install", "add", "dlx", "pack", "publish", "audit", "version", "link")
_REPORT_VARIABLE = "MENDLOOP_REPORT"


@dataclass(frozen=True)
class ScriptCall:
    words: list[Word]
    at: int  # where the package manager is named
    manager: str
    name: str
    arguments: list[Word]  # for the script
    place: Word | None  # the package's folder, if an option names it
    scripts: dict[str, str]
    variables: dict[str, str]  # that a script may count on, and that `exec` does not set

    @property
    def line(self) -> str:
        return f"{self.scripts[self.name].strip()} {text_of(self.arguments)}".strip()

    def hooks(self, prefix: str) -> list[str]:
        """The name of the script's `pre` or `post` script, if it has one."""
        return [prefix + self.name] if prefix + self.name in self.scripts else []

    def running(self, line: str) -> str:
        """A step that does what this one does, with `line` for the script."""
        if line.startswith(f"{self.line} "):
            needs_dashes = self.manager == "npm" and all(word.value != "--" for word in self.words[self.at :])
            return self._passing_options_on() + (" --" if needs_dashes else "") + line.removeprefix(self.line)
        manager = text_of(self.words[: self.at + 1])
        before, after = ([f"{manager} run {shlex.quote(name)}" for name in self.hooks(p)] for p in ("pre", "post"))
        exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        # npm exports its --call, which an npx in the script would take for its own.
        line = f"unset npm_config_call; export {exports}; {line}"
        moves = [f"cd {self.place.text}"] if self.place else []
        return f"({' && '.join([*moves, *before, nested(f'{manager} {_RUNS_A_LINE[self.manager]}', line), *after])})"

    def _passing_options_on(self) -> str:
        """Up to pnpm 9, `pnpm test` takes options for its own, where `pnpm run test` hands them to the script."""
        call = self.words[: len(self.words) - len(self.arguments)]
        if self.manager != "pnpm" or self.name != "test" or any(word.value in ("run", "run-script") for word in call):
            return text_of(self.words)
        return f"{text_of(call[:-1])} run test {text_of(self.arguments)}".strip()


def nested(program: str, line: str) -> str:
    """A step that hands `line` to another shell. The report's path goes by a variable, as it may need quotes itself."""
    if "{report}" not in line:
        return f"{program} {shlex.quote(line)}"
    variable = f'"${_REPORT_VARIABLE}"'
    for word in (word for step in steps(line) for word in step.words if "'" in word.text and "{report}" in word.text):
        line = line.replace(word.text, variable.join(map(shlex.quote, word.value.split("{report}"))))
    for form in ('"{report}"', "'{report}'", "{report}"):
        line = line.replace(form, variable)
    return f"{_REPORT_VARIABLE}={{report}} {program} {shlex.quote(line)}"


def script_call(words: list[Word], folder: Path) -> ScriptCall | None:
    """None also for a call with options that may change what runs, such as --workspaces."""
    at, manager = next(((at, command[0]) for at, command in programs(words) if command[0] in _RUNS_A_LINE), (0, ""))
    if not manager:
        return None
    names: list[str] = []
    place, rest = None, words[at + 1 :]
    # npm reads options up to `--`. The others pass on all that follows the script's name.
    while rest and rest[0].value != "--" and (manager == "npm" or names in ([], ["run"])):
        word, *rest = rest
        if word.value in _FOLDER_OPTIONS and rest:
            place, *rest = rest
        elif not word.value.startswith("-"):
            names.append(word.value)
        elif word.value not in _HARMLESS_OPTIONS:
            return None
    if rest and rest[0].value == "--" and manager != "pnpm":
        rest = rest[1:]
    file = folder / (place.value if place else "") / "package.json"
    scripts = _texts(table(file, "scripts"))
    match names:
        case ["run" | "run-script", name]:
            pass
        case ["test" | "t"]:
            name = "test"
        case [name] if manager != "npm" and name not in _OWN_COMMANDS:
            pass
        case _:
            return None
    if name not in scripts:
        return None
    about = {f"npm_package_{key}": text for key, text in _texts(table(file)).items() if key in ("name", "version")}
    return ScriptCall(words, at, manager, name, rest, place, scripts, {"npm_lifecycle_event": name, **about})


def _texts(found: dict[str, Any] | None) -> dict[str, str]:
    return {key: text for key, text in (found or {}).items() if isinstance(text, str)}
