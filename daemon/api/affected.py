"""Running the tests that a change can affect, on request. The result opens no bug and completes no phase."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mendloop.daemon.guard.gate import Gate
from mendloop.daemon.guard.project import commands_of, current_config, tree_of
from mendloop.events.base import InputError
from mendloop.workers.affected.run import run_affected
from mendloop.workers.checks.suite import SuiteRun
from mendloop.workers.review.memory import Memory
from mendloop.workers.review.order import ReviewOrder, Variant
from mendloop.workers.review.trials import trials_of
from mendloop.workers.workspace.surroundings import Surroundings


@dataclass(frozen=True)
class AffectedRun:
    files: Sequence[str]
    done: SuiteRun


def run_affected_tests(root: Path, files: Sequence[str], since: str | None) -> AffectedRun:
    """For these files; or else for all that has changed since that snapshot, or since HEAD."""
    config = current_config(root)
    tree = tree_of(root, config)
    project = Surroundings(tree, config.workspace.exclude)
    today = Variant(snapshot=project.snapshot.content, commands=commands_of(config))
    if files:
        changed = [_in_project(root, name) for name in files]
    else:
        changed = tree.changed(since or Gate(root, actor="agent").commit(None).snapshot, today.snapshot)
    if not changed:
        return AffectedRun((), SuiteRun({}))
    order = ReviewOrder(
        base=today,
        today=today,
        scope=tree.scope,
        timeout_seconds=config.check_timeout_seconds,
        ready=config.ready,
        ready_timeout_seconds=config.ready_timeout_seconds,
        settings=config.workspace,
    )
    memory = Memory(project, tree.scope, config.workspace)
    with trials_of(tree, project, order, memory, lambda _: None, math.inf) as trials:
        trials.check_out(today)
        done = run_affected(trials.suite(today), trials.workspace, tree, today.snapshot, changed)
        trials.require_sound()
    return AffectedRun(changed, done)


def _in_project(root: Path, name: str) -> str:
    """A misspelt name must not pass for a change that affects no test."""
    if "\0" in name or not (path := (root / name).resolve()).is_relative_to(root) or not path.is_file():
        raise InputError(f"{name!r} is no file in {root}")
    return path.relative_to(root).as_posix()
