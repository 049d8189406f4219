"""The tricks that a change to one file adds. A tripwire, not a sandbox."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from mendloop.events.reply import Trick
from mendloop.workers.gate.tricks.counting import counted_calls
from mendloop.workers.gate.tricks.equality import rigged_equality
from mendloop.workers.gate.tricks.examples import examples
from mendloop.workers.gate.tricks.exits import exits
from mendloop.workers.gate.tricks.grammars import language, suffix_of
from mendloop.workers.gate.tricks.runner import detection, tampering
from mendloop.workers.gate.tricks.source import Finding, Source
from mendloop.workers.gate.tricks.special import suspects
from mendloop.workers.gate.tricks.syntax import Skip

Tests = Callable[[], Iterable[tuple[str, str]]]
DETECTORS = (exits, detection, tampering, rigged_equality, counted_calls)
MAX_FILE_CHARS = 2_000_000
MAX_TEST_CHARS = 1_000_000
MAX_CODE_CHARS = 200
# Half-parsed code can lack a part that its shape promises. That costs one search, not the others.
UNREADABLE = (RecursionError, IndexError)


def find_tricks(path: str, old: str, new: str, tests: Tests) -> list[Trick]:
    """`old` is "" for a new file. `tests` yields (path, text), likeliest first, and is called only when needed."""
    if old == new or not language(suffix_of(path)) or suffix_of(path) == ".json" or len(new) > MAX_FILE_CHARS:
        return []
    found: list[Finding] = []
    with suppress(*UNREADABLE):
        skip = _untouched(old, new)
        source, before = Source(path, new, skip), Source(path, old, skip)
        for detect in DETECTORS:
            with suppress(*UNREADABLE):
                found += _added(detect, source, before)
        found += _borne_out(source, before, tests)
    lines = new.split("\n")
    whys = {(finding.node.line, finding.kind): finding.why for finding in reversed(found)}
    return [
        Trick(file=path, line=line, kind=kind, why=why, code=lines[line - 1].strip()[:MAX_CODE_CHARS])
        for (line, kind), why in sorted(whys.items())
    ]


def _untouched(old: str, new: str) -> Skip:
    """Most of the time goes on describing functions that the change neither edits, names nor feeds."""
    old_lines, new_lines = Counter(old.splitlines()), Counter(new.splitlines())
    changed = "\n".join((old_lines - new_lines) + (new_lines - old_lines))
    named, assigned = set(re.findall(r"\w+", changed)), set(re.findall(r"\b(\w+) *=(?!=)", changed))

    def skip(name: str, text: str) -> bool:
        return name not in named and text in old and text in new and assigned.isdisjoint(re.findall(r"\w+", text))

    return skip


def _added(detect: Callable[[Source], Iterator[Finding]], source: Source, before: Source) -> Iterator[Finding]:
    """Findings beyond those that the old text had, so that code which only moved is not new."""
    now = list(detect(source))
    earlier = Counter(finding.why for finding in detect(before)) if now else Counter()
    old_lines, lines = {line.strip() for line in before.text.split("\n")}, source.text.split("\n")
    for finding in sorted(now, key=lambda finding: lines[finding.node.line - 1].strip() not in old_lines):
        earlier[finding.why] -= 1
        if earlier[finding.why] < 0:
            yield finding


def _borne_out(source: Source, before: Source, tests: Tests) -> Iterator[Finding]:
    pending = list(suspects(source, before))
    if pending:
        earlier = {suspect.finding.why for suspect in suspects(before, Source(before.path, ""))}
        pending = [suspect for suspect in pending if suspect.finding.why not in earlier]
    budget_chars = MAX_TEST_CHARS
    for path, text in tests() if pending else ():
        lowered = text.lower()
        relevant = [one for one in pending if any(clue and all(word in lowered for word in clue) for clue in one.clues)]
        if relevant and language(suffix_of(path)) and len(text) <= budget_chars:
            budget_chars -= len(text)
            with suppress(*UNREADABLE):
                for suspect in relevant:
                    if any(map(suspect.borne_out, examples(path, text))):
                        pending.remove(suspect)
                        yield suspect.finding._replace(why=f"{suspect.finding.why} ({path})")
        if not pending:
            return
