"""The search for one fault among the real changes between two releases of sqlparse. Downloads both.

There are seven seeded faults, searched one at a time. Four of each search's runs confirm that the test is steady.
"""

import json
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from _stage import MENDLOOP, download, report, write

from mendloop.events.log.lines import Position, read
from mendloop.workers.system.layout import Layout

FAULTS = 7
SLIPS = {" == ": " != ", " and ": " or ", " + 1": " - 1", " is not None": " is None", " not in ": " in "}
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "tests"]


def commit_earlier(root: Path, earlier: Path, later: Path) -> None:
    """The earlier source with the later tests, less those that it fails. The later source is left uncommitted."""
    shutil.copytree(later, root)
    shutil.copytree(earlier / "sqlparse", root / "sqlparse", dirs_exist_ok=True)
    printed = subprocess.run([*PYTEST, "--continue-on-collection-errors"], cwd=root, capture_output=True, text=True)
    red = sorted(set(re.findall(r"^(?:FAILED|ERROR) ([^\s\[]+)", printed.stdout, re.MULTILINE)))
    left_out = [f"--deselect={test}" if "::" in test else f"--ignore={test}" for test in red]
    write(root / "mendloop.toml", f"check = {json.dumps(shlex.join([*PYTEST, *left_out]) + ' --junitxml={report}')}\n")
    write(root / ".gitignore", "__pycache__/\n.pytest_cache/\n")
    for command in ("init -q", "add -A", "-c user.name=dev -c user.email=dev@example.test commit -qm Earlier"):
        subprocess.run(["git", *command.split()], cwd=root, check=True)
    shutil.copytree(later / "sqlparse", root / "sqlparse", dirs_exist_ok=True)


def slips(library: Path) -> list[tuple[str, int, str]]:
    """Each as a file, a line and its new text, in a seeded order."""
    found = [
        (file.relative_to(library).as_posix(), number, line.replace(right, wrong, 1))
        for file in sorted(library.glob("sqlparse/**/*.py"))
        for number, line in enumerate(file.read_text().splitlines(keepends=True), 1)
        for right, wrong in SLIPS.items()
        if right in line and line.lstrip().startswith(("if ", "elif ", "return ", "while "))
    ]
    return random.Random(1).sample(found, len(found))


def searches(start: Path, scratch: Path) -> Iterator[tuple[bool, int, float, float]]:
    """For each slip that fails a test: whether it was named, the runs, and the seconds outside and inside those."""
    for attempt, (path, number, text) in enumerate(slips(start)):
        root = shutil.copytree(start, scratch / f"fault-{attempt}")
        lines = (root / path).read_text().splitlines(keepends=True)
        write(root / path, "".join([*lines[: number - 1], text, *lines[number:]]))
        subprocess.run([*MENDLOOP, "run"], cwd=root, stdout=subprocess.DEVNULL, check=False)
        events = {event.type: event for event in read(Layout(root).log, Position())}
        if done := events.get("search_finished"):
            hunks = done.causes[0].hunks if done.causes[0].kind == "change" else ()
            named = any(hunk.file == path and 0 <= number - hunk.line < hunk.lines for hunk in hunks)
            elapsed = (done.at - events["search_requested"].at).total_seconds()
            yield named, sum(len(cause.runs) for cause in done.causes), elapsed - done.seconds, done.seconds


def main(scratch: Path) -> None:
    commit_earlier(scratch / "start", download("sqlparse", "0.4.4", scratch), download("sqlparse", "0.5.3", scratch))
    named, runs, own, tests = zip(*islice(searches(scratch / "start", scratch), FAULTS), strict=True)
    print(
        f"{sum(named)} of {FAULTS} faults named, in {sorted(runs)} runs: median {statistics.median(runs)} (target 10)"
    )
    ratio = sum(own) / sum(tests)
    report("mendloop's own time in the searches", f"{sum(own):.1f} s", f"{sum(tests):.1f} s", ratio, "at most 0.25x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
