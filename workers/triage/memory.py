"""Earlier bugs that resemble this one: mendloop's own, and those that another tool keeps in bugs.ndjson."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import orjson

from mendloop.events.model.verdict import Category, PastBug
from mendloop.workers.system import process
from mendloop.workers.system.masking import mask
from mendloop.workers.system.text import decode
from mendloop.workers.triage.texts import regular_file

MAX_SIMILAR = 3
MAX_HISTORY_BYTES = 2_000_000
MIN_RESEMBLANCE = 0.4
# For each field of `PastBug`, the keys under which a line of bugs.ndjson may have it.
_KEYS = {
    "id": ("id", "bug_id"),
    "fingerprint": ("fingerprint",),
    "summary": ("summary", "signature", "title", "symptom", "message", "case", "test"),
    "root_cause": ("root_cause", "cause"),
    "outcome": ("outcome", "status", "state"),
    "fix": ("fix", "resolution", "note"),
}
_COMMON = {"the", "and", "was", "not", "test", "tests", "error", "assert", "assertion", "expected", "got", "failed"}


def find_similar_bug(history: Sequence[PastBug], *signatures: str) -> tuple[PastBug, ...]:
    """Bugs whose fingerprint is a signature, then those described in mostly the same words. Ties keep their order."""
    spellings = [_words(text) for text in (*signatures, " ".join(signatures))]

    def resemblance(bug: PastBug) -> float:
        if bug.fingerprint and bug.fingerprint in signatures:
            return 2  # above any likeness of words, which is a Dice coefficient and so at most 1
        texts = (_words(bug.summary), _words(bug.root_cause))
        return max(2 * len(a & b) / (len(a) + len(b) or 1) for a in spellings for b in texts)

    alike = [(score, bug) for bug in history if (score := resemblance(bug)) >= MIN_RESEMBLANCE]
    return tuple(bug for _, bug in sorted(alike, key=lambda pair: -pair[0])[:MAX_SIMILAR])


def imported_bugs(root: Path) -> tuple[PastBug, ...]:
    """The end of bugs.ndjson, latest first. Lines that are not JSON objects are passed over."""
    with suppress(OSError):
        if file := regular_file(root, "bugs.ndjson"):
            whole = file.stat().st_size <= MAX_HISTORY_BYTES
            return _read(file.read_bytes() if whole else process.tail(file, MAX_HISTORY_BYTES))
    return ()


@lru_cache(maxsize=2)
def _read(data: bytes) -> tuple[PastBug, ...]:
    bugs = []
    for number, line in enumerate(decode(data).splitlines(), 1):
        with suppress(orjson.JSONDecodeError):
            if isinstance(entry := orjson.loads(line), dict):
                bugs.append(_past_bug(entry, f"bugs.ndjson:{number}"))
    return tuple(reversed(bugs))


def _past_bug(entry: dict[str, Any], place: str) -> PastBug:
    values: dict[str, Any] = {"id": place}
    for field, keys in _KEYS.items():
        if value := next(filter(None, map(entry.get, keys)), None):
            values[field] = mask(str(value))[:500]
    return PastBug(**values, category=entry["category"] if entry.get("category") in get_args(Category) else None)


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    """Words without numbers, which vary from run to run. In Chinese, each character is one."""
    return frozenset(map(str.lower, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|[\u4e00-\u9fff]", text))) - _COMMON
