"""Proving a workspace: its failures must be the project's, and breaking its own source must change the result."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from mendloop.events.model.snapshot import Proof
from mendloop.events.phrases import listing
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.gate.protected import is_source, reason_by_name
from mendloop.workers.gate.protected_changes import reach_of
from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.tree.names import native
from mendloop.workers.workspace.workspace import Workspace

# With its source broken, a check may wait for ever for a server that it starts.
PROBE_SECONDS = 20
PROBE_FACTOR = 3
SAMPLE_TESTS = 10
_NONSENSE = b")]} mendloop broke this copy on purpose, to see whether the tests notice {[(\n"
_OTHER_SOURCE = (
    *(".sh", ".pl", ".pm", ".lua", ".ex", ".erl", ".dart", ".hs", ".ml", ".clj", ".jl", ".r", ".R", ".zig", ".nim"),
    *(".fs", ".m", ".mm", ".cxx", ".hpp", ".elm", ".tcl"),
)
_STARTS_THE_RUN = re.compile(r"(^|/)(setup\.py|manage\.py|build\.rs|[^/]*\.conf(ig)?\.\w+|\.[^/]*)$")
_FAILED_ASSERTION = re.compile(r"\bAssertion(Failed)?Error\b|\bassertion\b.* failed|^--- FAIL: ", re.MULTILINE)


def prove(workspace: Workspace, snapshot: str, suite: Suite, first: SuiteRun) -> tuple[Proof, dict[str, str]]:
    """`first` is the suite's run on the snapshot there. Also returns the reports of any run in the person's tree."""

    def verdict(why: str, *, works: bool = False, conclusive: bool = False) -> Proof:
        commands, environment = tuple(suite.commands), workspace.project.environment
        return Proof(works=works, why=why, conclusive=works or conclusive, commands=commands, environment=environment)

    if not first.ready:
        return verdict("the `ready` command does not succeed in a copy"), {}
    failures = _failures(first.runs)
    if not _notices_broken_source(workspace, snapshot, suite, first):
        ran = not failures or any(run.passed for run in first.runs.values())
        return verdict("breaking a copy's source does not change what the check says", conclusive=ran), {}
    # A suite that does not even load may be the project's fault, or lack something that only the project has.
    unloaded = {failure.id for run in first.runs.values() for failure in run.failures if not _reached_a_test(failure)}
    in_tree = suite.run() if unloaded else SuiteRun({})
    if only_in_copy := sorted(unloaded - _failures(in_tree.runs).keys()):
        return verdict(f"{listing(only_in_copy)} fails in a copy, and not in your tree"), in_tree.reports
    return verdict("breaking a copy's source changes what the check says", works=True), in_tree.reports


def _notices_broken_source(workspace: Workspace, snapshot: str, suite: Suite, first: SuiteRun) -> bool:
    """Whether the check's result changes when the copy's source is replaced by nonsense.

    A sample of the tests is tried first, and settles it if they no longer load. Any other change in the sample may come
    from running it without the rest, so then the whole suite is run.
    """
    failures = _failures(first.runs)
    tests = [failure for run in first.runs.values() for failure in run.failures]
    passed = [test for run in first.runs.values() for test in run.passed]
    sample = tests[:SAMPLE_TESTS] or [Failure(id=test) for test in passed[:: len(passed) // SAMPLE_TESTS + 1]]
    broken = _run_broken(workspace, snapshot, replace(suite, only=sample), first)
    if broken.narrowed:
        found = (failure for run in broken.runs.values() for failure in run.failures)
        if any(failure.kind == "collection" and failure.id not in failures for failure in found):
            return True
        broken = _run_broken(workspace, snapshot, suite, first)
    return _failures(broken.runs) not in ({}, failures)


def _reached_a_test(failure: Failure) -> bool:
    """A command that writes no report fails as a whole, and only its output tells how far it came."""
    if failure.id.startswith("$ "):
        return bool(_FAILED_ASSERTION.search(f"{failure.error_type}\n{failure.message}\n{failure.output}"))
    return failure.kind == "test"


def is_blind(
    workspace: Workspace,
    snapshot: str,
    suite: Suite,
    now: SuiteRun,
    baseline: Mapping[str, Run],
    targets: Collection[str],
    patched: Collection[str],
) -> bool:
    """Whether the targets fail as they did without the patch, and do so even with all the copy's source broken."""
    failures, before = _failures(now.runs), _failures(baseline)
    failing = [test for test in targets if test in failures]
    if not failing or any(failures[test] != before.get(test) for test in failing):
        return False
    # pytest would stop at the first test file that imports the broken source, and never reach the targets.
    keep_going = {"PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} --continue-on-collection-errors"}
    broken = _failures(_run_broken(workspace, snapshot, suite, now, patched, keep_going).runs)
    return all(failures[test] == broken.get(test) for test in failing)


def _run_broken(
    workspace: Workspace,
    snapshot: str,
    suite: Suite,
    whole: SuiteRun,
    also: Collection[str] = (),
    env: Mapping[str, str] | None = None,
) -> SuiteRun:
    """Run the suite with the copy's source, and the files in `also`, replaced by nonsense.

    Tests and their harness stay whole. A run reads those from the copy even if it imports the source from the person's
    tree, so breaking them would prove nothing.
    """
    tree = workspace.tree
    harness = reach_of(tree, snapshot).files
    for path in tree.paths(snapshot):
        is_code = is_source(path) or path.endswith(_OTHER_SOURCE)
        is_product = is_code and path not in harness and not _STARTS_THE_RUN.search(path)
        file = workspace.root / native(path)
        if ((is_product and not reason_by_name(path, tree.scope)) or path in also) and not file.is_symlink():
            mode = file.stat().st_mode if file.is_file() else 0o644
            file.unlink(missing_ok=True)
            file.write_bytes(_NONSENSE)
            file.chmod(mode)
    tree.drop_bytecode()
    seconds = min(suite.timeout_seconds, PROBE_SECONDS + PROBE_FACTOR * whole.seconds)
    return replace(suite, timeout_seconds=seconds).run(workspace, env)


def _failures(runs: Mapping[str, Run]) -> dict[str, str]:
    """How each test fails, without what differs from run to run."""
    groups = (found for run in runs.values() for found in group(run))
    return {failure.id: found.fingerprint for found in groups for failure in found.failures}
