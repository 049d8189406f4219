"""Which format a text is in.

A new JSON format is one module in formats/ with `NAME`, `recognises(report)` and `read(report, paths)`, which yields a
`Case` for each test, and its name in `_JSON_FORMATS`. Masking, path mapping, frames and counting are done for it. With
a sample in tests/support/report_samples.py, the tests for truncation, corruption and encodings cover it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from mendloop.workers.reports.documents import JSON_SIGNATURE, XML_SIGNATURE, json_documents, xml_documents
from mendloop.workers.reports.formats import (
    cargo,
    ctrf,
    go,
    har,
    jest,
    junit,
    mocha,
    newman,
    playwright,
    pytest_json,
    result,
    tap,
    trx,
    unittest,
)
from mendloop.workers.reports.limits import MAX_DEPTH, LimitError
from mendloop.workers.reports.model import ReportError, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.tally import tally
from mendloop.workers.system.masking import clean, uncoloured

Reader = Callable[[str, str, ProjectPaths], Iterator[Run]]

_JSON_FORMATS = (jest, mocha, playwright, pytest_json, ctrf)
_RECORDING_FORMATS = (har, newman)
_ORDERING_CHARS = 100_000


def runs_in(text: str, source: str, paths: ProjectPaths, design: Sequence[str] = ()) -> list[Run]:
    """A run for each report in the text. One format may quote another in a test's output, so the earliest wins."""
    readers: dict[Reader, re.Pattern[str]] = {_xml: XML_SIGNATURE, partial(_json, design=design): JSON_SIGNATURE}
    readers |= {_go: go.SIGNATURE, _tap: tap.SIGNATURE, _cargo: cargo.SIGNATURE, _unittest: unittest.SIGNATURE}

    def first_sign_of(read: Reader) -> int:
        found = readers[read].search(text, 0, _ORDERING_CHARS)
        return found.start() if found else len(text)

    try:
        for read in sorted(readers, key=first_sign_of):
            if runs := list(read(text, source, paths)):
                return runs
    except RecursionError:
        raise LimitError(f"past the limit of {MAX_DEPTH} levels of nesting") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # The readers index a document as its format describes it, and this is the one check of its shape.
        cause = f"{error} is missing" if isinstance(error, KeyError) else f"a field has the wrong type ({error})"
        raise ReportError(f"malformed report: {clean(cause)[:200]}") from None
    return []


def runs_printed(output: str, source: str, paths: ProjectPaths) -> list[Run]:
    """The runs of those runners that name their tests on the console."""
    return [run for read in (_cargo, _unittest, _go) for run in read(output, source, paths)]


def _xml(text: str, source: str, paths: ProjectPaths) -> Iterator[Run]:
    for document in xml_documents(text):
        reader = trx if trx.recognises(document) else junit
        yield tally(reader.NAME, reader.read(document, paths), source, paths)


def _json(text: str, source: str, paths: ProjectPaths, design: Sequence[str]) -> Iterator[Run]:
    for document in json_documents(text):
        if reader := next((reader for reader in _JSON_FORMATS if reader.recognises(document)), None):
            yield tally(reader.NAME, reader.read(document, paths), source, paths)
        elif recorder := next((reader for reader in _RECORDING_FORMATS if reader.recognises(document)), None):
            from mendloop.workers.reports.breaches import run_of  # brings the parsers of contracts

            yield run_of(recorder.NAME, recorder.read(document), source, paths, design)
        elif result.recognises(document):
            yield result.read(document, source, paths)


def _go(text: str, source: str, paths: ProjectPaths) -> Iterator[Run]:
    if go.SIGNATURE.search(text):
        yield tally(go.NAME, go.read(text), source, paths)


def _tap(text: str, source: str, paths: ProjectPaths) -> Iterator[Run]:
    if tap.SIGNATURE.search(text := uncoloured(text)):
        yield tally(tap.NAME, tap.read(text, paths), source, paths)


def _cargo(text: str, source: str, paths: ProjectPaths) -> Iterator[Run]:
    if cargo.recognises(text := uncoloured(text)):
        yield tally(cargo.NAME, cargo.read(text), source, paths)


def _unittest(text: str, source: str, paths: ProjectPaths) -> Iterator[Run]:
    if unittest.recognises(text := uncoloured(text)):
        yield tally(unittest.NAME, unittest.read(text), source, paths)
