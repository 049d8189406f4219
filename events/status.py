"""The state as `status --json` gives it."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue

from mendloop.events.model.bug import Bug
from mendloop.events.model.cause import Cause
from mendloop.events.model.state import State
from mendloop.events.rules import leases, limits

_ACTIVITIES = {
    "repair_requested": "the agent is at work",
    "check_requested": "a check is running",
    "land_requested": "its patch is being merged with your tree",
    "revert_requested": "its patch is being taken back",
}

_NEXT_ACTIONS = {
    "approval": "approve_repair",
    "environment": "mend_environment",
    "budget": "wait_for_budget",
    "in_progress": "finish_work_in_progress",
}


def is_at_rest(state: State) -> bool:
    """Whether nothing more will happen without a report, a person or a renewed budget."""
    return not state.jobs and limits.deadline(state, budgets=False) is None


def waiting_bugs(state: State) -> list[Bug]:
    """The bugs that wait, apart from those of other branches."""
    return list(_waiting(state))


def _waiting(state: State) -> Iterator[Bug]:
    return (bug for name in state.live if (bug := state.bugs[name]).waiting and bug.reason != "other_branch")


def overall(state: State) -> Literal["running", "completed", "blocked"]:
    if any(_waiting(state)):
        return "blocked"
    unchecked = state.check_scheduled > state.check_started and state.check_commands
    if state.is_green and not (unchecked or leases.checks_the_tree(state)):
        return "completed"
    unprovable = not state.check_commands and not state.configured.attended
    red = state.check and any(run.red for run in state.check.result.runs)
    stuck = state.paused or limits.troubled(state) or red or unprovable
    return "blocked" if stuck and is_at_rest(state) else "running"


def next_action(state: State) -> str:
    waiting = waiting_bugs(state)
    for bug in waiting:
        last = bug.latest
        refused = last and last.outcome == "refused" and last.checks
        if refused or bug.reason == "rounds_spent":
            return "inspect_rerun_result"
    if waiting:
        has_patch = waiting[0].latest and waiting[0].latest.stage == "held"
        return "review_patch" if has_patch else _NEXT_ACTIONS.get(waiting[0].reason or "", "answer_question")
    if state.paused:
        return "resume"
    if not state.check_commands:
        return "configure_check"
    return {"completed": "none", "blocked": "inspect_check", "running": "wait" if state.jobs else "run"}[overall(state)]


def phase_state(state: State, phase: str) -> Literal["pending", "active", "blocked", "completed"]:
    if state.is_completed(phase):
        return "completed"
    if phase != state.phase:
        return "pending"
    return "blocked" if overall(state) == "blocked" else "active"


def phases(state: State) -> list[JsonValue]:
    return [
        {"id": phase.id, "title": phase.title, "state": phase_state(state, phase.id)} for phase in state.policy.plan
    ]


def activity(state: State, bug: Bug) -> str | None:
    """What is being done about an active bug, or why nothing is just now."""
    if bug.status.tag != "active":
        return None
    if jobs := state.jobs_of(bug):
        return _ACTIVITIES[jobs[0].type]
    if bug.search.running:
        return "its cause is being searched for"
    if bug.diagnosis.pending:
        return "it is being triaged"
    if state.paused:
        return "checks and repairs are paused"
    if job := next(iter(state.leases.values()), None):
        ahead = job.bug or f"the {job.type.removesuffix('_requested')}"
        return f"it is next after {ahead}"
    return "its rerun is due shortly" if limits.is_flake(bug) else None


def bug_summary(bug: Bug) -> dict[str, JsonValue]:
    verdict = bug.verdict
    return {
        "id": bug.id,
        "state": bug.state,
        "reason": bug.reason,
        "category": verdict.category if verdict else None,
        "confidence": verdict.confidence if verdict else None,
        "tests": [*bug.tests],
        "rounds": len(bug.rounds),
        "question": bug.waiting.question if bug.waiting else None,
        "summary": bug.summary,
        "phase": bug.phase,
        "branch": bug.branch or None,
        "same_as": bug.same_as,
        "cause": cause_summary(bug.search.cause) if bug.search.cause else None,
    }


def cause_summary(cause: Cause) -> dict[str, JsonValue]:
    return {
        "kind": cause.kind,
        "commit": cause.commit.id if cause.commit else None,
        "runs": len(cause.runs),
        "hunks": [hunk.model_dump() for hunk in cause.hunks],
        "why": cause.why,
    }


def bug_status(state: State, bug: Bug) -> dict[str, JsonValue]:
    """A bug's summary with its `activity`. A bug that was joined to another shows that one's state and reason."""
    leader = state.leader(bug)
    shared = {"state": leader.state, "reason": leader.reason, "same_as": leader.id} if bug.same_as else {}
    return bug_summary(bug) | shared | {"activity": activity(state, leader)}


def summary(state: State) -> dict[str, JsonValue]:
    return {
        "seq": state.seq,
        "status": overall(state),
        "phase": state.active_phase.id,
        "next_action": next_action(state),
        "pending_jobs": len(state.jobs),
        "paused": bool(state.paused),
        "phases": phases(state),
        "bugs": [bug_status(state, bug) for bug in state.bugs.values()],
    }
