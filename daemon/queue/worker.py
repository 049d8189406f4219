"""An RQ worker that runs mendloop's jobs and nothing else."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from redis import AuthenticationError, Redis, RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from mendloop.daemon.queue import broker, channel
from mendloop.daemon.queue.delivery import QueueNames, rq_queue
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout

_IDLE_SECONDS = 5  # then the queues' names are read again, in case the controller has moved
_RETRY_SECONDS = 0.2
_QUIET_FAILURES = 15  # to reach Redis, in a row, before the worker says that it is waiting
_HEARTBEAT_SECONDS = 2
Handler = Callable[[str, str], None]
"""Is given a job's id and its queue's name."""


class Worker(SimpleWorker):
    """Anyone who can write to Redis can name any function in a job, so the function is never looked at."""

    max_connection_wait_time = 1.0

    def __init__(self, names: Callable[[], Sequence[str]], connection: Redis, handle: Handler) -> None:
        queues = [rq_queue(name, connection) for name in names()]
        super().__init__(queues, connection=connection, serializer=JSONSerializer, worker_ttl=_IDLE_SECONDS + 15)
        self._names, self._handle, self._beat_at = names, handle, -float("inf")

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        """Idle time ends the worker only if its queues have other names by then."""
        while True:
            found = super().dequeue_job_and_maintain_ttl(timeout, max_idle_time)
            if found or max_idle_time is None or list(self._names()) != self.queue_names():
                return found

    def execute_job(self, job: Job, queue: Queue) -> None:
        with suppress(RedisError), self.connection.pipeline() as pipeline:
            pipeline.lrem(queue.intermediate_queue_key, 0, job.id)
            pipeline.delete(job.key)
            self.set_state("busy", pipeline)
            pipeline.execute()
        self._handle(job.id, queue.name)

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """Send fewer than RQ asks for. Its three for each job cost as much as reading a report."""
        if time.monotonic() - self._beat_at > _HEARTBEAT_SECONDS:
            self._beat_at = time.monotonic()
            super().heartbeat(timeout, pipeline)

    # Job folders, not RQ's registries, say what is running, and cancel it. A signal ends the worker at once.
    def check_for_suspension(self, burst: bool) -> None: ...
    def run_maintenance_tasks(self) -> None: ...
    def subscribe(self) -> None: ...
    def _install_signal_handlers(self) -> None: ...


def work(root: Path, url: str, *, only_triage: bool) -> None:
    """Take the jobs of a project that this process can see."""
    from mendloop.workers.jobs.perform import perform

    names, connection = QueueNames(Layout(root)), broker.connect(url, timeout_seconds=channel.SILENCE_SECONDS)
    offer = partial(channel.offer, connection)

    def handle(job_id: str, queue: str) -> None:
        with suppress(OSError):  # the controller finds the job unclaimed or abandoned
            name = job_id.rpartition("_")[2]
            perform(root, name, leased_jobs=queue == names.tree, on_stuck=_start_afresh, offer=offer)
        # Wake the controller. One token is enough, and it expires if no controller takes it.
        with connection.pipeline() as pipeline:
            pipeline.lpush(wake := names.wake, b"")
            pipeline.ltrim(wake, 0, 0)
            pipeline.expire(wake, 60)
            pipeline.execute()

    _take_jobs(url, lambda: [names.triage] if only_triage else [names.tree, names.triage], handle)


def work_for(project: str, url: str, say: Callable[[str], None]) -> None:
    """Run tests for a project that this process cannot see."""
    from mendloop.workers.remote.mirror import Mirror

    connection = broker.connect(url, timeout_seconds=channel.SILENCE_SECONDS)
    with Mirror(project, say) as mirror:

        def handle(job_id: str, queue: str) -> None:
            with closing(channel.RedisChannel(connection, job_id, "away")) as taken:
                mirror.serve(taken)

        _take_jobs(url, lambda: [channel.queue_name(project)], handle)


def _start_afresh() -> None:
    """Replace this process when a job is stuck, since a thread cannot be interrupted and the worker would be lost."""
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _take_jobs(url: str, queues: Callable[[], Sequence[str]], handle: Handler) -> None:
    """Until the process is ended, through any absence of Redis."""
    connection = broker.connect(url, timeout_seconds=_IDLE_SECONDS + 10)
    failures = 0
    while True:
        try:
            broker.require_usable(url)
            failures, began = 0, time.monotonic()
            Worker(queues, connection, handle).work(logging_level="CRITICAL", max_idle_time=_IDLE_SECONDS)
            time.sleep(max(0, began + _RETRY_SECONDS - time.monotonic()))  # RQ returns at once from some errors
        except AuthenticationError as error:
            raise InputError(broker.trouble(url, error)) from None
        except RedisError as error:
            if (failures := failures + 1) == _QUIET_FAILURES:
                print(f"A worker is waiting, because {broker.trouble(url, error)}.", file=sys.stderr, flush=True)
            time.sleep(_RETRY_SECONDS)
