"""Recognising Node's test runners. The project's own test script supplies the options, variables and build steps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from pydantic import Field, ValidationError

from mendloop.daemon.setup.runners import Runner, manifest
from mendloop.events.base import Frozen, InputError, explain


@dataclass(frozen=True)
class Tool:
    name: str
    package: str
    program: str
    arguments: str
    report_name: str
    variable: str = ""


_TOOLS = (
    Tool("Vitest", "vitest", "vitest", "run --reporter=default --reporter=junit --outputFile={report}", "vitest.xml"),
    Tool("Jest", "jest", "jest", "--ci --json --outputFile={report}", "jest.json"),
    Tool("Mocha", "mocha", "mocha", "--reporter xunit -O output={report}", "mocha.xml"),
    Tool("node --test", "", "node", "--test --test-reporter=junit --test-reporter-destination={report}", "node.xml"),
    Tool(
        "Playwright",
        "@playwright/test",
        "playwright",
        "test --reporter=line,json",
        "playwright.json",
        variable="PLAYWRIGHT_JSON_OUTPUT_NAME={report}",
    ),
)
_WORD = re.compile(r"""&&|;|\|\|?|(?:[^\s"'&;|]|"[^"]*"|'[^']*'|&(?!&))+""")
_CALLS_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: --)?(.*)")
_BUILDS = re.compile(r"(?!.*--noEmit)(?:\S+ (?:run )?)?(?:build|compile|tsc|tsup|rollup|babel|esbuild|webpack)\b")
# Options that choose another report, stop at the first failure, rewrite snapshots or never exit.
_WITH_VALUE = r"--(?:test-)?reporters?(?:-options?|-destination)?|-[RO]|--outputFile\S*"
_UNWANTED = re.compile(
    rf" (?:(?:{_WITH_VALUE})[= ]\S+|--(?:watch\w*|bail|coverage|json|ci|run|test|update\w*)(?:=\S+)?|-[bw])(?= |$)"
)


class Package(Frozen):
    scripts: dict[str, object] = Field(default_factory=dict)
    dependencies: dict[str, object] = Field(default_factory=dict)
    development: dict[str, object] = Field(default_factory=dict, alias="devDependencies")
    manager: str = Field(default="", alias="packageManager")

    def steps(self, script: str, seen: Sequence[str] = ()) -> Iterator[list[str]]:
        """The simple commands that a script runs, as words, through the scripts that it calls."""
        if script in seen or not isinstance(text := self.scripts.get(script), str):
            return
        yield from self.steps(f"pre{script}", (*seen, script))
        words = iter(_WORD.findall(text))
        while step := list(takewhile(lambda word: word not in ("&&", ";", "|", "||"), words)):
            call = _CALLS_SCRIPT.fullmatch(" ".join(step))
            if call and not _BUILDS.match(call[0]) and (inner := list(self.steps(call[1], (*seen, script)))):
                yield from (*inner[:-1], inner[-1] + _WORD.findall(call[2]))
            else:
                yield step


def node(root: Path) -> Iterator[Runner]:
    if not (text := manifest(root / "package.json")):
        return
    try:
        package = Package.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"package.json: {explain(error)}") from None
    locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    chosen = (name for name, lock in locks.items() if package.manager.startswith(name) or (root / lock).exists())
    manager = next(chosen, "npm")
    execute = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn run"}[manager]
    steps = list(package.steps("test"))
    scripted = [tool for tool in _TOOLS if any(_runs(tool, step) for step in steps)]
    installed = [tool for tool in _TOOLS if tool.package in package.dependencies | package.development]
    # A unit runner that the test script does not use is a leftover. Playwright usually has a script of its own.
    tools = [*scripted, *(tool for tool in installed if tool not in scripted and (tool.variable or not scripted))]
    for tool in tools:
        yield Runner(tool.name, _check(tool, steps, execute), tool.report_name)
    if steps and not tools and "no test specified" not in str(package.scripts["test"]):
        yield Runner(f"{manager} test", f"{manager} test")


def _program_at(tool: Tool, step: list[str]) -> int | None:
    """Where the runner is named, after any variables and wrappers such as c8 or cross-env."""
    pattern = rf"(?:\S*/)?_?{tool.program}(?:\.[cm]?js)?"
    return next((index for index, word in enumerate(step) if re.fullmatch(pattern, word)), None)


def _runs(tool: Tool, step: list[str]) -> bool:
    return _program_at(tool, step) is not None and (bool(tool.package) or "--test" in step)


def _check(tool: Tool, steps: list[list[str]], execute: str) -> str:
    earlier = [" ".join(step) for step in takewhile(lambda step: not _runs(tool, step), steps)]
    step = steps[len(earlier)] if len(earlier) < len(steps) else []
    at = _program_at(tool, step) or 0
    variables = [word for word in step[:at] if re.match(r"[A-Z_]+=", word)]
    theirs = step[at + 1 :]
    if tool.name in ("Vitest", "Playwright") and theirs[:1] in (["run"], ["watch"], ["test"]):
        theirs = theirs[1:]
    if not tool.package:
        program = tool.program
    elif "node" in step[:at]:  # node --experimental-vm-modules node_modules/jest/bin/jest.js
        program = " ".join(step[step.index("node") : at + 1])
    else:
        program = f"{execute} {tool.program}"
    command = " ".join(filter(None, (*variables, tool.variable, program, tool.arguments)))
    # Without its build, a check would test the code as it was before the repair.
    builds = [line if _CALLS_SCRIPT.match(line) else f"{execute} {line}" for line in earlier if _BUILDS.match(line)]
    return " && ".join([*(builds if step else ()), command + _UNWANTED.sub("", " ".join(["", *theirs]))])
