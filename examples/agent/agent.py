"""A whole repair-bridge/v1 agent, with no model: it tries one-token edits near the suspect lines until one passes.

The protocol is all in `main`: one JSON request on stdin, one JSON reply on stdout, and logs on stderr.
For an agent of your own, keep `main` and replace `repair`.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

MAX_TRIALS = 200
FIRST_TIMEOUT_SECONDS = 120.0  # later trials get a multiple of what the quickest took
TOKEN = re.compile(r"\w+|[<>=!+-]=|->|\*\*|//|[-+*/<>]")
CONFUSED = ["< <= >", "> >= <", "== !=", "+ - *", "* / //", "+= -=", "and or", "min max", "any all", "True False"]
TESTS = re.compile(r"(^|/)(tests?/|test_|conftest)|[._]test\.")
INSTALLED = (".venv", "venv", "node_modules")


class Edit(NamedTuple):
    cost: float  # the cheapest is tried first
    file: str
    line: int
    start: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"`{self.old}` becomes `{self.new}` on line {self.line}"


def main() -> None:
    request = json.load(sys.stdin.buffer)
    edit, trials = repair(request)
    if edit:
        reply = {"status": "applied", "summary": f"trial {trials} passed: {edit}", "changed_files": [edit.file]}
    else:  # "blocked" hands the bug to a person; "failed" would ask for another round
        reply = {"status": "blocked", "summary": f"tried {trials} edits, and none passes", "changed_files": []}
    print(json.dumps({"protocol_version": "repair-bridge/v1", **reply}))


def repair(request: dict[str, Any]) -> tuple[Edit | None, int]:
    """Trials run in a copy, so that mendloop never sees their reports and a kill leaves no wrong edit behind."""
    command, prompt = request["validation_entrypoint"], request["repair_prompt_context"]["prompt_text"]
    files = [file for file in request["phase_patch_targets"] if Path(file).is_file() and not TESTS.search(file)]
    originals = {file: Path(file).read_bytes() for file in files if command}
    edits = [edit for file in originals for edit in edits_of(file, originals[file], prompt)]
    edits = sorted(edits, key=lambda edit: edit.cost)[:MAX_TRIALS]  # on a tie, the likelier file stays first
    with tempfile.TemporaryDirectory() as folder:
        copy = copy_project(Path(folder, "project"))
        timeout_seconds = FIRST_TIMEOUT_SECONDS
        for trial, edit in enumerate(edits, 1):
            print(f"trial {trial}: {edit} of {edit.file}", file=sys.stderr)
            original, began = originals[edit.file], time.monotonic()
            (copy / edit.file).write_bytes(edited(original, edit))
            # A person may be typing meanwhile, and their file is never written over.
            if passes(command, copy, timeout_seconds) and Path(edit.file).read_bytes() == original:
                Path(edit.file).write_bytes(edited(original, edit))
                return edit, trial
            (copy / edit.file).write_bytes(original)
            timeout_seconds = min(timeout_seconds, 10 + 5 * (time.monotonic() - began))
    return None, len(edits)


def edits_of(file: str, content: bytes, prompt: str) -> Iterator[Edit]:
    """An edit costs more the less likely its slip is, and the further it lies from a line that the prompt cites."""
    cited = [int(line) for line in re.findall(rf'{re.escape(file)}(?::|", line )(\d+)', prompt)]
    words = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```text\n(.*?)```", prompt))))
    answered = re.findall(r"\d+", " ".join(re.findall("They said: (.*)", prompt)))
    text = content.decode("latin-1")  # a character for each byte, so that offsets hold
    for token in TOKEN.finditer(text):
        line = text.count("\n", 0, token.start()) + 1
        distance = min((abs(line - suspect) for suspect in cited), default=20)
        if not (token[0] == "/" and text[token.end() : token.end() + 1].strip()):  # a path is no division
            for new, cost in replacements(token[0], words, answered):
                yield Edit(cost + distance, file, line, token.start(), token[0], new)


def replacements(old: str, words: set[str], answered: list[str]) -> Iterator[tuple[str, float]]:
    """What a token may have been meant to be: its near twin, a number that a person gave, or a word of the evidence."""
    yield from ((new, 1) for group in map(str.split, CONFUSED) if old in group for new in group if new != old)
    if old.isdecimal():
        yield from ((new, 0) for new in answered if new != old)
        yield from ((str(int(old) + step), 3) for step in (1, -1))
    else:
        yield from ((new, 3) for new in get_close_matches(old, words - {old}, n=2, cutoff=0.85))


def edited(original: bytes, edit: Edit) -> bytes:
    return original[: edit.start] + edit.new.encode() + original[edit.start + len(edit.old) :]


def copy_project(copy: Path) -> Path:
    shutil.copytree(".", copy, ignore=shutil.ignore_patterns(".git", ".mendloop", "__pycache__", *INSTALLED))
    (copy / ".mendloop/store").mkdir(parents=True)  # where the command may write its report
    for name in filter(os.path.exists, INSTALLED):
        (copy / name).symlink_to(Path(name).resolve())
    return copy


def passes(command: str, copy: Path, timeout_seconds: float) -> bool:
    # Python would take the last trial's bytecode for an edit of the same size, and an editable install for the copy.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": f"{copy}{os.pathsep}{copy / 'src'}"}
    with subprocess.Popen(command, shell=True, cwd=copy, env=env, stdout=sys.stderr, start_new_session=True) as trial:
        with suppress(subprocess.TimeoutExpired):  # an edit can make a loop endless
            return trial.wait(timeout_seconds) == 0
        os.killpg(trial.pid, signal.SIGKILL)
    return False


if __name__ == "__main__":
    main()
