"""`evolve` folds one event into the state. It holds no policy and never decides, so old logs always load.

It works in place, because copying a state for each event would make it slower as the log grows.
"""

from collections.abc import Callable
from typing import Any

from mendloop.events.model.envelope import Envelope, Fact
from mendloop.events.v1.evolve import bugs, jobs, people, project, rounds, runs
from mendloop.events.v1.state import News, State

# Each takes the event of its name.
_HANDLERS: dict[str, Callable[[State, Any], None]] = {
    handler.__name__: handler
    for handler in (
        *(project.configured, project.clock_ticked, project.phase_started, project.phase_completed),
        *(runs.report_seen, runs.reports_gone, runs.read_requested, runs.report_read),
        *(runs.check_requested, runs.check_finished),
        *(bugs.bug_opened, bugs.bug_extended, bugs.bug_escalated, bugs.bug_resumed, bugs.bug_closed),
        *(bugs.triage_requested, bugs.triage_finished),
        *(rounds.repair_requested, rounds.survey_requested, rounds.repair_finished, rounds.round_judged),
        *(rounds.revert_requested, rounds.revert_finished),
        *(jobs.job_failed, jobs.job_dropped, people.human_acted),
    )
}


def evolve(state: State, event: Envelope) -> State:
    state.seq, state.at = event.seq, event.at
    if Fact in type(event).__mro__:  # several times quicker than isinstance on a pydantic model
        state.news = News(event.seq)
    _HANDLERS[event.type](state, event)
    return state
