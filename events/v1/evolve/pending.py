"""Bookkeeping that all handlers share: which jobs are pending, and which bugs an event concerns."""

from typing import TypeVar

from mendloop.events.v1.bug import Bug
from mendloop.events.v1.decisions import Request
from mendloop.events.v1.facts import Outcome
from mendloop.events.v1.state import Job, State, TreeJob

R = TypeVar("R", bound=Request)


def stir_all(state: State) -> None:
    state.news.bugs = {**state.editing, **state.live}
    state.reviewed_at = state.now


def begin(state: State, request: Job) -> None:
    state.jobs[request.seq] = request
    state.reads += request.type == "read_requested"
    state.news.failed_job = None


def hold_tree(state: State, request: TreeJob) -> None:
    begin(state, request)
    state.tree_job = request.seq


def finish(state: State, outcome: Outcome, kind: type[R]) -> R:
    request = state.jobs.pop(outcome.job)
    state.reads -= request.type == "read_requested"
    if outcome.job == state.tree_job:
        state.tree_job, state.dropped = 0, None
        stir_all(state)
    if not isinstance(request, kind):
        raise LookupError(f"job {outcome.job} is a {request.type}")
    return request


def drop_edit(state: State, bug: Bug) -> None:
    bug.edit = None
    state.editing.pop(bug.id, None)
