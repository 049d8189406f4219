"""How the jobs that hold the tree wait for it and look at it."""

import time
from collections.abc import Callable, Collection

from mendloop.events.reply import Findings
from mendloop.workers.gate.inspect import inspect
from mendloop.workers.jobs.orders import TreeOrder
from mendloop.workers.masking import clean
from mendloop.workers.tree.snapshots import Tree

# A tree that never falls quiet is being written by a program. The snapshots still notice every change.
MAX_QUIET_PERIODS = 60


def wait_for_quiet(tree: Tree, order: TreeOrder, dropped: Callable[[], bool]) -> None:
    deadline = time.monotonic() + MAX_QUIET_PERIODS * order.quiet_seconds
    tree.wait_until_quiet(order.quiet_seconds, lambda: dropped() or time.monotonic() > deadline)


def findings(tree: Tree, order: TreeOrder, now: str, ignore: Collection[str]) -> Findings:
    """What the gate objects to since the bug's first round."""
    if not order.first or order.first == now:
        return Findings()
    found = inspect(tree, order.first, now, order.hints)
    return Findings(
        protected={path: why for path, why in found.protected.items() if path not in ignore},
        tricks=tuple(trick.model_copy(update={"code": clean(trick.code)[:200]}) for trick in found.tricks),
    )
