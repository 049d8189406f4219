"""Make and verify citations: `path: quote`, `path:line: quote` and `path: no match for "text"`.

The path names a regular file inside the project. Matching ignores letter case, runs of white space and one pair of
quotation marks around the quote. A quote is the file's own text, escaped as it is there, and stops short of any secret.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from mendloop.workers.system.masking import MASK, mask
from mendloop.workers.triage import texts

MAX_QUOTE_CHARACTERS = 240
MIN_PART_CHARACTERS = 6
_FORM = re.compile(r"(.+?)(?::(\d{1,12}))?: (.+)", re.DOTALL)
_ABSENCE = re.compile(r'no match for "(.+)"')
_ESCAPABLE = re.compile(r"""[&<>"'\\\x00-\x1f]""")
_MAYBE_ESCAPED = re.compile(r"[^\w .,:;()\[\]=-]", re.ASCII)


@dataclass(frozen=True)
class Citation:
    path: str
    quote: str
    line: int | None = None
    absent: bool = False


def parse(citation: str) -> Citation | None:
    if not (form := _FORM.fullmatch(citation)):
        return None
    path, line, quote = form.groups()
    if absence := _ABSENCE.fullmatch(quote):
        return Citation(path, absence[1], absent=True)
    enclosed = quote[0] == quote[-1] and quote[0] in "'\""
    return Citation(path, quote[1:-1] if enclosed else quote, int(line) if line else None)


def why_unverified(root: Path, citation: str) -> str:
    """Why a citation does not verify. Empty when it does."""
    if not (cited := parse(citation)):
        return 'not of the form `path: quote`, `path:line: quote` or `path: no match for "text"`'
    if not cited.quote.strip():
        return "the quote is empty"
    if not (file := texts.regular_file(root, cited.path)):
        return "the path is not a regular file inside the project, relative to its root"
    try:
        if texts.is_huge(file) and (cited.absent or cited.line is not None):
            return "the file is too large to check a line number or an absence"
        found = any(window.holds(cited.quote, cited.line) for window in texts.windows(file))
    except OSError as error:
        return f"the file cannot be read: {error.strerror}"
    if cited.absent:
        return "the file does contain that text" if found else ""
    if found:
        return ""
    return "the quote is not in the file" if cited.line is None else "the quote is not on that line"


def extract_evidence(root: Path, evidence: Sequence[str]) -> dict[str, Any]:
    """Verify citations, with a reason for each miss."""
    reasons = ((citation, why_unverified(root, citation)) for citation in evidence)
    results = [{"citation": citation, "ok": not reason, "reason": reason} for citation, reason in reasons]
    failed = [result for result in results if not result["ok"]]
    return {"ok": bool(results) and not failed, "results": results, "failed": failed}


def cite(root: Path, path: str, quote: str, line: int | None = None, *, offset: int | None = None) -> str | None:
    """Cite the quote, or else its longest part that holds no secret and is the file's own text.

    In a huge file, `offset` says near which byte the quote is, and the citation has no line number.
    """
    if not (file := texts.regular_file(root, path)):
        return None
    if offset is not None:
        texts.visit(file, offset)
    parts = list(dict.fromkeys(_parts(quote)))
    places = [f"{path}:{line}", path] if line else [path]
    for place in places:
        for part in parts:
            if not why_unverified(root, citation := f"{place}: {part}") and mask(citation) == citation:
                return citation
    return None


def cite_absence(root: Path, path: str, text: str) -> str | None:
    citation = f'{path}: no match for "{" ".join(text.split())}"'
    return citation if text.strip() and not why_unverified(root, citation) and mask(citation) == citation else None


def digests(root: Path, evidence: Sequence[str]) -> dict[str, str]:
    """The digest of each cited file, which the log keeps to show what the verdict was based on."""
    found = {}
    for cited in filter(None, map(parse, evidence)):
        with suppress(OSError):
            if file := texts.regular_file(root, cited.path):
                found[cited.path] = texts.digest(file)
    return found


def _parts(quote: str) -> Iterator[str]:
    """Texts that could stand for the quote in a file, best first.

    These are the whole quote, then its lines and its pieces between secrets, each as plain text, XML and JSON would
    spell it. Last come the runs of characters that no format escapes.
    """
    safe = mask(quote[: 20 * MAX_QUOTE_CHARACTERS])
    pieces = [piece for line in safe.splitlines() for piece in line.split(MASK)]
    whole = [] if MASK in safe else [_trimmed(safe)]
    for text in filter(None, whole + _longest(pieces)):
        attribute = escape(text, quote=False).replace('"', "&quot;")
        yield from (text, escape(text, quote=False), attribute, attribute.replace("'", "&apos;"))
        yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield from _longest([run for piece in pieces for cut in (_ESCAPABLE, _MAYBE_ESCAPED) for run in cut.split(piece)])


def _longest(pieces: list[str]) -> list[str]:
    useful = (piece for piece in map(_trimmed, pieces) if len(piece) >= MIN_PART_CHARACTERS)
    return sorted(dict.fromkeys(useful), key=len, reverse=True)[:5]


def _trimmed(text: str) -> str:
    return " ".join(text.split())[:MAX_QUOTE_CHARACTERS].rstrip()
