"""Offering a job to other hosts through RQ, and the channel in Redis between the job and the host that takes it.

Each side has a list for its messages, and a key that expires unless that side keeps renewing it. Renewing never makes
a key again, so when Redis has lost a message, both sides see the channel as lost.
"""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, cast

from redis import Redis, RedisError
from rq import Queue

from mendloop.daemon.queue.delivery import ENTRY_POINT, rq_queue
from mendloop.workers.remote.channel import HostError

SILENCE_SECONDS = 10  # a side that has not renewed its key for this long counts as lost
MESSAGE_SECONDS = 600  # then Redis drops what nobody has taken
BEAT_SECONDS = 1.0
OFFER_SECONDS = 0.2  # an idle worker is blocked on the queue, so Redis hands it the job at once
Side = Literal["home", "away"]  # the project's own host, and the one that takes the job


def queue_name(project: str) -> str:
    return f"mendloop-for-{project}"


class RedisChannel:
    def __init__(
        self, connection: Redis, job_id: str, side: Side, cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        other = "away" if side == "home" else "home"
        self._connection, self._cancelled = connection, cancelled
        self._inbox, self._outbox = f"{job_id}:to-{side}", f"{job_id}:to-{other}"
        self._pulse, self._other_pulse = f"{job_id}:{side}", f"{job_id}:{other}"
        self._ended = threading.Event()
        threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        with suppress(RedisError):
            while not self._ended.wait(BEAT_SECONDS):
                with self._connection.pipeline() as pipeline:
                    pipeline.expire(self._pulse, SILENCE_SECONDS)
                    pipeline.exists(self._other_pulse)
                    if not all(pipeline.execute()):
                        break
        self._ended.set()

    def is_lost(self) -> bool:
        return self._ended.is_set()

    def send(self, data: bytes) -> None:
        with self._talking(), self._connection.pipeline() as pipeline:
            pipeline.rpush(self._outbox, data)
            pipeline.expire(self._outbox, MESSAGE_SECONDS)
            pipeline.execute()

    def receive(self) -> bytes:
        """What was sent before the other side left is still delivered."""
        while not self._cancelled():
            was_lost = self.is_lost()
            with self._talking():
                if found := self._connection.blpop([self._inbox], OFFER_SECONDS):
                    return cast("bytes", found[1])
            if was_lost:
                raise HostError("it has ended, or is frozen or cut off")
        raise HostError("the job was cancelled")

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            self._ended.set()
            raise HostError(f"Redis does not answer ({str(error).rstrip('.')})") from None

    def close(self) -> None:
        self._ended.set()
        with suppress(RedisError):
            self._connection.delete(self._pulse, self._inbox)


def offer(connection: Redis, project: str, cancelled: Callable[[], bool]) -> RedisChannel | None:
    """None if no worker for the project is free just now, or Redis is away."""
    queue = rq_queue(queue_name(project), connection)
    job_id = f"{queue.name}_{uuid.uuid4().hex}"
    pulses, greeting = [f"{job_id}:home", f"{job_id}:away"], f"{job_id}:to-home"
    with suppress(RedisError):
        with connection.pipeline() as pipeline:
            for pulse in pulses:
                pipeline.set(pulse, b"", ex=SILENCE_SECONDS)
            [job] = queue.enqueue_many([Queue.prepare_data(ENTRY_POINT, job_id=job_id, ttl=SILENCE_SECONDS)], pipeline)
            pipeline.execute()
        # Moving the greeting onto its own list waits for it without taking it. Redis allows a fraction of a second.
        if connection.blmove(greeting, greeting, cast("int", OFFER_SECONDS)) or not queue.remove(job_id):
            return RedisChannel(connection, job_id, "home", cancelled)
        connection.delete(job.key, *pulses)
    return None
