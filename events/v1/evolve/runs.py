"""Events that bring test results: watched reports and mendloop's own checks."""

from collections.abc import Iterable

from mendloop.events.v1.bug import Bug
from mendloop.events.v1.decisions import CheckRequested, ReadRequested
from mendloop.events.v1.evolve.pending import begin, drop_edit, finish, hold_tree
from mendloop.events.v1.facts import CheckFinished, Group, Observation, ReportRead, ReportSeen, ReportsGone
from mendloop.events.v1.state import Check, History, Sighting, State, Target

HISTORY_LENGTH = 20
HISTORY_TESTS = 100
WRITTEN_FILES = 500


def report_seen(state: State, event: ReportSeen) -> None:
    state.seen.update(event.files)
    state.news.seen = event


def reports_gone(state: State, event: ReportsGone) -> None:
    for path in event.paths:
        state.seen.pop(path, None)


def read_requested(state: State, event: ReadRequested) -> None:
    begin(state, event)
    state.news.seen = None


def report_read(state: State, event: ReportRead) -> None:
    request = finish(state, event, ReadRequested)
    if not (run := event.run):
        return
    _sight(state, Sighting(run, request.arrived_at, request.late))
    if request.late:
        return
    state.news.passed = event.passed
    _note_passes(state, event.passed)
    unproven = not (state.live or state.check or state.tree_job or state.is_completed(state.phase))
    left_to_check = run.red and any(group.covered for group in run.groups)
    first_green = unproven and not run.red and run.total
    if left_to_check or first_green:
        state.doubt = event.seq


def check_requested(state: State, event: CheckRequested) -> None:
    hold_tree(state, event)
    if event.skipped and event.bug:
        state.bugs[event.bug].rounds[-1].skipped = event.skipped
    if event.purpose != "focused":
        state.doubt = 0


def check_finished(state: State, event: CheckFinished) -> None:
    request = finish(state, event, CheckRequested)
    state.seen.update(event.reports)
    state.written = [*state.written, *event.written][-WRITTEN_FILES:]
    state.moved = event.moved
    judged = state.bugs[request.bug] if request.bug and request.purpose in ("focused", "verify") else None
    if judged and judged.edit:
        judged.edit.credit_person(event.findings)
    if event.moved:
        no_result(state, request, f"these files changed during each check: {', '.join(event.moved[:5])}")
    if event.moved or event.dropped:
        return
    state.trouble = 0
    for name in event.edits_gone:
        if not (bug := state.bugs[name]).round:
            drop_edit(state, bug)
    if judged and (current := judged.round):
        current.check, current.findings, current.checked = event, event.findings, True
        current.focused, current.red_runs = True, tuple(run.blob for run in event.runs if run.red)
        current.passes += request.purpose == "verify"
        if current.passes > 1:
            note_unsteady(state, event.failing().intersection(judged.tests))
    if request.purpose != "focused":
        _note_check(state, request, event)


def no_result(state: State, request: CheckRequested, cause: str) -> None:
    state.check, state.doubt = None, state.seq
    state.trouble += 1
    state.trouble_cause = cause


def _note_check(state: State, request: CheckRequested, event: CheckFinished) -> None:
    state.check = Check(request, event)
    for run in event.runs:
        _sight(state, Sighting(run, None))
    _note_passes(state, event.passed)
    if event.green and not state.unaccepted():
        state.green_tree = event.tree
    failing, passed = event.failing(), set(event.passed)
    for name in state.live:
        if (bug := state.bugs[name]).since > request.seq:
            continue
        if not failing.isdisjoint(bug.tests):
            bug.checked, bug.failed_on = "failed", bug.failed_on if bug.unaccepted else event.tree
        else:
            bug.checked = "passed" if passed.issuperset(bug.tests) else "absent"
        bug.checked_by = event.seq
        bug.reruns += 0 < bug.assessed < request.seq


def _sight(state: State, sighting: Sighting) -> None:
    state.news.sightings.append(sighting)
    noted = set()
    for group in sighting.run.groups:
        for test in group.tests:
            if not sighting.late and test in state.history:
                remember(state, state.history[test].target, "F")
            if (bug := state.owner(test)) and bug.id not in noted:
                noted.add(bug.id)
                note_failure(state, bug, sighting, group)
    for test in () if sighting.late else sighting.run.flaky:
        remember(state, Target(test), "F" if test in state.history else "FP")
        state.history[test].unsteady = True


def note_failure(state: State, bug: Bug, sighting: Sighting, group: Group) -> None:
    run: Observation = sighting.run
    state.news.bugs[bug.id] = None
    bug.failed, bug.failed_at = state.news.seq, state.now
    if bug.edit and sighting.arrived_at is not None:
        return  # a report on a half-made edit must not replace what the gate's own checks saw
    bug.blob, bug.latest_fingerprint = run.blob, group.fingerprint
    if not bug.edit:
        bug.total = None if run.names_passes else run.total or None
    if sighting.arrived_at is None or not bug.failed_on:
        bug.source = run.source


def _note_passes(state: State, tests: Iterable[str]) -> None:
    for test in tests:
        state.muted.pop(test, None)
        if history := state.history.get(test):
            history.outcomes = (history.outcomes + "P")[-HISTORY_LENGTH:]
            if "F" not in history.outcomes:
                del state.history[test]
        if bug := state.owner(test):
            state.news.bugs[bug.id] = None


def note_unsteady(state: State, tests: Iterable[str]) -> None:
    for test in state.history.keys() & tests:
        state.history[test].unsteady = True


def remember(state: State, target: Target, outcomes: str) -> None:
    """Follow the tests that failed most recently, until they have passed for a while."""
    history = state.history.pop(target.test, None) or History(target)
    history.outcomes = (history.outcomes + outcomes)[-HISTORY_LENGTH:]
    state.history[target.test] = history
    if len(state.history) > HISTORY_TESTS:
        del state.history[next(iter(state.history))]
