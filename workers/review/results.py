"""Two runs of the check, side by side."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mendloop.workers.checks.baseline import under_known_ids
from mendloop.workers.checks.comparison import Comparison, listed
from mendloop.workers.checks.evidence import ran_through
from mendloop.workers.checks.suite import SuiteRun
from mendloop.workers.reports.case import WHOLE_RUN, suite_of
from mendloop.workers.reports.grouping import summary_of
from mendloop.workers.reports.identity import parent_of
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.outcome import passing
from mendloop.workers.reports.tally import merge

_NOTHING = Run(format="exit code", sources=(), red=False)
_PARAMETERS = re.compile(r" ?[\[(].*[\])]$")
_GO_PANIC = re.compile(r"^(?:panic|fatal error): ", re.MULTILINE)
_DURATION = re.compile(r"[\d.]+ ?m?s\b")


def compare(before: SuiteRun, now: SuiteRun) -> list[Comparison]:
    """Each command with itself. Those that only one side has are compared as one."""
    old, new = before.runs, now.runs
    pairs = [(old[command], run) for command, run in new.items() if command in old]
    dropped, added = [old[c] for c in old if c not in new], [new[c] for c in new if c not in old]
    if dropped or added:
        pairs.append((merge(dropped or [_NOTHING]), merge(added or [_NOTHING])))
    return [Comparison(*pair) for pair in pairs]


def failures(done: SuiteRun) -> list[Failure]:
    return [failure for run in done.runs.values() for failure in run.failures]


def ids(tests: Iterable[Failure]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test.id for test in tests))


def names_of(failure: Failure) -> set[str | None]:
    """The ids under which another run may list the same test."""
    return {failure.id, parent_of(failure.id)}


def known_tests(done: SuiteRun) -> set[str]:
    return {test for run in done.runs.values() for test in listed(run)}


def failing_in(done: SuiteRun, tests: Sequence[Failure]) -> set[str]:
    wanted = set(ids(tests))
    return {failure.id for run in done.runs.values() for failure in under_known_ids(run, wanted).failures} & wanted


def passing_in(done: SuiteRun, tests: Sequence[Failure]) -> set[str]:
    targets = [(test.id, test.kind, None) for test in tests]
    passed = {test for run in done.runs.values() for test in passing(run, targets, same_command=True)}
    if all(map(ran_through, done.runs.values())):
        passed.update(test.id for test in tests if test.kind == "command")
    return passed - failing_in(done, tests)


def new_failures(compared: Comparison) -> list[Failure]:
    """What fails now and did not before. A test that fails under a new name as it did under its old one is not new."""
    before, now = listed(compared.before), listed(compared.now)
    vanished = Counter(summary_of(failure) for failure in compared.before.failures if failure.id not in now)
    found = []
    for failure in (*compared.broken, *compared.unreached):
        if failure.id not in before and vanished[summary_of(failure)] > 0:
            vanished[summary_of(failure)] -= 1
        else:
            found.append(failure)
    return found


def shown_new_failures(compared: Comparison) -> list[Failure]:
    """A base that did not load says nothing about the tests that it never reached."""
    return compared.broken if compared.base_did_not_load else new_failures(compared)


def gaps(base: SuiteRun, today: SuiteRun) -> list[Failure]:
    """Old failures behind which the change may have broken anything, as the tests did not all run."""
    found = []
    for compared in compare(base, today):
        new = set(ids(shown_new_failures(compared)))
        for failure in (failure for failure in compared.now.failures if failure.id not in new):
            if failure.kind == "command" or suite_of(failure.id) == WHOLE_RUN:
                if not (compared.now.unexplained_exit or _is_old_complaint(failure, compared, today)):
                    found.append(failure)
            elif "go-json" in compared.now.format and _GO_PANIC.search(failure.stack):
                found.append(failure)  # the later tests of its package never ran
            elif compared.base_did_not_load and not compared.before.unexplained_exit:
                found.append(failure)
    return found


def _is_old_complaint(failure: Failure, compared: Comparison, today: SuiteRun) -> bool:
    """Whether it is a command beside the tests, such as a linter, that fails in the same words as on the base."""

    def words(complaint: Failure) -> str:
        return _DURATION.sub("", f"{complaint.message}\n{complaint.output}")

    ended = any(done.result is compared.now and not (done.run or done.problem) for done in today.commands.values())
    has_tests = any(run.passed for run in today.runs.values())
    return ended and has_tests and words(failure) in map(words, compared.before.failures)


def silenced(base: SuiteRun, now: SuiteRun) -> list[str]:
    """For two runs of the same tests: those that had a result, and now are skipped or absent."""
    found: list[str] = []
    for compared in compare(base, now):
        before, run = compared.before, compared.now
        if any(failure.kind != "test" for failure in new_failures(compared)):
            continue  # that failure is why they did not run
        present = listed(run)
        # Cases and their names may be made from the source.
        functions = {_PARAMETERS.sub("", test) for test in present}
        renamed_in = {test.partition("::")[0] for test in present - listed(before)}
        for test in (*compared.missing, *filter(compared.has_vanished, ids(before.failures))):
            is_replaced = _PARAMETERS.sub("", test) in functions or test.partition("::")[0] in renamed_in
            if test in run.skipped or not is_replaced:
                found.append(test)
        if not before.names_passes and run.total < before.total:
            found.append(f"{before.total - run.total} of {before.total} cases")
    return found
