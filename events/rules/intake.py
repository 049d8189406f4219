"""From a report to a bug with a verdict."""

from collections.abc import Iterator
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
    return ReadRequested(
        seen=seen.seq,
        paths=(seen.folder,) if seen.folder else tuple(seen.files),
        arrived_at=seen.arrived_at,
        late=seen.late,
        branch=state.tree.branch,
        trusted=state.tree_is_the_persons and not seen.arrived_at <= state.unproven_until <= state.now,
        because=(seen.seq,),
    )


def follow_branch(state: State, bug: Bug) -> Decision | None:
    """A bug that fails on the person's present branch too goes with them, unless a patch waits for its own."""
    if bug.closed or not bug.branch != state.tree.branch == bug.failure.branch:
        return None
    if bug.under_way or any(attempt.is_open for attempt in bug.attempts):
        return None
    return BugMoved(bug=bug.id, branch=state.tree.branch, because=(bug.failure.seq,))


def extend_bug(state: State) -> Decision | None:
    """Tests that fail in the same way as a live bug join it, unless it has a patch."""
    for sighting, group, tests in _new_failures(state):
        name = state.by_fingerprint.get(group.fingerprint)
        bug = state.bugs[name] if name in state.live else None
        if bug and bug.branch == sighting.branch and not (bug.under_way or (bug.latest and bug.latest.is_open)):
            failure = state.failure(sighting, group)
            return BugExtended(bug=bug.id, tests=tests, failure=failure, because=(state.news.seq, bug.opened))
        break
    return None


def open_bug(state: State) -> Decision | None:
    """Failures with one likely cause, of tests that no live bug has, open a bug."""
    for sighting, group, tests in _new_failures(state):
        return BugOpened(
            bug=f"B{len(state.bugs) + 1}",
            kind=group.kind,
            summary=group.summary,
            tests=tests,
            failure=state.failure(sighting, group),
            recurrence=_recurrence(state, tests, sighting.branch),
            because=(state.news.seq,),
        )
    return None


def _recurrence(state: State, tests: tuple[str, ...], branch: str) -> Recurrence:
    previous = next((state.bugs[state.by_test[test]] for test in tests if test in state.by_test), None)
    if not previous or not (closed := previous.closed):
        return Recurrence()
    age, earlier = state.since(closed.at), previous.recurrence
    returns = flips = 0
    if previous.branch == branch and age < limits.RETURN_SECONDS and closed.reason != "dismissed":
        returns = earlier.returns + (closed.reason == "fixed")
    if previous.branch == branch and age < limits.HOUR_SECONDS and closed.proven_at and closed.reason != "fixed":
        flips = 1 if limits.renewed_at(previous) else earlier.flips + 1
    return Recurrence(previous=previous.id, returns=returns, flips=flips)


def _new_failures(state: State) -> Iterator[tuple[Sighting, Group, tuple[str, ...]]]:
    # What a check of a patch finds is the project's own only once that patch counts.
    patch_counts = any(state.bugs[name].reason == "fixed" for name in state.news.closed)
    for sighting in state.news.sightings:
        if sighting.late or not (sighting.trusted or (patch_counts and state.news.check)):
            continue
        left_alone = set(state.policy.already_failing)
        for group in sighting.run.groups:
            candidates = (test for test in group.tests if test not in left_alone)
            if tests := tuple(test for test in candidates if _is_news(state, sighting, group, test)):
                yield sighting, group, tests


def _is_news(state: State, sighting: Sighting, group: Group, test: str) -> bool:
    """Not a live bug's, not dismissed, and not older than its cure."""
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
        cases: dict[str | None, Case] = {}
        for group in sighting.run.groups:
            for bug in filter(None, map(state.owner, group.tests)):
                if bug.id not in cases and ((record := _needs_verdict(bug, sighting, group)) or not cases):
                    exhausted = None if record else _exhausted(state, bug)
                    cases[bug.id] = Case(fingerprint=group.fingerprint, bug=bug.id, record=record, exhausted=exhausted)
            if not cases:
                cases[None] = Case(fingerprint=group.fingerprint, record=False)
        recorded = [state.bugs[case.bug].opened for case in cases.values() if case.bug and case.record]
        if recorded or sighting.arrived_at is not None or (sighting.run.folder and sighting.trusted):
            because = (state.news.seq, *recorded)
            return TriageRequested(blob=sighting.run.blob, cases=tuple(cases.values()), because=because)
    return None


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
    failures, was_split_off = limits.architect_failures(bug), bug.search.cause and not bug.diagnosis.asked_at
    if bug.closed or not (was_split_off or (failures and bug.diagnosis.asked_at < failures[0].id)):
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
    reason = held[1].reason if (held := first_hold(state, bug)) else None
    return reason if reason in ("rounds_spent", "recurring") else None
