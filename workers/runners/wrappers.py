"""Finding the program behind variables and wrappers, as in `TZ=UTC uv run python -m pytest`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from mendloop.workers.runners.shell import Word

_PYTHON = re.compile(r"(python|pypy)[\d.]*|\$.*")
_SCRIPT_SUFFIXES = (".js", ".cjs", ".mjs")
NODE_OPTIONS = "-r --require --import --loader --experimental-loader --env-file --conditions"
_COVERAGE_OPTIONS = "-r --reporter -x --exclude -n --include --require --lines --branches --functions --statements"
_UV_OPTIONS = "--with --with-requirements --with-editable --extra --group --package --project --env-file -p --python"
# Each with its options that take a value. Any other such option hides the program, which then runs unchanged.
_WRAPPERS = {
    "env": "-u --unset",
    "exec": "",
    "command": "",
    "time": "",
    "nice": "-n",
    "timeout": "-s --signal -k --kill-after",
    "xvfb-run": "-s --server-args -n --server-num",
    "sh": "",
    "bash": "",
    "python": "-W -X",
    "coverage run": "--source --rcfile --include --omit --data-file --concurrency --context",
    "uv run": _UV_OPTIONS,
    "uvx": f"--from {_UV_OPTIONS}",
    "poetry run": "",
    "pipenv run": "",
    "pdm run": "",
    "node": NODE_OPTIONS,
    "npx": "-p --package",
    "bunx": "",
    "npm exec": "--package",
    "pnpm exec": "",
    "pnpm": "",
    "yarn exec": "",
    "yarn run": "",
    "yarn": "",
    "cross-env": "",
    "dotenv": "-e -c -v",
    "c8": _COVERAGE_OPTIONS,
    "nyc": _COVERAGE_OPTIONS,
}


def program_name(word: str) -> str:
    """Without its folder, version or suffix: `python` for .venv/bin/python3.12, and `jest` for bin/jest.js."""
    path = PurePosixPath(PurePosixPath(word).name.partition("@")[0])
    if _PYTHON.fullmatch(path.name):
        return "python"
    return path.stem if path.suffix in _SCRIPT_SUFFIXES else path.name


def programs(words: Sequence[Word]) -> Iterator[tuple[int, list[str]]]:
    """Each program that starts the next, outermost first: its place, and its name followed by the remaining words."""
    values, at = [word.value for word in words], 0
    while at < len(words):
        if words[at].assigns:
            at += 1
            continue
        command = [program_name(values[at]), *values[at + 1 :]]
        yield at, command
        wrapper = next((name for name in (" ".join(command[:2]), command[0]) if name in _WRAPPERS), None)
        if not wrapper:
            return
        at += len(wrapper.split())
        while at < len(words) and values[at].startswith("-"):
            if values[at] in ("-c", "--call") and wrapper != "dotenv":  # what follows is code, not a program
                return
            at += 2 if values[at] in _WRAPPERS[wrapper].split() else 1
        if wrapper == "timeout":
            at += 1  # the duration
