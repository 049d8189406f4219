"""Finding bugs and events by their words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from mendloop.events.model.bug import Bug
from mendloop.workers.checks.evidence import load_run
from mendloop.workers.system.layout import Layout

_BETWEEN_PARTS_OF_A_TEST = re.compile(r"\.py\b|::|/")
_BUG_ID = re.compile(r"b\d+")


def has_words(text: str, query: str) -> bool:
    """pytest's own id of a test, `tests/test_a.py::test_b`, is `tests.test_a::test_b` in its reports."""
    text = text.lower()
    return all(part in text for word in query.lower().split() for part in _BETWEEN_PARTS_OF_A_TEST.split(word))


def matching_bugs(bugs: Sequence[Bug], query: str, layout: Layout) -> list[Bug]:
    """In their order, except that a bug which the query names comes first."""
    named = set(_BUG_ID.findall(query.lower()))
    found = [bug for bug in bugs if has_words(_text_of(bug, layout), query)]
    return sorted(found, key=lambda bug: bug.id.lower() not in named)


def _text_of(bug: Bug, layout: Layout) -> str:
    verdict, cause, messages = bug.verdict, bug.search.cause, _messages(layout, bug.failure.blob)
    about = [bug.id, bug.summary, bug.reason or "", verdict.root_cause if verdict else "", cause.why if cause else ""]
    return "\n".join([*about, *bug.tests, *(messages.get(test, "") for test in bug.tests)])


@lru_cache(maxsize=256)
def _messages(layout: Layout, blob: str) -> dict[str, str]:
    with suppress(OSError):  # pruned
        return {failure.id: failure.message for failure in load_run(layout, blob).failures}
    return {}
