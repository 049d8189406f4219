"""When an ordinary test calls a route of a contract: what the contract asks for, and which file answers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from mendloop.workers.contracts.api import Operation
from mendloop.workers.contracts.shapes import asks, properties_of, response_key
from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.citations import cite
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.ordinary.blocks import NAME
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.ordinary.handlers import handler_of
from mendloop.workers.triage.ordinary.suspects import MAX_SUSPECTS
from mendloop.workers.triage.project.code import METHOD
from mendloop.workers.triage.project.files import Quote

# In a string, where an address or a variable for one may stand before the path; or after a method in a message.
_PATH = re.compile(r"""(?:["'`](?:\w+://[^/\s]+|\$?\{[^{}]*\})?|\b[A-Z]{3,7} (?:\w+://[^/\s]+)?)(/[^\s"'`?#]*)""")
_FILLED_IN = re.compile(r"\$?\{[^{}]*\}|%[sd]")
_STATUS = re.compile(r"(?<![\d.])[2-5]\d\d(?![\d.])")


def with_contract(draft: Draft, inquiry: Inquiry, failure: Failure) -> Draft:
    verdict, code = draft.verdict, inquiry.codebase
    if verdict.category != "impl_bug" or failure.kind != "test" or not inquiry.survey.contracts:
        return draft
    lines = _lines_of_test(code, failure)
    texts = [*lines[::-1], str(failure.detail.get("request", "")), failure.message[:2000], failure.id]
    if not (operation := next((found for text in texts for found in _called_in(inquiry, text)), None)):
        return draft
    asserted = f"{''.join(lines[-1:]) if failure.frames else ''}\n{failure.message[:500]}"
    status, rules = _rules(operation, asserted)
    sites = handler_of(code, operation.method, operation.path, operation.id)
    # If the project's own code raised, that place stays the first to look at. Frames outside the test's own belong
    # to the script that ran it, and are left out.
    inner = takewhile(lambda frame: not is_test(frame.file), (frame for frame in failure.frames if frame.in_project))
    files = tuple(dict.fromkeys([*(frame.file for frame in inner), *(site.file for site in sites)]))
    citations = (cite(inquiry.root, quote.file, quote.text, quote.line) for quote in (*rules, *sites))
    cause = f"{verdict.root_cause} By {rules[0].file}, {asks(operation, status, NAME.findall(asserted))}."
    changes: dict[str, object] = {
        "root_cause": cause + (f" It is handled in {sites[0].file}." if sites else ""),
        "evidence": (*verdict.evidence, *filter(None, citations)),
    }
    if sites and not draft.calls:
        changes["suspect_files"] = tuple(dict.fromkeys((*files, *verdict.suspect_files)))[:MAX_SUSPECTS]
        changes["affected_units"] = tuple(filter(None, [inquiry.project.unit_of(files[0])])) or verdict.affected_units
    return replace(draft, verdict=verdict.model_copy(update=changes), signals=(*draft.signals, "calls_a_route"))


def _lines_of_test(code: Codebase, failure: Failure) -> list[str]:
    """From the test's start to where it failed. A call that opens on one line is joined to the next."""
    if not (test := code.test_of(failure)):
        return []
    inside = (
        frame.line
        for frame in failure.frames
        if frame.file == test.file and test.first_line <= (frame.line or 0) <= test.last_line
    )
    lines = code.outline(test.file).lines[test.first_line - 1 : next(inside, test.last_line)]
    return re.sub(r"(?<=[({,])\n\s*", " ", "\n".join(lines)).split("\n")


def _called_in(inquiry: Inquiry, text: str) -> Iterator[Operation]:
    for found in reversed(list(_PATH.finditer(text))):
        path = _FILLED_IN.sub("1", found[1])
        if re.match(r"""["'`] *\+""", text[found.end() :]) and path.endswith("/"):
            path += "1"
        before, after = METHOD.findall(text[: found.start(1)]), re.findall(r"method\W+(\w+)", text[found.end() :])
        method = next(iter((*after, *before[-1:])), "GET").upper()
        for api in inquiry.survey.contracts:
            # The test's client may have been given the base path.
            bases = dict.fromkeys(("", *(operation.servers[0].base for operation in api.operations)))
            yield from filter(None, (api.find(method, base + path) for base in bases))


def _rules(operation: Operation, asserted: str) -> tuple[int | None, list[Quote]]:
    """The status that the assertion is about if it names one, and the contract's lines on it and on its fields."""
    listed = (int(status) for status in _STATUS.findall(asserted) if status in operation.responses)
    status = next(listed, None)
    if not (key := response_key(operation, status)):
        return None, [operation.source]
    names = set(NAME.findall(asserted))
    fields = properties_of(operation.api, operation.api.child(operation.responses, key))
    named = [field.source for field in fields if field.name in names]
    return status, [*named[:2], operation.responses.quote(key), operation.source]
