"""Budgets, back-off and the other bounds that several rules share."""

import math
import re

from mendloop.events.v1.bug import Bug
from mendloop.events.v1.evolve.rounds import DAY_SECONDS, HOUR_SECONDS
from mendloop.events.v1.state import History, State

RETURNS = 2
BLIPS = 5
VOID_CHECKS = 5
LUCK = 0.02  # the chance that we accept of an unsteady test passing every rerun
MAX_PASSES = 20
MAX_PASSES_ON_SUSPICION = 5
PASSES_AFTER_RETURN = 2
RECENT_OUTCOMES = 12


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: list[str] | tuple[str, ...], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def may_call(state: State, bug: Bug) -> bool:
    # With no daemon, a `fix` that is still outstanding must not make `run --mode repair-loop` call the agent.
    dry_run = state.run and state.run.mode == "repair-loop" and not state.configured.attended
    return bool(bug.consent and not dry_run) or state.policy.calls_agent


def calls_this_hour(state: State) -> int:
    return sum(state.since(at) < HOUR_SECONDS for at in state.calls)


def cost_today(state: State) -> float:
    return sum(cost for at, cost in state.costs if state.since(at) < DAY_SECONDS)


def budget_spent(state: State) -> str:
    if calls_this_hour(state) >= state.policy.calls_per_hour:
        return f"The budget of {count(state.policy.calls_per_hour, 'agent call')} an hour (calls_per_hour) is spent"
    if cost_today(state) >= state.policy.cost_per_day:
        return f"The budget of ${state.policy.cost_per_day:.2f} a day (cost_per_day) is spent"
    return ""


def troubled(state: State) -> bool:
    return state.trouble >= VOID_CHECKS


def trouble(state: State) -> str:
    return f"{state.trouble} checks in a row gave no result: {state.trouble_cause}. Is that mended?"


def backoff_seconds(bug: Bug) -> float:
    return float(min(2**bug.reruns, 60))


def passes_needed(state: State, bug: Bug) -> int:
    """How many passes in a row prove a fix: one, unless the last fix did not hold or the tests fail only at times."""
    histories = (history for test in bug.tests if (history := state.history.get(test)))
    return max([PASSES_AFTER_RETURN if bug.returns else 1, *map(_passes_against_luck, histories)])


def _passes_against_luck(history: History) -> int:
    # Failing and passing by turns may only be a person at work, so it counts while recent, and for less.
    outcomes = history.outcomes if history.unsteady else history.outcomes[-RECENT_OUTCOMES:]
    if not re.search("PF" if history.unsteady else "FP+F", outcomes):
        return 1
    needed = math.ceil(math.log(LUCK) / math.log(outcomes.count("P") / len(outcomes)))
    return min(needed, MAX_PASSES if history.unsteady else MAX_PASSES_ON_SUSPICION)


def deadline(state: State, *, budgets: bool = True) -> float | None:
    """The next moment at which time alone can change a decision."""
    waits: list[tuple[float, float]] = []
    for name in state.live:
        bug = state.bugs[name]
        if bug.is_flake and not bug.waiting:
            waits.append((bug.failed_at, backoff_seconds(bug)))
        elif budgets and bug.waiting and bug.waiting.reason == "budget":
            waits += [(at, HOUR_SECONDS) for at in state.calls] + [(at, DAY_SECONDS) for at, _ in state.costs]
            budgets = False  # they are the same for every bug
    # A wait that is over counts until the rules have looked again. The margin is against rounding.
    unseen = ((at, span) for at, span in waits if state.since(at) < span or state.reviewed_at < at + span <= state.now)
    return min((at + span + 0.01 for at, span in unseen), default=None)
