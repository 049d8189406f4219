"""An external Redis that is flushed, restarted, frozen, away, shared, and written to by others."""

import os
import signal
import time

import pytest

from mendloop.daemon.queue.delivery import QueueNames, rq_queue
from support.faults import FaultyMachine, Server, needs_redis
from support.programs import write_files

pytestmark = needs_redis


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("r")) as server:
        yield server


@pytest.fixture(scope="module")
def running(tmp_path_factory, server):
    with FaultyMachine(tmp_path_factory.mktemp("one")).with_gated_triager() as project:
        os.utime(old := write_files(project.layout.blobs, {"old": ""}) / "old", (0, 0))
        project.start("up", env={"MENDLOOP_REDIS_URL": server.url})
        yield project
        project.until(lambda: not old.exists())  # this daemon lives long enough to prune


@pytest.fixture
def project(running):
    yield running
    running.assert_sound()
    assert not running.events("job_failed")


def test_flushed_with_jobs_waiting_and_running(project, server):
    project.hold_a_triage("running")
    for number in range(4):
        project.drop(f"waiting-{number}")
    project.until(lambda: len(project.state.jobs) == 5)
    project.until(lambda: server.client.llen(f"rq:queue:{QueueNames(project.layout).triage}") >= 3)
    server.client.flushall()
    project.let_go()


@pytest.mark.parametrize("seconds", [0, pytest.param(60, marks=pytest.mark.slow)])
def test_away_and_back(project, server, seconds):
    project.hold_a_triage(f"ends-while-away-{seconds}")
    server.kill()
    project.let_go()
    project.triaged(f"ends-while-away-{seconds}")
    project.drop(f"arrives-while-away-{seconds}")
    project.until(lambda: "Jobs are waiting, because Redis at" in project.printed())
    time.sleep(seconds)
    server.start()


def test_out_of_memory(project, server):
    server.client.config_set("maxmemory", 1)
    project.drop("no-room")
    project.until(lambda: project.state.jobs and server.client.info("errorstats").get("errorstat_OOM"))
    server.client.config_set("maxmemory", 0)


@pytest.mark.slow
def test_frozen(project, server):
    server.process.send_signal(signal.SIGSTOP)
    project.drop("frozen")
    project.until(lambda: project.state.jobs)
    assert project.cli("pause").returncode == project.cli("resume").returncode == 0
    time.sleep(20)
    server.process.send_signal(signal.SIGCONT)


def test_a_job_that_names_another_function_is_never_run(project, server):
    names, made = QueueNames(project.layout), project.control / "made"
    for name in (names.triage, names.tree):
        queue = rq_queue(name, server.client)
        queue.enqueue("os.mkdir", str(made))
        queue.enqueue("os.mkdir", str(made), job_id=f"{name}_1-abcdef01")
        server.client.hset(f"rq:job:{name}-junk", "data", b"\xff not a job")
        server.client.rpush(queue.key, f"{name}-junk", "no-such-job")
        project.until(lambda: not queue.count)  # noqa: B023
    project.drop("after-strangers")
    project.triaged("after-strangers")
    assert not made.exists()


def test_two_projects_never_meet(project, server, tmp_path):
    with FaultyMachine(tmp_path) as other:
        other.start("daemon", env={"MENDLOOP_REDIS_URL": server.url})
        other.drop("theirs")
        queue = rq_queue(QueueNames(other.layout).triage, server.client)
        other.until(lambda: queue.count)
        project.drop("ours")
        project.triaged("ours")
        assert queue.count == 1 and not other.events("report_read")
        other.spawn(*project.workers()[0].cmdline()[:5], env={"MENDLOOP_REDIS_URL": server.url})
        other.assert_sound()


def test_a_command_is_told_when_the_server_is_away(tmp_path):
    with FaultyMachine(tmp_path) as project:
        done = project.cli("run", env={"MENDLOOP_REDIS_URL": f"unix://{tmp_path}/none.sock"})
    assert done.returncode == 2
    assert "none.sock does not answer" in done.stderr
