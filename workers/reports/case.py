"""What a format's reader yields: cases in the report's own words, not yet cleaned or counted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from mendloop.workers.reports.model import Breach, Kind

Status = Literal["passed", "flaky", "skipped", "failed"]

WHOLE_RUN = "(run)"
CASE_PREFIX = "case: "  # marks the ids of result.json, which pass by another rule

_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")
_HOOK = re.compile(
    r"^(?:initializationError|classMethod|executionError|TestMain|(?:setUp|tearDown)(?:Class|Module)\b.*)$"
    r'|\[(?:build|setup) failed\]|"(?:before|after) (?:all|each)" hook|^Unhandled errors?$|^Uncaught error outside'
    r"|^\[Test [\w ]+ Cleanup Failure"
)
_NAMESAKE = re.compile(r" \(same name, \d+\)$")


@dataclass(slots=True)
class Fault:
    """Why a case failed. A reader passes on what the report has; the rest is worked out from the text."""

    message: str = ""
    stack: str = ""
    error_type: str = ""
    output: str = ""
    file: str | None = None
    line: int | None = None
    kind: Kind = "test"
    detail: dict[str, Any] = field(default_factory=dict)
    breach: Breach | None = None


@dataclass(slots=True)
class Case:
    """One test's result. A case that is not `counted`, such as a parent of subtests, stays out of the totals."""

    id: str
    status: Status
    suite: str = ""
    fault: Fault | None = None
    counted: bool = True


def suite_failure(suite: str, what: str, fault: Fault, *, counted: bool = False) -> Case:
    """A failure outside any test. No report will list it as passed, so its id names the suite that must run again."""
    fault.kind = "collection"
    suite = suite or WHOLE_RUN
    return Case(f"{suite}::({what})" if what else suite, "failed", fault=fault, counted=counted)


def unlisted_failure(message: str = "the summary counts failures, but the report lists none") -> Case:
    return suite_failure(WHOLE_RUN, "unlisted failures", Fault(message))


def number_namesakes(cases: Iterable[Case]) -> Iterator[Case]:
    """Number the tests that share a name, as `adds` and `adds (same name, 2)`, so that none can vanish unnoticed.

    This is for Node, Jest, Mocha and TAP. In other JUnit files a repeated name may be a retry, so it keeps one id.
    """
    occurrences: Counter[str] = Counter()
    for case in cases:
        occurrences[case.id] += 1
        if occurrences[case.id] > 1 and not (case.fault and case.fault.kind != "test"):
            case.id += f" (same name, {occurrences[case.id]})"
        yield case


def shared_name(test: str) -> str:
    """The id without the number that `number_namesakes` gave it."""
    return _NAMESAKE.sub("", test)


def is_hook(name: str) -> bool:
    """Whether a runner made this name up for a failure around the tests. Once mended it vanishes, and never passes."""
    return bool(_HOOK.search(name))


def is_script(name: str) -> bool:
    """JavaScript's runners put a file's name where a suite's or a test's belongs."""
    return bool(_SCRIPT.fullmatch(name))


def suite_of(failure_id: str) -> str:
    return failure_id.partition("::(")[0]


def joined(*names: object) -> str:
    """An id from a suite's and a test's names, of which some may be missing."""
    return "::".join(str(name) for name in names if name)


def text_of(value: object) -> str:
    """A JSON field that should be text, and may be missing or a list of lines."""
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return "" if value is None else str(value)


def number_of(value: object) -> int | None:
    """A count or a line number, also when it was written as a string."""
    match = re.fullmatch(r"(\d{1,9})(?:\.0+)?", str(value).strip())
    return int(match[1]) if match else None
