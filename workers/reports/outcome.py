"""Whether a run shows that an earlier failure is gone. Absence alone never does."""

import re
from collections.abc import Iterable
from functools import cached_property

from mendloop.workers.reports.case import CASE_PREFIX, WHOLE_RUN, shared_name, suite_of
from mendloop.workers.reports.identity import parent_of, steady
from mendloop.workers.reports.model import Claim, Kind, Run
from mendloop.workers.reports.recording import CALL_PREFIX, for_any_request, holder_of


def shows_pass(run: Run, test: str, kind: Kind, total: int | None) -> bool:
    """`total` is that of the result.json in which the test failed, if it had one."""
    return test in passing(run, [(test, kind, total)])


def passing(run: Run, targets: Iterable[tuple[str, Kind, int | None]], *, same_command: bool = False) -> set[str]:
    """The ids among the targets that this run shows to pass. Only its exit code clears a command.

    A run of the `same_command` as they failed in has the same tests, so there an id that has changed is followed.
    """
    outcomes = _Outcomes(run)

    def passes(test: str, kind: Kind, total: int | None) -> bool:
        if kind == "command" or test in outcomes.failing:
            return False
        if test.startswith(CALL_PREFIX) and holder_of(test):
            return outcomes.answered_rightly(test, same_command=same_command)
        if run.claim and test.startswith(CASE_PREFIX) and not (kind == "test" and run.claim.lists_cases):
            return _vouches(run.claim, total)
        if kind != "test":
            return suite_of(test) in outcomes.loaded
        return outcomes.passed_as_named(test) or (same_command and outcomes.passed_under_a_new_id(test))

    return {test for test, kind, total in targets if passes(test, kind, total)}


def _vouches(claim: Claim, earlier_total: int | None) -> bool:
    if not claim.complete or claim.total == 0:
        return False
    return claim.ok if claim.total is None or not earlier_total else claim.total >= earlier_total


class _Outcomes:
    def __init__(self, run: Run) -> None:
        self._run, self._passed = run, set(run.passed)
        self.failing = {failure.id for failure in run.failures}
        self._not_passed = self.failing.union(run.skipped)
        self._in_doubt = set(map(shared_name, self._not_passed))  # a new namesake shifts the others' numbers

    def passed_as_named(self, test: str) -> bool:
        if shared_name(test) in self._in_doubt:
            return False
        parent = parent_of(test)
        return test in self._passed or (parent in self._went_through and parent not in self._not_passed)

    def passed_under_a_new_id(self, test: str) -> bool:
        return steady(test) != test and test not in self._not_passed and steady(test) in self._steady_passes

    def answered_rightly(self, call: str, *, same_command: bool) -> bool:
        """One cart may be right and the next wrong, so it takes the same request. A command's own ids may change."""
        if for_any_request(call) in self._failing_calls:
            return False
        holder = holder_of(call)
        return for_any_request(holder) in self._reached_by_any if same_command else holder in self._reached

    @cached_property
    def _failing_calls(self) -> set[str]:
        return set(map(for_any_request, self.failing))

    @cached_property
    def _reached(self) -> set[str]:
        return set(self._run.reached)

    @cached_property
    def _reached_by_any(self) -> set[str]:
        return set(map(for_any_request, self._reached))

    @cached_property
    def _went_through(self) -> set[str]:
        """The tests that passed, and those of which only some subtests failed."""
        return self._passed.union(filter(None, map(parent_of, self.failing)))

    @cached_property
    def _steady_passes(self) -> set[str]:
        return set(map(steady, self._passed)) - set(map(steady, self._not_passed))

    @cached_property
    def loaded(self) -> set[str]:
        """Each suite in which a test ran, and the modules and folders around it. Go's packages do not nest."""
        run = self._run
        nesting = () if "go-json" in run.format else run.suites
        around = {suite[: edge.start()] for suite in nesting for edge in re.finditer(r"[./$]|::", suite[:1000])}
        a_test_ran = run.names_passes and run.total > run.skipped_count and run.format != "har"
        return {*run.suites, *around, WHOLE_RUN} if a_test_ran else set()
