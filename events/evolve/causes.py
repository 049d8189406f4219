"""Events of the search for a bug's cause."""

from mendloop.events.evolve.jobs import end_search, finish, lease
from mendloop.events.model.decisions import CauseFound, SearchRequested
from mendloop.events.model.facts import SearchFinished
from mendloop.events.model.state import State


def search_requested(state: State, event: SearchRequested) -> None:
    lease(state, event)
    for name in event.bugs:
        bug = state.bugs[name]
        bug.search.running, bug.search.fingerprints = True, (bug.failure.fingerprint,)
        state.news.bugs[name] = None


def search_finished(state: State, event: SearchFinished) -> None:
    end_search(state, finish(state, event, SearchRequested))
    state.news.causes = {test: cause for cause in event.causes for test in cause.tests}


def cause_found(state: State, event: CauseFound) -> None:
    bug, key = state.bugs[event.bug], event.cause.key
    search = bug.search
    search.cause, search.seq, search.count = event.cause, event.seq, search.count + 1
    search.tests = sum(test in state.news.causes for test in bug.tests)
    if event.cause.stands_alone:
        bug.evidence.failed_on, bug.evidence.fails_in_workspace = event.cause.snapshot, True
    leader = state.bugs[state.by_cause.get(key, bug.id)]
    if key and (leader is bug or leader.closed or (leader.branch, leader.search.key) != (bug.branch, key)):
        state.by_cause[key] = bug.id
