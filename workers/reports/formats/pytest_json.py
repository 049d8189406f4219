"""The JSON of the pytest-json-report plugin."""

from collections.abc import Iterator
from typing import Any

from mendloop.workers.reports.case import (
    Case,
    Fault,
    Status,
    number_of,
    suite_failure,
    text_of,
    unlisted_failure,
)
from mendloop.workers.reports.paths import ProjectPaths

NAME = "pytest-json"

_OUTCOMES: dict[str, Status] = {
    "passed": "passed",
    "xpassed": "passed",
    "rerun": "flaky",
    "skipped": "skipped",
    "xfailed": "skipped",
}
_NO_TESTS_COLLECTED = 5


def recognises(report: dict[str, Any]) -> bool:
    return "summary" in report and ("exitcode" in report or ("created" in report and "tests" in report))


def read(report: dict[str, Any], paths: ProjectPaths) -> Iterator[Case]:
    cases = [_case(test) for test in report.get("tests") or ()]
    cases += [
        suite_failure(collector["nodeid"], "", Fault(stack=text_of(collector.get("longrepr"))))
        for collector in report.get("collectors") or ()
        if collector["outcome"] == "failed"
    ]
    yield from cases
    code = number_of(report.get("exitcode"))
    if code and code != _NO_TESTS_COLLECTED and not any(case.status == "failed" for case in cases):
        yield unlisted_failure(f"pytest exited with code {code}")


def _case(test: dict[str, Any]) -> Case:
    name = test["nodeid"]
    case = Case(name, _OUTCOMES.get(test["outcome"], "failed"), name.partition("[")[0].rpartition("::")[0])
    for stage in (test.get(name) or {} for name in ("setup", "call", "teardown")):
        if stage.get("outcome") == "failed":
            crash = stage.get("crash") or {}
            case.status = "failed"
            case.fault = Fault(
                message=text_of(crash.get("message")),
                stack=text_of(stage.get("longrepr")),
                output=text_of([stage.get("stdout"), stage.get("stderr")]),
                file=name.partition("::")[0],
            )
            break
    return case
