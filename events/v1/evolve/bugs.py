"""Events in a bug's life, apart from its rounds."""

from mendloop.events.v1.bug import Bug, Hold
from mendloop.events.v1.decisions import BugClosed, BugEscalated, BugExtended, BugOpened, BugResumed, TriageRequested
from mendloop.events.v1.evolve.pending import begin, drop_edit, finish
from mendloop.events.v1.evolve.runs import note_failure, note_unsteady, remember
from mendloop.events.v1.facts import Group, TriageFinished
from mendloop.events.v1.state import Sighting, State, Target

RETURN_SECONDS = 7 * 86_400  # a test that fails again after longer than this has a new problem
BLIP_SECONDS = 3_600


def bug_opened(state: State, event: BugOpened) -> None:
    sighting, group, tests = _claim(state, event)
    bug = Bug(event.bug, event.seq, state.now, state.phase, group.fingerprint, group.kind, group.summary, tests)
    bug.from_log = sighting.run.format == "log"
    if previous := next((state.bugs[state.by_test[test]] for test in tests if test in state.by_test), None):
        bug.previous, age = previous.id, state.since(previous.closed_at)
        if age < RETURN_SECONDS and previous.closed != "dismissed":
            bug.returns = previous.returns + (previous.closed == "fixed" and not previous.undone)
        if age < BLIP_SECONDS and previous.proven_at and previous.closed != "fixed":
            bug.blips = previous.blips + 1
    state.bugs[bug.id] = bug
    _enliven(state, bug)
    note_failure(state, bug, sighting, group)
    if sighting.arrived_at is None and state.check:
        # The check that found it is not its baseline: one failure may be a test's bad luck.
        bug.checked, bug.failed_on = "failed", state.check.result.tree
    else:
        bug.since = event.seq
    for test in tests[:3]:
        if test not in state.history:
            remember(state, Target(test, bug.kind, bug.total, bug.source), "F")


def bug_extended(state: State, event: BugExtended) -> None:
    sighting, group, tests = _claim(state, event)
    bug = state.bugs[event.bug]
    bug.tests += tests
    _enliven(state, bug)
    note_failure(state, bug, sighting, group)
    if sighting.arrived_at is None and state.check:
        bug.checked, bug.checked_by, bug.failed_on = "failed", state.news.seq, state.check.result.tree


def _claim(state: State, event: BugOpened | BugExtended) -> tuple[Sighting, Group, list[str]]:
    for sighting in state.news.sightings:
        for index, group in enumerate(sighting.run.groups if sighting.run.blob == event.blob else ()):
            if index >= sighting.claimed and group.fingerprint == event.fingerprint:
                sighting.claimed = index + 1
                return sighting, group, state.unclaimed(sighting, group)
    raise LookupError(f"the latest fact has no group {event.fingerprint}")


def _enliven(state: State, bug: Bug) -> None:
    state.live[bug.id] = None
    state.by_fingerprint[bug.fingerprint] = bug.id
    for test in bug.tests:
        state.by_test[test] = bug.id
        state.muted.pop(test, None)


def bug_escalated(state: State, event: BugEscalated) -> None:
    bug = state.bugs[event.bug]
    bug.waiting = Hold(event.reason, event.question, event.seq)
    if bug.edit and bug.rounds[-1].result and event.reason != "environment":
        bug.edit.before_wait = [*bug.rounds[-1].findings.protected]
    if event.reason != "budget":
        bug.consent = 0


def bug_resumed(state: State, event: BugResumed) -> None:
    bug = state.bugs[event.bug]
    bug.waiting = None
    if bug.closed:
        bug.closed, bug.proven_at, bug.dismissing = None, 0, 0
        bug.since, bug.checked = event.seq, None
        _enliven(state, bug)


def bug_closed(state: State, event: BugClosed) -> None:
    bug = state.bugs[event.bug]
    bug.closed, bug.closed_at, bug.fixed_by = event.reason, state.now, event.fixed_by
    bug.waiting = bug.stop = bug.shelved = None
    bug.consent = 0
    drop_edit(state, bug)
    del state.live[bug.id]
    if event.reason == "dismissed":
        state.muted.update(dict.fromkeys(bug.tests, bug.id))
    elif event.reason == "flaky" and not bug.is_flake:
        note_unsteady(state, bug.tests)
    elif event.reason == "fixed":
        # A patch explains these passes, so they are no sign of an unsteady test.
        state.history = {
            t: seen for t, seen in state.history.items() if seen.unsteady or state.by_test.get(t) != bug.id
        }
    if state.check and state.check.result.seq == state.news.seq:
        bug.proven_at = state.check.request.at.timestamp()
    elif not state.live:
        state.check, state.doubt = None, event.seq


def triage_requested(state: State, event: TriageRequested) -> None:
    begin(state, event)
    for sighting in state.news.sightings:
        sighting.triaged |= sighting.run.blob == event.blob
    for case in event.cases:
        if case.bug and case.record:
            bug = state.bugs[case.bug]
            bug.triaging += 1
            bug.assessed_fingerprint = case.fingerprint
            bug.exhaustion_asked |= bool(case.exhausted)
            bug.retriaged |= bool(bug.architect_failures)


def triage_finished(state: State, event: TriageFinished) -> None:
    request = finish(state, event, TriageRequested)
    release(state, request)
    for case in request.cases:
        if case.bug and case.record and (assessment := event.assessments.get(case.bug)):
            bug = state.bugs[case.bug]
            if case.exhausted:
                bug.exhaustion = assessment if bug.exhaustion_asked else None
            elif not (bug.correction and bug.assessment):
                if not bug.is_flake:
                    bug.reruns = 0
                bug.assessment, bug.assessed = assessment, event.seq


def release(state: State, request: TriageRequested) -> None:
    for case in request.cases:
        if case.bug and case.record:
            state.bugs[case.bug].triaging -= 1
            state.news.bugs[case.bug] = None
