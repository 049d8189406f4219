"""Running the check on one variant after another, in a workspace that the daemon's jobs may want too."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from mendloop.events.base import InputError
from mendloop.workers.checks.command import run_setup
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.reports.model import Failure
from mendloop.workers.review.memory import Memory
from mendloop.workers.review.order import ReviewOrder, Variant
from mendloop.workers.system import process
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import is_locked, lock
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

WAIT_SECONDS = 900
_POLL_SECONDS = 0.1


class CannotJudgeError(InputError):
    """The message is a sentence that says why."""


class Trials:
    def __init__(self, workspace: Workspace, suite: Suite, memory: Memory, tell: Callable[[str], None]) -> None:
        self.workspace, self.memory, self.tell = workspace, memory, tell
        self._suite = suite
        self.runs = 0

    def suite(self, variant: Variant) -> Suite:
        return replace(self._suite, commands=variant.commands)

    def result(self, variant: Variant, name: str) -> SuiteRun:
        """The result of the whole check, from the cache if it is there. `name` describes the variant for people."""
        if known := self.memory.recall(SuiteRun, self._about(variant)):
            return known
        self.tell(f"Running the tests on {name}")
        return self.run(variant)

    def run(self, variant: Variant, only: Sequence[Failure] = ()) -> SuiteRun:
        done = self.run_suite(variant, replace(self.suite(variant), only=only))
        if not only and done.ready and not any(ended.problem for ended in done.commands.values()):
            self.memory.keep(SuiteRun, self._about(variant), done)
        return done

    def run_suite(self, variant: Variant, suite: Suite) -> SuiteRun:
        self.check_out(variant)
        done = suite.run(self.workspace)
        self.runs += 1
        self.require_sound()
        return done

    def check_out(self, variant: Variant) -> None:
        workspace, folder, seconds = self.workspace, JobFolder(self._suite.folder), self._suite.timeout_seconds
        workspace.check_out(variant.snapshot)
        if problem := workspace.install(lambda line: run_setup(line, workspace, folder, seconds), variant.install):
            raise CannotJudgeError(f"No copy could be prepared, as {problem}")

    def require_sound(self) -> None:
        """A run that was cut short, or has lost its workspace, says nothing."""
        self.workspace.require_intact()
        if self._suite.cancelled():
            raise CannotJudgeError("The tests took too long.")

    def _about(self, variant: Variant) -> object:
        return variant, self._suite.ready, self._suite.watch


@contextmanager
def trials_of(
    tree: Tree, project: Surroundings, order: ReviewOrder, memory: Memory, tell: Callable[[str], None], deadline: float
) -> Iterator[Trials]:
    """Holds what a job of the daemon's would, so that no more checks run at once than `workspace.parallel` allows."""
    if order.settings.live:
        raise CannotJudgeError("With `workspace.live`, no copy can run the tests, and the base exists only as a copy.")
    if project.too_large:
        raise CannotJudgeError(f"No copy can be made: {project.too_large}.")
    tree_lock = Layout(tree.root).tree_lock
    workspace = _free_workspace(tree, project, order, tell, min(deadline, time.monotonic() + WAIT_SECONDS))
    with ExitStack() as held:
        if order.settings.parallel == 1:  # or a check in the person's tree could start
            held.enter_context(process.holding(lock(tree_lock)))
        held.enter_context(workspace.leased())
        suite = Suite(
            root=tree.root,
            folder=Path(held.enter_context(tempfile.TemporaryDirectory(dir=Layout(tree.root).jobs, prefix="gate-"))),
            commands=order.today.commands,
            watch=order.scope.watch,
            design=order.scope.design,
            timeout_seconds=order.timeout_seconds,
            ready=order.ready,
            ready_timeout_seconds=order.ready_timeout_seconds,
            cancelled=lambda: time.monotonic() > deadline,
        )
        yield Trials(workspace, suite, memory, tell)


def _free_workspace(
    tree: Tree, project: Surroundings, order: ReviewOrder, tell: Callable[[str], None], deadline: float
) -> Workspace:
    """The daemon takes the lowest number that is free, so this looks at the highest first."""
    workspaces = [Workspace(tree, project, order.settings, n) for n in reversed(range(order.settings.parallel))]
    has_told = False
    while time.monotonic() < deadline:
        free = [workspace for workspace in workspaces if not is_locked(workspace.folder.with_suffix(".lock"))]
        if free and not is_locked(Layout(tree.root).tree_lock):
            return free[0]
        if not has_told:
            tell("Waiting for another check or repair to end")
            has_told = True
        time.sleep(_POLL_SECONDS)
    raise CannotJudgeError("Another check or repair did not end in time; `mendloop status` shows it.")
