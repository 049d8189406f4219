"""Events that bring test results: watched reports and mendloop's own checks."""

from collections.abc import Iterable

from mendloop.events.evolve.jobs import begin, finish, lease, note_no_result
from mendloop.events.model.attempt import Check
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import CheckRequested, Failure, ReadRequested
from mendloop.events.model.facts import CheckFinished, Outcome, PassesFound, ReportRead, ReportSeen, ReportsGone
from mendloop.events.model.state import History, SeenRuns, Sighting, State, Target, Trouble
from mendloop.events.phrases import listing

# Bounds on what the state keeps.
HISTORY_LENGTH = 20  # outcomes of one test
HISTORY_TESTS = 100  # tests whose outcomes are kept
WRITTEN_FILES = 500
CHECKED_SNAPSHOTS = 10


def report_seen(state: State, event: ReportSeen) -> None:
    state.seen.update(event.files)
    state.news.seen = event


def reports_gone(state: State, event: ReportsGone) -> None:
    for path in event.paths:
        state.seen.pop(path, None)


def read_requested(state: State, event: ReadRequested) -> None:
    begin(state, event)
    state.news.seen = None


def passes_found(state: State, event: PassesFound) -> None:
    state.passes = event


def _passes(state: State, outcome: Outcome) -> tuple[str, ...]:
    """Take the tests of the `passes_found` that came just before this outcome."""
    found, state.passes = state.passes, None
    return found.tests if found and found.job == outcome.job else ()


def report_read(state: State, event: ReportRead) -> None:
    request, passed = finish(state, event, ReadRequested), _passes(state, event)
    if event.run:
        _note_run(state, Sighting(event.run, request.branch, request.arrived_at, request.late, request.trusted))
        if request.trusted and not request.late:
            _note_passes(state, passed, request.branch)
            if state.policy.search and event.run.total and not event.run.red:
                tree = state.tree
                seen = SeenRuns(event.seq, tree.content, request.branch, (event.run.blob,), tree.head, by_check=False)
                _keep(state.green_runs, seen)


def _keep(kept: list[SeenRuns], runs: SeenRuns) -> None:
    kept.append(runs)
    del kept[:-CHECKED_SNAPSHOTS]


def check_requested(state: State, event: CheckRequested) -> None:
    lease(state, event)
    if event.skipped and event.bug:
        state.bugs[event.bug].attempt(event.attempt).skipped = event.skipped
    if event.snapshot is None and event.purpose not in ("focused", "verify"):
        state.check_started = event.seq
    if event.purpose == "save":
        state.saves.tested_at = event.seq


def check_finished(state: State, event: CheckFinished) -> None:
    request = finish(state, event, CheckRequested)
    check = Check(request, event, _passes(state, event))
    state.seen.update(event.reports)
    state.written = [*dict.fromkeys([*state.written, *event.written])][-WRITTEN_FILES:]
    state.environment = event.environment or state.environment
    if event.proof:
        state.proof, state.proof_seq = event.proof, event.seq
    if event.dropped or (event.proof and not event.proof.works):
        return
    is_current = request.seq > state.saves.seq
    if event.unparsed:
        state.saves.unparsed = event.unparsed if is_current else ()
        return
    if request.purpose == "save":
        if is_current and event.ready and not event.setup_error:
            _note_save(state, check)
        return
    if request.snapshot and not event.ready:
        note_no_result(state, "the `ready` command does not succeed")
        return
    if request.bug and request.attempt:
        attempt = state.bugs[request.bug].attempt(request.attempt)
        attempt.checks.append(check)
        attempt.reproduces = event.reproduces or attempt.reproduces
        if request.purpose == "control" and not (event.moved or event.setup_error):
            attempt.baseline = check.as_baseline()
    if event.moved:
        note_no_result(state, f"these files changed during each check: {listing(event.moved, 5)}")
    elif event.setup_error and request.purpose not in ("focused", "verify", "new_tests"):
        note_no_result(state, event.setup_error, in_setup=True)
    elif not event.setup_error:
        state.trouble = Trouble()
        if request.purpose != "focused" and not event.host:
            _note_whole_check(state, check)


def _note_save(state: State, check: Check) -> None:
    result, failing = check.result, check.result.failing()
    state.news.save, state.saves.tested = check, result.tree
    for run in result.runs:
        _note_run(state, Sighting(run, result.branch, None))
    for bug in state.live_here():
        if not failing.isdisjoint(bug.tests):
            note_evidence(bug, check, failing, set())


def _note_whole_check(state: State, check: Check) -> None:
    request, result = check.request, check.result
    state.news.earlier_check = state.checks.pop(result.tree, None)
    state.checks[result.tree] = check
    if len(state.checks) > CHECKED_SNAPSHOTS:
        del state.checks[next(iter(state.checks))]
    if request.snapshot not in (None, state.tree.content):
        return  # it is of a candidate, or of a base that the person has edited since
    state.news.check = check
    if result.tree == state.tree.content:
        state.saves.tested, state.saves.unparsed = result.tree, ()
        state.overtaken_checks = 0
    else:
        state.overtaken_checks += 1
    of_a_patch = request.purpose in ("verify", "new_tests", "confirm")
    for run in result.runs:
        _note_run(state, Sighting(run, result.branch, None, trusted=not of_a_patch))
    if not of_a_patch or request.purpose == "confirm":
        _keep_for_searches(state, result)
    if not of_a_patch:
        _note_for_bugs(state, check)


def _keep_for_searches(state: State, result: CheckFinished) -> None:
    runs = SeenRuns(
        seq=result.seq,
        snapshot=result.tree,
        branch=result.branch,
        blobs=tuple(run.blob for run in result.runs),
        head=state.tree.head if result.tree == state.tree.content else "?",
        by_check=True,
        commands=tuple(run.source for run in result.runs),
    )
    if result.green:
        state.green_tree = result.tree
    _keep(state.green_runs if result.green else state.red_runs, runs)


def _note_for_bugs(state: State, check: Check) -> None:
    """Note what a check of the person's code says about the dismissed bugs and the live ones."""
    result = check.result
    # A pass in a copy says nothing about a test that has only ever failed in the person's tree.
    tree_only = {test for test, name in state.muted.items() if not state.bugs[name].evidence.fails_in_workspace}
    _note_passes(state, [test for test in check.passed if check.in_tree or test not in tree_only], result.branch)
    failing, passed = result.failing(), set(check.passed)
    for name in state.live:
        bug = state.bugs[name]
        if bug.branch == result.branch and bug.opened < check.request.seq:
            note_evidence(bug, check, failing, passed)


def note_evidence(bug: Bug, check: Check, failing: set[str], passed: set[str]) -> None:
    evidence, snapshot = bug.evidence, check.result.tree
    evidence.seq, evidence.snapshot, evidence.in_tree = check.result.seq, snapshot, check.in_tree
    if 0 < bug.diagnosis.seq < check.request.seq:  # the check began after the verdict
        evidence.reruns += 1
    if failing.isdisjoint(bug.tests):
        evidence.outcome = "passed" if passed.issuperset(bug.tests) else "absent"
        if not check.in_tree:
            evidence.missed_on = snapshot
    else:
        evidence.outcome, evidence.failed_on = "failed", snapshot
        if check.request.purpose == "save":
            evidence.fails_on_save = True
        if not check.in_tree:
            evidence.fails_in_workspace, evidence.missed_on = True, ""


def _note_run(state: State, sighting: Sighting) -> None:
    """Hand a run to the rules, and note its failures in the tests' histories and in the live bugs that have them."""
    state.news.sightings.append(sighting)
    if not sighting.trusted:
        return
    noted = set()
    for group in sighting.run.groups:
        for test in group.tests:
            if not sighting.late and test in state.history:
                note_outcomes(state, state.history[test].target, "F")
            if not (bug := state.owner(test)):
                continue
            if sighting.arrived_at is None or not bug.evidence.failed_on:
                run = sighting.run
                state.failed_as[test] = Target(test, group.kind, run.unnamed_total, run.source)
            if bug.id not in noted:
                noted.add(bug.id)
                note_failure(state, bug, state.failure(sighting, group), in_check=sighting.arrived_at is None)
    if sighting.late:
        return
    for test in sighting.run.flaky:
        note_outcomes(state, Target(test), "F" if test in state.history else "FP")
        state.history[test].unsteady = True


def note_failure(state: State, bug: Bug, failure: Failure, *, in_check: bool) -> None:
    """Make this the bug's latest failure. Once a check has shown the bug, that check's command stays its source."""
    state.news.bugs[bug.id] = None
    if bug.evidence.failed_on and not in_check:
        failure = failure.model_copy(update={"source": bug.failure.source, "total": bug.failure.total})
    bug.failure = failure


def _note_passes(state: State, tests: Iterable[str], branch: str) -> None:
    """A pass on one branch says nothing about a failure on another."""
    here = [test for test in tests if test not in state.by_test or state.bugs[state.by_test[test]].branch == branch]
    state.news.passed = tuple(here)
    for test in here:
        state.muted.pop(test, None)
        if history := state.history.get(test):
            history.outcomes = (history.outcomes + "P")[-HISTORY_LENGTH:]
            if "F" not in history.outcomes:
                del state.history[test]
        if bug := state.owner(test):
            state.news.bugs[bug.id] = None


def note_outcomes(state: State, target: Target, outcomes: str) -> None:
    """Add to a test's history. Only the tests that failed most recently have one."""
    history = state.history.pop(target.test, None) or History(target)
    history.outcomes = (history.outcomes + outcomes)[-HISTORY_LENGTH:]
    state.history[target.test] = history
    if len(state.history) > HISTORY_TESTS:
        del state.history[next(iter(state.history))]
