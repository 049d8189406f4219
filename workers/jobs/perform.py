"""The one entry point of every job, whether RQ or the local pool delivers it."""

import logging
import os
import re
import socket
from contextlib import ExitStack
from pathlib import Path

from mendloop.events.facts import JobFailed, Outcome
from mendloop.workers.jobs import check, read, repair, revert, triage
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import ORDER, Order, TreeOrder
from mendloop.workers.layout import Layout
from mendloop.workers.locks import lock
from mendloop.workers.masking import clean

_log = logging.getLogger(__name__)


def perform(root: Path, name: str, *, tree_jobs: bool = True) -> None:
    """Run the job unless it has been taken or withdrawn. A job that raises has `job_failed` as its result."""
    layout = Layout(root)
    folder = JobFolder(layout.jobs / name)
    if not re.fullmatch(r"\d+-[0-9a-f]*", name):
        return
    with ExitStack() as held:
        try:
            order = ORDER.validate_json(folder.order.read_bytes())
            holds_tree = isinstance(order, TreeOrder)
            if holds_tree and not tree_jobs:
                return
            ours = held.enter_context(folder.claimed(f"{socket.gethostname()}:{os.getpid()}", durable=holds_tree))
        except FileNotFoundError:
            return
        if not ours or not folder.order.exists():
            return
        try:
            if holds_tree:
                held.enter_context(lock(layout.tree_lock))
            outcome = _outcome(layout, folder, order)
            folder.finish(outcome)
        except Exception as error:
            _log.debug("job %s failed", name, exc_info=True)
            folder.finish(JobFailed(error=clean(f"{type(error).__name__}: {error}")[:500]))


def _outcome(layout: Layout, folder: JobFolder, order: Order) -> Outcome:
    match order.kind:
        case "read":
            return read.read(layout, order)
        case "triage":
            return triage.assess(layout, order)
        case "check":
            return check.check(layout, folder, order)
        case "repair":
            return repair.repair(layout, folder, order)
        case "survey":
            return repair.survey(layout, order)
        case "revert":
            return revert.take_back(layout, folder, order)
