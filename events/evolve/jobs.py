"""Which jobs are pending, what they lease, and which bugs an event concerns."""

from typing import TypeVar

from mendloop.events.model.decisions import (
    CheckRequested,
    JobDropped,
    ReadRequested,
    Request,
    SearchRequested,
    TriageRequested,
)
from mendloop.events.model.facts import JobFailed, Outcome
from mendloop.events.model.state import Job, LeasedJob, State, Trouble

R = TypeVar("R", bound=Request)


def concern_all(state: State) -> None:
    """Have the rules look at every bug that may need a decision, and not only at those that the fact names."""
    state.attempted = {name: None for name in state.attempted if _may_need_a_decision(state, name)}
    state.news.bugs = {**state.attempted, **state.live, **state.news.bugs}
    state.reviewed_at = state.now


def _may_need_a_decision(state: State, name: str) -> bool:
    bug = state.bugs[name]
    unfinished = any(attempt.is_open or attempt.is_unproven_in_tree or attempt.taking_back for attempt in bug.attempts)
    return name in state.live or unfinished


def begin(state: State, request: Job) -> None:
    state.jobs[request.seq] = request
    if request.type == "read_requested":
        state.reads += 1
    state.news.failed_job = None


def lease(state: State, request: LeasedJob) -> None:
    state.jobs[request.seq] = state.leases[request.seq] = request


def finish(state: State, outcome: Outcome, kind: type[R]) -> R:
    """Take the job off the pending ones, free its lease, and return its request, which must be of this kind."""
    request = state.news.ended = state.jobs.pop(outcome.job)
    if request.type == "read_requested":
        state.reads -= 1
    if leased := state.leases.pop(outcome.job, None):
        state.dropped.pop(outcome.job, None)
        concern_all(state)
        if leased.bug and leased.type != "check_requested":
            state.news.bugs[leased.bug] = state.attempted[leased.bug] = None
    if not isinstance(request, kind):
        raise LookupError(f"job {outcome.job} is a {request.type}")
    return request


def note_no_result(state: State, cause: str, *, in_setup: bool = False) -> None:
    state.trouble = Trouble(state.trouble.count + 1, cause, state.seq, in_setup)


def release_triage(state: State, request: TriageRequested) -> None:
    for case in request.cases:
        if case.bug and case.record:
            state.bugs[case.bug].diagnosis.pending -= 1
            state.news.bugs[case.bug] = None


def end_search(state: State, request: SearchRequested) -> None:
    for name in request.bugs:
        state.bugs[name].search.running = False


def job_failed(state: State, event: JobFailed) -> None:
    request = state.jobs[event.job]
    finish(state, event, Request)
    state.news.failed_job, state.news.error = request, event.error
    match request:
        case ReadRequested():
            pass
        case TriageRequested():
            release_triage(state, request)
        case SearchRequested():
            end_search(state, request)
            note_no_result(state, event.error)
        case CheckRequested():
            note_no_result(state, event.error)
        case _:
            note_no_result(state, event.error)
            if request.holds_tree and request.type != "revert_requested":  # a revert is simply asked for again
                state.interrupted.append(request)
            if request.type == "repair_requested":
                state.bugs[request.bug].consent = None


def job_dropped(state: State, event: JobDropped) -> None:
    state.dropped[event.job] = event
