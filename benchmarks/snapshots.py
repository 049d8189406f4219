"""What a snapshot of 10,000 files costs beside `git add -A` of the same tree: python benchmarks/snapshots.py

The files are in 500 folders. The figures are medians of 15, with nothing changed and with three files changed.
"""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from mendloop.workers.tree.snapshots import Tree

FOLDERS, FILES_PER_FOLDER, REPEATS = 500, 20, 15


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main(root: Path) -> None:
    files = [root / f"src/p{f // 25}/m{f}/f{n}.py" for f in range(FOLDERS) for n in range(FILES_PER_FOLDER)]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"VALUE = {number}\n" * 40)
    (root / ".gitignore").write_text("__pycache__/\n.env\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    time.sleep(2.5)  # both tools read a file again while its times are this fresh

    def add() -> None:
        subprocess.run(["git", "add", "-A"], cwd=root, check=True)

    def snapshot() -> None:
        Tree(root).snapshot()  # a new Tree, so that nothing is remembered in the process

    def report(case: str, pairs: list[tuple[float, float]]) -> None:
        ours, gits = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"{case:<16} snapshot {ours * 1000:6.0f} ms   git add -A {gits * 1000:6.0f} ms   ratio {ours / gits:.2f}")

    report("first", [(seconds(snapshot), seconds(add))])
    for case, edits in (("nothing changed", 0), ("3 files changed", 3), ("3 files added", 3)):
        pairs = []
        for repeat in range(REPEATS):
            for file in files[repeat::1000][:edits]:
                target = file.with_name(f"new_{file.name}") if "added" in case else file
                target.write_text(f"VALUE = 'edit {repeat} of {file}'\n")
            pairs.append((seconds(snapshot), seconds(add)))
        report(case, pairs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
