"""From a report to a bug with a verdict."""

from typing import Literal

from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import (
    BugExtended,
    BugMoved,
    BugOpened,
    Case,
    ReadRequested,
    Recurrence,
    TriageRequested,
)
from mendloop.events.model.envelope import Decision
from mendloop.events.model.facts import Group
from mendloop.events.model.state import Sighting, State
from mendloop.events.rules import limits
from mendloop.events.rules.holds import first_hold


def retry_job(state: State) -> Decision | None:
    """A read or a triage is asked for again when its worker died. A repair never is."""
    if (job := state.news.failed_job) and job.tries_left:
        return job.model_copy(update={"tries_left": job.tries_left - 1, "rule": "", "because": (state.news.seq,)})
    return None


def read_report(state: State) -> Decision | None:
    """Every report that appears is read. One that may be of an unproven edit opens and closes nothing."""
    if not (seen := state.news.seen):
        return None
    predates_take_back = seen.arrived_at <= state.unproven_until <= state.now
    return ReadRequested(
        seen=seen.seq,
        paths=(seen.folder,) if seen.folder else tuple(seen.files),
        arrived_at=seen.arrived_at,
        late=seen.late,
        branch=state.tree.branch,
        trusted=state.tree_is_the_persons and not predates_take_back,
        because=(seen.seq,),
    )


def follow_branch(state: State, bug: Bug) -> Decision | None:
    """A bug that fails on the person's present branch too goes with them, unless a patch waits for its own."""
    here = state.tree.branch
    if bug.closed or bug.branch == here or bug.failure.branch != here:
        return None
    if bug.under_way or any(attempt.is_open for attempt in bug.attempts):
        return None
    return BugMoved(bug=bug.id, branch=state.tree.branch, because=(bug.failure.seq,))


def extend_bug(state: State) -> Decision | None:
    """Tests that fail in the same way as a live bug join it, unless it has a patch."""
    if not (found := _first_new_failure(state)):
        return None
    sighting, group, tests = found
    name = state.by_fingerprint.get(group.fingerprint)
    bug = state.bugs[name] if name in state.live else None
    if not bug or bug.branch != sighting.branch or bug.under_way or (bug.latest and bug.latest.is_open):
        return None
    failure = state.failure(sighting, group)
    return BugExtended(bug=bug.id, tests=tests, failure=failure, because=(state.news.seq, bug.opened))


def open_bug(state: State) -> Decision | None:
    """Failures with one likely cause, of tests that no live bug has, open a bug."""
    if not (found := _first_new_failure(state)):
        return None
    sighting, group, tests = found
    return BugOpened(
        bug=f"B{len(state.bugs) + 1}",
        kind=group.kind,
        summary=group.summary,
        tests=tests,
        failure=state.failure(sighting, group),
        recurrence=_recurrence(state, tests, sighting.branch),
        because=(state.news.seq,),
    )


def _recurrence(state: State, tests: tuple[str, ...], branch: str) -> Recurrence:
    previous = next((state.bugs[state.by_test[test]] for test in tests if test in state.by_test), None)
    if not previous or not (closed := previous.closed):
        return Recurrence()
    age, earlier = state.since(closed.at), previous.recurrence
    returns = flips = 0
    if previous.branch == branch and age < limits.RETURN_SECONDS and closed.reason != "dismissed":
        returns = earlier.returns + 1 if closed.reason == "fixed" else earlier.returns
    if previous.branch == branch and age < limits.HOUR_SECONDS and closed.proven_at and closed.reason != "fixed":
        flips = 1 if limits.renewed_at(previous) else earlier.flips + 1
    return Recurrence(previous=previous.id, returns=returns, flips=flips)


def _first_new_failure(state: State) -> tuple[Sighting, Group, tuple[str, ...]] | None:
    """The first group in the latest fact's runs that has tests which need a bug, with those tests."""
    # Failures in a check of a patch are the project's own only once that patch has closed its bug as fixed.
    patch_counts = any(state.bugs[name].reason == "fixed" for name in state.news.closed)
    for sighting in state.news.sightings:
        if sighting.late or not (sighting.trusted or (patch_counts and state.news.check)):
            continue
        left_alone = set(state.policy.already_failing)
        for group in sighting.run.groups:
            candidates = (test for test in group.tests if test not in left_alone)
            if tests := tuple(test for test in candidates if _needs_a_bug(state, sighting, group, test)):
                return sighting, group, tests
    return None


def _needs_a_bug(state: State, sighting: Sighting, group: Group, test: str) -> bool:
    """False if a live bug has the test, if it was dismissed, or if the report predates the check that closed it."""
    if not (name := state.by_test.get(test)):
        return True
    bug = state.bugs[name]
    if not (closed := bug.closed):
        return False
    dismissed = test in state.muted and group.fingerprint in (bug.fingerprint, bug.failure.fingerprint)
    outdated = sighting.arrived_at is not None and sighting.arrived_at < closed.proven_at <= state.now
    return not (dismissed or outdated)


def triage_run(state: State) -> Decision | None:
    """A red run gets a triage.json, and each bug in it that is new or has new evidence gets a verdict."""
    for sighting in state.news.sightings:
        if sighting.triaged or not sighting.run.groups:
            continue
        cases = _cases(state, sighting)
        recorded = [state.bugs[case.bug].opened for case in cases if case.bug and case.record]
        if recorded or sighting.arrived_at is not None or (sighting.run.folder and sighting.trusted):
            return TriageRequested(blob=sighting.run.blob, cases=cases, because=(state.news.seq, *recorded))
    return None


def _cases(state: State, sighting: Sighting) -> tuple[Case, ...]:
    """A case for each bug that needs a verdict. The run's first group always has one, which is for triage.json."""
    cases: dict[str | None, Case] = {}
    for group in sighting.run.groups:
        for bug in filter(None, map(state.owner, group.tests)):
            if bug.id in cases:
                continue
            record = _needs_verdict(bug, sighting, group)
            if record or not cases:
                exhausted = None if record else _exhausted(state, bug)
                cases[bug.id] = Case(fingerprint=group.fingerprint, bug=bug.id, record=record, exhausted=exhausted)
        if not cases:
            cases[None] = Case(fingerprint=group.fingerprint, record=False)
    return tuple(cases.values())


def _needs_verdict(bug: Bug, sighting: Sighting, group: Group) -> bool:
    diagnosis = bug.diagnosis
    if not diagnosis.fingerprint:
        return True
    if bug.attempts or limits.overruled_at(bug) or diagnosis.correction or diagnosis.exhaustion_asked:
        return False
    latest = (bug.failure.blob, bug.failure.fingerprint) == (sighting.run.blob, group.fingerprint)
    return latest and (sighting.late or group.fingerprint != diagnosis.fingerprint)


def triage_again(state: State, bug: Bug) -> Decision | None:
    """A bug that was split off gets its own verdict. One whose design the architect could not patch gets another."""
    was_split_off = bug.search.cause and not bug.diagnosis.asked_at
    failures = limits.architect_failures(bug)
    architect_failed_since = failures and bug.diagnosis.asked_at < failures[0].id
    if bug.closed or not (was_split_off or architect_failed_since):
        return None
    case = Case(fingerprint=bug.failure.fingerprint, bug=bug.id)
    return TriageRequested(blob=bug.failure.blob, cases=(case,), because=(state.news.seq,))


def triage_exhausted(state: State, bug: Bug) -> Decision | None:
    """A bug whose rounds are spent, or that keeps coming back, gets a verdict that says what was tried."""
    if bug.diagnosis.exhaustion_asked or bug.diagnosis.pending or not (bug.attempts or bug.recurrence.returns):
        return None
    if not (exhausted := _exhausted(state, bug)):
        return None
    case = Case(fingerprint=bug.failure.fingerprint, bug=bug.id, exhausted=exhausted)
    return TriageRequested(blob=bug.failure.blob, cases=(case,), because=(state.news.seq,))


def _exhausted(state: State, bug: Bug) -> Literal["rounds_spent", "recurring"] | None:
    if not (held := first_hold(state, bug)):
        return None
    _, hold = held
    return hold.reason if hold.reason in ("rounds_spent", "recurring") else None
