"""Running some tests on one version after another, in a workspace and within a budget."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from mendloop.events.model.cause import SearchRun
from mendloop.workers.cause.settings import SearchSettings
from mendloop.workers.checks.baseline import under_known_ids
from mendloop.workers.checks.evidence import ran_through
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.reports.grouping import fingerprint
from mendloop.workers.reports.model import Failure
from mendloop.workers.reports.outcome import passing

Outcome = Literal["passed", "failed", "failed_otherwise", "absent"]
RunOn = Callable[[str, Suite], SuiteRun | None]
"""Runs a suite on a snapshot. None if no workspace could be prepared for that."""
TESTS_PER_RUN = 20
# Another version of the code may hang, so a run gets this many seconds plus this many times the longest so far.
PATIENCE_SECONDS = 20
PATIENCE_FACTOR = 5


class OutOfBudgetError(Exception):
    """The search has used up its runs or its time. The message says which."""


class Lab:
    def __init__(
        self, suite: Suite, run_on: RunOn, settings: SearchSettings, report_run: Callable[[SearchRun], None]
    ) -> None:
        self._suite, self._run_on, self._settings, self._report_run = suite, run_on, settings, report_run
        self._deadline = time.monotonic() + settings.seconds
        self._known: dict[tuple[str, str], list[Outcome]] = defaultdict(list)  # by snapshot and test
        self._among_all: dict[tuple[str, str], Outcome] = {}
        self._fingerprints: dict[str, str] = {}  # of each test's failure in the person's tree
        self._longest_seconds = 0.0
        self._selects, self._tried_whole = True, False
        self.extra_tests: Sequence[Failure] = ()
        """Tests that are added to every run, because their causes are searched for next."""
        self.runs: list[SearchRun] = []
        self.seconds = 0.0

    def reproduces(self, test: Failure, today: str) -> bool:
        """Whether the test fails on today's snapshot.

        If it fails as reported only when the other tests have run too, all later runs are of the whole suite.
        """
        self.outcome(test, today, "your tree")
        is_as_reported = self._fingerprints.get(test.id) == fingerprint(test)
        if not is_as_reported and self._selects and not self._tried_whole:
            self._tried_whole = True
            alone = self.outcome(test, today, "your tree")
            if self.among_all_tests(test, today, "your tree") not in (alone, "passed", "absent"):
                self.stop_selecting()
        return self.outcome(test, today, "your tree") == "failed"

    def among_all_tests(self, test: Failure, snapshot: str, version: str) -> Outcome:
        if (snapshot, test.id) not in self._among_all:
            tests = [test, *(other for other in self.extra_tests if other.id != test.id)]
            found = self._run(tests, snapshot, f"{version}, with all tests", selects=False)
            self._among_all |= {(snapshot, name): outcome for name, outcome in found.items()}
        return self._among_all[snapshot, test.id]

    def stop_selecting(self) -> bool:
        """Run the whole suite from now on. Returns False if that was so already."""
        selected, self._selects = self._selects, False
        if selected:
            self.forget_failures()
        return selected

    def outcome(self, test: Failure, snapshot: str, version: str, repeat: int = 0) -> Outcome:
        """How the test ends on a snapshot in run number `repeat`, counted from 0. `version` names it for people."""
        while len(self._known[snapshot, test.id]) <= repeat:
            self._note([test, *(other for other in self.extra_tests if other.id != test.id)], snapshot, version)
        return self._known[snapshot, test.id][repeat]

    def outcomes(self, tests: Sequence[Failure], snapshot: str, version: str) -> dict[str, Outcome]:
        if unknown := [test for test in tests if not self._known[snapshot, test.id]]:
            self._note(unknown, snapshot, version)
        return {test.id: self._known[snapshot, test.id][0] for test in tests}

    def ended_differently(self, test: Failure, other: Failure) -> bool:
        """Whether two tests have ended differently on some version."""
        pairs = ((self._known[run.snapshot, test.id], self._known[run.snapshot, other.id]) for run in self.runs)
        return any(ours and theirs and ours[0] != theirs[0] for ours, theirs in pairs)

    def _note(self, tests: Sequence[Failure], snapshot: str, version: str) -> None:
        for test, outcome in self._run(tests, snapshot, version, selects=self._selects).items():
            self._known[snapshot, test].append(outcome)

    def _run(self, tests: Sequence[Failure], snapshot: str, version: str, *, selects: bool) -> Mapping[str, Outcome]:
        seconds = min(self._suite.timeout_seconds, self._seconds_left())
        if self._longest_seconds and selects == self._selects:
            seconds = min(seconds, PATIENCE_SECONDS + PATIENCE_FACTOR * self._longest_seconds)
        done = self._run_on(snapshot, replace(self._suite, only=tests if selects else (), timeout_seconds=seconds))
        found: Mapping[str, Outcome] = {test.id: "failed_otherwise" for test in tests}
        if done:
            self.seconds += done.seconds
            found = self._read(tests, done)
            if found[tests[0].id] in ("passed", "failed"):
                self._longest_seconds = max(self._longest_seconds, done.seconds)
        self.runs.append(SearchRun(version=version, snapshot=snapshot, outcome=found[tests[0].id]))
        self._report_run(self.runs[-1])
        if time.monotonic() > self._deadline:  # the run may have been cut short, so its outcome is not used
            raise self._out_of_time()
        return found

    def _out_of_time(self) -> OutOfBudgetError:
        return OutOfBudgetError(f"its {self._settings.seconds:g} s (search.seconds)")

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise self._out_of_time()
        if len(self.runs) >= self._settings.runs:
            raise OutOfBudgetError(f"its {self._settings.runs} runs (search.runs)")
        return left

    def _read(self, tests: Sequence[Failure], done: SuiteRun) -> Mapping[str, Outcome]:
        ids = [test.id for test in tests]
        runs = {command: under_known_ids(run, ids) for command, run in done.runs.items()}
        failures = {failure.id: failure for run in runs.values() for failure in run.failures}
        targets = [(test.id, test.kind, None) for test in tests]
        passed = {test for run in runs.values() for test in passing(run, targets, same_command=True)}
        if all(map(ran_through, runs.values())):
            passed.update(test.id for test in tests if test.kind == "command")
        # Only a runner that has looked at everything can tell that a test is not there.
        reports = [ended.run for ended in done.commands.values()]
        is_broken = any(not run or any(failure.kind != "test" for failure in run.failures) for run in reports)

        def outcome(test: str) -> Outcome:
            if failure := failures.get(test):
                first = self._fingerprints.setdefault(test, fingerprint(failure))
                return "failed" if first == fingerprint(failure) and done.ready else "failed_otherwise"
            if test in passed:
                return "passed"
            return "failed_otherwise" if is_broken else "absent"

        return {test: outcome(test) for test in ids}

    def forget_failures(self) -> None:
        """The tests may fail in another way once the person's tree has changed, or when all of them run."""
        self._fingerprints.clear()
        self._known.clear()
        self._among_all.clear()
