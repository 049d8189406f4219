"""Comparing a check with its baseline: each command with itself, since two packages may have tests of one name."""

from collections.abc import Collection, Mapping

from mendloop.workers.checks.comparison import Comparison, listed
from mendloop.workers.reports.identity import stable_id
from mendloop.workers.reports.model import Run

UNREACHED = "(unless it failed before: the run without the patch did not reach it)"


def losses(
    baseline: Mapping[str, Run], now: Mapping[str, Run], *, whole: bool, targets: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """What the patch breaks, and what passed at baseline and is now skipped or missing. Both maps are by command.

    Failures that were there before, or that a mended import or compile error reveals, are neither.
    """
    broken, missing = _losses_by_name(baseline, now, whole=whole)
    passed_anywhere = {test for run in now.values() for test in run.passed}
    lookalikes = [test for test in targets if test in passed_anywhere or stable_id(test) != test]
    for command, before in baseline.items():
        if command not in now:
            continue
        run = now[command]
        compared = Comparison(before, run)
        broken += [failure.id for failure in compared.broken]
        if not compared.base_did_not_load:
            broken += [f"{failure.id} {UNREACHED}" for failure in compared.unreached]
        missing += [*compared.missing, *filter(compared.has_vanished, lookalikes)]
        if not before.names_passes and run.total < before.total:
            missing.append(f"{before.total - run.total} of the {before.total} cases of `{command}`")
    return list(dict.fromkeys(broken)), list(dict.fromkeys(missing))


def _losses_by_name(baseline: Mapping[str, Run], now: Mapping[str, Run], *, whole: bool) -> tuple[list[str], list[str]]:
    """For commands that only one side ran. One that has left the check is not missed if others run its tests."""
    failed_before = {failure.id for run in baseline.values() for failure in run.failures}
    passed_before = {test for run in baseline.values() for test in run.passed} - failed_before
    failing = {failure.id for command, run in now.items() if command not in baseline for failure in run.failures}
    ran = failed_before.union(*(listed(run).difference(run.skipped) for run in now.values()))
    missing: list[str] = []
    for command, before in baseline.items():
        if command in now or not whole:
            continue
        if before.passed and before.names_passes:
            missing += sorted(set(before.passed) - ran)
        elif not before.red:
            missing.append(f"$ {command}")
    return sorted(failing & passed_before), missing


def under_known_ids(run: Run, targets: Collection[str]) -> Run:
    """A target whose id changes in each run keeps the one that it had at baseline, so that it is seen to fail again."""
    absent = {stable_id(test): test for test in set(targets) - listed(run) if stable_id(test) != test}
    failures = list(run.failures)
    for at, failure in enumerate(failures):
        if failure.kind == "test" and failure.id not in targets and (known := absent.pop(stable_id(failure.id), None)):
            failures[at] = failure.model_copy(update={"id": known})
    return run.model_copy(update={"failures": tuple(failures)})
