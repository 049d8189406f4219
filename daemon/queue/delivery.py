"""Delivering jobs: RQ on Redis, or a pool of threads where there is no Redis. Either may lose or repeat one."""

import hashlib
import os
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from mendloop.daemon.queue import broker
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.machine import host_identity

ENTRY_POINT = "mendloop.workers.jobs.perform.perform"
_WAKE_WAIT_SECONDS = 30
_RETRY_SECONDS = 0.5
_MAX_RETRY_SECONDS = 5
_QUIET_SECONDS = 3  # a shorter absence, as at a restart, is not worth a line


class Delivery(Protocol):
    name: str

    def send(self, jobs: Collection[tuple[str, bool]]) -> None:
        """Each is a job's name, and whether it has a lease, and so must run on this host."""

    def waiting(self) -> Collection[str] | None:
        """The jobs still to be delivered; None while that cannot be known."""

    def close(self) -> None: ...


class QueueNames:
    """A project's keys in Redis. They are made from the host and the project's path, so projects can share a server."""

    def __init__(self, layout: Layout) -> None:
        place = host_identity(), os.fspath(layout.root)
        self._here = hashlib.sha256(ascii(place).encode()).hexdigest()[:16]
        self._file = layout.store / "queue"

    def publish(self) -> None:
        """Tell workers on other hosts, which may mount the project at another path."""
        if not self._file.exists() or self._project != self._here:
            write_atomically(self._file, self._here.encode())

    @property
    def _project(self) -> str:
        with suppress(FileNotFoundError):
            return self._file.read_text()
        return self._here

    @property
    def triage(self) -> str:
        return f"mendloop-{self._project}-triage"

    @property
    def tree(self) -> str:
        """Named after this host, so that only the controller's own host takes jobs with a lease."""
        return f"mendloop-{self._here}-tree"

    @property
    def wake(self) -> str:
        return f"mendloop-{self._project}-wake"


def rq_queue(name: str, connection: Redis) -> Queue:
    return Queue(name, connection=connection, serializer=JSONSerializer)


class RedisDelivery:
    def __init__(self, layout: Layout, url: str, wake: Callable[[], None], warn: Callable[[str], None]) -> None:
        self.name = f"RQ workers on {broker.describe(url)}"
        self._url, self._warn = url, warn
        self._names = names = QueueNames(layout)
        names.publish()
        self._connection = broker.connect(url)
        self._triage_queue = rq_queue(names.triage, self._connection)
        self._tree_queue = rq_queue(names.tree, self._connection)
        self._closed = threading.Event()
        self._retry_at = 0.0
        self._away_since: float | None = None
        threading.Thread(target=self._listen, args=(url, names.wake, wake), daemon=True).start()

    def send(self, jobs: Collection[tuple[str, bool]]) -> None:
        if time.monotonic() < self._retry_at:
            return
        leased = [name for name, is_leased in jobs if is_leased]
        others = [name for name, is_leased in jobs if not is_leased]
        with self._attempt(), self._connection.pipeline() as pipeline:
            for target, names in ((self._triage_queue, others), (self._tree_queue, leased)):
                if batch := [
                    Queue.prepare_data(ENTRY_POINT, (name,), job_id=f"{target.name}_{name}") for name in names
                ]:
                    target.enqueue_many(batch, pipeline=pipeline)
            pipeline.execute()

    def waiting(self) -> Collection[str] | None:
        self._names.publish()  # it may have been wiped
        if time.monotonic() >= self._retry_at:
            with self._attempt():
                job_ids = [*self._triage_queue.get_job_ids(), *self._tree_queue.get_job_ids()]
                return {job_id.rpartition("_")[2] for job_id in job_ids}
        return None

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """A server that hangs costs a timeout each time, so it is tried less often than one that refuses."""
        began = time.monotonic()
        try:
            yield
            self._away_since = None
        except RedisError as error:
            now = time.monotonic()
            self._retry_at = now + min(max(_RETRY_SECONDS, 2 * (now - began)), _MAX_RETRY_SECONDS)
            self._away_since = self._away_since or now
            if now - self._away_since >= _QUIET_SECONDS:
                self._warn(f"Jobs are waiting, because {broker.trouble(self._url, error)}. None is lost.")

    def _listen(self, url: str, key: str, wake: Callable[[], None]) -> None:
        connection = broker.connect(url, timeout_seconds=_WAKE_WAIT_SECONDS + 5)
        while not self._closed.is_set():
            try:
                if connection.blpop([key], _WAKE_WAIT_SECONDS):
                    wake()
            except RedisError:
                self._closed.wait(_RETRY_SECONDS)

    def close(self) -> None:
        self._closed.set()
        self._connection.close()


class LocalDelivery:
    name = "a local pool"

    def __init__(self, layout: Layout, workers: int, wake: Callable[[], None]) -> None:
        self._root, self._wake = layout.root, wake
        self._queue: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._waiting: set[str] = set()
        for _ in range(workers):
            threading.Thread(target=self._work, daemon=True).start()

    def send(self, jobs: Collection[tuple[str, bool]]) -> None:
        for name, _ in jobs:
            self._waiting.add(name)
            self._queue.put(name)

    def waiting(self) -> Collection[str]:
        return self._waiting.copy()

    def _work(self) -> None:
        while True:
            name = self._queue.get()
            from mendloop.workers.jobs.perform import perform  # slow to import, and a command may have no jobs

            with suppress(OSError):  # the controller finds the job unclaimed or abandoned
                perform(self._root, name)
            self._waiting.discard(name)
            self._wake()

    def close(self) -> None:
        """The threads end with the process, and their commands with them."""
