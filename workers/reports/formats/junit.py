"""JUnit XML, which has no standard: each runner writes a dialect."""

import re
import textwrap
from collections.abc import Iterator

from lxml import etree

from mendloop.workers.reports.case import (
    WHOLE_RUN,
    Case,
    Fault,
    Status,
    is_hook,
    is_script,
    joined,
    number_namesakes,
    number_of,
    suite_failure,
    unlisted_failure,
)
from mendloop.workers.reports.documents import Element
from mendloop.workers.reports.limits import MAX_DEPTH, require_within
from mendloop.workers.reports.model import IncompleteError
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.traces import headline

NAME = "junit"

_FAULTS = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_STATED: dict[str, Status] = {
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored", "timeout", "aborted"), "failed"),
    **dict.fromkeys(("skip", "skipped", "disabled", "notrun", "ignored", "pending", "todo"), "skipped"),
}
# CTest writes a test that it could not start as skipped, and itself counts it as failed.
_COULD_NOT_START = re.compile(r"Unable to find (?:executable|required file)|Required Files Missing|Fixture dependency")
_SAYS_NOTHING = re.compile(
    r"(?i)|collection failure|(?:test )?fail(?:ed|ure)|error|exited with (?:error )?code \d+|\S+\.[jt]sx?:\d+:\d+ .*"
)
_ERROR_TYPE = re.compile(r"(?:[\w$]+[.\\:]+)*[A-Z]+[a-z][\w$]*")
_PYTEST_STAGE = re.compile(r'failed on (?:setup|teardown) with "(.*)"', re.DOTALL)
_NODE_FAILED = re.compile(r" (?:fail|cancelled) [1-9]\d* ")
_NODE_CAUSE = re.compile(r"^  cause: (?=\w*Error\b)", re.MULTILINE)


def read(root: Element, paths: ProjectPaths) -> Iterator[Case]:
    if etree.QName(root).namespace:
        for element in root.iter("{*}*"):
            element.tag = etree.QName(element).localname
    cases = _suite(root, (), paths, has_projects=root.tag == "testsuites" and root.get("id") is not None)
    if _was_interrupted(root):
        if not any(case.status == "failed" for case in cases):
            raise IncompleteError("incomplete: the run was interrupted")
        cases.append(suite_failure(WHOLE_RUN, "interrupted", Fault("the run was interrupted")))
    # Node's totals are comments, and the only sign of a test that failed after its subtests had passed.
    totals = [comment.text or "" for comment in root.iterchildren(etree.Comment)]
    yield from number_namesakes(cases) if any(total.startswith(" duration_ms ") for total in totals) else cases
    admitted = any(map(_NODE_FAILED.fullmatch, totals)) or _admits_failures(root)
    if admitted and not any(case.status == "failed" for case in cases):
        yield unlisted_failure()


def _suite(suite: Element, names: tuple[str, ...], paths: ProjectPaths, *, has_projects: bool) -> list[Case]:
    require_within(len(names), MAX_DEPTH, "levels of nesting")
    title = suite.get("name", "") if suite.tag == "testsuite" else ""
    names = (*names, title)
    # Playwright runs each file once for each project, and names the project as the host.
    project = suite.get("hostname") if has_projects and is_script(title) else None
    printed = _output(suite)
    owners: dict[str, str] = {}
    cases: list[Case] = []
    for child in suite:
        if (tag := child.tag) == "testcase" and not (title == "pytest" and _is_unfinished(child)):
            classname, name = child.get("classname", ""), child.get("name", "")
            if (owner := owners.get(classname)) is None:
                owner = owners[classname] = _owner(classname, names, paths)
            test = f"{owner}::{name}" if owner and owner != name else name
            if project:
                test += f" [{project}]"
            status = _status(child)
            cases.append(
                _failed(child, test, owner, printed, paths) if status == "failed" else Case(test, status, owner)
            )
        elif tag in _FAULTS:
            cases.append(suite_failure(WHOLE_RUN, title or str(tag), _fault(suite, [child], printed)))
        elif len(child) and tag != "properties":
            cases += _suite(child, names, paths, has_projects=has_projects)
    if error := _own_error(suite):
        _blame(error, title, cases)
    if title == "pytest":
        return _attempts_as_one(cases)
    return _with_failed_blocks(cases) if is_script(title) else cases


def _was_interrupted(root: Element) -> bool:
    suites = (suite for suite in root.iter("testsuite") if suite.get("name") == "pytest")
    return any(_is_unfinished(case) for suite in suites for case in suite.iterchildren("testcase"))


def _is_unfinished(case: Element) -> bool:
    """pytest names a case only when its test has ended."""
    return case.get("name") is None and not len(case)


def _own_error(suite: Element) -> str:
    """Newman counts a request that got no answer among the suite's errors, and describes it only in system-err."""
    if not number_of(suite.get("errors")) or next(suite.iter("error", *_RETRIES), None) is not None:
        return ""
    is_a_listed_failure = len(suite.findall("testcase/failure")) > (number_of(suite.get("failures")) or 0)
    return "" if is_a_listed_failure else suite.findtext("system-err", "").strip()


def _blame(error: str, suite: str, cases: list[Case]) -> None:
    """Take the suite's own error as the cause of its failures, or as a failure by itself if it has none."""
    message, faults = headline(error), [case.fault for case in cases if case.fault]
    if message:
        for fault in faults:
            fault.message, fault.error_type, fault.stack = message, "", error
    if not faults:
        cases.append(suite_failure(WHOLE_RUN, suite, Fault(message, error)))


def _attempts_as_one(attempts: list[Case]) -> list[Case]:
    """pytest repeats a case for a failed teardown, and for each retry, whose failed attempts it writes as passes."""
    cases: dict[str, Case] = {}
    for attempt in attempts:
        earlier = cases.setdefault(attempt.id, attempt)
        if earlier is not attempt and earlier.status != "failed":
            retried = attempt.status == "passed"
            cases[attempt.id] = Case(attempt.id, "flaky", attempt.suite) if retried else attempt
    return list(cases.values())


def _with_failed_blocks(cases: list[Case]) -> list[Case]:
    """Vitest lists a `describe` block as a case only while one of its hooks fails."""
    blocks = {case.id[: edge.start()] for case in cases for edge in re.finditer(" > ", case.id[:1000])}
    return [
        suite_failure(case.suite, case.id.removeprefix(f"{case.suite}::"), case.fault, counted=True)
        if case.fault and case.id in blocks
        else case
        for case in cases
    ]


def _owner(classname: str, suites: tuple[str, ...], paths: ProjectPaths) -> str:
    """Suite names vary with how a run was started, so they count only where the class says nothing."""
    if classname in ("", "test"):  # Node's runner calls every class "test"
        return joined(*(paths.name(name) if is_script(name) else name for name in suites if name != "pytest"))
    return paths.name(classname) if is_script(classname) else classname


def _status(case: Element) -> Status:
    word = case.get("status") or case.get("result")
    stated = _STATED.get(word.lower()) or _STATED.get(case.get("result", "").lower()) if word else None
    if not len(case):
        return stated or "passed"
    tags = {child.tag for child in case.iter()}
    skip = case.find("skipped") if "skipped" in tags else None
    if skip is not None and skip.get("type") == "todo":  # Node writes the failure of a todo test too
        return "skipped"
    if stated == "failed" or not tags.isdisjoint(_FAULTS):
        return "failed"
    if skip is not None:
        return "failed" if stated and _COULD_NOT_START.match(skip.get("message", "")) else "skipped"
    retried = not tags.isdisjoint(_RETRIES)
    return stated or ("flaky" if retried else "passed")


def _failed(case: Element, test: str, owner: str, suite_output: str, paths: ProjectPaths) -> Case:
    elements = list(case.iter(*_FAULTS)) or case.findall("skipped")
    fault, name = _fault(case, elements, _output(case) or suite_output), case.get("name", "")
    if elements and elements[0].get("message") == "collection failure":
        return suite_failure(".".join(filter(None, (case.get("classname"), name))), "", fault, counted=True)
    if is_script(name):
        # Only Vitest and Playwright name the file on its tests too. Elsewhere, any test must stand for the file's.
        file = fault.file = paths.name(name)
        if owner == file:
            return suite_failure(file, "", fault, counted=True)
        if owner in ("", "Test suite failed to run"):
            return suite_failure(WHOLE_RUN, file, fault, counted=True)
    is_class = "." in owner and " " not in owner
    if is_hook(name) or (is_class and (not name or (name == owner and fault.error_type))):
        return suite_failure(owner if is_class else WHOLE_RUN, name, fault, counted=True)
    return Case(test, "failed", owner, fault)


def _fault(holder: Element, elements: list[Element], output: str) -> Fault:
    first = elements[0] if elements else holder
    message = first.get("message", "")
    stack = "\n\n".join("".join(map(str, element.itertext())) or element.get("message", "") for element in elements)
    parent = holder.getparent()
    if "\nE   " in message or message.startswith("Traceback ("):  # the whole trace, where a message belongs
        message = ""
    if holder.get("failure") and (cause := _NODE_CAUSE.search(stack)):  # Node wraps the error and flattens its message
        message, stack = "", textwrap.dedent(f"  {stack[cause.end() :].rstrip().removesuffix('}')}")
    if stage := _PYTEST_STAGE.fullmatch(message):
        message = stage[1]
    if _SAYS_NOTHING.fullmatch(message) and (stack.strip() != message or output):
        if stack.strip() == message:
            stack = ""
        message = ""
    error_type = first.get("type", "")
    return Fault(
        message=message,
        stack=stack,
        error_type=error_type if _ERROR_TYPE.fullmatch(error_type[:200]) else "",
        output=output,
        file=first.get("file") or holder.get("file") or (None if parent is None else parent.get("file")),
        line=number_of(first.get("line") or holder.get("line")),
    )


def _output(holder: Element) -> str:
    return "\n".join((part.text or "").strip() for part in holder.iterchildren("system-out", "system-err")).strip()


def _admits_failures(root: Element) -> bool:
    """Surefire's summary also counts the attempts that a retry made good."""
    return any(
        (number_of(suite.get("failures")) or number_of(suite.get("errors")))
        and next(suite.iter(*_RETRIES, *_FAULTS), None) is None
        for suite in root.iter("testsuites", "testsuite")
    )
