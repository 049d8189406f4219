"""A crash has no test. An agent's new one stands in for it only if it fails on the base as the server did."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from mendloop.events.model.snapshot import Patch
from mendloop.workers.checks.comparison import listed
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.same_crash import same_crash
from mendloop.workers.tree.merge import Conflict, merge
from mendloop.workers.tree.snapshots import Tree


def reproducing_tests(
    crash: Run,
    fix: Patch,
    with_tests: str,
    before: Mapping[str, Run],
    now: Mapping[str, Run],
    tree: Tree,
    suite: Suite,
    run_on: Callable[[str, Suite], SuiteRun],
) -> tuple[str, ...]:
    """The new tests that pass with the fix, and show the crash without it. `before` is the fix's run without them."""
    old = {test for run in before.values() for test in listed(run)}
    new = [test for run in now.values() for test in run.passed if test not in old]
    if not new or not (unfixed := _without_fix(tree, fix, with_tests)):
        return ()
    runs = run_on(unfixed, replace(suite, only=[Failure(id=test) for test in new])).runs
    failures = (failure for run in runs.values() for failure in run.failures if failure.id in new)
    return tuple(failure.id for failure in failures if any(same_crash(logged, failure) for logged in crash.failures))


def _without_fix(tree: Tree, fix: Patch, with_tests: str) -> str | None:
    fixed, tested, base = (tree.versions(snapshot, fix.files) for snapshot in (fix.candidate, with_tests, fix.base))
    try:
        files = {path: merge(fixed.get(path), tested.get(path), base.get(path)) for path in fix.files}
    except Conflict:
        return None
    return tree.derive(with_tests, files)
