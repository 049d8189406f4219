"""Events in a bug's life, apart from its attempts."""

from collections.abc import Iterable
from dataclasses import replace

from mendloop.events.evolve.jobs import begin, finish, release_triage
from mendloop.events.evolve.runs import note_evidence, note_failure, note_outcomes
from mendloop.events.model import transitions
from mendloop.events.model.bug import Active, Bug, Closed, Evidence, Search, Status, Waiting
from mendloop.events.model.decisions import (
    BugClosed,
    BugEscalated,
    BugExtended,
    BugMoved,
    BugOpened,
    BugResumed,
    Failure,
    TriageRequested,
    VerdictCorrected,
)
from mendloop.events.model.facts import TriageFinished
from mendloop.events.model.state import State, Target
from mendloop.events.model.verdict import Correction

FOLLOWED_TESTS = 3  # of each bug, so that one large bug cannot push all others out of the history


def bug_opened(state: State, event: BugOpened) -> None:
    failure = event.failure
    bug = state.bugs[event.bug] = Bug(
        id=event.bug,
        opened=event.seq,
        opened_at=state.now,
        phase=state.phase,
        branch=failure.branch,
        fingerprint=failure.fingerprint,
        kind=event.kind,
        summary=event.summary,
        tests=list(event.tests),
        failure=failure,
        recurrence=event.recurrence,
        evidence=Evidence(since=event.seq),
    )
    _mark_live(state, bug)
    if event.split_from:
        _split(state.bugs[event.split_from], bug)
    else:
        _note_targets(state, bug, event.tests, failure)
    if check := state.news.check or state.news.save:
        note_evidence(bug, check, set(event.tests), set())
    for test in event.tests[:FOLLOWED_TESTS]:
        if test not in state.history:
            note_outcomes(state, Target(test, bug.kind, failure.total, failure.source), "F")


def _note_targets(state: State, bug: Bug, tests: Iterable[str], failure: Failure) -> None:
    state.failed_as.update({test: Target(test, bug.kind, failure.total, failure.source) for test in tests})


def _split(old: Bug, new: Bug) -> None:
    leaving = set(new.tests)
    old.tests = [test for test in old.tests if test not in leaving]
    new.evidence = replace(old.evidence, since=new.opened)
    new.search.fingerprints = old.search.fingerprints


def bug_extended(state: State, event: BugExtended) -> None:
    bug = state.bugs[event.bug]
    bug.tests += event.tests
    _note_targets(state, bug, event.tests, event.failure)
    _mark_live(state, bug)
    check = state.news.check or state.news.save
    note_failure(state, bug, event.failure, in_check=bool(check))
    if check and bug.evidence.outcome != "failed":
        note_evidence(bug, check, set(event.tests), set())


def _mark_live(state: State, bug: Bug) -> None:
    state.live[bug.id] = state.news.bugs[bug.id] = None
    state.by_fingerprint[bug.fingerprint] = bug.id
    for test in bug.tests:
        state.by_test[test] = bug.id
        state.muted.pop(test, None)


def bug_moved(state: State, event: BugMoved) -> None:
    bug = state.bugs[event.bug]
    bug.branch, bug.evidence, bug.search = event.branch, Evidence(since=event.seq), Search()


def _set_status(bug: Bug, status: Status) -> None:
    transitions.move(transitions.BUG, bug.status.tag, status.tag)
    bug.status = status


def bug_escalated(state: State, event: BugEscalated) -> None:
    bug = state.bugs[event.bug]
    _set_status(bug, Waiting(event.reason, event.question, event.seq))
    if not event.keeps_consent:
        bug.consent = None


def bug_resumed(state: State, event: BugResumed) -> None:
    bug = state.bugs[event.bug]
    if bug.closed:
        bug.evidence.outcome = None
        _mark_live(state, bug)
    _set_status(bug, Active())
    bug.evidence.since = event.seq


def bug_closed(state: State, event: BugClosed) -> None:
    bug = state.bugs[event.bug]
    _set_status(bug, Closed(event.reason, state.now, event.proven_at, event.fixed_by, event.same_as))
    bug.consent = None
    del state.live[bug.id]
    if event.same_as:
        leader = state.bugs[event.same_as]
        leader.tests += bug.tests
        leader.search.fingerprints = tuple(dict.fromkeys(leader.search.fingerprints + bug.search.fingerprints))
        leader.search.tests += len(bug.tests)
        _mark_live(state, leader)
        return
    state.news.closed.append(bug.id)
    for attempt in bug.attempts:
        attempt.checks = []
    followed = state.history.keys() & bug.tests
    if event.reason == "dismissed":
        state.muted.update(dict.fromkeys(bug.tests, bug.id))
    else:
        for test in bug.tests:
            state.failed_as.pop(test, None)
    for test in followed:
        history = state.history[test]
        history.unsteady |= event.unsteady
        if (event.reason == "fixed" or event.explained) and not history.unsteady:
            del state.history[test]  # it passes because the code changed, so that is no sign of a flaky test


def triage_requested(state: State, event: TriageRequested) -> None:
    begin(state, event)
    for sighting in state.news.sightings:
        if sighting.run.blob == event.blob:
            sighting.triaged = True
    for case in event.cases:
        if case.bug and case.record:
            diagnosis = state.bugs[case.bug].diagnosis
            diagnosis.pending += 1
            diagnosis.fingerprint, diagnosis.asked_at = case.fingerprint, event.seq
            if case.exhausted:
                diagnosis.exhaustion_asked = True


def triage_finished(state: State, event: TriageFinished) -> None:
    request = finish(state, event, TriageRequested)
    release_triage(state, request)
    for case in request.cases:
        if not (case.bug and case.record and (assessment := event.assessments.get(case.bug))):
            continue
        bug = state.bugs[case.bug]
        diagnosis, earlier = bug.diagnosis, bug.diagnosis.assessment
        if case.exhausted:
            diagnosis.exhaustion = assessment if diagnosis.exhaustion_asked else None
        elif not diagnosis.correction:
            if not earlier or earlier.verdict.category != assessment.verdict.category:
                bug.evidence.reruns = 0
            diagnosis.assessment, diagnosis.seq = assessment, event.seq


def verdict_corrected(state: State, event: VerdictCorrected) -> None:
    bug, command = state.bugs[event.bug], state.news.command
    diagnosis = bug.diagnosis
    diagnosis.assessment, diagnosis.seq, diagnosis.exhaustion = event.assessment, event.seq, None
    bug.evidence.reruns = 0
    if event.assessment.triager == "person":
        category = event.assessment.verdict.category
        diagnosis.correction = (command and command.correction) or Correction(category=category)
        if category == "infra_flake":
            diagnosis.exhaustion_asked = False  # a verdict on spent rounds that is still to come would overrule it
        state.corrected[bug.fingerprint] = bug.id
