"""When a guest counts as being at work. A guest is a person's own interactive agent, which mendloop did not start.

One that dies sends no last event, so it counts as working only for a limited time after each event.
"""

from mendloop.events.model.judgement import AgentSeen, Moment
from mendloop.events.model.state import State

TURN_MINUTES = 30
_WORK_SECONDS: dict[Moment, float] = {"started": 120, "prompted": TURN_MINUTES * 60, "blocked": TURN_MINUTES * 60}


def work_periods(state: State) -> list[tuple[float, float]]:
    """For each guest whose last event began some work: when that was, and for how many seconds it counts."""
    guests = state.guests.values()
    return [(guest.at.timestamp(), _WORK_SECONDS[guest.moment]) for guest in guests if guest.moment in _WORK_SECONDS]


def at_work(state: State) -> AgentSeen | None:
    for guest in state.guests.values():
        if state.since(guest.at.timestamp()) < _WORK_SECONDS.get(guest.moment, 0):
            return guest
    return None
