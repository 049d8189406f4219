"""Budgets, back-off and the other bounds that several rules share."""

import math
import re

from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import RENEWALS, Bug
from mendloop.events.model.state import History, State
from mendloop.events.phrases import count
from mendloop.events.rules import guests

HOUR_SECONDS = 3_600
DAY_SECONDS = 86_400
RETURN_SECONDS = 7 * DAY_SECONDS  # a test that fails again after longer than this has a new problem
REUSE_SECONDS = 900  # an older result is no baseline, as the world around the tests may have changed
MAX_BACKOFF_SECONDS = 60

# After this many, mendloop stops trying by itself.
RETURNS = 2  # times that a bug has come back after a fix
FLIPS = 5  # times that its tests have come back soon after passing without a fix
JOBS_WITHOUT_RESULT = 5  # in a row
OVERTAKEN_CHECKS = 3  # checks in a row during which the person's tree changed

# After this many merges with the person's edits, a clean merge lands unchecked, and is checked in their tree.
# Otherwise someone who keeps typing would put the landing off for ever.
MERGES = 2

# How many passes in a row prove the fix of a test that fails only at times.
LUCK = 0.02  # enough that it would pass them all by luck only this often, up to the limits below
MAX_PASSES = 20  # for a test that has failed and passed on the same code
MAX_PASSES_ON_SUSPICION = 5  # for one that has only failed and passed by turns
PASSES_AFTER_RETURN = 2  # for a bug whose last fix did not hold
RECENT_OUTCOMES = 12  # of a test, in which failing and passing by turns raises that suspicion

MAX_NAMED = 20  # tests or bugs, in one decision
_DOUBTS = ("ambiguous", "low_confidence", "recurring", "rounds_spent", "your_change")


def renewed_at(bug: Bug) -> int:
    """The seq of the latest command by which a person started the bug afresh, or 0."""
    return bug.latest_ruling(*RENEWALS)


def overruled_at(bug: Bug) -> int:
    """The seq of the command by which a person set a doubt about the verdict aside, or 0."""
    for ruling in reversed(bug.rulings):
        if ruling.action == "correct" or ruling.blames_environment:
            break
        if ruling.action in ("revert", "intended"):
            return ruling.seq
        if ruling.action in ("fix", "answer") and ruling.answered and ruling.answered.reason in _DOUBTS:
            return ruling.seq
    return 0


def is_flake(bug: Bug) -> bool:
    assessment = bug.diagnosis.assessment
    return bool(assessment and assessment.verdict.category == "infra_flake" and not overruled_at(bug))


def is_ruled_a_flake(bug: Bug) -> bool:
    """A person has said that the environment failed, which settles whatever was asked about the agent's work."""
    return bool(bug.diagnosis.correction) and is_flake(bug)


def spent_rounds(bug: Bug) -> list[Attempt]:
    """The rounds that count against the budget: those since it was renewed that gave no proven patch."""
    since = renewed_at(bug)
    return [attempt for attempt in bug.rounds if attempt.id > since and attempt.outcome != "accepted"]


def architect_failures(bug: Bug) -> list[Attempt]:
    return [attempt for attempt in bug.attempts if not attempt.is_fix and attempt.outcome == "refused"]


def design_is_patched(bug: Bug) -> bool:
    return any(not attempt.is_fix for attempt in bug.landed)


def may_call(state: State, bug: Bug) -> bool:
    """Whether there is consent to call the agent for this bug, from a command or from the policy."""
    # With no daemon, a `fix` that is still outstanding must not make `run --mode repair-loop` call the agent.
    dry_run = state.run and state.run.mode == "repair-loop" and not state.configured.attended
    return bool(bug.consent and not dry_run) or (state.policy.calls_agent and not fails_at_base(state, bug))


def fails_at_base(state: State, bug: Bug) -> bool:
    """Whether `run --base` leaves the bug alone."""
    old = state.policy.already_failing
    return bool(old) and set(old).issuperset(bug.tests)


def is_reverting(bug: Bug) -> bool:
    return bool(bug.consent and bug.consent.action == "revert")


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
    return state.trouble.in_setup or state.trouble.count >= JOBS_WITHOUT_RESULT


def trouble(state: State) -> str:
    if state.trouble.in_setup:
        return f"No workspace could be prepared: {state.trouble.cause}\nOnce that is mended: mendloop resume"
    return f"{state.trouble.count} jobs in a row gave no result: {state.trouble.cause}. Is that mended?"


def backoff_seconds(bug: Bug) -> float:
    return float(min(2**bug.evidence.reruns, MAX_BACKOFF_SECONDS))


def passes_needed(state: State, bug: Bug) -> int:
    """How many passes in a row prove a fix: one, unless the last fix did not hold or the tests fail only at times."""
    least = PASSES_AFTER_RETURN if bug.recurrence.returns else 1
    histories = (state.history[test] for test in bug.tests if test in state.history)
    return max([least, *map(_passes_against_luck, histories)])


def _passes_against_luck(history: History) -> int:
    if history.unsteady:
        outcomes, pattern, most = history.outcomes, "PF", MAX_PASSES
    else:
        # Failing and passing by turns may only be a person at work, so it counts only while recent, and for less.
        outcomes, pattern, most = history.outcomes[-RECENT_OUTCOMES:], "FP+F", MAX_PASSES_ON_SUSPICION
    if not re.search(pattern, outcomes):
        return 1
    pass_rate = outcomes.count("P") / len(outcomes)
    return min(math.ceil(math.log(LUCK) / math.log(pass_rate)), most)


def deadline(state: State, *, budgets: bool = True) -> float | None:
    """The next moment at which time alone can change a decision."""
    waits: list[tuple[float, float]] = []  # when each began, and how many seconds it lasts
    for name in state.live:
        bug = state.bugs[name]
        if not bug.waiting and is_flake(bug):
            waits.append((bug.failure.at, backoff_seconds(bug)))
        elif budgets and bug.reason == "budget":
            waits += [(at, HOUR_SECONDS) for at in state.calls] + [(at, DAY_SECONDS) for at, _ in state.costs]
            budgets = False  # they are the same for every bug
        elif bug.reason == "in_progress":
            waits += guests.work_periods(state)
    # A wait that is over counts until the rules have looked again. The margin is against rounding.
    pending = ((at, span) for at, span in waits if state.since(at) < span or state.reviewed_at < at + span <= state.now)
    return min((at + span + 0.01 for at, span in pending), default=None)
