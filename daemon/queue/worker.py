"""An RQ worker that runs mendloop's jobs and nothing else."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from redis import AuthenticationError, RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from mendloop.daemon.queue import broker
from mendloop.daemon.queue.delivery import Names, rq_queue
from mendloop.events.base import InputError
from mendloop.workers.jobs.perform import perform
from mendloop.workers.system.layout import Layout

_IDLE_SECONDS = 5  # then the queues' names are read again, in case the controller has moved
_RETRY_SECONDS = 0.2
_QUIET_FAILURES = 15
_HEARTBEAT_SECONDS = 2


class Worker(SimpleWorker):
    """Anyone who can write to Redis can name any function in a job, so the function is never looked at."""

    root: Path
    names: Names
    max_connection_wait_time = 1.0
    beat_at = 0.0

    def execute_job(self, job: Job, queue: Queue) -> None:
        with suppress(RedisError), self.connection.pipeline() as pipeline:
            pipeline.lrem(queue.intermediate_queue_key, 0, job.id)
            pipeline.delete(job.key)
            self.set_state("busy", pipeline)
            pipeline.execute()
        with suppress(OSError):  # the controller finds the job unclaimed or abandoned
            name = job.id.rpartition("_")[2]
            perform(self.root, name, leased_jobs=queue.name == self.names.tree, on_stuck=_start_afresh)
        with self.connection.pipeline() as pipeline:
            pipeline.lpush(wake := self.names.wake, b"")
            pipeline.ltrim(wake, 0, 0)
            pipeline.expire(wake, 60)
            pipeline.execute()

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """RQ asks for three with each job, which in a burst costs as much as reading the report."""
        if time.monotonic() - self.beat_at > _HEARTBEAT_SECONDS:
            self.beat_at = time.monotonic()
            super().heartbeat(timeout, pipeline)

    # Job folders, not RQ's registries, say what is running, and cancel it. A signal ends the worker at once.
    def check_for_suspension(self, burst: bool) -> None: ...
    def run_maintenance_tasks(self) -> None: ...
    def subscribe(self) -> None: ...
    def _install_signal_handlers(self) -> None: ...


def _start_afresh() -> None:
    """A thread cannot be interrupted, and one report must not be able to use up every worker."""
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def work(root: Path, url: str, *, only_triage: bool) -> None:
    """Take jobs until the process is ended, through any absence of Redis."""
    names = Names(Layout(root))
    connection = broker.connect(url, timeout_seconds=_IDLE_SECONDS + 10)
    failures = 0
    while True:
        try:
            broker.require_usable(url)
            failures = 0
            queues = [rq_queue(name, connection) for name in (names.tree, names.triage)[only_triage:]]
            worker = Worker(queues, connection=connection, serializer=JSONSerializer, worker_ttl=_IDLE_SECONDS + 15)
            worker.root, worker.names = root, names
            began = time.monotonic()
            worker.work(logging_level="CRITICAL", max_idle_time=_IDLE_SECONDS)
            time.sleep(max(0, began + _RETRY_SECONDS - time.monotonic()))  # RQ returns at once from some errors
        except AuthenticationError as error:
            raise InputError(broker.trouble(url, error)) from None
        except RedisError as error:
            if (failures := failures + 1) == _QUIET_FAILURES:
                print(f"A worker is waiting, because {broker.trouble(url, error)}.", file=sys.stderr, flush=True)
            time.sleep(_RETRY_SECONDS)
