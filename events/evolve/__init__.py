"""`evolve` folds one event into the state. It copies and counts, and never decides, so old logs always load.

It works in place, because copying the state for each event would get slower as the log grows. Each handler is named
for its event, and an event that does not fit the state raises LookupError.
"""

from collections.abc import Callable
from typing import Any

from mendloop.events.evolve import attempts, bugs, causes, guests, jobs, project, runs
from mendloop.events.model.envelope import Envelope, Fact
from mendloop.events.model.state import News, State

_HANDLERS: dict[str, Callable[[State, Any], None]] = {
    "log_upgraded": project.review,
    "clock_ticked": project.review,
    "configured": project.configured,
    "tree_seen": project.tree_seen,
    "human_acted": project.human_acted,
    "change_judged": guests.notice_taken,
    "agent_seen": guests.agent_seen,
    "check_scheduled": project.check_scheduled,
    "workspace_distrusted": project.workspace_distrusted,
    "phase_started": project.phase_started,
    "phase_completed": project.phase_completed,
    "report_seen": runs.report_seen,
    "reports_gone": runs.reports_gone,
    "read_requested": runs.read_requested,
    "passes_found": runs.passes_found,
    "report_read": runs.report_read,
    "check_requested": runs.check_requested,
    "check_finished": runs.check_finished,
    "bug_opened": bugs.bug_opened,
    "bug_extended": bugs.bug_extended,
    "bug_moved": bugs.bug_moved,
    "bug_escalated": bugs.bug_escalated,
    "bug_resumed": bugs.bug_resumed,
    "bug_closed": bugs.bug_closed,
    "triage_requested": bugs.triage_requested,
    "triage_finished": bugs.triage_finished,
    "verdict_corrected": bugs.verdict_corrected,
    "search_requested": causes.search_requested,
    "search_finished": causes.search_finished,
    "cause_found": causes.cause_found,
    "repair_requested": attempts.repair_requested,
    "repair_finished": attempts.repair_finished,
    "attempt_moved": attempts.attempt_moved,
    "round_judged": attempts.round_judged,
    "land_requested": jobs.lease,
    "land_finished": attempts.land_finished,
    "revert_requested": jobs.lease,
    "revert_finished": attempts.revert_finished,
    "job_failed": jobs.job_failed,
    "job_dropped": jobs.job_dropped,
}


def evolve(state: State, event: Envelope) -> State:
    state.seq, state.at = event.seq, event.at
    if Fact in type(event).__mro__:  # several times quicker than isinstance on a pydantic model
        state.news = News(event.seq)
    _HANDLERS[event.type](state, event)
    return state
