"""The files that test runs write. They are learned in a workspace, where nobody else is typing."""

import time
from collections.abc import Callable, Collection

from mendloop.workers.gate.protected import steers_a_run
from mendloop.workers.tree.kinds import series
from mendloop.workers.tree.names import native
from mendloop.workers.tree.snapshots import Tree

# A file that never falls quiet is being written by a program. The snapshots still notice every change.
MAX_QUIET_PERIODS_FOR_DATA = 6
MAX_QUIET_PERIODS = 60


def by_test_runs(tree: Tree, before: str, changed: Collection[str], written: Collection[str]) -> set[str]:
    """Of the changed files: those known to be written, and new ones whose names differ from those by a number or id.

    A change to code or settings always counts, even if test runs rewrite that file too, as a formatter does.
    """
    known = set(map(series, written))
    alike = [path for path in changed if series(path) in known and not steers_a_run(path)]
    return {path for path in alike if path in written or native(path) not in tree.entries(before)}


def edited_between(tree: Tree, before: str, after: str, written: Collection[str]) -> list[str]:
    """The files that differ between two snapshots of the person's tree, other than by a test run."""
    changed = tree.changed(before, after)
    return sorted(set(changed) - by_test_runs(tree, before, changed, written))


def wait_for_quiet(tree: Tree, seconds: float, written: Collection[str], dropped: Callable[[], bool]) -> None:
    """Wait until the person has stopped saving for `seconds`. Files that test runs write are not waited for."""
    began, known = time.monotonic(), {series(path) for path in written if not steers_a_run(path)}

    def waited(periods: int) -> bool:
        return dropped() or time.monotonic() > began + periods * seconds

    tree.wait_until_quiet(
        seconds, lambda: waited(MAX_QUIET_PERIODS_FOR_DATA), lambda path: not known or series(path) not in known
    )
    if waited(MAX_QUIET_PERIODS_FOR_DATA):
        tree.wait_until_quiet(seconds, lambda: waited(MAX_QUIET_PERIODS), steers_a_run)
