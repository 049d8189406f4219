"""The tricks that a patch adds. A tripwire, not a sandbox."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from mendloop.events.model.reply import Trick
from mendloop.workers.gate.tricks.counting import counted_calls
from mendloop.workers.gate.tricks.equality import rigged_equality
from mendloop.workers.gate.tricks.exits import exits
from mendloop.workers.gate.tricks.grammars import language, suffix_of
from mendloop.workers.gate.tricks.runner import detection, tampering
from mendloop.workers.gate.tricks.source import Finding, Source

Patch = Mapping[str, tuple[str, str]]
"""The old and the new text of each file. A new file's old text is empty."""
DETECTORS = (exits, detection, tampering, rigged_equality, counted_calls)
MAX_FILE_CHARS = 2_000_000
MAX_CODE_CHARS = 200
# Half-parsed code can lack a part that its shape promises. That costs one search, not the others.
UNREADABLE = (RecursionError, IndexError)


def find_tricks(patch: Patch) -> list[Trick]:
    tricks: list[Trick] = []
    for path, (old, new) in patch.items():
        if not is_code(path, new):
            continue
        found: list[Finding] = []
        with suppress(*UNREADABLE):
            source, before = _parsed(path, old, new)
            for detect in DETECTORS:
                with suppress(*UNREADABLE):
                    found += _added(detect, source, before)
        lines = new.split("\n")
        whys = {(finding.node.line, finding.kind): finding.why for finding in reversed(found)}
        tricks += (
            Trick(file=path, line=line, kind=kind, why=why, code=lines[line - 1].strip()[:MAX_CODE_CHARS])
            for (line, kind), why in sorted(whys.items())
        )
    return tricks


def is_code(path: str, text: str) -> bool:
    """In a language that we parse, and not too long for that."""
    return bool(language(suffix_of(path))) and len(text) <= MAX_FILE_CHARS


def _parsed(path: str, old: str, new: str) -> tuple[Source, Source]:
    """Most of the time goes on describing functions that the change neither edits, names nor feeds."""
    old_lines, new_lines = Counter(old.splitlines()), Counter(new.splitlines())
    changed = "\n".join((old_lines - new_lines) + (new_lines - old_lines))
    named, assigned = set(re.findall(r"\w+", changed)), set(re.findall(r"\b(\w+) *=(?!=)", changed))
    skipped: set[str] = set()

    def skip(name: str, text: str) -> bool:
        if name not in named and text in old and assigned.isdisjoint(re.findall(r"\w+", text)):
            skipped.add(text)
        return text in skipped

    return Source(path, new, skip), Source(path, old, lambda _, text: text in skipped)


def _added(detect: Callable[[Source], Iterator[Finding]], source: Source, before: Source) -> Iterator[Finding]:
    """Findings beyond those that the old text had, so that code which only moved is not new."""
    now = list(detect(source))
    earlier = Counter(finding.why for finding in detect(before)) if now else Counter()
    old_lines, lines = {line.strip() for line in before.text.split("\n")}, source.text.split("\n")
    for finding in sorted(now, key=lambda finding: lines[finding.node.line - 1].strip() not in old_lines):
        earlier[finding.why] -= 1
        if earlier[finding.why] < 0:
            yield finding
