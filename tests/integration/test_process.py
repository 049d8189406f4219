"""Children end with their parent, however it ends."""

import subprocess
import sys

import psutil

from mendloop.workers.system import process
from mendloop.workers.system.locks import lock
from support.faults import is_alive
from support.project import eventually

# One child loses its environment, one its parent, and one both but stays in the session.
SCATTERS = """\
python=$1
"$python" -S -c 'import os; os.setsid(); os.execve("/bin/sleep", ["sleep", "600"], {})' & echo $! >> pids
("$python" -S -c 'import os; os.setsid(); os.execv("/bin/sleep", ["sleep", "600"])' & echo $! >> pids)
("$python" -S -c 'import os; os.setpgid(0, 0); os.execve("/bin/sleep", ["sleep", "600"], {})' & echo $! >> pids)
wait
"""
PARENT = """\
import pathlib, sys
from mendloop.workers.system import locks
from mendloop.workers.system import process
here = pathlib.Path()
with process.holding(locks.lock(here / "lock")):
    process.run(["sh", "-c", sys.argv[1], "sh", sys.executable], cwd=here, stdout=here / "out", timeout_seconds=600)
"""


def scattered(folder):
    pids = (folder / "pids").read_text().split() if (folder / "pids").exists() else ()
    found = [psutil.Process(int(pid)) for pid in pids]
    return found if [child.name() for child in found] == ["sleep"] * 3 else None


def test_after_kill_9_the_lock_is_free_only_when_the_children_can_do_no_more(tmp_path):
    parent = subprocess.Popen([sys.executable, "-c", PARENT, SCATTERS], cwd=tmp_path)
    try:
        children = eventually(lambda: scattered(tmp_path))
    finally:
        parent.kill()
        parent.wait()
    with lock(tmp_path / "lock"):
        assert not any(is_alive(child) and child.status() == psutil.STATUS_SLEEPING for child in children)
    eventually(lambda: not any(map(is_alive, children)))


def test_a_cancelled_command_takes_what_it_detached_along(tmp_path):
    children = []
    ended = process.run(
        ["sh", "-c", SCATTERS, "sh", sys.executable],
        cwd=tmp_path,
        stdout=tmp_path / "out",
        timeout_seconds=600,
        cancelled=lambda: children.extend(scattered(tmp_path) or ()) or bool(children),
    )
    assert ended.stopped == "cancelled"
    eventually(lambda: not any(map(is_alive, children)))


def test_a_command_that_takes_too_long_is_killed(tmp_path):
    assert process.run("sleep 600", cwd=tmp_path, stdout=tmp_path / "out", timeout_seconds=0.1).stopped == "timeout"


def test_a_child_that_ignores_the_request_to_end_is_killed(tmp_path):
    child = process.Child("trap '' TERM; echo; sleep 600", cwd=tmp_path, stdout=subprocess.PIPE)
    with child.process.stdout as output:
        output.readline()
        child.end(0.1)
    assert child.process.returncode == -9


def test_a_command_is_not_told_the_queues_url(tmp_path, monkeypatch):
    monkeypatch.setenv("MENDLOOP_REDIS_URL", "redis://:swordfish@queue")
    process.run('echo "[$MENDLOOP_REDIS_URL]"', cwd=tmp_path, stdout=tmp_path / "out", timeout_seconds=60)
    assert (tmp_path / "out").read_text() == "[]\n"
