"""Telling a test that the change decides from one that passes and fails as it likes."""

import time
from collections.abc import Callable, Iterator, Sequence

from mendloop.workers.checks.suite import SuiteRun
from mendloop.workers.reports.model import Failure
from mendloop.workers.review.order import Variant
from mendloop.workers.review.trials import Trials

REPEATS = 3
REPEAT_SECONDS = 30  # after which no further repeat begins


def ever(
    outcome_in: Callable[[SuiteRun, Sequence[Failure]], set[str]],
    tests: Sequence[Failure],
    variant: Variant,
    trials: Trials,
) -> set[str]:
    """The tests that have this outcome when they are run again.

    Only a whole run counts, since a test may end otherwise just for running alone. Running alone is the quick way to
    see that none is needed.
    """
    if not tests:
        return set()
    doubted: set[str] = set()
    for _ in _repeats():
        doubted |= outcome_in(trials.run(variant, only=tests), tests)
        if doubted.issuperset(test.id for test in tests):
            break
    shown: set[str] = set()
    for _ in _repeats():
        if doubted <= shown:
            break
        shown |= outcome_in(trials.run(variant), tests)
    return shown


def _repeats() -> Iterator[None]:
    deadline = time.monotonic() + REPEAT_SECONDS
    for _ in range(REPEATS):
        yield
        if time.monotonic() > deadline:
            return
