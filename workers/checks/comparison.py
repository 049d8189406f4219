"""One command's run with a patch, beside the same command's run on the base."""

import re
from collections import Counter
from functools import cached_property

from mendloop.workers.checks.evidence import ran_through
from mendloop.workers.reports.case import WHOLE_RUN, suite_of
from mendloop.workers.reports.identity import parent_of, stable_id
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.tally import passes_of

_EDGE = re.compile(r"[./$]|::")
_UNLISTED = f"{WHOLE_RUN}::(unlisted failures)"
_STOPPED_EARLY = (f"{WHOLE_RUN}::(bailed out)", f"{WHOLE_RUN}::(plan)")


def listed(run: Run) -> set[str]:
    return {*run.passed, *run.skipped, *(failure.id for failure in run.failures)}


class Comparison:
    """Passes are counted, not only named, because several cases may share an id or get a new one in each run."""

    def __init__(self, before: Run, now: Run) -> None:
        self.before, self.now = before, now
        self._in_both = listed(before) & listed(now)
        self._passes_before, self._passes_now = self._passes(before), self._passes(now)
        self._lost = self._passes_before - self._passes_now
        self._failed_before = {self._key(failure.id) for failure in before.failures}
        self._failing = {self._key(failure.id) for failure in now.failures}

    def _key(self, test: str) -> str:
        return test if test in self._in_both else stable_id(test)

    def _passes(self, run: Run) -> Counter[str]:
        counts: Counter[str] = Counter()
        for test, count in passes_of(run).items():
            counts[self._key(test)] += count
        return counts

    @cached_property
    def broken(self) -> list[Failure]:
        """What is shown to have been in order on the base, and fails now."""
        return [failure for failure in self.now.failures if self._was_in_order(failure)]

    def _was_in_order(self, failure: Failure) -> bool:
        before, key = self.before, self._key(failure.id)
        if key in self._lost:
            return True
        if key in self._failed_before:
            return False
        if not before.red:
            return True
        if failure.kind == "command":  # an exit code that no test explains may have been hidden by a failing one
            return ran_through(before) and not self.now.unexplained_exit
        if not before.names_passes:
            return ran_through(before) and self.now.total <= before.total
        return parent_of(failure.id) in self._went_through

    @cached_property
    def _went_through(self) -> set[str]:
        """The tests whose subtests all ran on the base."""
        parents = {*self.before.passed, *filter(None, (parent_of(failure.id) for failure in self.before.failures))}
        return parents - self._failed_before

    @cached_property
    def unreached(self) -> list[Failure]:
        """What fails now, and has no result on the base."""
        new = (failure for failure in self.now.failures if self._key(failure.id) not in self._failed_before)
        tests = (failure for failure in new if failure.kind != "command" and failure.id != _UNLISTED)
        return [failure for failure in tests if not (self._was_in_order(failure) or self._could_not_run(failure))]

    def _could_not_run(self, failure: Failure) -> bool:
        """Its own file, class, package or parent test failed on the base."""
        test = failure.id
        around = {test[: edge.start()] for edge in _EDGE.finditer(test)}
        parents = {parent_of(test), test.rpartition("/")[0]}  # as unittest and Go name subtests
        return bool(around & self._unloaded or parents & self._failed_before)

    @cached_property
    def _unloaded(self) -> set[str]:
        return {suite_of(failure.id) for failure in self.before.failures if failure.kind == "collection"} - {WHOLE_RUN}

    @property
    def base_did_not_load(self) -> bool:
        """Whether something other than a test, such as a compile error, may have kept any of the tests from running."""
        failures = self.before.failures
        others = [failure for failure in failures if failure.kind != "test"]
        if len(others) < len(failures):  # a runner that stops at a failed test has loaded the rest
            others = [failure for failure in others if failure.id not in _STOPPED_EARLY]
        elif not self.before.passed:
            return True
        return any(failure.kind == "command" or suite_of(failure.id) == WHOLE_RUN for failure in others)

    @cached_property
    def missing(self) -> list[str]:
        """What passed on the base, and now is skipped or absent."""
        broken = {parent_of(failure.id) for failure in self.now.failures}
        passed = {*self.before.passed, *self.before.shared_passes} - broken
        return sorted(test for test in passed if (key := self._key(test)) in self._lost and key not in self._failing)

    def has_vanished(self, test: str) -> bool:
        """For a test that failed on the base: neither it nor a case in its place has a result now."""
        key = self._key(test)
        ran = key in self._failing or test in self.now.passed or self._passes_now[key] > self._passes_before[key]
        is_test = any(failure.id == test and failure.kind == "test" for failure in self.before.failures)
        return is_test and not ran and not parent_of(test)  # no other failure is ever listed as passed
