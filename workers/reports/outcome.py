"""Whether a run shows that an earlier failure is gone. The failure's absence alone never does.

A test must be listed as passed, and so must every case that shares its id or name. A unittest subtest is mended when it
is not listed, and its parent passed or only other subtests failed. An id with a fresh UUID, time or the like is
followed only within one command, where all the tests whose ids differ only so must pass.

A `collection` failure is mended when it is not listed and a test of that file, class or package ran; with no known
suite, any test will do. A `command` failure is mended by no report, only by a check that exits 0.

Ids differ between formats, so a pass in one format does not clear a failure in another.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from mendloop.workers.reports.case import CASE_PREFIX, WHOLE_RUN, shared_name, suite_of
from mendloop.workers.reports.identity import parent_of, stable_id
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
            return _implies_pass(run.claim, total)
        if kind != "test":
            return suite_of(test) in outcomes.loaded
        return outcomes.passed_as_named(test) or (same_command and outcomes.passed_under_a_new_id(test))

    return {test for test, kind, total in targets if passes(test, kind, total)}


def _implies_pass(claim: Claim, earlier_total: int | None) -> bool:
    """Whether a result.json that names no passes shows that a case which it no longer lists has passed.

    It must be complete, and have no fewer cases than when the case failed. Where a total is missing, it must say `ok`.
    """
    if not claim.complete or claim.total == 0:
        return False
    return claim.ok if claim.total is None or not earlier_total else claim.total >= earlier_total


class _Outcomes:
    def __init__(self, run: Run) -> None:
        self._run, self._passed = run, set(run.passed)
        self.failing = {failure.id for failure in run.failures}
        self._not_passed = self.failing.union(run.skipped)
        # A new namesake shifts the others' numbers, so none counts as passed while another fails or is skipped.
        self._names_not_passed = set(map(shared_name, self._not_passed))

    def passed_as_named(self, test: str) -> bool:
        if shared_name(test) in self._names_not_passed:
            return False
        parent = parent_of(test)
        return test in self._passed or (parent in self._went_through and parent not in self._not_passed)

    def passed_under_a_new_id(self, test: str) -> bool:
        return stable_id(test) != test and test not in self._not_passed and stable_id(test) in self._stable_passes

    def answered_rightly(self, call: str, *, same_command: bool) -> bool:
        """Whether a recorded call's failure is gone.

        One cart may be right and the next wrong, so the same request must be answered rightly. A run of the same
        command may create fresh ids, so there any request to the route will do.
        """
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
    def _stable_passes(self) -> set[str]:
        return set(map(stable_id, self._passed)) - set(map(stable_id, self._not_passed))

    @cached_property
    def loaded(self) -> set[str]:
        """Each suite in which a test ran, and the modules and folders around it. Go's packages do not nest."""
        run = self._run
        nesting = () if "go-json" in run.format else run.suites
        around = {suite[: edge.start()] for suite in nesting for edge in re.finditer(r"[./$]|::", suite[:1000])}
        a_test_ran = run.names_passes and run.total > run.skipped_count and run.format != "har"
        return {*run.suites, *around, WHOLE_RUN} if a_test_ran else set()
