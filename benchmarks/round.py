"""mendloop's own time in a repair round on sqlparse, beside that round's test commands. Downloads sqlparse.

The median of seven rounds on sqlparse 0.5.3. A round is from `repair_requested` to `bug_closed`, less the agent and the
test commands.
"""

import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from _stage import MENDLOOP, download, report, running, write

from mendloop.events.log.lines import Position, read
from mendloop.workers.system.layout import Layout

ROUNDS = 7
RIGHT, WRONG = "'lower', 'capitalize']", "'lower']"
SOURCE = "sqlparse/formatter.py"
AGENT = f"""\
import json, shutil
shutil.copyfile("../right.py", {SOURCE!r})
print(json.dumps(dict(status="applied", summary="Accept capitalize again.", changed_files=[{SOURCE!r}])))
"""


def one_round(library: Path, root: Path) -> tuple[float, float]:
    """From asking for the round to closing its bug: the seconds outside the agent and the tests, and in the tests."""
    shutil.copytree(library, root)
    write(root / SOURCE, (library / SOURCE).read_text().replace(RIGHT, WRONG, 1))
    python = shlex.quote(sys.executable)
    check, agent = f"{python} -m pytest tests -q --junitxml={{report}}", f"{python} ../agent.py"
    write(root / "mendloop.toml", f"check = {json.dumps(check)}\n[repair]\ncommand = {json.dumps(agent)}\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    with running([*MENDLOOP, "up"], root, "ready"):
        subprocess.run([*MENDLOOP, "run", "--mode", "repair-bridge"], cwd=root, stdout=subprocess.DEVNULL, check=True)
    events = list(read(Layout(root).log, Position()))
    last = {event.type: event for event in events}
    elapsed = (last["bug_closed"].at - last["repair_requested"].at).total_seconds()
    tests = sum(event.seconds for event in events[last["repair_requested"].seq :] if event.type == "check_finished")
    return elapsed - last["repair_finished"].seconds - tests, tests


def main(scratch: Path) -> None:
    library = download("sqlparse", "0.5.3", scratch)
    shutil.copyfile(library / SOURCE, scratch / "right.py")
    write(scratch / "agent.py", AGENT)
    rounds = [one_round(library, scratch / f"copy-{number}") for number in range(ROUNDS)]
    own, tests = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
    report("mendloop's own time in a round", f"{own:.2f} s", f"its tests {tests:.2f} s", own / tests, "at most 0.25x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
