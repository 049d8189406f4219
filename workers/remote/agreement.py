"""When another host's results may stand beside those from home.

Hosts differ, so a test that ends otherwise there says nothing about the code by itself. Each difference has to be seen
on one host: there, the test must end on the base as it did at home.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from mendloop.events.model.cause import Cause
from mendloop.events.phrases import listing
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.remote.channel import HostError
from mendloop.workers.remote.host import Host
from mendloop.workers.reports.grouping import fingerprint
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.tally import passes_of
from mendloop.workers.workspace.surroundings import Surroundings

MAX_NAMED_TESTS = 50
_TOTAL = "the number of tests"


class DisagreementError(HostError):
    """Only a run at home can tell whether the code or the host is the reason."""


def check_patch(
    host: Host,
    project: Surroundings,
    suite: Suite,
    *,
    base: str,
    candidate: str,
    baseline: Mapping[str, Run],
    changed_manifests: Collection[str] = (),
) -> SuiteRun:
    """The suite's run on the candidate. `baseline` is from home, and has each of the suite's commands."""
    done = host.run(project, candidate, suite, changed_manifests)
    if not (done and done.ready):
        raise HostError("the `ready` command does not succeed there")
    for command, run in done.runs.items():
        before = baseline[command]
        if differing := _differences(before, run, suite.only):
            part = replace(suite, commands=[command], only=_named(differing, before, run))
            again = host.run(project, base, part)
            there, here = _endings(again.runs[command]) if again and again.runs else {}, _endings(before)
            if unlike := [test for test in differing if not again or there.get(test) != here.get(test)]:
                raise DisagreementError(f"without the patch, {listing(unlike)} ends otherwise there than here")
    return done


def _endings(run: Run) -> dict[str, str]:
    endings = dict.fromkeys(run.skipped, "skipped")
    endings |= {test: f"passed {count}" for test, count in passes_of(run).items()}
    endings |= {failure.id: f"failed {fingerprint(failure)} {endings.get(failure.id)}" for failure in run.failures}
    return endings if run.names_passes else endings | {_TOTAL: str(run.total)}


def _differences(before: Run, now: Run, only: Collection[Failure]) -> list[str]:
    """The tests that end otherwise now. One that is new has nothing to be compared with, unless it passes."""
    old, new = _endings(before), _endings(now)
    fresh = {test for test in new if test not in old}
    unpassed = [*now.skipped, *(failure.id for failure in now.failures if failure.kind == "test")]
    if before.names_passes and (unknown := sorted(fresh.intersection(unpassed))):
        raise DisagreementError(f"{listing(unknown)} does not pass there, and has no result from here")
    expected = {test.id for test in only} or old.keys()
    new_passes = fresh.difference(failure.id for failure in now.failures)
    return sorted(test for test in {*expected, *new} - new_passes if old.get(test) != new.get(test))


def _named(tests: Collection[str], before: Run, now: Run) -> list[Failure]:
    """Empty where the whole suite has to run."""
    if len(tests) > MAX_NAMED_TESTS or _TOTAL in tests:
        return []
    failures = {failure.id: failure for failure in (*now.failures, *before.failures)}
    return [failures.get(test) or Failure(id=test) for test in tests]


def require_as_reported(done: SuiteRun | None, reported: Iterable[Failure]) -> None:
    """A search stays on a host only while the person's tree fails there as it did at home."""
    there = {found.id: fingerprint(found) for run in (done.runs if done else {}).values() for found in run.failures}
    if unlike := [failure.id for failure in reported if there.get(failure.id) != fingerprint(failure)]:
        raise DisagreementError(f"{listing(unlike)} does not fail there as it does here")


def require_about_the_code(causes: Iterable[Cause]) -> None:
    """A cause is a difference that one host has shown. That there is none is a claim about the machine at home."""
    if any(cause.kind == "no_change" for cause in causes):
        raise DisagreementError("the code that last passed here fails there")
