"""The check job: run the commands on a snapshot, in a workspace or in the person's tree."""

import time
from functools import partial

from mendloop.events.model.experiment import Experiment
from mendloop.events.model.facts import CheckFinished, Reuse
from mendloop.events.model.snapshot import Proof
from mendloop.workers.affected.run import run_affected
from mendloop.workers.affected.unparsed import half_typed
from mendloop.workers.checks.base_rerun import completed_baseline
from mendloop.workers.checks.baseline import losses, under_known_ids
from mendloop.workers.checks.command import run_setup
from mendloop.workers.checks.evidence import load_run, observe
from mendloop.workers.checks.own_reports import hand_over
from mendloop.workers.checks.reproduction import reproducing_tests
from mendloop.workers.checks.reuse import may_call_a_server, run_again
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.gate.experiment.bench import Bench
from mendloop.workers.gate.experiment.conduct import conduct
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import CheckOrder, Earlier
from mendloop.workers.remote.channel import Offer
from mendloop.workers.remote.placement import Placement
from mendloop.workers.reports.model import Run
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree import repository
from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.written import edited_between, wait_for_quiet
from mendloop.workers.workspace import proof
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

MAX_LISTED = 100  # files or tests in one field of the result, which goes into the log


def check(layout: Layout, folder: JobFolder, order: CheckOrder, offer: Offer | None = None) -> CheckFinished:
    tree = Tree(layout.root, order.scope)
    wait_for_quiet(tree, order.quiet_seconds, order.written, folder.is_cancelled)
    if folder.is_cancelled():
        return CheckFinished(dropped=True)
    place = Placement(tree, folder, order.settings, order.timeout_seconds, offer)
    suite = Suite(
        root=layout.root,
        folder=folder.path,
        commands=order.commands,
        watch=order.scope.watch,
        design=order.scope.design,
        timeout_seconds=order.timeout_seconds,
        ready=order.ready,
        ready_timeout_seconds=order.ready_timeout_seconds,
        cancelled=folder.is_cancelled,
        low_priority=bool(order.saved),
        wait_for_turn=place.wait_for_turn,
    )
    with place:
        if order.workspace is None:
            result = _in_tree(layout, tree, suite, order)
        else:
            result = _in_workspace(layout, folder, tree, suite, order, order.workspace, place)
    result = result.model_copy(update=place.record())
    return CheckFinished(dropped=True, reports=result.reports) if folder.is_cancelled() else result


def _in_tree(layout: Layout, tree: Tree, suite: Suite, order: CheckOrder) -> CheckFinished:
    time.sleep(order.reload_seconds)
    project = Surroundings(tree, order.settings.exclude)
    before = project.snapshot
    tree.drop_bytecode()
    stamps = tree.look().counted
    may_reuse = order.earlier and not may_call_a_server(tree, before.content, suite)
    done, reused = _run(layout, suite, None, order.earlier if may_reuse else None, project, before.content)
    after = tree.snapshot()
    # A file that was changed and changed back, as by a stash and its pop, may have been either while the tests ran.
    touched = {spelled(path) for path, _ in stamps.items() - tree.look().counted.items()}
    moved = {*edited_between(tree, before.content, after, order.written), *touched.difference(order.written)}
    if repository.position(layout.root).branch != before.branch:
        moved.add("the branch")
    edited = edited_between(tree, order.landed_as, after, order.written) if order.landed_as else []
    observed = {
        "tree": after,
        "branch": before.branch,
        "environment": project.environment,
        "moved": tuple(sorted(moved)[:MAX_LISTED]),
        "edited": tuple(edited[:MAX_LISTED]),
        "reports": done.reports,
        "reused": reused,
    }
    result = _result(layout, order, done)
    return result.model_copy(update={**observed, "experiment": _experiment(layout, tree, suite, order, done, result)})


def _in_workspace(
    layout: Layout, folder: JobFolder, tree: Tree, suite: Suite, order: CheckOrder, number: int, place: Placement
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
        setup = partial(run_setup, workspace=workspace, folder=folder, timeout_seconds=order.timeout_seconds)
        if problem := workspace.install(setup, order.install):
            return known.model_copy(update={"setup_error": problem})
        stamps, began = workspace.tree.look().counted, time.time()
        saved = order.saved if order.saved and tree.store.trees(order.saved.since) else None
        if saved and saved.only_affected:
            changed = edited_between(tree, saved.since, snapshot, order.written)
            done, reused = run_affected(suite, workspace, tree, snapshot, changed, set(saved.known_failures)), None
        elif elsewhere := place.check_patch(project, suite, order):
            done, reused = elsewhere, None
        else:
            done, reused = _run(layout, suite, workspace, None if needs_proof else order.earlier, project, snapshot)
        workspace.require_intact()
        if saved and (unparsed := half_typed(tree, saved.since, snapshot, done.runs)):
            return known.model_copy(update={"unparsed": tuple(unparsed[:MAX_LISTED])})
        written = {spelled(path) for path, _ in stamps.items() ^ workspace.tree.look().counted.items()}
        observed = known.model_dump(include={"tree", "branch", "environment"})
        observed["written"] = tuple(sorted(written)[:MAX_LISTED])
        keeps_reports = order.keeps_reports and not done.narrowed
        observed["reports"] = hand_over(workspace.root, layout.root, done.reports, began) if keeps_reports else {}
        observed["reused"] = reused
        result, run_on = _result(layout, order, done), partial(_run_on, workspace, folder)
        if needs_proof and not folder.is_cancelled():
            observed["proof"], reports = proof.prove(workspace, snapshot, suite, done)
            observed["reports"] |= reports
            if not observed["proof"].works:  # what an unproven workspace says about the tests is not used
                result = CheckFinished(seconds=done.seconds)
        elif order.patched and done.ready:
            baseline = _baseline(layout, order)
            observed["experiment"] = _experiment(layout, tree, suite, order, done, result, workspace)
            observed["blind"] = proof.is_blind(workspace, snapshot, suite, done, baseline, order.targets, order.patched)
            completed = completed_baseline(baseline, done.runs, order.targets, suite, partial(run_on, order.base))
            observed |= _losses(completed, order, done)
        elif order.crash and done.ready:
            crash, before = load_run(layout, order.crash.blob), _baseline(layout, order)
            tests = reproducing_tests(crash, order.crash.fix, snapshot, before, done.runs, tree, suite, run_on)
            observed["reproduces"] = tests[:MAX_LISTED]
        workspace.require_intact()
        return result.model_copy(update=observed)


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


def _run(
    layout: Layout,
    suite: Suite,
    workspace: Workspace | None,
    earlier: Earlier | None,
    project: Surroundings,
    snapshot: str,
) -> tuple[SuiteRun, Reuse | None]:
    if not earlier or (earlier.snapshot, earlier.environment) != (snapshot, project.environment):
        return suite.run(workspace), None
    runs = {command: load_run(layout, blob) for command, blob in earlier.runs.items()}
    done, tests = run_again(suite, workspace, runs, earlier.tests)
    return done, earlier.reuse.model_copy(update={"tests": tests}) if tests else None


def _run_on(workspace: Workspace, folder: JobFolder, snapshot: str | None, suite: Suite) -> SuiteRun:
    """This leaves that snapshot in the workspace."""
    if not snapshot:
        return SuiteRun({})
    workspace.check_out(snapshot)
    problem = workspace.install(lambda command: run_setup(command, workspace, folder, suite.timeout_seconds))
    return SuiteRun({}) if problem else suite.run(workspace)


def _losses(baseline: dict[str, Run], order: CheckOrder, done: SuiteRun) -> dict[str, tuple[str, ...]]:
    broken, missing = losses(baseline, done.runs, whole=order.whole, targets=order.targets)
    return {"broken": tuple(broken[:MAX_LISTED]), "missing": tuple(missing[:MAX_LISTED])}


def _result(layout: Layout, order: CheckOrder, done: SuiteRun) -> CheckFinished:
    runs = (observe(layout, under_known_ids(run, order.targets), command) for command, run in done.runs.items())
    lost = _losses(_baseline(layout, order), order, done)
    return CheckFinished(runs=tuple(runs), ready=done.ready, seconds=done.seconds).model_copy(update=lost)
