"""Four independent bugs and an agent that thinks for 20 seconds: four agents at once against one."""

import subprocess
import sys
import tempfile
from pathlib import Path

from _stage import MENDLOOP, PYTEST, commit_all, report, timed, write

NAMES = ("anise", "basil", "cumin", "dill")
AGENT = f"""\
import json, pathlib, sys, time
targets = json.load(sys.stdin)["phase_patch_targets"]
file = pathlib.Path(next(target for target in targets if target.removesuffix(".py") in {NAMES}))
time.sleep(20)
file.write_text(file.read_text().replace("-", "+"))
print(json.dumps({{"status": "applied", "summary": "Add.", "changed_files": [str(file)]}}))
"""


def seconds_to_repair(root: Path, agent: Path, parallel: int) -> float:
    for number, name in enumerate(NAMES):
        write(root / f"{name}.py", f"def {name}(a, b):\n    return a - b\n")
        test = f"def test_{name}():\n    assert {name}({number}, 2) == {number + 2}\n"
        write(root / f"test_{name}.py", f"from {name} import {name}\n\n{test}")
    repair = f'[repair]\ncommand = "{sys.executable} {agent}"\nparallel = {parallel}\n'
    write(root / "mendloop.toml", f'check = "{PYTEST} --junitxml={{report}}"\n{repair}')
    commit_all(root)
    command = [*MENDLOOP, "run", "--mode", "repair-bridge"]
    return timed(lambda: subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL))


def main(scratch: Path) -> None:
    write(agent := scratch / "agent.py", AGENT)
    one, four = (seconds_to_repair(scratch / str(parallel), agent, parallel) for parallel in (1, 4))
    report("Four bugs, four agents at once", f"{four:.0f} s", f"one at a time {one:.0f} s", four / one, "at most 0.4x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
