"""Taking back what a job wrote in the person's tree when it dies, even by `kill -9` of all of mendloop.

The next start does the same, and records it. This is so that the tree is not left half-written until then.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import lock
from mendloop.workers.system.process import python_module
from mendloop.workers.tree import writing
from mendloop.workers.tree.snapshots import Tree

# A shell that waits for the word `done`, and runs the rollback if its pipe closes without it. It forks away from us and
# has none of our marks in its environment, so the watchdogs that kill our children do not kill it.
_WAIT = 'exec 3<&0; (read -r word <&3; [ "$word" = done ] || exec "$@") &'


@contextmanager
def rolled_back_if_killed(layout: Layout, folder: JobFolder) -> Iterator[None]:
    command = [
        "/bin/sh",
        "-c",
        _WAIT,
        "mendloop-rollback",
        *python_module(__name__),
        str(layout.root),
        folder.path.name,
    ]
    env = {name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH") if name in os.environ}
    quiet = subprocess.DEVNULL
    guard = subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
    guard.wait()  # until then the shell that has forked would tie its session to us
    try:
        yield
    finally:
        guard.communicate(b"done\n")


def _roll_back(root: str, job: str) -> None:
    layout = Layout(Path(root))
    folder = JobFolder(layout.jobs / job)
    with lock(layout.tree_lock):
        if not folder.result.exists() and folder.writes.changes():
            writing.recover(Tree.as_last_seen(layout.root), folder.writes)


if __name__ == "__main__":
    _roll_back(*sys.argv[1:])
