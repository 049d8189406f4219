"""Playwright's JSON reporter."""

import posixpath
from collections.abc import Iterator
from typing import Any

from mendloop.workers.reports.case import WHOLE_RUN, Case, Fault, Status, joined, number_of, suite_failure, text_of
from mendloop.workers.reports.limits import MAX_DEPTH, require_within
from mendloop.workers.reports.paths import ProjectPaths

NAME = "playwright-json"


def recognises(report: dict[str, Any]) -> bool:
    return "config" in report and "suites" in report


def read(report: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    folder = text_of(report["config"].get("rootDir"))
    for suite in report["suites"]:
        written = suite.get("file") or suite["title"]
        yield from _suite(suite, paths.locate(posixpath.join(folder, written)) or paths.name(written), ())
    for error in report.get("errors") or ():
        where = paths.name((error.get("location") or {}).get("file"))
        yield suite_failure(WHOLE_RUN, where or "global error", _fault(error))


def _suite(suite: dict[str, Any], file: str, titles: tuple[str, ...]) -> Iterator[Case]:
    require_within(len(titles), MAX_DEPTH, "levels of nesting")
    for spec in suite.get("specs") or ():
        for test in spec["tests"]:
            project = f" [{test['projectName']}]" if test.get("projectName") else ""
            case = Case(joined(file, " › ".join((*titles, spec["title"]))) + project, _status(test), file)
            if case.status == "failed":
                last = (test["results"] or [{}])[-1]
                unexpected = {"message": f"ended as {last.get('status')}, expected {test.get('expectedStatus')}"}
                case.fault = _fault(last.get("error") or (last.get("errors") or [unexpected])[0])
                case.fault.file, case.fault.line = file, number_of(spec.get("line"))
                printed = [*(last.get("stdout") or ()), *(last.get("stderr") or ())]
                case.fault.output = "".join(chunk.get("text", "") for chunk in printed)
            yield case
    for inner in suite.get("suites") or ():
        yield from _suite(inner, file, (*titles, inner["title"]))


def _status(test: dict[str, Any]) -> Status:
    match test["status"]:
        case "expected":
            return "passed" if test.get("expectedStatus", "passed") == "passed" else "skipped"
        case "flaky":
            return "flaky"
        case "skipped" if not any(result.get("status") == "interrupted" for result in test.get("results") or ()):
            return "skipped"
    return "failed"


def _fault(error: dict[str, Any]) -> Fault:
    return Fault(text_of(error.get("message") or error.get("value")), text_of(error.get("stack")))
