"""The one entry point of every job, whether RQ or the local pool delivers it."""

import errno
import logging
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from mendloop.events.base import InputError
from mendloop.events.model.facts import JobFailed, Outcome
from mendloop.workers.jobs import read, triage
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import ORDER, LeasedOrder, Order
from mendloop.workers.jobs.rollback import rolled_back_if_killed
from mendloop.workers.remote.channel import Offer
from mendloop.workers.system import process
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import lock
from mendloop.workers.system.masking import clean
from mendloop.workers.triage.engine import ATTEMPTS, MAX_BUGS_REPLACED

BEAT_SECONDS = 1.0
STUCK_SECONDS = 300  # for a read or a triage, on top of what a triager is allowed
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT)]
_log = logging.getLogger(__name__)
T = TypeVar("T")


def perform(
    root: Path,
    name: str,
    *,
    leased_jobs: bool = True,
    on_stuck: Callable[[], object] = lambda: None,
    offer: Offer | None = None,
) -> None:
    """Run the job unless it has been taken or withdrawn. A job that raises has `job_failed` as its result."""
    layout = Layout(root)
    folder = JobFolder(layout.jobs / name)
    if not re.fullmatch(r"\d+-[0-9a-f]*", name):
        return
    with ExitStack() as held:
        try:
            order = ORDER.validate_json(folder.order.read_bytes())
            is_leased = isinstance(order, LeasedOrder)
            if is_leased and not leased_jobs:
                return
            ours = held.enter_context(folder.claimed(f"{socket.gethostname()}:{os.getpid()}", durable=is_leased))
        except FileNotFoundError:
            return
        except ValidationError:
            folder.finish(JobFailed(error="its order cannot be read; is the worker another version of mendloop?"))
            return
        if not ours or not folder.order.exists():
            return
        try:
            run = partial(_outcome, layout, folder, order, offer)
            if not isinstance(order, LeasedOrder):
                held.enter_context(_heartbeat(folder, order, on_stuck))
            elif order.holds_tree:
                held.enter_context(process.holding(lock(layout.tree_lock)))
                if order.kind in ("land", "repair"):
                    held.enter_context(rolled_back_if_killed(layout, folder))
            _finish(folder, run() if is_leased else _retried_while_disk_is_full(folder, run))
        except Exception as error:
            _log.debug("job %s failed", name, exc_info=True)
            cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
            _finish(folder, JobFailed(error=clean(cause)[:500]))


def _finish(folder: JobFolder, outcome: Outcome) -> None:
    if folder.order.exists():  # else the controller has given up on us
        _retried_while_disk_is_full(folder, partial(folder.finish, outcome))


def _retried_while_disk_is_full(folder: JobFolder, work: Callable[[], T]) -> T:
    """Wait out a full disk, which would otherwise use up the job's tries within a second."""
    while True:
        try:
            return work()
        except (OSError, InputError) as error:  # git tells of it only in words
            if not (any(words in str(error) for words in _NO_ROOM) and folder.order.exists()):
                raise
        time.sleep(BEAT_SECONDS)


@contextmanager
def _heartbeat(folder: JobFolder, order: Order, on_stuck: Callable[[], object]) -> Iterator[None]:
    """Show signs of life for as long as the job may take. When they end, it is given to another worker."""
    allowed_seconds: float = STUCK_SECONDS
    if order.kind == "triage":
        allowed_seconds += ATTEMPTS * MAX_BUGS_REPLACED * order.context.settings.timeout_seconds
    ended = threading.Event()

    def beat() -> None:
        for _ in range(round(allowed_seconds / BEAT_SECONDS)):
            if ended.wait(BEAT_SECONDS):
                return
            folder.beat()
        on_stuck()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _outcome(layout: Layout, folder: JobFolder, order: Order, offer: Offer | None) -> Outcome:
    match order.kind:
        case "read":
            return read.read(layout, order)
        case "triage":
            return triage.assess(layout, order)
    from mendloop.workers.jobs import check, land, repair, search  # large, and a worker that only triages needs none

    match order.kind:
        case "check":
            return check.check(layout, folder, order, offer)
        case "search":
            return search.search(layout, folder, order, offer)
        case "repair" if order.role == "revert":
            return repair.without_cause(layout, order)
        case "repair":
            return repair.repair(layout, folder, order)
        case "land":
            return land.land(layout, folder, order)
        case "revert":
            return land.take_back(layout, order)
