"""Tests that go by another id from one run to the next."""

import re

from mendloop.workers.reports.case import is_script

_CHANGING = re.compile(
    r"""(?ix)
      [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}                     # UUIDs
    | \b0x[0-9a-f]{6,} | (?<=\w@)[0-9a-f]{5,8}\b                      # the addresses of objects
    | (?:\d{4}-\d\d-\d\d[T\ ])?\d\d:\d\d:\d\d(?:[.,]\d+)?             # times
    | (?<![a-z0-9])(?:[0-9a-f]{16,}|\d{10,}(?:\.\d+)?|0\.\d{9,})      # random numbers, and Unix times
    | /(?:tmp|var/folders)/[^\s'"\])]+ | (?<=127\.0\.0\.1:)\d{5} | (?<=localhost:)\d{5}
    """
)
_SUBTEST = re.compile(r"(?P<parent>(?P<owner>[\w.]+)::\w+) (?:\[.*\]|(?:\[.*\] )?\((?:\w+=.*|<subtest>)\))")


def stable_id(test: str) -> str:
    """The id without the values that a test may make afresh in each run. Other tests may share what is left."""
    return _CHANGING.sub("…", test)


def parent_of(test: str) -> str | None:
    """The test that a unittest subtest belongs to. A subtest is listed only while it fails, and never as passed."""
    found = _SUBTEST.fullmatch(test)
    return found["parent"] if found and not is_script(found["owner"]) else None
