"""kill -9 of each part and of all, also in the middle of a repair."""

import random
import signal
import sys
import time

import psutil
import pytest

from support.faults import FaultyMachine, family, is_alive, needs_redis, send
from support.programs import MENDLOOP

pytestmark = needs_redis

# It edits, detaches a writer with no environment and one with no parent, and then hangs.
HANGS = """\
echo "# half an edit" >> calc.py
setsid env -i sh -c 'echo $$ > "$1/bare"; while :; do sleep 0.05; done' sh "$1" &
(setsid sh -c 'echo $$ > "$1/orphan"; while :; do sleep 0.05; done' sh "$1" &)
while :; do sleep 0.05; done
"""
STUCK_ONCE = """\
import pathlib, sys, time
from mendloop.daemon.cli import main
from mendloop.workers.jobs import perform
if not (stuck := pathlib.Path(sys.argv.pop(1))).exists():
    perform.STUCK_SECONDS, perform.read.read = 1, lambda *_: (stuck.touch(), time.sleep(600))
main()
"""


def detached(project):
    files = [project.control / "bare", project.control / "orphan"]
    project.until(lambda: all(file.exists() and file.read_text() for file in files))
    return [psutil.Process(int(file.read_text())) for file in files]


@pytest.mark.slow
def test_a_killed_worker_or_redis_is_replaced_and_loses_nothing(tmp_path):
    with FaultyMachine(tmp_path).with_gated_triager() as project:
        up = project.start("up")
        project.hold_a_triage("worker-killed").kill()
        project.until(lambda: project.events("job_failed"))
        project.let_go()
        project.triaged("worker-killed")

        project.hold_a_triage("redis-killed")
        send([child for child in up.children() if child.name() == "redis-server"], signal.SIGKILL)
        project.drop("meanwhile")
        project.let_go()
        project.triaged("redis-killed", "meanwhile")
        project.until(lambda: "Redis ended with code -9; starting it again" in project.printed())

        second = project.cli("up")
        assert second.returncode == 2
        assert f"already running in this project, as process {up.pid}" in second.stderr
        project.drop("after")
        project.assert_sound()
        assert [event["error"] for event in project.events("job_failed")] == ["its worker died"]

        send(watchdogs := project.processes("mendloop-watchdog"), signal.SIGKILL)
        project.until(lambda: len(set(project.processes("mendloop-watchdog")) - set(watchdogs)) == 3)
        project.drop("briefed")
        project.triaged("briefed")
        up.kill()
        project.until(lambda: not project.processes())


@pytest.mark.slow
def test_a_redis_that_was_left_behind_is_ended_by_the_next_start(tmp_path):
    with FaultyMachine(tmp_path) as project:
        project.start("up")
        [orphan] = project.processes("redis-server")
        for number in (signal.SIGSTOP, signal.SIGKILL):
            send([process for process in project.processes() if process != orphan], number)
        project.start("up")
        project.until(lambda: not is_alive(orphan))
        project.drop("red")
        project.assert_sound()


@pytest.mark.parametrize(
    "victim",
    [
        "up",
        "worker",
        pytest.param("everything", marks=pytest.mark.slow),
        pytest.param("up with a local pool", marks=pytest.mark.slow),
    ],
)
def test_an_interrupted_repair_spends_its_round_and_leaves_nothing_behind(tmp_path, victim):
    with FaultyMachine(tmp_path, redis="pool" not in victim).with_bug() as project:
        (project.control / "1.sh").write_text(HANGS)
        up = project.start("up")
        assert ("a local pool" in project.printed()) == ("pool" in victim)
        project.drop("red")
        doomed = detached(project)
        if victim == "worker":
            send(project.workers(), signal.SIGKILL)
        else:
            doomed += family(up)
            project.kill_everything(also=doomed) if victim == "everything" else up.kill()
            project.until(lambda: not project.processes())
        project.until(lambda: not any(map(is_alive, doomed)))
        if victim != "worker":
            project.start("up")

        project.until(lambda: project.events("bug_closed"))
        project.assert_sound()
        bug = project.state.bugs["B1"]
        assert "was interrupted" in bug.rounds[0].why and "half an edit" not in (project.root / "calc.py").read_text()
        assert (bug.reason, len(bug.rounds), project.agent_calls) == ("fixed", 2, 2)


@pytest.mark.slow
def test_a_repair_outlives_a_killed_daemon_and_is_not_run_again(tmp_path):
    with FaultyMachine(tmp_path).with_bug() as project:
        (project.control / "1.sh").write_text('until [ -e "$1/go" ]; do sleep 0.05; done')
        project.spawn(*MENDLOOP, "broker")
        project.spawn(*MENDLOOP, "worker")
        daemon = project.start("daemon")
        project.drop("red")
        project.until((project.control / "calls").exists)
        daemon.kill()
        project.start("daemon")
        (project.control / "go").touch()

        project.until(lambda: project.events("bug_closed"))
        project.assert_sound()
        assert (project.state.bugs["B1"].reason, project.agent_calls) == ("fixed", 1)
        assert not project.events("job_failed")

        # Nor is it when the log has lost its end.
        project.kill_everything()
        lines, [request] = project.layout.log.read_bytes().splitlines(keepends=True), project.events("repair_requested")
        project.layout.log.write_bytes(b"".join(lines[: request["seq"]]) + lines[request["seq"]][:50])
        project.start("up")
        project.until(lambda: project.events("bug_closed"))
        project.assert_sound()
        assert (project.state.bugs["B1"].reason, project.agent_calls) == ("external", 1)  # the landing was forgotten
        assert "The log ended in half a line" in project.printed()


@pytest.mark.slow
def test_a_worker_that_is_stuck_in_a_job_starts_afresh(tmp_path):
    with FaultyMachine(tmp_path) as project:
        project.spawn(*MENDLOOP, "broker")
        worker = project.spawn(sys.executable, "-P", "-c", STUCK_ONCE, project.control / "stuck", "worker")
        project.start("daemon")
        project.drop("red")
        project.assert_sound()
        assert len(project.events("job_failed")) == 1 and worker.poll() is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_kills_at_random_moments(tmp_path, seed):
    rng = random.Random(seed)
    with FaultyMachine(tmp_path).with_bug() as project:
        for call in range(1, 20):
            (project.control / f"{call}.sh").write_text("sleep 0.3")
        for number in range(8):
            up = project.start("up")
            (project.root / "calc.py").write_text("def add(a, b):\n    return a - b\n")
            project.drop(f"run-{number}")
            project.until(lambda: len(project.events("report_read")) > number)  # noqa: B023
            time.sleep(rng.random())
            if part := rng.choice(("", "mendloop.daemon worker", "redis-server")):
                send(project.processes(part), signal.SIGKILL)
            project.kill_everything() if rng.random() < 0.5 else up.kill()
            project.until(lambda: not project.processes())
        project.start("up")
        project.assert_sound()
        project.until(lambda: all(bug.closed or bug.waiting for bug in project.state.bugs.values()))
        assert project.agent_calls <= len(project.events("repair_requested"))
        assert project.events("job_failed"), "no kill came in the middle of a job"
