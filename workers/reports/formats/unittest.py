"""What `python -m unittest -v` prints, and Django's runner at verbosity 2.

Tests may print in between, so a test has passed if it started, the run ended, and no failure or skip names it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from mendloop.workers.reports.case import WHOLE_RUN, Case, Fault, is_hook, suite_failure, unlisted_failure
from mendloop.workers.reports.model import IncompleteError

NAME = "unittest"

_TEST = r"(?P<name>[\w.-]{1,500}+) \((?P<owner>[\w.<>]{0,500}+)\)"
_DOCSTRING = r"(?:\n.{0,2000}?)??"
# A line is left unfinished by Django's last migration, and before Python 3.11 by a test whose subtest failed.
_LINE_START = r"(?:^|(?<= \.\.\. )|(?<=\w\.\.\.))"
SIGNATURE = re.compile(rf"{_LINE_START}{_TEST}{_DOCSTRING} \.\.\. ", re.MULTILINE)
_START = re.compile(rf"{_LINE_START}{_TEST}(?P<docstring>{_DOCSTRING}) \.\.\. ", re.MULTILINE)
_FAILURE = re.compile(rf"^={{70}}\n(?P<word>FAIL|ERROR|UNEXPECTED SUCCESS): {_TEST}(?P<subtest>.*)", re.MULTILINE)
_SUMMARY = re.compile(r"^-{70}\nRan \d+ tests? in .*\n\n(OK|FAILED|NO TESTS RAN)\b(.*)", re.MULTILINE)
_SKIP = re.compile(r"""(?:skipped ['"].*['"]|expected failure)$""", re.MULTILINE)
_CAPTURED = re.compile(r"^Std(?:out|err):$", re.MULTILINE)
_RULE = "-" * 70
_NOT_LOADED = "unittest.loader._FailedTest"


def recognises(text: str) -> bool:
    """Other programs print such lines too, but of no test and with no summary."""
    first = SIGNATURE.search(text)
    return bool(first and (first["name"].startswith("test") or _SUMMARY.search(text)))


def read(text: str) -> Iterator[Case]:
    start = 0
    for summary in _SUMMARY.finditer(text):
        cases = _run(text[start : summary.start()], has_skips="skipped" in summary[2] or "expected f" in summary[2])
        yield from cases
        if summary[1] == "FAILED" and not any(case.status == "failed" for case in cases):
            yield unlisted_failure()
        start = summary.end()
    if not start or _START.search(text, start):
        raise IncompleteError("incomplete: the output ends before `Ran N tests`")


def _run(text: str, *, has_skips: bool) -> list[Case]:
    headings = list(_FAILURE.finditer(text))
    ends = [*(heading.start() for heading in headings), len(text)]
    failed: dict[str, Case] = {}
    for heading, end in zip(headings, ends[1:], strict=True):
        case = _failed(heading, text[heading.end() : end])
        failed.setdefault(case.id, case)  # a test is listed again for an error in its clean-up
    failed_tests = {_identity(heading)[0] for heading in headings}
    starts = list(_START.finditer(text, 0, ends[0]))
    others = []
    for started, following in pairwise([*starts, None]):
        if started and not is_hook(started["name"]) and (identity := _identity(started))[0] not in failed_tests:
            printed = text[started.end() : following.start() if following else ends[0]]
            skipped = has_skips and _SKIP.search(printed)  # also a subtest's, which may be one that failed before
            others.append(Case(identity[0], "skipped" if skipped else "passed", identity[1]))
    return [*others, *failed.values()]


def _identity(test: re.Match[str]) -> tuple[str, str]:
    """The id and the class, as JUnit writers spell them. Since Python 3.11 the method's name follows its class too."""
    name, owner = test["name"], test["owner"].removesuffix(f".{test['name']}")
    if test.string.startswith("\nDoctest: ", test.end("owner") + 1):
        return f"doctest {test['owner']}.{name}".replace(" .", " "), test["owner"] or name
    return f"{owner}::{name}", owner


def _failed(heading: re.Match[str], details: str) -> Case:
    test, owner = _identity(heading)
    name, trace = heading["name"], details.partition(f"{_RULE}\n")[2]
    stack, *captured = _CAPTURED.split(trace)
    fault = Fault(_message(stack), stack, output="".join(captured))
    if heading["word"] == "UNEXPECTED SUCCESS":
        fault.message = "it is marked as an expected failure, and passed"
    if owner == _NOT_LOADED:  # a name with no dot may be only the last part of the module's
        suite, what = (name, "") if "." in name else (WHOLE_RUN, name)
        return suite_failure(suite, what, fault, counted=True)
    if is_hook(name):
        return suite_failure(owner, name, fault, counted=True)
    return Case(test + heading["subtest"].rstrip(), "failed", owner, fault)


def _message(stack: str) -> str:
    """The last exception with the lines that follow it, which hold the difference."""
    trace = stack.rpartition("Traceback (most recent call last):\n")[2].removesuffix(f"{_RULE}\n")
    raised = re.search(r"^\S", trace, re.MULTILINE)
    return trace[raised.start() :].strip() if raised else ""
