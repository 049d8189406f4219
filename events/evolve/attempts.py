"""Events of an attempt: the agent's call, the judgement, the landing, and taking it back."""

from mendloop.events.evolve.jobs import finish, lease, note_no_result
from mendloop.events.model import transitions
from mendloop.events.model.attempt import Attempt, Hold
from mendloop.events.model.decisions import (
    AttemptDecision,
    AttemptMoved,
    LandRequested,
    RepairRequested,
    RevertRequested,
    RoundJudged,
)
from mendloop.events.model.facts import LandFinished, RepairFinished, RevertFinished
from mendloop.events.model.snapshot import Change
from mendloop.events.model.state import State

REMEMBERED_CALLS = 10_000  # the highest value that `repair.calls_per_hour` may have


def repair_requested(state: State, event: RepairRequested) -> None:
    lease(state, event)
    attempt = Attempt(event, event.live, event.baseline, moved_at=event.seq, accepted_by=event.accepted_by)
    attempt.based_at = event.baseline.seq
    state.bugs[event.bug].attempts.append(attempt)
    state.attempted[event.bug] = None
    if event.role != "revert":
        state.calls.append(state.now)
        del state.calls[:-REMEMBERED_CALLS]


def repair_finished(state: State, event: RepairFinished) -> None:
    request = finish(state, event, RepairRequested)
    attempt = state.bugs[request.bug].attempt(request.seq)
    attempt.result, attempt.patch = event, event.fix
    if not event.called and request.role != "revert":
        state.calls = state.calls[:-1]
    if event.setup_error:
        note_no_result(state, event.setup_error, in_setup=True)
    if event.reply and event.reply.cost_usd:
        state.costs.append((state.now, event.reply.cost_usd))
        del state.costs[:-REMEMBERED_CALLS]
    if request.holds_tree or event.from_tree:
        state.unproven_until = state.now
    _leave_in_tree(attempt, event.left_in_tree)


def _leave_in_tree(attempt: Attempt, changes: tuple[Change, ...]) -> None:
    if changes:
        attempt.in_tree, attempt.disputed = (*attempt.in_tree, *changes), True


def _apply(state: State, event: AttemptDecision) -> Attempt:
    """Copy the effects that `attempt_moved` and `round_judged` have in common."""
    attempt = state.bugs[event.bug].attempt(event.attempt)
    attempt.stage = transitions.move(transitions.ATTEMPT, attempt.stage, event.stage)
    attempt.moved_at = event.seq
    attempt.hold = Hold(event.wait, event.why, event.seq) if event.wait else None
    attempt.patch = event.patch or attempt.patch
    attempt.taking_back |= event.take_back
    state.attempted[event.bug] = None
    return attempt


def attempt_moved(state: State, event: AttemptMoved) -> None:
    earlier = state.bugs[event.bug].attempt(event.attempt).stage
    attempt = _apply(state, event)
    if event.stage != earlier and event.stage in ("held", "discarded"):
        attempt.why = f"{attempt.judged.why if attempt.judged else ''} {event.why}".strip()
    attempt.live |= event.go_live
    if event.accepted:
        attempt.accepted_by = state.news.seq
        if attempt.judged and attempt.judged.not_run:
            attempt.let_go = attempt.judged.not_run
    if event.recheck:
        attempt.checks = [] if event.stage == "checking" else attempt.checked("verify")
    if event.merge_first:
        attempt.merge_first, attempt.merges = True, 0
    if event.disown:
        attempt.in_tree, attempt.taking_back, attempt.disputed = (), False, False


def round_judged(state: State, event: RoundJudged) -> None:
    attempt = _apply(state, event)
    attempt.judged, attempt.why = event, event.why


def land_finished(state: State, event: LandFinished) -> None:
    request = finish(state, event, LandRequested)
    attempt = state.bugs[request.bug].attempt(request.attempt)
    state.news.landing = event
    attempt.merge_first, attempt.based_at = False, event.seq
    if event.change:
        attempt.in_tree, state.written_at = (event.change,), event.seq
    elif event.merged:
        attempt.patch, attempt.baseline, attempt.checks = event.merged, None, []
        attempt.merges += 1


def revert_finished(state: State, event: RevertFinished) -> None:
    request = finish(state, event, RevertRequested)
    bug = state.bugs[request.bug]
    state.written_at, state.unproven_until = event.seq, state.now
    if request.interrupted:
        state.interrupted = [job for job in state.interrupted if job.name != request.interrupted]
        if request.attempt:
            _leave_in_tree(bug.attempt(request.attempt), event.left_in_tree)
    for attempt in map(bug.attempt, request.attempts):
        attempt.taking_back = False
        if event.conflicts:
            attempt.disputed = True
        else:
            attempt.in_tree, attempt.disputed = (), False
    if request.attempts:
        bug.attempt(request.attempts[-1]).reverts.append(event)
