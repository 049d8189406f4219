"""Beside a dev server: from a save to its bug, watching a large project, and a server that prints a lot.

The suite has 30 modules of one second each, and the figure is the median of three saves. The large project has 100,000
files in 2,000 folders, and is watched for 60 s after its first check. The server prints 100 MB in ten seconds.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from _stage import MENDLOOP, PYTEST, commit_all, cpu_share, logged, megabytes, report, running, timed, wait_for, write

MODULES, TEST_SECONDS, SAVES = 30, 1, 3
FILES, FILES_PER_FOLDER, IDLE_SECONDS = 100_000, 50, 60
CONFIG = f'check = "{PYTEST} --junitxml={{report}}"\non_save = true\n'
SERVER = """\
import pathlib, sys, time
line = '127.0.0.1 - - [01/Jan/2026 10:00:00] "GET /items?page=1 HTTP/1.1" 200 -'.ljust(99) + "\\n"
began = time.perf_counter()
for _ in range(1_000):
    sys.stdout.write(line * 1_000)
    time.sleep(0.01)
pathlib.Path(sys.argv[1]).write_text(str(time.perf_counter() - began))
"""


def save_to_bug(root: Path) -> None:
    for number in range(MODULES):
        write(root / f"m{number}.py", "VALUE = 1\n")
        test = f"def test_value():\n    time.sleep({TEST_SECONDS})\n    assert m{number}.VALUE == 1\n"
        write(root / f"test_m{number}.py", f"import time\nimport m{number}\n\n{test}")
    write(root / "mendloop.toml", f"{CONFIG}[search]\nruns = 0\n")
    commit_all(root)
    by_hand = partial(subprocess.run, f"{PYTEST} test_m0.py", shell=True, cwd=root, capture_output=True, check=True)
    theirs, times = statistics.median(timed(by_hand) for _ in range(5)), []
    subprocess.run([*MENDLOOP, "run"], cwd=root, check=True, capture_output=True)  # proves the copy
    with running([*MENDLOOP, "up"], root, "ready"):
        for number in range(SAVES + 1):
            time.sleep(2)
            write(root / f"m{number}.py", "VALUE = 2\n")
            times.append(timed(partial(wait_for, lambda number=number: logged(root, "bug_opened") > number)))
            checks = logged(root, "check_finished")
            write(root / f"m{number}.py", "VALUE = 1\n")
            wait_for(lambda checks=checks: logged(root, "check_finished") > checks)
    ours = statistics.median(times[1:])
    report("From a save to its bug", f"{ours:.2f} s", f"that test file {theirs:.2f} s", ours / theirs, "at most 1.3x")


def watching(root: Path) -> None:
    for number in range(FILES):
        write(root / f"src/p{number // FILES_PER_FOLDER}/f{number}.js", f"exports.value = {number};\n")
    for number in range(1_000):
        write(root / f"node_modules/p{number}/index.js", "")
    write(root / ".gitignore", "node_modules/\n")
    write(root / "mendloop.toml", 'check = "grep -q exports src/p0/f0.js"\non_save = true\n')
    commit_all(root)
    with running([*MENDLOOP, "up"], root, "ready") as up:
        wait_for(lambda: logged(root, "phase_completed"), 1)
        time.sleep(5)
        share = cpu_share(psutil.Process(up.pid), IDLE_SECONDS)
        watches = sum(info.read_text().count("inotify wd:") for info in Path(f"/proc/{up.pid}/fdinfo").iterdir())
    folders = FILES // FILES_PER_FOLDER + 2
    print(f"Watching {FILES:,} files: {share:.2%} of a core (target 0.5%); {watches} watches for {folders} folders")


def loud_server(root: Path) -> None:
    write(root / "server.py", SERVER)
    subprocess.run([sys.executable, "server.py", "alone"], cwd=root, stdout=subprocess.DEVNULL, check=True)
    command = [*MENDLOOP, "up", "--", sys.executable, "server.py", "beside"]
    up = psutil.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        time.sleep(4)
        early = megabytes(up)
        wait_for((root / "beside").exists, 0.2)
        late = megabytes(up)
    finally:
        up.terminate()
        up.wait()
    ours, theirs = (float((root / name).read_text()) for name in ("beside", "alone"))
    report("A server that prints 100 MB", f"{ours:.1f} s", f"alone {theirs:.1f} s", ours / theirs, "at most 1.1x")
    print(f"Memory meanwhile: from {early:.0f} to {late:.0f} MB PSS")


if __name__ == "__main__":
    for measure in (save_to_bug, watching, loud_server):
        with tempfile.TemporaryDirectory() as temporary:
            measure(Path(temporary).resolve())
