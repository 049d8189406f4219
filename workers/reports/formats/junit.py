"""JUnit XML, which has no standard: each runner writes a dialect."""

import re
from collections.abc import Iterator

from mendloop.workers.reports.case import SCRIPT, WHOLE_RUN, Case, Fault, Status, joined, number_of, suite_failure
from mendloop.workers.reports.documents import Element
from mendloop.workers.reports.limits import MAX_DEPTH, require_within
from mendloop.workers.reports.paths import ProjectPaths

NAME = "junit"

_FAULTS = ("failure", "error")
_STATED: dict[str, Status] = {
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored", "timeout", "aborted"), "failed"),
    **dict.fromkeys(("skip", "skipped", "disabled", "notrun", "ignored", "pending", "todo"), "skipped"),
}
# CTest writes a test that it could not start as skipped, and itself counts it as failed.
_COULD_NOT_START = re.compile(r"Unable to find (?:executable|required file)|Required Files Missing|Fixture dependency")
# Names that runners invent for a failure around the tests. They vanish once it is mended, and never pass.
_AROUND_TESTS = re.compile(
    r"^(?:initializationError|classMethod|executionError|TestMain|(?:setUp|tearDown)(?:Class|Module)\b.*)$"
    r'|\[(?:build|setup) failed\]|"(?:before|after) (?:all|each)" hook|^Unhandled errors?$'
)
_SAYS_NOTHING = re.compile(
    r"(?i)(?:collection failure|(?:test )?fail(?:ed|ure)|error|exited with (?:error )?code \d+)?"
)
_PYTEST_STAGE = re.compile(r'failed on (?:setup|teardown) with "(.*)"', re.DOTALL)


def read(root: Element, paths: ProjectPaths) -> Iterator[Case]:
    if root.tag.startswith("{"):
        for element in root.iter("{*}*"):
            element.tag = element.tag.rpartition("}")[2]
    cases = list(_suite(root, (), paths, has_projects=root.tag == "testsuites" and root.get("id") is not None))
    yield from cases
    if not any(case.status == "failed" for case in cases):
        yield from _unlisted(root)


def _suite(suite: Element, names: tuple[str, ...], paths: ProjectPaths, *, has_projects: bool) -> Iterator[Case]:
    require_within(len(names), MAX_DEPTH, "levels of nesting")
    title = suite.get("name", "") if suite.tag == "testsuite" else ""
    names = (*names, title)
    # Playwright runs each file once for each project, and names the project as the host.
    project = suite.get("hostname") if has_projects and SCRIPT.search(title) else None
    owners: dict[str, str] = {}
    for child in suite:
        if (tag := child.tag) == "testcase":
            classname, name = child.get("classname", ""), child.get("name", "")
            if (owner := owners.get(classname)) is None:
                owner = owners[classname] = _owner(classname, names, paths)
            test = f"{owner}::{name}" if owner and owner != name else name
            if project:
                test += f" [{project}]"
            status = _status(child)
            yield _failed(child, test, owner, paths) if status == "failed" else Case(test, status, owner)
        elif tag in _FAULTS:
            yield suite_failure(title if "." in title else WHOLE_RUN, title or tag, _fault(suite, [child]))
        elif (len(child) and tag != "properties") or tag == "testsuite":
            yield from _suite(child, names, paths, has_projects=has_projects)


def _owner(classname: str, suites: tuple[str, ...], paths: ProjectPaths) -> str:
    """Suite names vary with how a run was started, so they count only where the class says nothing."""
    if classname in ("", "test"):  # Node's runner calls every class "test"
        return joined(*(paths.name(name) if SCRIPT.search(name) else name for name in suites if name != "pytest"))
    return paths.name(classname) if SCRIPT.search(classname) else classname


def _status(case: Element) -> Status:
    stated = _STATED.get(case.get("status", "").lower()) or _STATED.get(case.get("result", "").lower())
    if not len(case):
        return stated or "passed"
    tags = {child.tag for child in case}
    skip = case.find("skipped") if "skipped" in tags else None
    if skip is not None and skip.get("type") == "todo":  # Node writes the failure of a todo test too
        return "skipped"
    if stated == "failed" or not tags.isdisjoint(_FAULTS):
        return "failed"
    if skip is not None:
        return "failed" if stated and _COULD_NOT_START.match(skip.get("message", "")) else "skipped"
    retried = not tags.isdisjoint(("flakyFailure", "flakyError", "rerunFailure", "rerunError"))
    return stated or ("flaky" if retried else "passed")


def _failed(case: Element, test: str, owner: str, paths: ProjectPaths) -> Case:
    elements = list(case.iterchildren(*_FAULTS)) or case.findall("skipped")
    fault, name = _fault(case, elements), case.get("name", "")
    if elements and elements[0].get("message") == "collection failure":
        return suite_failure(".".join(filter(None, (case.get("classname"), name))), "", fault, counted=True)
    if SCRIPT.search(name) and " " not in name:
        # Only Vitest and Playwright name the file on its tests too. Elsewhere, any test must stand for the file's.
        file = fault.file = paths.name(name)
        if owner == file or owner in ("", "Test suite failed to run"):
            return suite_failure(*((file, "") if owner == file else (WHOLE_RUN, file)), fault, counted=True)
    if not name or _AROUND_TESTS.search(name) or (name == owner and "." in name and fault.error_type):
        return suite_failure(owner if "." in owner and " " not in owner else WHOLE_RUN, name, fault, counted=True)
    return Case(test, "failed", owner, fault)


def _fault(holder: Element, elements: list[Element]) -> Fault:
    first = elements[0] if elements else holder
    message = first.get("message", "")
    stack = "\n\n".join("".join(map(str, element.itertext())) or element.get("message", "") for element in elements)
    output, parent = _output(holder), holder.getparent()
    if not output and parent is not None:
        output = _output(parent)
    if stage := _PYTEST_STAGE.fullmatch(message):
        message = stage[1]
    if _SAYS_NOTHING.fullmatch(message) and (stack.strip() != message or output):
        message, stack = "", "" if stack.strip() == message else stack
    error_type = first.get("type", "")
    return Fault(
        message=message,
        stack=stack,
        error_type=error_type if re.fullmatch(r"[\w.$\\:]*[A-Z][a-z][\w.$\\:]*", error_type[:200]) else "",
        output=output,
        file=first.get("file") or holder.get("file") or (None if parent is None else parent.get("file")),
        line=number_of(first.get("line") or holder.get("line")),
    )


def _output(holder: Element) -> str:
    return "\n".join((part.text or "").strip() for part in holder.iterchildren("system-out", "system-err")).strip()


def _unlisted(root: Element) -> Iterator[Case]:
    """Failures that only a summary admits. Surefire's summary also counts attempts that a retry made good."""
    for suite in root.iter("testsuites", "testsuite"):
        stated = sum(number_of(suite.get(key)) or 0 for key in ("failures", "errors"))
        if (
            stated
            and next(suite.iter("flakyFailure", "flakyError", "rerunFailure", "rerunError", *_FAULTS), None) is None
        ):
            message = f"the summary counts {stated} failed, but the report lists no failed test"
            yield suite_failure(WHOLE_RUN, "unlisted failures", Fault(message, output=_output(suite)))
            return
