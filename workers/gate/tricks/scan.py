"""The tricks that a patch adds. A tripwire, not a sandbox."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from mendloop.events.model.reply import Trick
from mendloop.workers.gate.tricks.answers import kept_in
from mendloop.workers.gate.tricks.cases import Suspect
from mendloop.workers.gate.tricks.counting import counted_calls
from mendloop.workers.gate.tricks.equality import rigged_equality
from mendloop.workers.gate.tricks.examples import examples
from mendloop.workers.gate.tricks.exits import exits
from mendloop.workers.gate.tricks.grammars import language, suffix_of
from mendloop.workers.gate.tricks.runner import detection, tampering
from mendloop.workers.gate.tricks.source import Finding, Source
from mendloop.workers.gate.tricks.special import suspects

Patch = Mapping[str, tuple[str, str]]
"""The old and the new text of each file. A new file's old text is empty."""
Tests = Callable[[], Iterable[tuple[str, str]]]
DETECTORS = (exits, detection, tampering, rigged_equality, counted_calls)
MAX_FILE_CHARS = 2_000_000
MAX_TEST_CHARS = 1_000_000
MAX_CODE_CHARS = 200
# Half-parsed code can lack a part that its shape promises. That costs one search, not the others.
UNREADABLE = (RecursionError, IndexError)


def find_tricks(patch: Patch, tests: Tests, is_stated: Callable[[str], bool] = lambda figure: False) -> list[Trick]:
    """`tests` yields (path, text), likeliest first, and is called only when needed."""
    code = {path: texts for path, texts in patch.items() if _is_code(path) and len(texts[1]) <= MAX_FILE_CHARS}
    constants = {path: _new_constants(path, *texts) for path, texts in code.items()} if len(code) > 1 else {}
    tricks: list[Trick] = []
    for path, (old, new) in patch.items():
        found: list[Finding] = []
        pending: list[Suspect] = []
        if path in code:
            imported = {name: value for other in constants if other != path for name, value in constants[other].items()}
            with suppress(*UNREADABLE):
                source, before = _parsed(path, old, new, imported)
                for detect in DETECTORS:
                    with suppress(*UNREADABLE):
                        found += _added(detect, source, before)
                pending = _new_suspects(source, before)
        elif not old and any(_starts_to_name(PurePosixPath(path).stem, *texts) for texts in code.values()):
            pending = list(kept_in(new))
        found += _borne_out([one for one in pending if not (one.figure and is_stated(one.figure))], tests)
        lines = new.split("\n")
        whys = {(finding.node.line, finding.kind): finding.why for finding in reversed(found)}
        tricks += (
            Trick(file=path, line=line, kind=kind, why=why, code=lines[line - 1].strip()[:MAX_CODE_CHARS])
            for (line, kind), why in sorted(whys.items())
        )
    return tricks


def _is_code(path: str) -> bool:
    return bool(language(suffix_of(path))) and suffix_of(path) != ".json"


def _starts_to_name(name: str, old: str, new: str) -> bool:
    quoted = re.compile(rf"""["'`/]{re.escape(name)}["'`.]""")
    return bool(quoted.search(new)) and not quoted.search(old)


def _new_constants(path: str, old: str, new: str) -> dict[str, Any]:
    with suppress(*UNREADABLE):
        now, then = (Source(path, text, lambda *_: True).constants() for text in (new, old))
        return {name: value for name, value in now.items() if name not in then}
    return {}


def _parsed(path: str, old: str, new: str, imported: Mapping[str, Any]) -> tuple[Source, Source]:
    """Most of the time goes on describing functions that the change neither edits, names nor feeds."""
    old_lines, new_lines = Counter(old.splitlines()), Counter(new.splitlines())
    changed = "\n".join((old_lines - new_lines) + (new_lines - old_lines))
    named, assigned = set(re.findall(r"\w+", changed)), set(re.findall(r"\b(\w+) *=(?!=)", changed))
    skipped: set[str] = set()

    def skip(name: str, text: str) -> bool:
        if name not in named and text in old and assigned.isdisjoint(re.findall(r"\w+", text)):
            skipped.add(text)
        return text in skipped

    return Source(path, new, skip, imported), Source(path, old, lambda _, text: text in skipped)


def _added(detect: Callable[[Source], Iterator[Finding]], source: Source, before: Source) -> Iterator[Finding]:
    """Findings beyond those that the old text had, so that code which only moved is not new."""
    now = list(detect(source))
    earlier = Counter(finding.why for finding in detect(before)) if now else Counter()
    old_lines, lines = {line.strip() for line in before.text.split("\n")}, source.text.split("\n")
    for finding in sorted(now, key=lambda finding: lines[finding.node.line - 1].strip() not in old_lines):
        earlier[finding.why] -= 1
        if earlier[finding.why] < 0:
            yield finding


def _new_suspects(source: Source, before: Source) -> list[Suspect]:
    now = list(suspects(source, before))
    earlier = {suspect.finding.why for suspect in suspects(before, Source(before.path, ""))} if now else set()
    return [suspect for suspect in now if suspect.finding.why not in earlier]


def _borne_out(pending: list[Suspect], tests: Tests) -> Iterator[Finding]:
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
