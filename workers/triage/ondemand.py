"""Triage a report now, from files alone. No bug is opened."""

from pathlib import Path
from typing import Any

from mendloop.events.base import InputError
from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.read import read_report
from mendloop.workers.triage.engine import summary, triage
from mendloop.workers.triage.request import Context, Subject


def triage_path(root: Path, path: Path, context: Context) -> dict[str, Any]:
    """Write the triage.json of a report or run folder, and return the summary. Only its primary bug is judged."""
    run = read_report(path, root)
    if not run.red:
        raise InputError("nothing failed in this run, so there is nothing to triage")
    subject = Subject(fingerprint="", tests=())
    if groups := group(run):
        primary = groups[0]
        rulings = (bug.correction for bug in reversed(context.memory) if bug.fingerprint == primary.fingerprint)
        tests = tuple(failure.id for failure in primary.failures)
        subject = Subject(fingerprint=primary.fingerprint, tests=tests, correction=next(filter(None, rulings), None))
    return summary(triage(root, run, [subject], context), context.settings.min_confidence)
