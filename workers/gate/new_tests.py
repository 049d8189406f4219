"""Telling a change that only adds tests from one that alters the tests there are."""

import re
from difflib import SequenceMatcher

from mendloop.workers.gate.protected import FIXTURE, TEST
from mendloop.workers.system.text import decode
from mendloop.workers.tree.disk import SYMLINK, Version

MAX_LINES = 10_000
_IMPORT = re.compile(r"\s*(from \S+ import |import |use |(const|let|var) .*= require\()")
_STARTS_A_TEST = re.compile(
    r"\s*(@|#\[|(async )?def test|class Test|func Test|(pub )?(async )?fn |(it|test|describe)(\.each)?[(`])"
)
_NAME = re.compile(r"\b(?:def|class|func|fn|void) (\w+)")
_WORD = re.compile(r"\w+")
_DECORATOR = ("@", "#[")
_COMMENT = ("# ", "//", "/*", "* ", "*/")


def only_adds_tests(reason: str, old: Version | None, new: Version | None) -> bool:
    """For a file that is protected for `reason`: whether it is new, or has gained whole tests and their imports."""
    if reason not in (TEST, FIXTURE) or not new or new.mode == SYMLINK:
        return False
    if not old:
        return True
    before, after = _code(old), _code(new)
    if reason != TEST or max(len(before), len(after)) > MAX_LINES:
        return False
    changes = [
        step for step in SequenceMatcher(None, before, after, autojunk=False).get_opcodes() if step[0] != "equal"
    ]
    adds_a_test = False
    for _, start, end, first, last in changes:
        if not _only_gain_names(before[start:end], after[first:last]):
            return False
        if all(map(_IMPORT.match, after[first:last])):
            continue
        if not _is_whole_tests(before, after, first, last):
            return False
        adds_a_test = True
    return adds_a_test


def _only_gain_names(replaced: list[str], added: list[str]) -> bool:
    """The only lines that may be replaced are imports, by ones that import the same and more."""
    imports = " ".join(filter(_IMPORT.match, added))
    return all(map(_IMPORT.match, replaced)) and set(_WORD.findall(" ".join(replaced))) <= set(_WORD.findall(imports))


def _code(version: Version) -> list[str]:
    lines = (line.rstrip() for line in decode(version.data).splitlines())
    return [line for line in lines if line and not line.lstrip().startswith(_COMMENT)]


def _is_whole_tests(before: list[str], after: list[str], first: int, last: int) -> bool:
    """Tests that end in the same lines can be seen as added at more than one place, so each is tried."""
    while first and after[first - 1] == after[last - 1]:
        first, last = first - 1, last - 1
    while not _stands_alone(before, after, first, last):
        if last == len(after) or after[first] != after[last]:
            return False
        first, last = first + 1, last + 1
    return True


def _stands_alone(before: list[str], after: list[str], first: int, last: int) -> bool:
    """The block starts a test, takes over no line of another, and hides none by using its name."""
    block = [line for line in after[first:last] if not _IMPORT.match(line)]
    if not block or not _STARTS_A_TEST.match(block[0]) or block[-1].lstrip().startswith(_DECORATOR):
        return False
    if first and after[first - 1].lstrip().startswith(_DECORATOR):
        return False
    if last < len(after) and _indent(after[last]) > _indent(block[0]):
        return False
    return set(_NAME.findall("\n".join(block))).isdisjoint(_NAME.findall("\n".join(before)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
