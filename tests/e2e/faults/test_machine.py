"""The machine sleeps, fills its disk, and changes its mind about the time. The project is moved."""

import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from support.faults import FaultyMachine, family, needs_redis, send
from support.programs import write_files

pytestmark = needs_redis

WITH_A_MOVABLE_CLOCK = """\
import pathlib, sys, time
real, offset = time.time, pathlib.Path(sys.argv.pop(1))
time.time = lambda: real() + float(offset.read_text() or 0)
from mendloop.daemon.cli import main
main()
"""


@pytest.mark.parametrize("seconds", [1, pytest.param(60, marks=pytest.mark.slow)])
def test_sleep_and_a_clock_that_jumps(tmp_path, seconds):
    with FaultyMachine(tmp_path).with_gated_triager() as project:
        (offset := project.control / "offset").write_text("0")
        up = project.start("up", program=[sys.executable, "-P", "-c", WITH_A_MOVABLE_CLOCK, offset])
        project.hold_a_triage("before")
        asleep = family(up)
        send(asleep, signal.SIGSTOP)
        project.drop("during")
        time.sleep(seconds)
        offset.write_text(str(400 * 86_400))
        send(asleep, signal.SIGCONT)
        project.let_go()
        project.triaged("before", "during")
        offset.write_text(str(-400 * 86_400))
        project.drop("back-in-time")
        project.assert_sound()
        times = [event["at"] for event in project.events("report_seen")]
        assert times[2] < times[0] < times[1]
        assert not project.events("job_failed")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("may not mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))
    return disk / "ballast"


def test_a_full_disk(tmp_path, small_disk):
    with FaultyMachine(tmp_path, root=small_disk / "project").with_gated_triager() as project:
        up = project.start("up")
        project.hold_a_triage("ends-on-a-full-disk")
        write_files(small_disk, {f"ready/run-{number}/result.json": '{"failures": ["a"]}' for number in range(20)})
        ballast = fill(small_disk)
        project.let_go()
        for folder in list((small_disk / "ready").iterdir()):
            folder.rename(project.root / "integration/runs" / folder.name)
        project.until(lambda: "No space left on device. Nothing is lost" in project.printed())
        assert project.cli("status").returncode == 0
        # Room that comes back a little at a time lets jobs start that cannot end.
        for _ in range(20):
            with ballast.open("ab") as file:
                file.truncate(file.tell() - 8192)
            time.sleep(0.1)
        ballast.unlink()
        project.assert_sound()
        assert up.poll() is None
        assert not project.events("job_failed")
        assert all(found.ok is False for bug in project.state.bugs.values() if (found := bug.diagnosis.assessment))


@pytest.mark.slow
def test_a_disk_that_fills_during_a_repair(tmp_path, small_disk):
    with FaultyMachine(tmp_path, root=small_disk / "project").with_bug() as project:
        (project.control / "1.sh").write_text('until [ -e "$1/go" ]; do sleep 0.05; done')
        project.start("up")
        project.drop("red")
        project.until((project.control / "calls").exists)
        ballast = fill(small_disk)
        (project.control / "go").touch()
        time.sleep(5)
        ballast.unlink()
        project.until(lambda: project.events("bug_closed"))
        project.assert_sound()
        assert project.state.bugs["B1"].reason == "fixed"
        assert project.agent_calls == len(project.events("repair_requested"))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
def test_a_log_that_may_not_grow(tmp_path):
    with FaultyMachine(tmp_path, redis=False) as project:
        up = project.start("up")
        usual = resource.prlimit(up.pid, resource.RLIMIT_FSIZE)
        limit = project.layout.log.stat().st_size + 100
        resource.prlimit(up.pid, resource.RLIMIT_FSIZE, (limit, usual[1]))
        project.drop("red")
        project.until(lambda: project.layout.log.stat().st_size == limit)
        assert not list(project.layout.jobs.iterdir()), "nothing is dispatched before it is in the log"
        resource.prlimit(up.pid, resource.RLIMIT_FSIZE, usual)
        project.assert_sound()


def paused_in_a_round(project):
    (project.control / "1.sh").write_text('pwd > "$1/copy"; until [ -e "$1/go" ]; do sleep 0.05; done')
    up = project.start("up")
    project.drop("red")
    project.until(lambda: (project.control / "copy").exists() and (project.control / "copy").read_text())
    return up


def test_a_project_that_is_renamed_during_a_round_does_not_come_back(tmp_path):
    with FaultyMachine(tmp_path).with_bug() as project:
        up = paused_in_a_round(project)
        project.root.rename(tmp_path / "renamed")
        (project.control / "go").touch()
        project.until(lambda: up.poll() is not None and not project.processes())
        assert "was removed or moved" in project.printed() and not project.root.exists()


def test_a_cache_that_is_deleted_during_a_round_is_no_patch_that_deletes_everything(tmp_path):
    with FaultyMachine(tmp_path).with_bug() as project:
        paused_in_a_round(project)
        shutil.rmtree(tmp_path / ".cache")
        (project.control / "go").touch()
        project.until(lambda: project.events("bug_closed"))
        assert "was deleted while it was in use" in project.printed()
        assert (project.state.bugs["B1"].reason, project.state.bugs["B1"].latest.patch.files) == ("fixed", ("calc.py",))
