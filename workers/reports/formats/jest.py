"""The JSON of Jest, which Vitest writes too."""

from collections.abc import Iterator
from typing import Any

from mendloop.workers.reports.case import (
    WHOLE_RUN,
    Case,
    Fault,
    Status,
    joined,
    number_namesakes,
    number_of,
    suite_failure,
    text_of,
    unlisted_failure,
)
from mendloop.workers.reports.paths import ProjectPaths

NAME = "jest-json"

_SKIPPED = ("pending", "skipped", "todo", "disabled")


def recognises(report: dict[str, Any]) -> bool:
    return "testResults" in report and ("numTotalTests" in report or "success" in report)


def read(report: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    cases = [case for suite in report["testResults"] for case in number_namesakes(_suite(suite, paths))]
    yield from cases
    counted = any(number_of(report.get(key)) for key in ("numFailedTests", "numRuntimeErrorTestSuites"))
    admitted = counted or (cases and report.get("success") is False)
    if report.get("wasInterrupted"):
        yield suite_failure(WHOLE_RUN, "interrupted", Fault("the run was interrupted"))
    elif not any(case.status == "failed" for case in cases) and admitted:
        message = "the run failed outside its tests, as for an unhandled error or a coverage threshold"
        yield unlisted_failure(message)


def _suite(suite: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    # Jest's results processors get the same data under other keys.
    file = paths.name(suite.get("name") or suite.get("testFilePath"))
    cases = [_case(test, file) for test in suite.get("assertionResults") or suite.get("testResults") or ()]
    yield from cases
    broken = suite.get("status") == "failed" or suite.get("testExecError")
    if broken and not any(case.status == "failed" for case in cases):
        yield suite_failure(
            file, "", Fault(stack=text_of(suite.get("message") or suite.get("failureMessage")), file=file)
        )


def _case(test: dict[str, Any], file: str) -> Case:
    status: Status = "skipped" if test["status"] in _SKIPPED else "failed"
    if test["status"] == "passed":
        retried = test.get("retryReasons") or test.get("failureMessages") or (test.get("invocations") or 1) > 1
        status = "flaky" if retried else "passed"
    name = " > ".join(filter(None, [*(test.get("ancestorTitles") or ()), test.get("title") or test.get("fullName")]))
    line = number_of((test.get("location") or {}).get("line"))
    return Case(
        joined(file, name), status, file, Fault(stack=text_of(test.get("failureMessages")), file=file, line=line)
    )
