"""Mocha's JSON reporter."""

from collections.abc import Iterator
from typing import Any

from mendloop.workers.reports.case import (
    Case,
    Fault,
    is_hook,
    joined,
    number_namesakes,
    number_of,
    suite_failure,
    text_of,
    unlisted_failure,
)
from mendloop.workers.reports.paths import ProjectPaths

NAME = "mocha-json"


def recognises(report: dict[str, Any]) -> bool:
    return "stats" in report and "passes" in report and "failures" in report


def read(report: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    yield from number_namesakes(_cases(report, paths))
    if not report["failures"] and number_of(report["stats"].get("failures")):
        yield unlisted_failure()


def _cases(report: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    """`tests` repeats the three other lists without saying how each ended, and leaves failed hooks out."""
    for outcome in ("failures", "passes", "pending"):
        for test in report.get(outcome) or ():
            file, title = paths.name(test.get("file")), test.get("fullTitle") or test["title"]
            if outcome == "pending":
                yield Case(joined(file, title), "skipped", file)
            elif outcome == "passes":
                yield Case(joined(file, title), "flaky" if test.get("currentRetry") else "passed", file)
            elif is_hook(title):
                yield suite_failure(file, title, _fault(test, file))
            else:
                yield Case(joined(file, title), "failed", file, _fault(test, file))


def _fault(test: dict[str, Any], file: str) -> Fault:
    error = test.get("err") or {}
    return Fault(text_of(error.get("message")), text_of(error.get("stack")), text_of(error.get("name")), file=file)
