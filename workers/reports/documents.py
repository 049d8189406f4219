"""XML and JSON documents found in a report's text, among whatever else the console printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from mendloop.workers.reports.limits import MAX_DEPTH, LimitError
from mendloop.workers.reports.model import IncompleteError, ReportError
from mendloop.workers.reports.sniff import RECORDING
from mendloop.workers.system.masking import clean

Element = etree._Element

XML_SIGNATURE = re.compile(r"<(?<![^\s>]<)((?:\w{1,20}:)?(?:testsuites?|TestRun))(?=[\s/>]|\Z)")
_PROLOG = re.compile(r"\s*+(?>(?:(?:<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>]*+>)\s*+)*)", re.DOTALL)
_NEXT_PROLOG = re.compile(r"(</testsuites?>\s*+)<\?xml[^>]*+>")
# Runners copy a test's output into XML unchecked, although XML forbids most control characters.
_FORBIDDEN = re.compile(
    r"&#(?:x0*+(?:[0-8bcefBCEF]|1[0-9a-fA-F]|[dD][89a-fA-F]\w\w|[fF]{3}[eEfF])|0*+(?:[1-8]|1[124-9]|2\d|3[01]|5[5-7]\d{3})?);"
)
_ESCAPE_REFERENCE = re.compile(r"&#(?:x0*1[bB]|0*27);")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))

_JSON_KEYS = (
    r'"(?:num(?:Total|Failed)Test\w+|testResults|stats|failures|run_id|suites|exitcode|reportFormat|tool)"\s*+:'
)
JSON_SIGNATURE = re.compile(f"{_JSON_KEYS}|{RECORDING.pattern}")
_JSON_START = re.compile(rf'^\{{(?=\s*+(?:"|\Z))|\A\s*+\{{|\{{(?=\s*+(?:{_JSON_KEYS}|"config":))', re.MULTILINE)
_MAX_FALSE_STARTS = 100
_HEAD_CHARS = 100_000  # a report has shown one of its keys by then


def xml_documents(text: str) -> Iterator[Element]:
    """The root of each JUnit or TRX document. The prolog is never parsed, so no entity can be defined or fetched."""
    start = prolog.end() if (prolog := _PROLOG.match(text)) else 0
    found = XML_SIGNATURE.search(text, start)
    if text.lstrip().startswith("<") and text.find(">", start) < 0:
        raise IncompleteError("incomplete: the XML ends before any test")
    if found and "<!ENTITY" in text[: found.start()]:
        raise ReportError("the XML defines entities, which no test report needs")
    line_start = text.rfind("\n", 0, found.start()) + 1 if found else 0
    if not found or text.startswith("{", line_start) or (text[:start].strip() and found.start() > start):
        return  # no report, or one quoted inside JSON or another kind of XML
    closing = f"</{found[1]}>"
    body, closed, rest = text[found.start() :].rpartition(closing)
    # What follows the last closing tag is console noise, unless it starts another document.
    unclosed = not closed or rest.lstrip().startswith("<") or "<?xml" in rest or XML_SIGNATURE.search(rest)
    if unclosed:
        closed += rest
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_pis=True)
    try:
        yield from etree.fromstring(b"<all>%b</all>" % _legal(body + closed), parser).iterchildren("*")
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise LimitError(f"past the limit of {MAX_DEPTH} levels of nesting") from None
        if unclosed or "and all" in error.msg:
            raise IncompleteError(f"incomplete: the XML ends before {closing}") from None
        line = text.count("\n", 0, found.start()) + (error.lineno or 1)
        raise ReportError(f"malformed XML at line {line}: {clean(error.msg.partition(', line')[0])}") from None


def _legal(xml: str) -> bytes:
    """The XML without the characters that it may not hold.

    The escape byte of a colour code is spelled out instead, so that `clean` can still remove the whole code.
    """
    if "&#" in xml:
        xml = _FORBIDDEN.sub("", _ESCAPE_REFERENCE.sub("\x1b", xml))
    if "<?xml" in xml:
        xml = _NEXT_PROLOG.sub(r"\1", xml)
    xml = xml.replace("\x1b[", "#x1B[").replace("\ufffe", "").replace("\uffff", "")
    return xml.encode().translate(None, _CONTROLS)


def json_documents(text: str) -> Iterator[dict[str, Any]]:
    """Each JSON object that starts a line or opens like a report. A broken one that resembles a report is refused."""
    decoder = json.JSONDecoder(strict=False)
    position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (found := _JSON_START.search(text, position)):
        start = found.end() - 1
        try:
            document, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]{0,12}\s*", text[error.pos :])
            resembles = JSON_SIGNATURE.search(text, start, error.pos + 100)
            if cut and (resembles or (position == 0 and len(text) - start < _HEAD_CHARS)):
                line = text.rstrip().count("\n") + 1
                raise IncompleteError(f"incomplete: the JSON ends before its last brace, at line {line}") from None
            if resembles:
                raise ReportError(f"malformed JSON at line {error.lineno}: {error.msg}") from None
            position, false_starts = max(error.pos, start + 1), false_starts + 1
        else:
            yield document
