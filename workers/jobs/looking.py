"""How the jobs that hold the tree wait for it and look at it."""

import re
import time
from collections.abc import Callable, Collection

from mendloop.events.model.reply import Findings
from mendloop.workers.gate.inspect import inspect
from mendloop.workers.gate.protected import steers_a_run
from mendloop.workers.jobs.orders import TreeOrder
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.snapshots import Tree

# A file that never falls quiet is being written by a program. The snapshots still notice every change.
MAX_QUIET_PERIODS_FOR_DATA = 6
MAX_QUIET_PERIODS = 60


def wait_for_quiet(tree: Tree, order: TreeOrder, dropped: Callable[[], bool]) -> None:
    began, written = time.monotonic(), set(map(_series, order.written))

    def waited(periods: int) -> bool:
        return dropped() or time.monotonic() > began + periods * order.quiet_seconds

    tree.wait_until_quiet(
        order.quiet_seconds,
        lambda: waited(MAX_QUIET_PERIODS_FOR_DATA),
        lambda path: not written or _series(path) not in written,
    )
    if waited(MAX_QUIET_PERIODS_FOR_DATA):
        tree.wait_until_quiet(order.quiet_seconds, lambda: waited(MAX_QUIET_PERIODS), steers_a_run)


def left_by_runs(tree: Tree, first: str | None, now: str, written: Collection[str]) -> set[str]:
    """The files that test runs are known to write, and new ones whose names differ from those by a number or an id."""
    series = set(map(_series, written))
    alike = [path for path in tree.changed(first, now) if _series(path) in series] if first and written else []
    return {*written, *(set(alike) - tree.versions(first, alike).keys() if first and alike else ())}


def _series(path: str) -> str:
    return re.sub(r"[0-9a-f-]{8,}|\d+", "#", path)


def findings(tree: Tree, order: TreeOrder, now: str, ignore: Collection[str]) -> Findings:
    """What the gate objects to since the bug's first round."""
    if not order.first or order.first == now:
        return Findings()
    found = inspect(tree, order.first, now, order.hints)
    return Findings(
        protected={path: why for path, why in found.protected.items() if path not in ignore},
        tricks=tuple(trick.model_copy(update={"code": clean(trick.code)[:200]}) for trick in found.tricks),
    )
