"""TRX, from `dotnet test` and Visual Studio."""

from collections.abc import Iterator

from mendloop.workers.reports.case import (
    WHOLE_RUN,
    Case,
    Fault,
    Status,
    is_hook,
    joined,
    number_of,
    suite_failure,
    unlisted_failure,
)
from mendloop.workers.reports.documents import Element
from mendloop.workers.reports.paths import ProjectPaths

NAME = "trx"

_OUTCOMES: dict[str, Status] = {
    **dict.fromkeys(("Passed", "PassedButRunAborted", "Completed", "Warning"), "passed"),
    **dict.fromkeys(("NotExecuted", "Inconclusive", "Pending"), "skipped"),
}
_COUNTED_FAILURES = ("failed", "error", "timeout", "aborted")


def recognises(root: Element) -> bool:
    return str(root.tag).endswith("TestRun")


def read(root: Element, paths: ProjectPaths) -> Iterator[Case]:
    classes = {
        test.get("id"): method.get("className", "").partition(",")[0]
        for test in root.iterfind("{*}TestDefinitions/*")
        for method in test.iterfind("{*}TestMethod")
    }
    cases = [case for result in root.iterfind("{*}Results/*") for case in _cases(result, classes)]
    yield from cases
    summary = root.find("{*}ResultSummary")
    outcome = "Completed" if summary is None else summary.get("outcome", "Completed")
    errors = "\n".join(info.text or "" for info in root.iterfind(".//{*}RunInfo[@outcome='Error']/{*}Text"))
    listed = any(case.status == "failed" for case in cases)
    counters = root.iterfind("{*}ResultSummary/{*}Counters")
    if "run was aborted" in errors or not (outcome in _OUTCOMES or (outcome == "Failed" and listed)):
        yield suite_failure(WHOLE_RUN, "test host", Fault(stack=errors or f"the run ended as {outcome}"))
    elif not listed and any(number_of(counter.get(key)) for counter in counters for key in _COUNTED_FAILURES):
        yield unlisted_failure()


def _cases(result: Element, classes: dict[str | None, str]) -> Iterator[Case]:
    owner = classes.get(result.get("testId"), "")
    status = _OUTCOMES.get(result.get("outcome", ""), "failed")
    rows = [case for row in result.iterfind("{*}InnerResults/*") for case in _cases(row, classes)]
    yield from rows
    if status == "failed" and any(row.status == "failed" for row in rows):
        return
    message, stack, output = (
        result.findtext(f"{{*}}Output/{path}") or ""
        for path in ("{*}ErrorInfo/{*}Message", "{*}ErrorInfo/{*}StackTrace", "{*}StdOut")
    )
    fault = Fault(message, stack or message or f"the test ended as {result.get('outcome', 'Error')}", output=output)
    name = result.get("testName", "").removeprefix(f"{owner}.")
    if status == "failed" and is_hook(name):
        yield suite_failure(owner, name, fault, counted=True)
    else:
        yield Case(joined(owner, name), status, owner, fault, counted=not rows)
