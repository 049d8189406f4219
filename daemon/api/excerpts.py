"""The evidence for a verdict: each citation in its surrounding lines, and the failures as they were reported."""

import re
from contextlib import suppress
from hashlib import sha256
from html import unescape
from itertools import islice
from pathlib import Path
from typing import Any

from mendloop.workers.checks.evidence import load_run
from mendloop.workers.system.layout import HOME_NAME, Layout
from mendloop.workers.system.masking import mask
from mendloop.workers.system.text import decode
from mendloop.workers.triage import citations, texts

CONTEXT_LINES = 3
CONTEXT_CHARACTERS = 600
MASKED_CHARACTERS = 20_000  # a key block is known by its first line, which may be far above the quote
MAX_FILE_BYTES = 4 * 2**20  # of a larger file, only the quote is shown
MAX_FAILURES = 3
_XML_REPORTS = (".xml", ".trx")


def excerpt(root: Path, citation: str, digests: dict[str, str], report: str = "") -> dict[str, Any]:
    """`first_line` is null where the quote cannot be shown in place. `changed`: the file is not the one cited."""
    cited = citations.parse(citation) or citations.Citation("", citation)
    shown = {"path": cited.path, "line": cited.line, "absent": cited.absent, "quote": cited.quote}
    shown |= {"first_line": None, "before": "", "after": ""}
    if (cited.path == report or cited.path.startswith(f"{HOME_NAME}/")) and cited.path.endswith(_XML_REPORTS):
        # What stands around it is markup, which tells a person nothing.
        return shown | {"quote": mask(unescape(cited.quote)), "changed": False}
    file = texts.regular_file(root, cited.path)
    if not file or file.stat().st_size > MAX_FILE_BYTES:
        return shown | {"changed": not file}
    data = file.read_bytes()
    place = {} if cited.absent else _in_place(decode(data).replace("\r\n", "\n"), cited)
    return shown | place | {"changed": sha256(data).hexdigest() != digests.get(cited.path)}


def _in_place(text: str, cited: citations.Citation) -> dict[str, Any]:
    quote = re.compile(r"\s+".join(map(re.escape, cited.quote.split())), re.IGNORECASE)
    line_start = sum(len(line) + 1 for line in text.split("\n")[: (cited.line or 1) - 1])
    if not (found := quote.search(text, line_start) or quote.search(text)):
        return {}
    line, start = text.count("\n", 0, found.start()) + 1, max(found.start() - MASKED_CHARACTERS, 0)
    # Masking keeps the lines but moves the columns, so the quote is looked for again from the start of its line.
    masked = mask(text[start : found.end() + MASKED_CHARACTERS])
    lines_above = masked.split("\n")[: text.count("\n", start, found.start())]
    if not (found := quote.search(masked, sum(len(above) + 1 for above in lines_above))):
        return {}
    before = masked[: found.start()][-CONTEXT_CHARACTERS:].split("\n")[-CONTEXT_LINES - 1 :]
    after = masked[found.end() :][:CONTEXT_CHARACTERS].split("\n")[: CONTEXT_LINES + 1]
    return {
        "line": line,
        "first_line": line - len(before) + 1,
        "before": "\n".join(before),
        "quote": found[0],
        "after": "\n".join(after).rstrip(),
    }


def failures(layout: Layout, blob: str, tests: set[str]) -> list[dict[str, Any]]:
    with suppress(OSError):  # pruned
        run = load_run(layout, blob)
        own = islice((failure for failure in run.failures if failure.id in tests), MAX_FAILURES)
        return [failure.model_dump(include={"id", "message", "stack"}) for failure in own]
    return []
