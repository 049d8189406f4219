"""Triage a report now, from files alone. No bug is opened."""

from pathlib import Path
from typing import Any

from mendloop.events.base import InputError
from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.read import read_report
from mendloop.workers.triage.engine import summary, triage
from mendloop.workers.triage.request import Context, Subject
from mendloop.workers.triage.survey import Survey


def triage_path(root: Path, path: Path, context: Context, survey: Survey | None = None) -> dict[str, Any]:
    """Write the triage.json of a report or run folder, and return the summary, with `other_bugs` if it has several."""
    run = read_report(path, root, design=context.design)
    if not run.red:
        raise InputError("nothing failed in this run, so there is nothing to triage")
    corrections = {bug.fingerprint: bug.correction for bug in reversed(context.memory) if bug.correction}
    groups = group(run)
    subjects = [
        Subject(
            fingerprint=found.fingerprint,
            tests=tuple(failure.id for failure in found.failures),
            correction=corrections.get(found.fingerprint),
        )
        for found in groups
    ]
    triaged = triage(root, run, subjects or [Subject(fingerprint="", tests=())], context, survey)
    others = [
        other.verdict.model_dump(mode="json", include={"category", "confidence", "affected_units", "root_cause"})
        for other in triaged.assessments[1:]
    ]
    return summary(triaged, context.settings.min_confidence) | ({"other_bugs": others} if others else {})
