"""The check job: run the commands on a tree that holds still, and look at that tree."""

import os
import time

from mendloop.events.v1.facts import CheckFinished
from mendloop.workers.checks.baseline import losses
from mendloop.workers.checks.command import CommandRun, run_command
from mendloop.workers.checks.evidence import load_run, observe
from mendloop.workers.gate.protected import steers_a_run
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.looking import findings, left_by_runs, wait_for_quiet
from mendloop.workers.jobs.orders import CheckOrder
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree.kinds import is_sample
from mendloop.workers.tree.names import native
from mendloop.workers.tree.snapshots import Tree

MAX_LISTED = 100
_READY_POLL_SECONDS = 0.2


def check(layout: Layout, folder: JobFolder, order: CheckOrder) -> CheckFinished:
    tree = Tree(layout.root, order.scope)
    wait_for_quiet(tree, order, folder.is_cancelled)
    before = tree.snapshot(f"{folder.path.name}-before")
    tree.drop_bytecode()
    began = time.time_ns()
    done = _not_ready(layout, folder, order)
    for command in () if done else order.commands:
        if not folder.is_cancelled():
            done[command] = _run(layout, folder, order, command, order.timeout_seconds)
    reports = {path: stamp for one in done.values() for path, stamp in one.reports.items()}
    if folder.is_cancelled():
        return CheckFinished(dropped=True, reports=reports)
    after = tree.snapshot(f"{folder.path.name}-after")
    moved, written = _movement(tree, before, after, order, began)
    result = CheckFinished(
        tree=after,
        moved=tuple(moved[:MAX_LISTED]),
        written=tuple(written[:MAX_LISTED]),
        reports=reports,
        seconds=round(sum(one.seconds for one in done.values()), 3),
    )
    if moved:
        return result
    runs = {command: one.result for command, one in done.items()}
    baseline = {command: load_run(layout, blob) for command, blob in order.baseline.items()}
    broken, missing = losses(baseline, runs, whole=order.whole)
    gone = (bug for bug, (first, files) in order.edits.items() if _is_gone(tree, first, after, files))
    return result.model_copy(
        update={
            "runs": tuple(observe(layout, run, command) for command, run in runs.items()),
            "broken": tuple(broken[:MAX_LISTED]),
            "missing": tuple(missing[:MAX_LISTED]),
            "findings": findings(
                tree, order, after, ignore=left_by_runs(tree, order.first, after, [*order.written, *written])
            ),
            "edits_gone": tuple(gone),
        }
    )


def _run(layout: Layout, folder: JobFolder, order: CheckOrder, command: str, timeout_seconds: float) -> CommandRun:
    return run_command(
        command,
        root=layout.root,
        folder=folder.path,
        watch=order.scope.watch,
        timeout_seconds=timeout_seconds,
        cancelled=folder.is_cancelled,
    )


def _not_ready(layout: Layout, folder: JobFolder, order: CheckOrder) -> dict[str, CommandRun]:
    """Poll the readiness command. If it never succeeds, its failure is the check's whole result."""
    deadline = time.monotonic() + order.ready_timeout_seconds
    while order.ready and order.commands and not folder.is_cancelled():
        probe = _run(layout, folder, order, order.ready, max(deadline - time.monotonic(), 1))
        if not probe.exit_code:
            break
        if time.monotonic() > deadline:
            return {order.ready: probe}
        time.sleep(_READY_POLL_SECONDS)
    return {}


def _movement(tree: Tree, before: str, after: str, order: CheckOrder, began: int) -> tuple[list[str], list[str]]:
    """Split what changed during the check into movement, which voids it, and what the tests themselves write.

    The tests' own files are those that cannot steer a run, and that a check creates, that change in two in a row,
    or that a check of the untouched tree writes again as they were.
    """
    changed = set(tree.changed(before, after)).difference(order.written)
    existing = tree.versions(before, changed) if changed else {}
    own = {path for path in changed if path not in existing or path in order.moved_before}
    if not order.first:
        own.update(path for path in tree.written_since(began) if path not in changed and not is_sample(path))
    written = sorted(path for path in own.difference(order.written) if not steers_a_run(path))
    return sorted(changed.difference(written)), written


def _is_gone(tree: Tree, first: str, now: str, files: tuple[str, ...]) -> bool:
    """Whether an unaccepted edit has been removed. Of a file that no snapshot holds, that cannot be known."""
    held = tree.entries(first)
    unseen = (path for path in map(native, files) if path not in held and os.path.lexists(tree.root / path))
    return set(files).isdisjoint(tree.changed(first, now)) and not any(unseen)
