"""Sparing a whole run: if the tests in question end as before, the last result for the snapshot stands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mendloop.workers.checks.comparison import listed
from mendloop.workers.checks.local_hosts import LOCAL_HOSTS, names_local_host
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.workspace import Workspace

_PROSE = (".md", ".rst", ".txt", ".adoc")


def run_again(
    suite: Suite, workspace: Workspace | None, earlier: Mapping[str, Run], tests: Sequence[str]
) -> tuple[SuiteRun, int]:
    """The whole check's result, and how many tests were run to vouch for an earlier one: 0 if all of it is new."""
    failures = {failure.id: failure for run in earlier.values() for failure in run.failures}
    known = {test for run in earlier.values() for test in run.passed}
    only = [*failures.values(), *(Failure(id=test) for test in tests if test in known and test not in failures)]
    if not only or any(not run.names_passes for run in earlier.values()):
        return suite.run(workspace), 0
    partial_run = replace(suite, only=only).run(workspace)
    if not partial_run.narrowed:
        return partial_run, 0
    if not _ends_as_before(partial_run, earlier, only):
        return suite.run(workspace), 0
    commands = {}
    for command, run in earlier.items():
        done = partial_run.commands.get(command) or replace(next(iter(partial_run.commands.values())), seconds=0)
        commands[command] = replace(done, run=run, result=run) if command in partial_run.narrowed else done
    return replace(partial_run, commands=commands), len(only)


def _ends_as_before(partial_run: SuiteRun, earlier: Mapping[str, Run], only: Sequence[Failure]) -> bool:
    wanted = {test.id for test in only}
    for command in partial_run.narrowed:
        before, now = earlier[command], partial_run.runs.get(command) or Run(format="", sources=(), red=False)
        if {failure.id for failure in before.failures} != {failure.id for failure in now.failures}:
            return False
        if not wanted.intersection(before.passed) <= listed(now).difference(now.skipped):
            return False
    return True


def may_call_a_server(tree: Tree, snapshot: str, suite: Suite) -> bool:
    """Whether the tests may call a local server.

    That server runs the person's tree even when the tests run in a copy, so their result does not hold after a landing.
    """
    if suite.ready or names_local_host(*suite.commands):
        return True
    return any(not path.endswith(_PROSE) for host in LOCAL_HOSTS for path in tree.mentioning(snapshot, host))
