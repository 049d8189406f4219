"""Running tests again, to tell one that the change decides from one that is flaky."""

import time
from collections.abc import Callable, Iterator, Sequence

from mendloop.workers.checks.suite import SuiteRun
from mendloop.workers.reports.model import Failure
from mendloop.workers.review.order import Variant
from mendloop.workers.review.trials import Trials

REPEATS = 3
REPEAT_SECONDS = 30  # after which no further repeat begins


def in_any_rerun(
    outcome_in: Callable[[SuiteRun, Sequence[Failure]], set[str]],
    tests: Sequence[Failure],
    variant: Variant,
    trials: Trials,
) -> set[str]:
    """The tests that have this outcome at least once when they are run again.

    Only a run of the whole suite counts, since a test may end differently just because it runs alone. They are run
    alone first because that is quick, and usually shows that no whole run is needed.
    """
    if not tests:
        return set()
    when_alone: set[str] = set()
    for _ in _repeats():
        when_alone |= outcome_in(trials.run(variant, only=tests), tests)
        if when_alone.issuperset(test.id for test in tests):
            break
    in_whole_runs: set[str] = set()
    for _ in _repeats():
        if when_alone <= in_whole_runs:
            break
        in_whole_runs |= outcome_in(trials.run(variant), tests)
    return in_whole_runs


def _repeats() -> Iterator[None]:
    deadline = time.monotonic() + REPEAT_SECONDS
    for _ in range(REPEATS):
        yield
        if time.monotonic() > deadline:
            return
