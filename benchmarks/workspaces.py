"""What a workspace costs beside `cp -a` and `git checkout` of the same project: python benchmarks/workspaces.py

The project has 10,000 files in 500 folders, and 30,000 more in node_modules. Three files change each time, and the
figures are medians.
"""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from _stage import report, write

from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

FILES, INSTALLED_PER_FILE, FILES_PER_FOLDER, CHANGED_FILES = 10_000, 3, 20, 3
FIRST_REPEATS, REPEATS = 3, 11
SETTLE_SECONDS = 1.1  # git reads a file again while its time is as fresh as the index's

Times = dict[str, list[float]]


def run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True)


def git(folder: Path, *arguments: str) -> None:
    run(folder, "git", "-c", "user.name=dev", "-c", "user.email=dev@example.test", "-c", "gc.auto=0", *arguments)


def make_project(root: Path, count: int) -> list[Path]:
    files = [root / f"src/p{n // 500}/m{n // FILES_PER_FOLDER}/f{n}.js" for n in range(count)]
    installed = [root / f"node_modules/p{n // FILES_PER_FOLDER}/f{n}.js" for n in range(count * INSTALLED_PER_FILE)]
    for number, file in enumerate(files + installed):
        write(file, f"exports.value = {number};\n" * 40)
    write(root / ".gitignore", "node_modules/\n.env\n")
    write(root / ".env", "PORT=8000\n")
    git(root, "init", "-qb", "main")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    git(root, "gc", "-q")  # as in a clone; loose objects would give `cp -a` more to copy
    return files


def timed(times: Times, name: str, action: Callable[[], object]) -> None:
    start = time.perf_counter()
    action()
    times.setdefault(name, []).append(time.perf_counter() - start)


def time_a_job(times: Times, name: str, root: Path, number: int) -> None:
    """All is made anew, as in a job, so that nothing is remembered in the process."""
    tree, looks = Tree(root), []
    timed(times, f"look before {name}", lambda: looks.append(Surroundings(tree)))
    workspace = Workspace(tree, looks[0], WorkspaceSettings(), number)
    timed(times, name, partial(workspace.check_out, looks[0].snapshot.content))


def measure(scratch: Path, count: int) -> dict[str, float]:
    """The median seconds of each action. Ours and the reference take turns."""
    root, times = scratch / "home/code/shop", Times()
    files = make_project(root, count)
    for number in range(FIRST_REPEATS):
        os.sync()  # or one side would wait for the other's writes
        timed(times, "cp", partial(run, scratch, "cp", "-a", root, f"copy{number}"))
        os.sync()
        time_a_job(times, "first", root, number)
    os.sync()
    for repeat in range(REPEATS):
        for file in files[repeat :: count // CHANGED_FILES][:CHANGED_FILES]:
            file.write_text(f"exports.value = 'edit {repeat}';\n")
        git(root, "commit", "-qam", "Edit")
        git(scratch / "copy0", "fetch", "-q", str(root), "main")
        time.sleep(SETTLE_SECONDS if repeat < 2 else 0)
        timed(times, "checkout", partial(git, scratch / "copy0", "checkout", "-q", "FETCH_HEAD"))
        time_a_job(times, "used", root, 0)
        timed(times, "find", partial(run, root, "find", ".", "-size", "+1G"))
    return {name: statistics.median(values) for name, values in times.items()}


def main(scratch: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    os.environ.pop("VIRTUAL_ENV", None)  # ours is no part of the project
    small = measure(scratch / "small", FILES // 10)
    shutil.rmtree(scratch / "small")
    large = measure(scratch / "large", FILES)

    def compare(what: str, ours: float, reference: str, theirs: float, target: str) -> None:
        report(what, f"{ours * 1000:,.0f} ms", f"{reference} {theirs * 1000:,.0f} ms", ours / theirs, target)

    print(f"{FILES:,} files, and {FILES * INSTALLED_PER_FILE:,} in node_modules; {CHANGED_FILES} change each time")
    compare("a used workspace", large["used"], "git checkout", large["checkout"], "at most 3x")
    compare("the first workspace", large["first"], "cp -a", large["cp"], "at most 1.5x")
    look = "look before used"
    compare("each job's look at the project", large[look], "a stat of each file by find", large["find"], "none")
    for what, name in (("a used workspace", "used"), ("the first workspace", "first"), ("the look", look)):
        compare(f"growth of {what}", large[name], "a tenth of the project", small[name], "at most 10x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
