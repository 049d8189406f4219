"""From a configured command to the line that a check runs.

A run that stops at the first failure, reuses a cached result or rewrites a snapshot proves nothing. So where a step
calls a known runner, those are switched off for this run, by options that also win over the runner's config file. The
project's files stay as they are, and so does the text of every other step.

A runner is found behind wrappers, inside `sh -c` and in package.json scripts. Makefiles, shell scripts, tox and
containers are not looked into. A step after `&&` still does not run when the one before it fails.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import Affected
from mendloop.workers.runners.recognise import assigned, recognise
from mendloop.workers.runners.scripts import nested, script_call
from mendloop.workers.runners.shell import ShellError, Word, steps, text_of
from mendloop.workers.runners.wrappers import programs

MAX_SELECTED_CHARS = 30_000  # well within what a system allows for one argument
_MAX_DEPTH = 8  # of scripts that call scripts
_MAX_LINES = 200


@dataclass(frozen=True)
class Prepared:
    line: str
    variables: dict[str, str]  # that the line refers to
    narrowed: bool  # to some of its tests


def prepare(
    command: str,
    root: Path,
    environment: Mapping[str, str],
    only: Sequence[Failure] = (),
    affected: Affected | None = None,
) -> Prepared:
    """`root` is where the command will run, and `environment` what it will inherit."""
    whole = _Rewriter(root)
    line = whole.line(command, root, environment)
    # Of two runners in one command, the one that has none of the tests could fail and keep the other from starting.
    if whole.calls == 1 and (affected or _can_be_named(only)):
        narrowing = _Rewriter(root, only, affected)
        narrow = narrowing.line(command, root, environment)
        if narrowing.narrowed:
            return Prepared(narrow, narrowing.variables, narrowed=True)
    return Prepared(line, {}, narrowed=False)


def _can_be_named(tests: Sequence[Failure]) -> bool:
    """A failure outside any test, such as an import's, has no name that a runner would take."""
    ids = "".join(test.id for test in tests)
    return all(test.kind == "test" for test in tests) and 0 < len(ids) <= MAX_SELECTED_CHARS and "\0" not in ids


@dataclass
class _Rewriter:
    root: Path
    only: Sequence[Failure] = ()
    affected: Affected | None = None
    narrowed: bool = False
    calls: int = 0
    lines: int = 0
    variables: dict[str, str] = field(default_factory=dict)

    def line(self, line: str, folder: Path, environment: Mapping[str, str], depth: int = 0) -> str:
        self.lines += 1
        try:
            found = steps(line) if depth <= _MAX_DEPTH and self.lines <= _MAX_LINES else []
        except ShellError:
            return line
        pieces, copied = [], 0
        outside: list[tuple[Path, Mapping[str, str]]] = []
        for step in found:
            for operator in step.after:
                if operator == "(":
                    outside.append((folder, environment))
                elif operator == ")" and outside:
                    folder, environment = outside.pop()
            match [word.value for word in step.words]:
                case ["cd", *_, place]:
                    folder = Path(os.path.normpath(folder / place))
                case ["export", *_]:
                    environment = {**environment, **assigned(step.words)}
            if (text := self._step(step.words, folder, environment, depth)) != text_of(step.words):
                pieces += [line[copied : step.start], " ".join([text, *step.redirects])]
                copied = step.end
        return "".join([*pieces, line[copied:]])

    def _step(self, words: list[Word], folder: Path, environment: Mapping[str, str], depth: int) -> str:
        if script := script_call(words, folder):
            inner = {**environment, **assigned(words[: script.at])}
            line = self.line(script.line, folder / script.place.value if script.place else folder, inner, depth + 1)
            return text_of(words) if line == script.line else script.running(line)
        if _is_inline_shell(words):
            line = self.line(words[-1].value, folder, {**environment, **assigned(words[:-1])}, depth + 1)
            return text_of(words) if line == words[-1].value else nested(text_of(words[:-1]), line)
        if not (found := recognise(words, folder, self.root, environment)):
            return text_of(words)
        runner, call = found
        self.calls += 1
        runner.drop_shortcuts(call)
        runner.override_settings(call)
        if self.affected:
            self.narrowed = runner.select_affected(call, self.affected)
        elif self.only:
            runner.select(call, self.only)
            self.narrowed = bool(call.data)
        self.variables |= call.data
        return call.text


def _is_inline_shell(words: list[Word]) -> bool:
    shells = (command for _, command in programs(words) if command[0] in ("sh", "bash"))
    return any(re.fullmatch(r"-[a-z]*c", "".join(command[-2:-1])) for command in shells) and words[-1].is_literal
