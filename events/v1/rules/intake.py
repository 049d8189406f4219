"""From a report to a bug with a verdict."""

from collections.abc import Iterator
from typing import Literal

from mendloop.events.model.envelope import Decision
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.decisions import BugExtended, BugOpened, Case, ReadRequested, TriageRequested
from mendloop.events.v1.facts import Group
from mendloop.events.v1.rules.holds import first_hold
from mendloop.events.v1.state import Sighting, State


def retry_job(state: State) -> Decision | None:
    """A job that is safe to repeat is asked for again when its worker died. A repair never is."""
    if (job := state.news.failed_job) and job.tries_left:
        return job.model_copy(update={"tries_left": job.tries_left - 1, "rule": "", "because": (state.news.seq,)})
    return None


def read_report(state: State) -> Decision | None:
    """Every report that appears is read."""
    if not (seen := state.news.seen):
        return None
    repairing = next((bug.edit for bug in state.unaccepted() if not bug.waiting), None)
    return ReadRequested(
        seen=seen.seq,
        paths=(seen.folder,) if seen.folder else tuple(seen.files),
        arrived_at=seen.arrived_at,
        late=seen.late,
        baseline=tuple(repairing.baseline.values()) if repairing else (),
        because=(seen.seq,),
    )


def extend_bug(state: State) -> Decision | None:
    """Tests that fail in the same way as a live bug join it, unless its repair has begun."""
    for sighting, group in _new_failures(state):
        name = state.by_fingerprint.get(group.fingerprint)
        if name and name in state.live and not state.bugs[name].edit:
            because = (state.news.seq, state.bugs[name].opened)
            return BugExtended(bug=name, blob=sighting.run.blob, fingerprint=group.fingerprint, because=because)
        break
    return None


def open_bug(state: State) -> Decision | None:
    """Failures with one likely cause, of tests that no live bug has, open a bug."""
    for sighting, group in _new_failures(state):
        return BugOpened(
            bug=f"B{len(state.bugs) + 1}",
            blob=sighting.run.blob,
            fingerprint=group.fingerprint,
            summary=group.summary,
            first_test=state.unclaimed(sighting, group)[0],
            because=(state.news.seq,),
        )
    return None


def _new_failures(state: State) -> Iterator[tuple[Sighting, Group]]:
    for sighting in state.news.sightings:
        # What a check finds beside an unaccepted edit may be that edit's doing.
        if not sighting.late and (sighting.arrived_at is not None or state.fresh_check):
            for group in sighting.run.groups[sighting.claimed :]:
                if not group.covered and state.unclaimed(sighting, group):
                    yield sighting, group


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
        if recorded or sighting.arrived_at is not None or sighting.run.folder:
            because = (state.news.seq, *recorded)
            return TriageRequested(blob=sighting.run.blob, cases=tuple(cases.values()), because=because)
    return None


def _needs_verdict(bug: Bug, sighting: Sighting, group: Group) -> bool:
    if not bug.assessed_fingerprint:
        return True
    settled = bug.rounds or bug.overruled or bug.correction or bug.exhaustion_asked
    latest = bug.blob == sighting.run.blob and group.fingerprint == bug.latest_fingerprint
    return not settled and latest and (sighting.late or group.fingerprint != bug.assessed_fingerprint)


def triage_again(state: State, bug: Bug) -> Decision | None:
    """When the architect could not patch the design, the bug is triaged once more."""
    if bug.closed or bug.round or not bug.architect_failures or bug.retriaged:
        return None
    case = Case(fingerprint=bug.latest_fingerprint, bug=bug.id)
    return TriageRequested(blob=bug.blob, cases=(case,), because=(state.news.seq,))


def triage_exhausted(state: State, bug: Bug) -> Decision | None:
    """A bug whose rounds are spent, or that keeps coming back, gets a verdict that says what was tried."""
    if bug.exhaustion_asked or bug.triaging or not (exhausted := _exhausted(state, bug)):
        return None
    case = Case(fingerprint=bug.latest_fingerprint, bug=bug.id, exhausted=exhausted)
    return TriageRequested(blob=bug.blob, cases=(case,), because=(state.news.seq,))


def _exhausted(state: State, bug: Bug) -> Literal["rounds_spent", "recurring"] | None:
    reason = held[1].reason if (held := first_hold(state, bug)) else None
    return reason if reason in ("rounds_spent", "recurring") else None
