"""The hook beside `mendloop status`, and the gate beside one run of the suite, on a real library.

The median of seven, on sqlparse 0.5.3. The gate already knows the base's result.
"""

import json
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from _stage import MENDLOOP, PYTEST, commit_all, download, report, timed, write

REPEATS = 7


def main(scratch: Path) -> None:
    root = download("sqlparse", "0.5.3", scratch)
    write(root / "mendloop.toml", f'check = "{PYTEST} --junitxml={{report}}"\n')
    commit_all(root)
    run = partial(subprocess.run, cwd=root, check=True, capture_output=True, text=True)

    def hook(name: str) -> None:
        run([*MENDLOOP, "hook"], input=json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(root)}))

    def gate(number: int) -> None:
        with (root / "sqlparse/utils.py").open("a") as file:
            print(f"LIMIT_{number} = {number}", file=file)
        run([*MENDLOOP, "gate"])

    hook("SessionStart")
    hooks, statuses = [], []
    for _ in range(REPEATS):
        hooks.append(timed(lambda: hook("Stop")))
        statuses.append(timed(lambda: run([*MENDLOOP, "status"])))
    gate(REPEATS)  # from now on the base is known
    gates, suites = [], []
    for number in range(REPEATS):
        gates.append(timed(partial(gate, number)))
        suites.append(timed(lambda: run(PYTEST, shell=True)))
    for measure, times, name, references, target in (
        ("The hook on an unchanged tree", hooks, "status", statuses, 2),
        ("The gate once the base is known", gates, "the suite", suites, 1.3),
    ):
        ours, theirs = statistics.median(times), statistics.median(references)
        report(measure, f"{ours:.2f} s", f"{name} {theirs:.2f} s", ours / theirs, f"at most {target}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
