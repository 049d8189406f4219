"""Failures grouped by likely cause.

A cause is the error's type, the shape of its message and the place that raised it. Line numbers are left out, so that
a fingerprint outlives edits. Assertions that compare bare values say nothing about a cause, and stay with their test.
"""

import builtins
import hashlib
import re
from collections import defaultdict

from mendloop.workers.reports.model import Failure, FailureGroup, Frame, Run
from mendloop.workers.reports.paths import is_library

MAX_GROUPS = 100
_SUMMARY_CHARS = 200

_VOLATILE = re.compile(
    r"""(?ix)
      (?:/private)?(?:/tmp|/var/tmp|/var/folders|[a-z]:\\[^\s'"]{0,80}\\temp)[/\\][^\s'":]*+     # temporary paths
    | (?<![\w:/.])(?:[a-z]:|file://)?(?:[/\\][\w.@~+-]++)+[/\\](?=[\w.-]+\.[a-z]{1,5}\b)  # a checkout's folders
    | \b(?:mon|tue|wed|thu|fri|sat|sun),?\ (?:\d\d?\ )?[a-z]{3}\b                             # dates in words
    | \[[0-9a-f:]*:[0-9a-f:]*\] | ::1\b | \blocalhost\b                                       # addresses
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | (?<=@)[0-9a-f]{5,8}\b
    | (?<![a-z0-9])(?=[a-z]*+\d)[a-z0-9]{6,}+                                                  # ids and hashes
    | -?\d++(?:\ ?(?:[mµn]?s)\b)?
    """
)
_BLANKS = re.compile(r"#(?:[.:,TZ+-]{0,2}#)*+")
_VALUES = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|<[^<>]*>|\[.*\]|\{.*\}""")
_ASSERTION = re.compile(r"(?i)assert|\bexpect|comparisonfailure|\bwant|\bshould\b|!=|did not raise")
_STOCK_PHRASES = """
    a an and are arrays assert asserted assertion assertionerror be but called comparison deep deeply defined did diff
    equal equality equals err error expect expected expression failed failure false falsy found got in is left message
    nan nil no none not null object of raise received right same should strict strictly the these throw to true truthy
    undefined value values want wanted was were with actual evaluated isinstance contain match have
"""
_STOCK_WORDS = frozenset(_STOCK_PHRASES.split())
_CALLED = re.compile(r"\+ +where [^\n]{1,200}? = (?:<function )?([\w.]+)(?: at \w+>)?\((?!\))")
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*(?:[._](?:test|spec|cy)|Tests?|IT)\.\w+)$")


def group(run: Run) -> list[FailureGroup]:
    """The run's bugs, the primary one first: what kept tests from running, then what failed the most."""
    by_cause: dict[str, list[Failure]] = defaultdict(list)
    for failure in run.failures:
        by_cause[fingerprint(failure)].append(failure)
    groups = [
        FailureGroup(
            fingerprint=cause,
            kind=failures[0].kind,
            summary=_summary(failures[0]),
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
    error_type = failure.error_type.rpartition(".")[2]
    said = _first_line(failure.message).removeprefix(failure.error_type).lstrip(": ")
    shape = _BLANKS.sub("#", _VOLATILE.sub("#", said))
    bare = _VALUES.sub("#", shape)
    frames = [frame for frame in failure.frames if frame.in_project] or [
        frame for frame in failure.frames if not is_library(frame.file)
    ]
    file = _file_name(frames[0]) if frames else ""
    if failure.kind != "test":
        command = failure.id if failure.id.startswith("$ ") else ""
        place = frames[0].function if frames and failure.kind == "command" else ""
        return _digest(failure.kind, error_type, shape, command, place and f"{file} {place}")
    words = set(re.findall(r"(?<![.\w])[a-z]{2,}", bare.lower().replace("_", " ")))
    asserted = _ASSERTION.search(f"{error_type} {bare}")
    if words <= _STOCK_WORDS and (asserted or not error_type):
        return _digest(error_type, _subject(failure, file))
    if asserted:
        statuses = re.findall(r"\b[1-5]\d\d\b", said) if "status" in words else []
        return _digest(error_type, shape, file, _route(failure), *statuses)
    if frames and not _TEST_FILE.search(file) and not failure.detail:
        return _digest(error_type, bare, file, frames[0].function)
    return _digest(error_type, shape)


def _subject(failure: Failure, file: str) -> str:
    """What a comparison of bare values is about: the function whose result pytest shows, else the test."""
    called = _CALLED.search(failure.message)
    if called and not hasattr(builtins, called[1]):
        return f"{file} {called[1]}"
    return re.sub(r"(?<=\w)(?:\[.*\]|\(.*\)(?:\[\d+\])?| with data set .*)$", "", failure.id[:1000])


def _route(failure: Failure) -> str:
    request = failure.detail.get("request")
    if isinstance(request, dict):
        request = f"{request.get('method')} {request.get('path') or request.get('url')}"
    return re.sub(r"/[^/\d]*+\d[^/]*+", "/#", str(request).partition("?")[0])


def _file_name(frame: Frame) -> str:
    return frame.file if frame.in_project else frame.file.replace("\\", "/").rpartition("/")[2]


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0][:500]


def _summary(failure: Failure) -> str:
    said = " ".join(failure.message.split()) or failure.id
    if failure.error_type.rpartition(".")[2] not in said and not said.startswith("assert"):
        said = f"{failure.error_type}: {said}"
    return said if len(said) <= _SUMMARY_CHARS else said[: _SUMMARY_CHARS - 1] + "…"


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
