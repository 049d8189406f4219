"""A judgement for each of its readers: a person, a program, an agent, and a CI page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mendloop.daemon.guard.headline import headline
from mendloop.events.model.cause import Hunk
from mendloop.events.model.judgement import Judgement, Objection
from mendloop.events.phrases import listing

MAX_ROWS = 50
MAX_ROWS_FOR_AN_AGENT = 5
MAX_ROW_CHARACTERS_FOR_AN_AGENT = 600
_TITLES = {"broken": "Broken", "new_test": "New and failing", "overruled": "Overruled"}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Section(NamedTuple):
    title: str
    rows: list[str]
    counts: bool  # against the change


def as_json(judgement: Judgement) -> dict[str, object]:
    derived = {"ok": judgement.ok, "broken": judgement.broken, "overruled": judgement.overruled}
    return derived | judgement.model_dump(mode="json")


def sections(judgement: Judgement, most: int = MAX_ROWS) -> Iterator[Section]:
    """Each row is one line."""

    def rows(kind: str) -> list[str]:
        return [_objection(objection) for objection in judgement.objections if objection.kind == kind]

    tricks = [f"{trick.file}:{trick.line}: {trick.code}  <- {trick.why}" for trick in judgement.tricks]
    waived = judgement.allow_test_changes
    for title, found, counts in (
        (_TITLES["broken"], rows("broken"), True),
        (_TITLES["new_test"], rows("new_test"), True),
        ("Overruled, which is allowed" if waived else _TITLES["overruled"], rows("overruled"), not waived),
        ("Tricks", tricks, True),
        ("Not judged", judgement.not_judged if judgement.is_refused else (), False),
        ("Fixed", judgement.fixed, False),
        ("Failing on the base too", judgement.already_failing, False),
        ("Flaky", judgement.flaky, False),
        ("Renamed, skipped or removed, hiding no failure", judgement.no_longer_run, False),
    ):
        shown = [one_line(row) for row in found[:most]]
        if len(found) > most:
            shown.append(f"and {len(found) - most:,} more")
        if shown:
            yield Section(title, shown, counts)


def one_line(text: str) -> str:
    """Without control characters, and without `##[`, which GitHub takes for a command anywhere in a line."""
    return _UNPRINTABLE.sub(" ", text).replace("##[", "## [")


def _objection(objection: Objection) -> str:
    tests, places = listing(objection.tests), listing([_place(hunk) for hunk in objection.hunks])
    if not places:
        return f"{tests}: {objection.summary}"
    if objection.kind == "overruled":
        return f"{tests}, edited at {places}. As it was: {objection.summary}"
    where = "by the change at" if objection.kind == "broken" else "at"
    return f"{tests}, {where} {places}: {objection.summary}"


def _place(hunk: Hunk) -> str:
    return f"{hunk.file}:{hunk.line}" + (f"-{hunk.line + hunk.lines - 1}" if hunk.lines > 1 else "")


def for_agent(judgement: Judgement) -> str:
    lines = ["mendloop ran the tests, and this is not done yet."]
    for section in sections(judgement, MAX_ROWS_FOR_AN_AGENT):
        if section.counts:
            lines += [f"{section.title}:", *(f"- {row[:MAX_ROW_CHARACTERS_FOR_AN_AGENT]}" for row in section.rows)]
    lines.append("Mend the code.")
    if judgement.overruled:
        lines[-1] += (
            " An overruled test would fail as it was, and has been edited, skipped or removed: put it back. Only if"
            " the user asked for the new behaviour, leave it, and tell them which tests you changed and why."
        )
    return "\n".join(lines)


def markdown(judgement: Judgement) -> str:
    from mendloop.daemon.present.markdown import fenced  # slow to import

    parts = [f"## mendloop gate: {judgement.outcome}", fenced(one_line(headline(judgement)))]
    for section in sections(judgement):
        parts += [f"### {section.title}", fenced("\n".join(section.rows))]
    return "\n\n".join(parts) + "\n"


def annotations(judgement: Judgement, prefix: str) -> Iterator[str]:
    """GitHub's workflow commands. `prefix` leads from the repository's root to the project."""
    for objection in judgement.objections:
        level = "error" if objection in judgement.counted else "notice"
        for hunk in objection.hunks or [None]:
            yield _command(level, _TITLES[objection.kind], _objection(objection), hunk, prefix)
    for trick in judgement.tricks:
        yield _command("error", "Trick", trick.why, Hunk(file=trick.file, line=trick.line, lines=1), prefix)
    for why in judgement.not_judged:
        yield _command("error", "Not judged", why, None, prefix)


def _command(level: str, title: str, message: str, hunk: Hunk | None, prefix: str) -> str:
    properties: dict[str, object] = {}
    if hunk:
        properties = {"file": prefix + hunk.file, "line": hunk.line, "endLine": hunk.line + max(hunk.lines - 1, 0)}
    properties["title"] = f"mendloop: {title}"
    escaped = (f"{name}=" + _escaped(str(value), "%\r\n:,") for name, value in properties.items())
    return f"::{level} {','.join(escaped)}::" + _escaped(message, "%\r\n")


def _escaped(text: str, special: str) -> str:
    return _UNPRINTABLE.sub(" ", text.translate({ord(character): f"%{ord(character):02X}" for character in special}))
