"""Prometheus metrics. All come from the state, so a restart resets none of them."""

from collections import Counter
from collections.abc import Mapping
from typing import get_args

from starlette.responses import PlainTextResponse, Response

from mendloop.daemon.web.overview import budget
from mendloop.daemon.web.routing import LogFollower, new_router
from mendloop.events.model.bug import BugState
from mendloop.events.model.decisions import CloseReason, WaitReason
from mendloop.events.model.state import State

router = new_router()


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(follower: LogFollower) -> object:
    """Bugs, rounds, jobs, phases and the budget, for Prometheus."""
    text = "".join(_metric(name, *rest) for name, rest in _measure(await follower.state()).items())
    return Response(text, media_type="text/plain; version=0.0.4")


def _measure(state: State) -> dict[str, tuple[str, float | Mapping[str, float]]]:
    bugs, plan, spent = state.bugs.values(), state.policy.plan, budget(state)
    states = Counter(bug.state for bug in bugs)
    reasons: Counter[str | None] = Counter(bug.reason for bug in bugs)
    outcomes = Counter(attempt.outcome for bug in bugs for attempt in bug.attempts if attempt.outcome)
    waiting = {f'reason="{reason}"': reasons[reason] for reason in get_args(WaitReason)}
    closed = {f'reason="{reason}"': reasons[reason] for reason in get_args(CloseReason)}
    return {
        "events_total": ("Events in the log.", state.seq),
        "last_event_timestamp_seconds": ("When the latest event was recorded.", state.now),
        "bugs": ("Bugs, by state.", {f'state="{name}"': states[name] for name in get_args(BugState)}),
        "bugs_waiting": ("Bugs that need a person.", waiting),
        "bugs_closed": ("Closed bugs.", closed),
        "rounds": ("Rounds that were judged.", {f'outcome="{name}"': number for name, number in outcomes.items()}),
        "jobs_pending": ("Jobs that are queued or running.", len(state.jobs)),
        "phases": ("Phases in the plan.", len(plan)),
        "phases_completed": ("Phases whose check has passed.", sum(state.is_completed(phase.id) for phase in plan)),
        "paused": ("1 while paused.", int(bool(state.paused))),
        "agent_calls_last_hour": ("Agent calls that count against calls_per_hour.", spent["calls"]),
        "agent_cost_last_day_dollars": ("What counts against cost_per_day.", spent["cost"]),
    }


def _metric(name: str, meaning: str, value: float | Mapping[str, float]) -> str:
    name, kind = f"mendloop_{name}", "counter" if name.endswith("_total") else "gauge"
    samples = {f"{{{label}}}": number for label, number in value.items()} if isinstance(value, Mapping) else {"": value}
    rows = (f"{name}{labels} {number}\n" for labels, number in samples.items())
    return f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n{''.join(rows)}"
