"""More runs on the base, for the tests about which the baseline says too little to blame or clear a patch."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from mendloop.workers.checks.comparison import Comparison, listed
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.reports.model import Run


def completed_baseline(
    baseline: Mapping[str, Run],
    now: Mapping[str, Run],
    targets: Collection[str],
    suite: Suite,
    run_on_base: Callable[[Suite], SuiteRun],
) -> dict[str, Run]:
    """The baseline with results for the failing tests that it never reached, and without ids that change by themselves.

    Nothing is run for a patch that is refused in any case.
    """
    compared = {command: Comparison(baseline[command], run) for command, run in now.items() if command in baseline}
    completed = dict(baseline)
    failing = {failure.id for run in now.values() for failure in run.failures}
    if not failing.isdisjoint(targets) or any(comparison.broken for comparison in compared.values()):
        return completed
    for command, comparison in compared.items():
        if unreached := [failure for failure in comparison.unreached if failure.kind == "test"]:
            again = run_on_base(replace(suite, commands=[command], only=unreached)).runs.get(command)
            if again:
                completed[command] = _with_results(completed[command], again)
        if replaced := _replaced(comparison):
            again = run_on_base(replace(suite, commands=[command])).runs.get(command)
            if again:
                completed[command] = _without_changing(completed[command], replaced, again)
    return completed


def _with_results(before: Run, again: Run) -> Run:
    """The run with the rerun's results for the tests that it lacked. A failure of the whole command is no result."""
    known = listed(before).difference(before.skipped)
    failures = (failure for failure in again.failures if failure.id not in known and failure.kind != "command")
    passed = (test for test in again.passed if test not in known)
    return before.model_copy(update={"failures": (*before.failures, *failures), "passed": (*before.passed, *passed)})


def _replaced(compared: Comparison) -> set[str]:
    """The missing tests of each suite that now has as many passes under new ids."""
    absent = set(compared.missing) - listed(compared.now)
    new = set(compared.now.passed) - listed(compared.before)
    unmatched = Counter(map(_suite, absent)) - Counter(map(_suite, new))
    return {test for test in absent if _suite(test) not in unmatched}


def _without_changing(before: Run, replaced: set[str], again: Run) -> Run:
    """The run without the passes whose ids change in a second run of the base too. No patch made those go missing."""
    changing = replaced & _replaced(Comparison(before, again))
    return before.model_copy(update={"passed": tuple(test for test in before.passed if test not in changing)})


def _suite(test: str) -> str:
    return test.partition("::")[0] if "::" in test else ""
