"""The check job: run the commands on a snapshot, in a workspace or in the person's tree."""

import time

from mendloop.events.model.experiment import Experiment
from mendloop.events.model.facts import CheckFinished
from mendloop.events.model.snapshot import Proof
from mendloop.workers.checks.base_rerun import completed_baseline
from mendloop.workers.checks.baseline import losses, under_known_ids
from mendloop.workers.checks.command import run_setup
from mendloop.workers.checks.evidence import load_run, observe
from mendloop.workers.checks.own_reports import hand_over
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.gate.experiment.bench import Bench
from mendloop.workers.gate.experiment.conduct import conduct
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import CheckOrder
from mendloop.workers.reports.model import Run
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree import repository
from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.written import edited_between, wait_for_quiet
from mendloop.workers.workspace import proof
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

MAX_LISTED = 100


def check(layout: Layout, folder: JobFolder, order: CheckOrder) -> CheckFinished:
    tree = Tree(layout.root, order.scope)
    wait_for_quiet(tree, order.quiet_seconds, order.written, folder.is_cancelled)
    suite = Suite(
        root=layout.root,
        folder=folder.path,
        commands=order.commands,
        watch=order.scope.watch,
        timeout_seconds=order.timeout_seconds,
        ready=order.ready,
        ready_timeout_seconds=order.ready_timeout_seconds,
        cancelled=folder.is_cancelled,
    )
    if order.workspace is None:
        result = _in_tree(layout, tree, suite, order)
    else:
        result = _in_workspace(layout, folder, tree, suite, order, order.workspace)
    return CheckFinished(dropped=True, reports=result.reports) if folder.is_cancelled() else result


def _in_tree(layout: Layout, tree: Tree, suite: Suite, order: CheckOrder) -> CheckFinished:
    time.sleep(order.reload_seconds)
    project = Surroundings(tree, order.settings.exclude)
    before = project.snapshot
    tree.drop_bytecode()
    stamps = tree.look().counted
    done = suite.run()
    after = tree.snapshot()
    # A file that was changed and changed back, as by a stash and its pop, may have been either while the tests ran.
    touched = {spelled(path) for path, _ in stamps.items() - tree.look().counted.items()}
    moved = {*edited_between(tree, before.content, after, order.written), *touched.difference(order.written)}
    if repository.position(layout.root).branch != before.branch:
        moved.add("the branch")
    edited = edited_between(tree, order.landed_as, after, order.written) if order.landed_as else []
    seen = {
        "tree": after,
        "branch": before.branch,
        "environment": project.environment,
        "moved": tuple(sorted(moved)[:MAX_LISTED]),
        "edited": tuple(edited[:MAX_LISTED]),
        "reports": done.reports,
    }
    result = _result(layout, order, done)
    return result.model_copy(update={**seen, "experiment": _experiment(layout, tree, suite, order, done, result)})


def _in_workspace(
    layout: Layout, folder: JobFolder, tree: Tree, suite: Suite, order: CheckOrder, number: int
) -> CheckFinished:
    project = Surroundings(tree, order.settings.exclude)
    snapshot = order.snapshot or project.snapshot.content
    branch = order.branch if order.snapshot else project.snapshot.branch
    known = CheckFinished(tree=snapshot, branch=branch, environment=project.environment)
    needs_proof = not order.snapshot and order.commands and order.proven_in != project.environment
    if needs_proof and project.too_large:
        refusal = Proof(works=False, why=project.too_large, commands=order.commands, environment=project.environment)
        return known.model_copy(update={"proof": refusal})
    with Workspace(tree, project, order.settings, number).leased() as workspace:
        workspace.check_out(snapshot)
        if problem := workspace.install(
            lambda c: run_setup(c, workspace, folder, order.timeout_seconds), order.install
        ):
            return known.model_copy(update={"setup_error": problem})
        stamps, began = workspace.tree.look().counted, time.time()
        done = suite.run(workspace)
        workspace.require_intact()
        written = {spelled(path) for path, _ in stamps.items() ^ workspace.tree.look().counted.items()}
        seen = known.model_dump(include={"tree", "branch", "environment"})
        seen["written"] = tuple(sorted(written)[:MAX_LISTED])
        seen["reports"] = hand_over(workspace.root, layout.root, done.reports, began) if order.keeps_reports else {}
        result = _result(layout, order, done)
        if needs_proof:
            seen["proof"], reports = proof.prove(workspace, snapshot, suite, done)
            seen["reports"] |= reports
            result = result if seen["proof"].works else CheckFinished(seconds=done.seconds)
        elif order.patched and done.ready:
            baseline = _baseline(layout, order)
            seen["experiment"] = _experiment(layout, tree, suite, order, done, result, workspace)
            seen["blind"] = proof.is_blind(workspace, snapshot, suite, done, baseline, order.targets, order.patched)
            seen |= _losses(_completed_baseline(baseline, folder, workspace, suite, order, done), order, done)
        workspace.require_intact()
        return result.model_copy(update=seen)


def _experiment(
    layout: Layout,
    tree: Tree,
    suite: Suite,
    order: CheckOrder,
    done: SuiteRun,
    result: CheckFinished,
    workspace: Workspace | None = None,
) -> Experiment | None:
    """Only once the targets pass. Tests are never varied in the person's tree."""
    if not order.suspect or not done.ready or not result.failing().isdisjoint(order.targets):
        return None
    bench = Bench(workspace, order.suspect, suite, done) if workspace else None
    return conduct(tree, order.suspect, order.targets, _baseline(layout, order), bench)


def _baseline(layout: Layout, order: CheckOrder) -> dict[str, Run]:
    return {command: load_run(layout, blob) for command, blob in order.baseline.items()}


def _completed_baseline(
    baseline: dict[str, Run], folder: JobFolder, workspace: Workspace, suite: Suite, order: CheckOrder, done: SuiteRun
) -> dict[str, Run]:
    """This may leave the base in the workspace."""

    def run_on_base(part: Suite) -> SuiteRun:
        if not order.base:
            return SuiteRun({})
        workspace.check_out(order.base)
        problem = workspace.install(lambda command: run_setup(command, workspace, folder, order.timeout_seconds))
        return SuiteRun({}) if problem else part.run(workspace)

    return completed_baseline(baseline, done.runs, order.targets, suite, run_on_base)


def _losses(baseline: dict[str, Run], order: CheckOrder, done: SuiteRun) -> dict[str, tuple[str, ...]]:
    broken, missing = losses(baseline, done.runs, whole=order.whole, targets=order.targets)
    return {"broken": tuple(broken[:MAX_LISTED]), "missing": tuple(missing[:MAX_LISTED])}


def _result(layout: Layout, order: CheckOrder, done: SuiteRun) -> CheckFinished:
    runs = (observe(layout, under_known_ids(run, order.targets), command) for command, run in done.runs.items())
    lost = _losses(_baseline(layout, order), order, done)
    return CheckFinished(runs=tuple(runs), ready=done.ready, seconds=done.seconds).model_copy(update=lost)
