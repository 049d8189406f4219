"""Jobs that end without a result."""

from mendloop.events.v1.bug import Hold
from mendloop.events.v1.decisions import (
    CheckRequested,
    JobDropped,
    RepairRequested,
    Request,
    RevertRequested,
    SurveyRequested,
    TriageRequested,
)
from mendloop.events.v1.evolve.bugs import release
from mendloop.events.v1.evolve.pending import finish
from mendloop.events.v1.evolve.rounds import not_reverted, under_way
from mendloop.events.v1.evolve.runs import no_result
from mendloop.events.v1.facts import JobFailed
from mendloop.events.v1.state import State


def job_failed(state: State, event: JobFailed) -> None:
    state.news.failed_job = state.jobs[event.job]
    match finish(state, event, Request):
        case TriageRequested() as request:
            release(state, request)
        case CheckRequested() as request:
            no_result(state, request, event.error)
            if request.bug and (edit := state.bugs[request.bug].edit):
                edit.before_wait = None  # the patched code has run since
        case RepairRequested(bug=name):
            state.check, state.bugs[name].consent = None, 0
            under_way(state.bugs[name])[0].interrupted = event.seq
        case SurveyRequested(bug=name, tries_left=0):
            question = f"The repair was interrupted, and what it left is unknown: {event.error}. Is the tree in order?"
            state.bugs[name].stop = Hold("contested", question, event.seq)
        case RevertRequested(tries_left=0) as request:
            state.check = None
            not_reverted(state, request, event.error)


def job_dropped(state: State, event: JobDropped) -> None:
    state.dropped = event
