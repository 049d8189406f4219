"""The triage job: a run in, a verdict for each of its bugs out."""

from collections.abc import Sequence

from mendloop.events.model.facts import TriageFinished
from mendloop.workers.checks.evidence import load_run
from mendloop.workers.jobs.orders import TriageOrder
from mendloop.workers.reports.grouping import group
from mendloop.workers.system.layout import Layout
from mendloop.workers.triage.engine import triage
from mendloop.workers.triage.record import lead_with_cause
from mendloop.workers.triage.request import Subject


def assess(layout: Layout, order: TriageOrder) -> TriageFinished:
    run = load_run(layout, order.blob)
    tests = {found.fingerprint: tuple(failure.id for failure in found.failures) for found in group(run)}
    subjects = [_with_tests(subject, tests.get(subject.fingerprint, subject.tests)) for subject in order.subjects]
    triaged = triage(layout.root, run, subjects, order.context)
    if order.cause:
        lead_with_cause(layout, run, order.cause)
    assessments = {bug: found for bug, found in zip(order.bugs, triaged.assessments, strict=True) if bug}
    return TriageFinished(assessments=assessments, triage_ref=triaged.triage_ref)


def _with_tests(subject: Subject, group: Sequence[str]) -> Subject:
    """A bug that has been split has only some of its group's tests."""
    own = [test for test in group if test in subject.tests] if subject.is_whole else []
    return subject.model_copy(update={"tests": tuple(own or group)})
