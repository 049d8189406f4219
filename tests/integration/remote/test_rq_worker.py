"""The methods of RQ's worker that mendloop overrides, on a real Redis. These tests notice when a new RQ moves them."""

import inspect
import os
import signal
import subprocess

import pytest
from rq import SimpleWorker
from rq.suspension import suspend

from mendloop.daemon.queue import worker as module
from mendloop.daemon.queue.delivery import rq_queue
from mendloop.daemon.queue.worker import Worker
from support.faults import Server, needs_redis
from support.programs import MENDLOOP

pytestmark = needs_redis
OVERRIDES = [name for name, value in vars(Worker).items() if inspect.isfunction(value) and name != "__init__"]


@pytest.fixture
def redis(tmp_path):
    with Server(tmp_path / "r") as server:
        yield server.client


def work(redis, handle=lambda *_: None, queues=("a",), jobs=1):
    for _ in range(jobs):
        rq_queue("a", redis).enqueue(os.getpid)
    (worker := Worker(lambda: queues, redis, handle)).work(burst=True, logging_level="CRITICAL")
    return worker


@pytest.mark.parametrize("name", OVERRIDES)
def test_an_override_has_the_parameters_of_the_original(name):
    ours, theirs = (inspect.signature(getattr(kind, name)).parameters for kind in (Worker, SimpleWorker))
    assert list(ours) == list(theirs)


def test_rq_calls_every_override(redis, monkeypatch):
    called = set()

    def spy_on(name):
        original = getattr(Worker, name)
        monkeypatch.setattr(Worker, name, lambda *given, **named: called.add(name) or original(*given, **named))

    for name in OVERRIDES:
        spy_on(name)
    work(redis)
    assert called == set(OVERRIDES)


@pytest.mark.parametrize("queues", [["a"], ["a", "b"]], ids=["moved from one queue", "popped from several"])
def test_a_job_is_handed_over_by_its_id_and_leaves_nothing_in_redis(redis, tmp_path, queues):
    rq_queue("a", redis).enqueue("os.mkdir", str(tmp_path / "called"), job_id="a_1")
    handled = []
    work(redis, lambda *job: handled.append(job), queues, jobs=0)
    assert handled == [("a_1", "a")]
    assert not (tmp_path / "called").exists()
    assert [key for key in redis.scan_iter() if not key.startswith((b"rq:worker", b"rq:queues"))] == []


@pytest.mark.parametrize(("seconds", "least", "most"), [(3_600, 1, 1), (-1, 10, 100)])
def test_heartbeats_are_sent_only_so_often(redis, monkeypatch, seconds, least, most):
    beats, original = [], SimpleWorker.heartbeat
    monkeypatch.setattr(module, "_HEARTBEAT_SECONDS", seconds)
    monkeypatch.setattr(SimpleWorker, "heartbeat", lambda *arguments: beats.append(original(*arguments)))
    work(redis, jobs=10)
    assert least <= len(beats) <= most


def test_an_idle_worker_ends_only_when_its_queues_have_other_names(redis):
    names = [["b"], ["a"], ["a"]]
    Worker(names.pop, redis, lambda *_: None).work(max_idle_time=1, logging_level="CRITICAL")
    assert not names


def test_rqs_suspension_does_not_stop_it(redis):
    suspend(redis)
    work(redis)
    assert rq_queue("a", redis).is_empty()


def test_it_takes_no_commands_tidies_no_registry_and_leaves_signals_alone(redis):
    def look():
        return redis.pubsub_channels(), signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)

    before, during = look(), []
    worker = work(redis, lambda *_: during.append(look()))
    assert (during, worker.last_cleaned_at) == ([before], None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["../shop"], "letters, digits"), (["shop"], "MENDLOOP_REDIS_URL"), (["shop", "--only-triage"], "neither")],
)
def test_a_worker_for_a_project_says_what_it_lacks(tmp_path, arguments, cause):
    done = subprocess.run(
        [*MENDLOOP, "worker", "--for", *arguments], cwd=tmp_path, env={}, capture_output=True, text=True
    )
    assert (done.returncode, cause in done.stderr) == (2, True)
