"""Comparing a check with its baseline, test by test."""

from collections.abc import Mapping

from mendloop.workers.checks.evidence import ran_through
from mendloop.workers.reports.model import Run


def losses(baseline: Mapping[str, Run], now: Mapping[str, Run], *, whole: bool) -> tuple[list[str], list[str]]:
    """What passed at baseline and now fails, and what is now skipped or missing. Both maps are by command.

    Failures that were there before, or that a mended import reveals, are neither. A command that has since left the
    check is not missed if other commands run its tests.
    """
    failed_before = {failure.id for run in baseline.values() for failure in run.failures}
    passed_before = {test for run in baseline.values() for test in run.passed} - failed_before
    failing = {failure.id for run in now.values() for failure in run.failures}
    accounted_for = {test for run in now.values() for test in run.passed} | failing | failed_before
    broken, missing = sorted(failing & passed_before), []
    for command, before in baseline.items():
        if not (run := now.get(command)):
            if whole and before.passed and before.names_passes:
                missing += sorted(set(before.passed) - accounted_for)
            elif whole and not before.red:
                missing.append(f"$ {command}")
            continue
        new = [failure for failure in run.failures if failure.id not in failed_before]
        if not before.red:
            broken += [failure.id for failure in new]
        elif before.names_passes:
            broken += [failure.id for failure in new if failure.kind == "command" and ran_through(before)]
        elif ran_through(before) and run.total <= before.total:
            broken += [failure.id for failure in new]
        if before.names_passes:
            missing += sorted(set(before.passed) - set(run.passed) - failing - failed_before)
        elif run.total < before.total:
            missing.append(f"{before.total - run.total} of the {before.total} cases of `{command}`")
    return list(dict.fromkeys(broken)), missing
