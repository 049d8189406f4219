"""Whether a run shows that an earlier failure is gone. Absence alone never does."""

import re
from collections.abc import Iterable

from mendloop.workers.reports.case import CASE_PREFIX, WHOLE_RUN, shared_name, suite_of
from mendloop.workers.reports.model import Claim, Kind, Run


def shows_pass(run: Run, test: str, kind: Kind, total: int | None) -> bool:
    """`total` is that of the result.json in which the test failed, if it had one."""
    return test in passing(run, [(test, kind, total)])


def passing(run: Run, targets: Iterable[tuple[str, Kind, int | None]]) -> set[str]:
    """The ids among the targets that this run shows to pass. Only its exit code clears a command."""
    failing, passed, loaded = {failure.id for failure in run.failures}, set(run.passed), _loaded(run)
    in_doubt = set(map(shared_name, (*failing, *run.skipped)))  # a new namesake shifts the others' numbers

    def passes(test: str, kind: Kind, total: int | None) -> bool:
        if kind == "command" or test in failing:
            return False
        if run.claim and test.startswith(CASE_PREFIX):
            return _vouches(run.claim, total)
        return test in passed and shared_name(test) not in in_doubt if kind == "test" else suite_of(test) in loaded

    return {test for test, kind, total in targets if passes(test, kind, total)}


def _vouches(claim: Claim, earlier_total: int | None) -> bool:
    if not claim.complete or claim.total == 0:
        return False
    return claim.ok if claim.total is None or not earlier_total else claim.total >= earlier_total


def _loaded(run: Run) -> set[str]:
    """Each suite in which a test ran, and the modules and folders around it. Go's packages do not nest."""
    nesting = () if "go-json" in run.format else run.suites
    around = {suite[: edge.start()] for suite in nesting for edge in re.finditer(r"[./$]|::", suite[:1000])}
    return {*run.suites, *around, WHOLE_RUN} if run.names_passes and run.total > run.skipped_count else set()
