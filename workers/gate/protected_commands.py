"""The files that the configured commands run or obey, followed through package scripts, recipes and shell scripts.

A file that a command only works on (`ruff check app.py`, `--cov=app`) or starts in the background is the product.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

_MAX_COMMANDS = 2_000
_WRAPPER = re.compile(
    r"((\w+=\S*|env|exec|time|nice|command|if|then|else|do|!|\{|xvfb-run|cross-env|npx|bunx|uvx|c8|nyc|dotenv"
    r"|timeout( -\S+)* \S+|(uv|poetry|pipenv|pdm|hatch|rye|pixi) run|(npm|pnpm|yarn|bundle) exec)"
    r"( --(with|extra|group|python|project|package) \S+| -\S*)* )+"
)
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|py|coverage|node|tsx|ts-node|vite-node|deno|bun|ruby|perl|php|java")
_SHELLS = {"sh", "bash", "zsh", "dash", "source", "."}
_TEST_RUNNERS = {"pytest", "py.test", "unittest", "jest", "vitest", "mocha", "ava", "tap", "bats", "playwright"}
_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "invoke": ("tasks.py",),
}
_LOADS = {"-c", "--config", "--config-file", "--rcfile", "-r", "--require", "--import", "--loader", "--env-file"}
_TAKES_A_VALUE = {*_LOADS, "-W", "-X", "-p", "-k", "--cov", "--source", "--ignore", "--deselect", "-cp"}
_MOVES = {"-C", "--prefix", "--dir", "--cwd", "--directory"}
_HARNESS_FOLDER = re.compile(r"(^|/)(scripts?|tools|ci|checks?|integration|harness|qa)$")
_HOLDS_TESTS = re.compile(r"(?m)^\s*((async )?def test|@test |(describe|it|test)\()")
_RUNNER_CONFIG = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|package\.json|\.mocharc[^/]*"
    r"|(jest|vitest|vite|playwright)\.config\.\w+)$"
)
_SETUP_FILES = re.compile(
    r"\b(?:setupFiles\w*|global(?:Setup|Teardown)|test(?:Environment|Runner|Sequencer|ResultsProcessor)|reporters"
    r"""|snapshotSerializers|require|pytest_plugins)["']?\s*[:=]\s*(\[[^\]]*\]|\([^)]*\)|\S+)"""
)


class Reach:
    """`paths` and `read` give the project as it was before the round."""

    def __init__(self, commands: Iterable[str], paths: Collection[str], read: Callable[[list[str]], list[str]]) -> None:
        self.files: set[str] = set()
        self.programs: set[str] = set()
        self.import_roots = {"", "src"}
        self.doctests = False
        self._paths, self._read = paths, read
        self._seen: set[tuple[str, str]] = set()
        for command in commands:
            self._script(command, "")
        configs = sorted(path for path in paths if _RUNNER_CONFIG.search(path) and "node_modules/" not in path)
        for path, text in zip(configs, read(configs), strict=True):
            self._config(posixpath.dirname(path), _runner_tables(text) if path.endswith("package.json") else text)

    def _text(self, path: str) -> str:
        return self._read([path])[0] if path in self._paths else ""

    def _config(self, folder: str, text: str) -> None:
        self.doctests |= "--doctest" in text
        for name in (n for value in _SETUP_FILES.findall(text) for n in re.findall(r"[\w.<][\w./<>-]+", value)):
            self._loaded(name.removeprefix("<rootDir>/"), folder)
        options = " ".join(re.findall(r"addopts\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", text))
        for module in re.findall(r"""(?<![\w-])-p[\s"',]*([\w.]+)""", options):
            self._module(module, folder)
        for roots in re.findall(r"(?m)^pythonpath\s*=(.*)", text):
            self.import_roots.update(_join(folder, root) for root in re.findall(r"[\w./-]+", roots))

    def _script(self, text: str, folder: str) -> None:
        if (text, folder) in self._seen or len(self._seen) > _MAX_COMMANDS:
            return
        self._seen.add((text, folder))
        self.doctests |= "doctest" in text
        for roots in re.findall(r"PYTHONPATH=(\S+)", text):
            self.import_roots.update(_join(folder, root) for root in roots.strip("\"'").split(":"))
        for words in _commands(text):
            if words[0] == "cd":
                folder = _join(folder, words[-1]) if "$" not in words[-1] else folder
            else:
                self._command(words, folder)

    def _command(self, words: list[str], folder: str) -> None:
        program, arguments = posixpath.basename(words[0]), words[1:]
        arguments = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        options = list(pairwise(["", *arguments]))
        plain = [word for flag, word in options if word[:1] != "-" and flag not in _TAKES_A_VALUE | _MOVES]
        moved = _join(folder, next((word for flag, word in options if flag in _MOVES), ""))
        self.programs.add(program)
        if "/" in words[0]:
            self._run(words[0], folder)
        for flag, word in options:
            if flag in _LOADS and (flag[1] == "-" or program in _TEST_RUNNERS or (program, flag) == ("node", "-r")):
                self._loaded(word, folder)
            elif flag == "-p" and program in _TEST_RUNNERS:
                self._module(word, folder)
        if program in _SHELLS:
            inline = next((word for flag, word in options if re.fullmatch(r"-\w*c", flag)), None)
            for name in plain[:1] if inline is None else ():
                self._run(name, folder, shell=True)
            self._script(inline or "", folder)
        elif program in ("npm", "pnpm", "yarn") or (program == "bun" and "run" in plain):
            self._package_script([word for word in plain if word not in ("run", "run-script")], moved)
        elif program in ("run-s", "run-p", "npm-run-all"):
            for name in plain:
                self._package_script([name], folder)
        elif program in _RECIPE_FILES:
            chosen = [word for flag, word in options if flag in ("-f", "--file")]
            for name in chosen or _RECIPE_FILES[program]:
                self._recipes(_join(moved, name), [word for word in plain if word not in chosen], moved)
        elif program in ("diff", "cmp"):
            self.files.update(_join(folder, word) for word in plain)
        elif program in _TEST_RUNNERS or "--test" in arguments:
            named = (_join(folder, word.partition("::")[0]) for word in plain)
            self.files.update(path for path in named if _HOLDS_TESTS.search(self._text(path)))
        elif _INTERPRETER.fullmatch(program) or words[:2] == ["go", "run"]:
            first = next((word for word in plain if word != "run"), "")
            if ("-m", first) in options:
                self._module(first, folder)
                self._command(arguments[arguments.index(first) :], folder)
            elif first and not {"--check", "-c"}.intersection(arguments[: arguments.index(first)]):
                self._run(first, folder)

    def _run(self, name: str, folder: str, *, shell: bool = False) -> None:
        # "$(dirname "$0")/x.sh" and "$ROOT/x.sh" are known only by how they end.
        tail = "/" + re.sub(r".*\$[^/]*/", "", name)
        found = [path for path in self._paths if f"/{path}".endswith(tail)] if "$" in name else [_join(folder, name)]
        for path in found:
            self.files.add(path)
            text, home = self._text(path), posixpath.dirname(path)
            if shell or path.endswith(".sh") or re.match(r"#!.*sh\b", text):
                self._script(text, folder)
            elif path.endswith(".py"):
                self.import_roots.add(home)
            if _HARNESS_FOLDER.search(home):
                mentioned = set(re.findall(r"[\w-]+", text))
                inside = (other for other in self._paths if other.startswith(f"{home}/"))
                self.files.update(
                    other for other in inside if re.split(r"[./]", other[len(home) + 1 :])[0] in mentioned
                )

    def _loaded(self, name: str, folder: str) -> None:
        self.files.update(_join(folder, name) + suffix for suffix in ("", ".js", ".cjs", ".mjs", ".ts"))
        self._module(name, folder)

    def _module(self, module: str, folder: str) -> None:
        for root in (folder, _join(folder, "src"), *self.import_roots):
            stem = _join(root, module.replace(".", "/"))
            self.files.update((f"{stem}.py", f"{stem}/__main__.py"))
            if "." in module or f"{stem}.py" in self._paths:
                self.files.add(f"{stem}/__init__.py")  # a package would win over the module

    def _package_script(self, words: list[str], folder: str) -> None:
        with suppress(ValueError, AttributeError, TypeError):
            scripts = json.loads(self._text(_join(folder, "package.json")) or "{}").get("scripts", {})
            if words and words[0] not in scripts:
                self._command(words, folder)
            for name in (prefix + word for word in words[:1] for prefix in ("pre", "", "post")):
                self.programs.add(f"script {name}")
                self._script(scripts.get(name, ""), folder)

    def _recipes(self, path: str, targets: list[str], folder: str) -> None:
        self.files.add(path)
        text = self._text(path).replace("\r\n", "\n").replace("\\\n", " ")
        for included in re.findall(r"(?m)^-?include\s+(\S+)", text):
            self.files.add(_join(folder, included))
            text += "\n" + self._text(_join(folder, included))
        values = {"MAKE": "make", "PYTHON": "python", **dict(re.findall(r"(?m)^(\w+)\s*[:?]?=\s*(.*)", text))}
        text = re.sub(r"\$[({](\w+)[)}]", lambda variable: values.get(variable[1], ""), text)
        rules = re.findall(r"(?m)^(\w[^:=\n]*):(?!=)(.*)((?:\n+[ \t].*)*)", text)
        wanted = [target for target in targets if "=" not in target] or [names.split()[0] for names, *_ in rules[:1]]
        for target in wanted:  # grows as prerequisites are found
            for names, needs, recipe in rules:
                if target in names.split():
                    wanted += [need for need in needs.split() if need not in wanted]
                    for line in recipe.splitlines():
                        self._script(line.lstrip(" \t@-+"), folder)


def _runner_tables(package: str) -> str:
    """Elsewhere in package.json, "require" names the product's entry point."""
    with suppress(ValueError, AttributeError):
        return json.dumps([json.loads(package).get(runner) for runner in ("jest", "mocha", "ava")])
    return ""


def _join(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def _commands(script: str) -> Iterator[list[str]]:
    """The words of each command that runs in the foreground, without the wrappers before it."""
    for line in re.sub(r"\\\r?\n|\d?>&\d|&>", " ", script).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):  # an open quote
            for word in [*lexer, ";"]:
                if word.strip(";&|()"):
                    words.append(word)
                    continue
                wrappers = _WRAPPER.match("".join(f"{w.replace(' ', '_')} " for w in words))
                if word != "&" and (command := words[wrappers[0].count(" ") if wrappers else 0 :]):
                    yield command
                words = []
