"""The state as `status --json` gives it."""

from typing import Literal

from pydantic import JsonValue

from mendloop.events.v1.bug import Bug
from mendloop.events.v1.rules import limits
from mendloop.events.v1.state import State

_NEXT_ACTIONS = {"approval": "approve_repair", "environment": "mend_environment", "budget": "wait_for_budget"}


def is_at_rest(state: State) -> bool:
    """Whether nothing more will happen without a report, a person or a renewed budget."""
    return not state.jobs and limits.deadline(state, budgets=False) is None


def waiting_bugs(state: State) -> list[Bug]:
    return [bug for name in state.live if (bug := state.bugs[name]).waiting]


def overall(state: State) -> Literal["running", "completed", "blocked"]:
    if waiting_bugs(state):
        return "blocked"
    checking = state.tree_job or (state.doubt and state.policy.commands(state.phase))
    if not checking and all(state.is_completed(phase.id) for phase in state.policy.plan):
        return "completed"
    unprovable = not state.policy.commands(state.active_phase.id) and not state.configured.attended
    red = state.check and any(run.red for run in state.check.result.runs)
    stuck = state.paused or limits.troubled(state) or red or unprovable
    return "blocked" if stuck and is_at_rest(state) else "running"


def next_action(state: State) -> str:
    waiting = waiting_bugs(state)
    for bug in waiting:
        judged = bug.rounds[-1].judged if bug.rounds else None
        refused = judged and judged.outcome == "refused" and bug.rounds[-1].checked
        if refused or (bug.waiting and bug.waiting.reason == "rounds_spent"):
            return "inspect_rerun_result"
    if waiting and (hold := waiting[0].waiting):
        return "review_patch" if waiting[0].edit else _NEXT_ACTIONS.get(hold.reason, "answer_question")
    if state.paused:
        return "resume"
    if not state.policy.commands(state.active_phase.id):
        return "configure_check"
    return {"completed": "none", "blocked": "inspect_check", "running": "wait" if state.jobs else "run"}[overall(state)]


def phase_state(state: State, phase: str) -> Literal["pending", "active", "blocked", "completed"]:
    if state.is_completed(phase):
        return "completed"
    if phase != state.phase:
        return "pending"
    return "blocked" if overall(state) == "blocked" else "active"


def bug_summary(bug: Bug) -> dict[str, JsonValue]:
    verdict = bug.verdict
    return {
        "id": bug.id,
        "state": bug.state,
        "reason": bug.closed or (bug.waiting.reason if bug.waiting else None),
        "category": verdict.category if verdict else None,
        "confidence": verdict.confidence if verdict else None,
        "tests": [*bug.tests],
        "rounds": bug.rounds_used,
        "question": bug.waiting.question if bug.waiting else None,
        "summary": bug.summary,
        "phase": bug.phase,
    }


def summary(state: State) -> dict[str, JsonValue]:
    return {
        "seq": state.seq,
        "status": overall(state),
        "phase": state.active_phase.id,
        "next_action": next_action(state),
        "pending_jobs": len(state.jobs),
        "paused": bool(state.paused),
        "phases": [{"id": p.id, "title": p.title, "state": phase_state(state, p.id)} for p in state.policy.plan],
        "bugs": [bug_summary(bug) for bug in state.bugs.values()],
    }
