"""CTRF, the Common Test Report Format."""

from collections.abc import Iterator
from typing import Any

from mendloop.workers.reports.case import (
    Case,
    Fault,
    Status,
    joined,
    number_of,
    text_of,
    unlisted_failure,
)
from mendloop.workers.reports.paths import ProjectPaths

NAME = "ctrf"

_STATUSES: dict[str, Status] = {"passed": "passed", "skipped": "skipped", "pending": "skipped", "other": "skipped"}


def recognises(report: dict[str, Any]) -> bool:
    results = report.get("results")
    return isinstance(results, dict) and "tests" in results and ("tool" in results or "summary" in results)


def read(report: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    cases = [_case(test, paths) for test in report["results"]["tests"]]
    yield from cases
    stated = number_of((report["results"].get("summary") or {}).get("failed"))
    if stated and not any(case.status in ("failed", "flaky") for case in cases):
        yield unlisted_failure()


def _case(test: dict[str, Any], paths: ProjectPaths) -> Case:
    status = _STATUSES.get(test["status"], "failed")
    if status == "passed" and (test.get("flaky") or test.get("retries")):
        status = "flaky"
    file, suite = paths.name(test.get("filePath")), text_of(test.get("suite")).replace("\n", " > ")
    fault = Fault(
        message=text_of(test.get("message")),
        stack=text_of(test.get("trace")),
        output=text_of([test.get("stdout"), test.get("stderr")]),
        file=file,
        line=number_of(test.get("line")),
    )
    return Case(joined(file, suite, test["name"], test.get("browser")), status, file or suite, fault)
