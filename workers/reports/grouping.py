"""Failures grouped by likely cause.

A cause is the error's type, the shape of its message and the function that raised it. Times, ports, ids, addresses and
temporary paths are left out, and so are line numbers, so that a fingerprint outlives edits.

An assertion that compares bare values (`assert 1 == 2`) says nothing about a cause, so it stays with its own test and
that test's parameters. Such failures are joined only if they share a line, if pytest shows that they check the same
function, or if diffs in one test file show the same text gained or lost (`2 day` for `2 days`, `9 hour` for `9 hours`).
One fault that breaks many unlike assertions therefore appears as several bugs.
"""

import builtins
import hashlib
import re
from collections import defaultdict

from mendloop.workers.reports.model import Failure, FailureGroup, Frame, Run
from mendloop.workers.reports.paths import is_library
from mendloop.workers.system.text import shared_length

MAX_GROUPS = 100  # the last one holds all the remaining failures
_SUMMARY_CHARS = 200

_VOLATILE = re.compile(
    r"""(?ix)
      (?:/private)?(?:/tmp|/var/tmp|/var/folders|[a-z]:\\[^\s'"]{0,80}\\temp)[/\\][^\s'":]*+    # temporary paths
    | (?<![\w:/.])(?:[a-z]:|file://)?(?:[/\\][\w.@~+-]++)+[/\\](?=[\w.-]+\.[a-z]{1,5}\b)       # a checkout's folders
    | \d{4}-\d\d-\d\d[T\ ]\d[\d:.,+-]*+Z? | \b(?:mon|tue|wed|thu|fri|sat|sun),?\ (?:\d\d?\ )?[a-z]{3}\b  # times
    | \[[0-9a-f:]*:[0-9a-f:]*\] | ::1\b | \blocalhost\b                                        # addresses
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | (?<=@)[0-9a-f]{5,8}\b                  # UUIDs and JVM hashes
    | (?<![a-z0-9])(?=[a-z]*+\d)[a-z0-9]{6,}+                                                  # other ids
    | '\w++'(?=\ object\ has\ no\ attribute)                                                   # whoever lacked it
    | -?\d++(?:\ ?(?:[mµn]?s)\b)?                                                              # numbers and durations
    """
)
_BLANKS = re.compile(r"#(?>(?:[.:,TZ+-]{0,2}#)*)")
_VALUES = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|<[^<>]*>|\[.*\]|\{.*\}""")
_ASSERTION = re.compile(r"(?i)assert|\bexpect|comparisonfailure|\bwant|\bshould\b|!=|did not raise")
# The words of assertion libraries. A message made of these alone compares bare values.
_STOCK_PHRASES = """
    a an and are arrays assert asserted assertion assertionerror be but called comparison deep deeply defined did diff
    equal equality equals err error expect expected expression failed failure false falsy found got in is left message
    nan nil no none not null object of raise received right same should strict strictly the these throw to true truthy
    undefined value values want wanted was were with actual evaluated isinstance contain match have differ lists
    dicts tuples loosely unexpected
"""
_STOCK_WORDS = frozenset(_STOCK_PHRASES.split())
_CALLED = re.compile(r"\+ +where [^\n]{1,200}? = (?:<function )?([\w.]+)(?: at \w+>)?\((?!\))")
_TEST_FILE = re.compile(
    r"(?i:(?:^|/)(?:_*tests?_*|specs?|e2e|conftest\.py|tests?[_.][^/]*)(?:/|$))"
    r"|(?:[._-](?:test|spec|cy)|Tests?|Test[A-Z]\w*|IT)\.\w+$"
)
_RUST_TEST = re.compile(r"^thread '([^']++)'.{0,500}\nassertion", re.MULTILINE)
_DIFF_LINE = re.compile(r"^ *+([-+]) (?![Ee]xpected |Received |actual | ++(?:where|and) .* = )(.*)", re.MULTILINE)
_PLACE = re.compile(r"^\s*+[^\s:]++:\d++(?::\d++)?(?=:|$)")
_PARAMETERS = re.compile(r"(::Test\w*)/.*|(?<=\w)(?:\[.*\]$|\(.*\)(?:\[\d+\])?$| with data set .*| \[[\w -]+\]$)")


def group(run: Run) -> list[FailureGroup]:
    """The run's bugs, the primary one first: what kept tests from running, then what failed the most."""
    by_cause: dict[str, list[Failure]] = defaultdict(list)
    by_statement: dict[tuple[object, ...], str] = {}
    by_difference: dict[tuple[str, ...], str] = {}
    joins: dict[str, str] = {}  # for each fingerprint, the one whose group it joins
    for failure in run.failures:
        cause = fingerprint(failure)
        if cause not in joins:
            difference = _text_difference(failure)
            joins[cause] = by_difference.setdefault(difference, cause) if difference else cause
        cause = joins[cause]
        if failure.kind == "test" and not failure.detail and len(frames := _own_frames(failure)) == 1:
            # Tests generated from one body have names of their own, and fail on one line.
            statement = (frames[0], failure.error_type, _VALUES.sub("#", _shape(_first_informative_line(failure))))
            cause = by_statement.setdefault(statement, cause)
        by_cause[cause].append(failure)
    groups = [
        FailureGroup(
            fingerprint=cause,
            kind=failures[0].kind,
            summary=summary_of(failures[0]),
            failures=tuple(failures),
        )
        for cause, failures in by_cause.items()
    ]
    groups.sort(key=lambda found: (found.kind == "test", -len(found.failures)))
    if len(groups) > MAX_GROUPS:
        rest = tuple(failure for found in groups[MAX_GROUPS - 1 :] for failure in found.failures)
        summary = f"{len(rest):,} more failures with other causes"
        groups[MAX_GROUPS - 1 :] = [
            FailureGroup(fingerprint=_digest("the rest"), kind=rest[-1].kind, summary=summary, failures=rest)
        ]
    return groups


def fingerprint(failure: Failure) -> str:
    """A digest that is the same for failures with one likely cause, in this run and in later ones."""
    error_type, line, frames = (
        failure.error_type.rpartition(".")[2],
        _first_informative_line(failure),
        _own_frames(failure),
    )
    if breach := failure.breach:
        raised_at = [f"{_file_name(frame)} {frame.function}" for frame in frames[:1]] or [breach.method, breach.path]
        return _digest(breach.cause) if breach.cause else _digest(breach.kind, error_type, *raised_at)
    shape = _shape(line)
    bare = _VALUES.sub("#", shape)
    file = _file_name(frames[0]) if frames else ""
    place = f"{file} {frames[0].function}" if frames else ""
    if failure.kind == "collection":
        return _digest(failure.kind, error_type, shape)
    if failure.kind == "command":
        command = failure.id if failure.id.startswith("$ ") else ""
        return _digest(failure.kind, error_type, shape, place, command, *_RUST_TEST.findall(failure.stack)[:1])
    got = failure.detail.get("got")
    if isinstance(got, dict) and isinstance(status := got.get("status"), int) and status >= 500:
        # A server's error is the same whatever the test expected in its place.
        return _digest(str(status), _shape(str(got.get("body"))[:500]), str(failure.detail.get("involves")))
    raised_by_product = bool(frames) and not _TEST_FILE.search(file) and not failure.detail
    words = set(re.findall(r"(?<![.\w])[a-z]{2,}", bare.lower().replace("_", " ")))
    asserted = _ASSERTION.search(f"{error_type} {bare}")
    compares_values = line.startswith(("assert ", "expect(")) or (
        words <= _STOCK_WORDS and (asserted or not error_type)
    )
    if raised_by_product and (frames[0].in_project or not asserted):  # an outside frame may be an assertion library's
        return _digest(error_type, bare, place)
    if compares_values:
        return _digest(error_type, _subject(failure, file))
    if asserted:
        statuses = re.findall(r"\b[1-5]\d\d\b", line) if "status" in words else []
        return _digest(error_type, shape, file, _route(failure), *statuses)
    return _digest(error_type, shape)


def _first_informative_line(failure: Failure) -> str:
    """The message's first line that is more than the test's name, a place or the error's type."""
    lines = (_PLACE.sub("", line.removeprefix(failure.error_type)).strip(": ") for line in failure.message.split("\n"))
    return next((line[:500] for line in lines if line and not (failure.id and line.startswith(failure.id))), "")


def _shape(line: str) -> str:
    """The line with `#` in place of all that differs from run to run."""
    return _BLANKS.sub("#", _VOLATILE.sub("#", " ".join(line.split())))


def _own_frames(failure: Failure) -> list[Frame]:
    in_project = [frame for frame in failure.frames if frame.in_project]
    return in_project or [frame for frame in failure.frames if not is_library(frame.file)]


def _subject(failure: Failure, file: str) -> str:
    """What a comparison of bare values is about: the function whose result pytest shows, else the test."""
    called = _CALLED.search(failure.message)
    if called and not hasattr(builtins, called[1]):
        return f"{file} {called[1]}"
    return _PARAMETERS.sub(r"\1", failure.id[:500])


def _text_difference(failure: Failure) -> tuple[str, ...]:
    """Where a diff shows a text that is right but for one piece: the test's file, `+` or `-`, and that piece."""
    lines = dict(reversed(_DIFF_LINE.findall(failure.message)))
    if failure.kind != "test" or failure.detail or len(lines) < 2:
        return ()
    short, long = sorted(lines.values(), key=len)
    start = shared_length(short, long)
    extra = long[start : start + len(long) - len(short)]
    if not long.endswith(short[start:]) or len(extra) > len(short) or re.fullmatch(r"[\d,.-]*", extra):
        return ()
    return failure.file or failure.id.partition("::")[0], "+" if long == lines["+"] else "-", extra.strip()


def _route(failure: Failure) -> str:
    request = failure.detail.get("request")
    if isinstance(request, dict):
        request = f"{request.get('method')} {request.get('path') or request.get('url')}"
    return re.sub(r"/[^/\d]*+\d[^/]*+", "/#", str(request).partition("?")[0])


def _file_name(frame: Frame) -> str:
    return frame.file if frame.in_project else frame.file.replace("\\", "/").rpartition("/")[2]


def summary_of(failure: Failure) -> str:
    summary = " ".join(failure.message.split()) or failure.id
    if failure.error_type.rpartition(".")[2] not in summary and not summary.startswith("assert"):
        summary = f"{failure.error_type}: {summary}"
    return summary if len(summary) <= _SUMMARY_CHARS else summary[: _SUMMARY_CHARS - 1] + "…"


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
