"""The checks for a Node project. Together they run every step of its test script, and each runner writes a report."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field, ValidationError

from mendloop.daemon.setup.runners import ProposedCheck
from mendloop.events.base import Frozen, InputError, explain
from mendloop.workers.runners.call import Call, Runner
from mendloop.workers.runners.known import jest, mocha, playwright, vitest
from mendloop.workers.runners.known import node as node_test
from mendloop.workers.runners.manifests import manifest
from mendloop.workers.runners.recognise import recognise
from mendloop.workers.runners.scripts import script_call
from mendloop.workers.runners.shell import ShellError, Step, steps
from mendloop.workers.runners.wrappers import programs


@dataclass(frozen=True)
class Tool:
    write_report: Callable[[Call], None]
    report_name: str
    package: str = ""
    usual_script: str = ""


_TOOLS = {
    vitest.VITEST: Tool(vitest.write_report, "vitest.xml", "vitest", "vitest"),
    jest.JEST: Tool(jest.write_report, "jest.json", "jest", "jest"),
    mocha.MOCHA: Tool(mocha.write_report, "mocha.xml", "mocha", "mocha"),
    node_test.NODE: Tool(node_test.write_report, "node.xml"),
    playwright.PLAYWRIGHT: Tool(playwright.write_report, "playwright.json", "@playwright/test", "playwright test"),
}
_EXECUTE = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn run"}
_LAUNCHERS = ("node", "npx", *_EXECUTE)
_SHELL_BUILTINS = ("cd", "export", "unset", "set", "exit", "exec", "time", "echo", "true", ":", ".")
_LINTERS = ("eslint", "prettier", "standard", "xo", "biome", "oxlint", "stylelint", "tsd")
_LINT_SCRIPT = re.compile(r"(.*:)?(lint|type-?check|check-?types|format|prettier)\b")
_MAX_DEPTH = 8  # of scripts that call scripts


class Package(Frozen):
    scripts: dict[str, object] = Field(default_factory=dict)
    dependencies: dict[str, object] = Field(default_factory=dict)
    development: dict[str, object] = Field(default_factory=dict, alias="devDependencies")
    manager: str = Field(default="", alias="packageManager")


def node(root: Path) -> Iterator[ProposedCheck]:
    if not (text := manifest(root / "package.json")):
        return
    try:
        package = Package.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"package.json: {explain(error)}") from None
    locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    chosen = (name for name, lock in locks.items() if package.manager.startswith(name) or (root / lock).exists())
    writer = _Writer(root, next(chosen, "npm"))
    script = package.scripts.get("test")
    has_script = isinstance(script, str) and script.strip() and "no test specified" not in script
    scripted = list(writer.checks(f"{writer.manager} test")) if has_script else []
    yield from scripted
    # A unit runner that the test script does not use is a leftover. Playwright usually has a script of its own.
    used = {check.name for check in scripted if check.report_name}
    for runner, tool in _TOOLS.items():
        wanted = runner.name not in used and (runner is playwright.PLAYWRIGHT or not used)
        if wanted and tool.package in package.dependencies | package.development:
            yield from writer.checks(tool.usual_script)


@dataclass(frozen=True)
class _Writer:
    """Turns a package's scripts into check commands."""

    root: Path
    manager: str

    def checks(self, line: str) -> Iterator[ProposedCheck]:
        """One for each runner, after the steps that prepare for it, and one for the steps that those leave out."""
        others: list[str] = []
        preparations: list[str] = []
        left_out = False
        for step, folder in self._flattened(steps(line), self.root):
            if found := self._runner(step, folder):
                runner, call = found
                runner.drop_shortcuts(call)
                _TOOLS[runner].write_report(call)
                command = self._text(replace(step, words=[*call.head, *call.arguments]))
                yield ProposedCheck(runner.name, " && ".join([*preparations, command]), _TOOLS[runner].report_name)
                left_out = others != preparations
                continue
            others.append(self._text(step))
            left_out = True
            if not _only_inspects(step):  # a lint error must not keep the tests from running
                preparations.append(others[-1])
        if left_out:
            command = " && ".join(others)
            yield ProposedCheck(line if command == line else f"the other steps of {line}", command)

    def _flattened(self, chain: Sequence[Step], folder: Path, depth: int = 0) -> Iterator[tuple[Step, Path]]:
        """Each step with its folder. A script is replaced by its own steps if a runner is among them."""
        for step in chain:
            inner = list(self._flattened(_script_steps(step, folder), folder, depth + 1)) if depth < _MAX_DEPTH else []
            has_runner = any(self._runner(inner_step, place) for inner_step, place in inner)
            # A script's `cd` ends with the script, but among our steps it would hold for those that follow.
            cd_would_leak = step is not chain[-1] and any(_is_cd(inner_step) for inner_step, _ in inner)
            if has_runner and not cd_would_leak:
                yield from inner
            else:
                yield step, folder
            if _is_cd(step):
                folder /= step.words[-1].value

    def _runner(self, step: Step, folder: Path) -> tuple[Runner, Call] | None:
        found = recognise(step.words, folder, self.root, {})
        return found if found and found[0] in _TOOLS else None

    def _text(self, step: Step) -> str:
        """Outside a script, a package's program has to be started through the package manager."""
        words = [word.text for word in step.words]
        for at, _ in programs(step.words):
            if self._is_packaged(words[at]):
                words.insert(at, _EXECUTE[self.manager])
                break
            if words[at] in _LAUNCHERS:
                break
        return " ".join([*words, *step.redirects])

    def _is_packaged(self, program: str) -> bool:
        if "/" in program or program in _LAUNCHERS or program in _SHELL_BUILTINS:
            return False
        is_runner = any(program in tool.usual_script.split()[:1] for tool in _TOOLS.values())
        return is_runner or (self.root / "node_modules/.bin" / program).exists() or not shutil.which(program)


def _script_steps(step: Step, folder: Path) -> list[Step]:
    """The steps of the script that this one calls. Empty where they would not mean the same outside the script."""
    script = script_call(step.words, folder)
    if not script or script.place or step.redirects or "npm_" in script.line:
        return []
    before, after = ([f"{script.manager} run {name}" for name in script.hooks(prefix)] for prefix in ("pre", "post"))
    try:
        found = steps(" && ".join([*before, script.line, *after]))
    except ShellError:
        return []
    if any(operator not in ("&&", ";", "\n") for inner_step in found for operator in inner_step.after):
        return []
    return [replace(inner_step, words=[*step.words[: script.at], *inner_step.words]) for inner_step in found]


def _is_cd(step: Step) -> bool:
    return bool(step.words) and step.words[0].value == "cd"


def _only_inspects(step: Step) -> bool:
    for _, (program, *arguments) in programs(step.words):
        if program in _LINTERS or "--noEmit" in arguments:
            return True
        if program in _EXECUTE and any(map(_LINT_SCRIPT.match, arguments[:2])):
            return True
    return False
