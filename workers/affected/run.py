"""Running the tests that some changed files can affect, the likeliest to fail first. When in doubt, more are run."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mendloop.workers.affected.imports import ImportGraph, is_test_module
from mendloop.workers.checks.command import CommandRun
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.gate.protected import is_source
from mendloop.workers.reports.tally import merge
from mendloop.workers.runners.call import Affected
from mendloop.workers.tree.names import native
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.workspace import Workspace

_PROSE = (".md", ".rst", ".adoc")
MAX_FILES = 200  # a larger change, as by a branch switch, runs everything


def run_affected(
    suite: Suite,
    workspace: Workspace,
    tree: Tree,
    snapshot: str,
    changed: Sequence[str],
    known_failures: Collection[str] = (),
) -> SuiteRun:
    """The workspace holds the snapshot. A new failure among the likeliest tests ends the run."""
    if len(changed) > MAX_FILES:
        return suite.run(workspace)
    files = tuple(path for path in changed if not path.endswith(_PROSE) or _mentions(tree, snapshot, path))
    if not files:
        return SuiteRun({})
    first, *later = (
        replace(suite, affected=stage) for stage in _stages(tree, snapshot, files, workspace.folder / "imports")
    )
    done = first.run(workspace)
    failures = (failure.id for run in done.runs.values() for failure in run.failures)
    if not later or not done.ready or any(test not in known_failures for test in failures):
        return done
    commands = [
        command
        for command in suite.commands
        if first.prepared(command, workspace) != later[0].prepared(command, workspace)
    ]
    rest = replace(later[0], commands=commands, ready=None).run(workspace).commands
    both = {command: _joined(done.commands[command], rest[command]) for command in rest if command in done.commands}
    return replace(done, commands=done.commands | rest | both)


def _joined(first: CommandRun, second: CommandRun) -> CommandRun:
    return replace(second, result=merge([first.result, second.result]), seconds=first.seconds + second.seconds)


def _mentions(tree: Tree, snapshot: str, path: str) -> list[str]:
    return list(filter(is_source, tree.mentioning(snapshot, PurePosixPath(path).name)))


def _stages(tree: Tree, snapshot: str, files: tuple[str, ...], cache: Path) -> list[Affected]:
    """Python's runners know nothing of imports, so they are told which test modules to run."""
    if not all(path.endswith(".py") for path in files):
        return [Affected(files)]
    graph = ImportGraph(tree, snapshot, [path for path in files if native(path) not in tree.entries(snapshot)], cache)
    all_tests = tuple(filter(is_test_module, graph.files))
    likeliest: set[str] = set()
    reached: set[str] = set()
    for path in files:
        tests = graph.tests_of(path)
        reached |= tests.keys() or set(all_tests)  # it may be loaded by name, or run as a program
        stem = PurePosixPath(path).stem.strip("_")
        namesakes = {test for test in tests or all_tests if stem in PurePosixPath(test).stem}
        likeliest |= namesakes or {test for test, steps in tests.items() if steps == min(tests.values())}
    stages = [sorted(stage.intersection(all_tests)) for stage in (likeliest, reached - likeliest)]
    return [Affected(files, tuple(stage), all_tests) for stage in stages if stage] or [Affected(files)]
