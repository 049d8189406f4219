"""XML and JSON documents found in a report's text, among whatever else the console printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from mendloop.workers.reports.limits import MAX_DEPTH, LimitError
from mendloop.workers.reports.model import IncompleteError, ReportError

Element = etree._Element

_XML_ROOT = re.compile(r"(?:^|(?<=>))[ \t]*+<((?:\w+:)?(?:testsuites?|TestRun))(?=[\s/>]|\Z)", re.MULTILINE)
_XML_START = re.compile(r"\s*+(?:(?:<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>]*+>)\s*+)*+(?:<([\w:.-]+)[\s/>])?", re.DOTALL)
# Runners copy a test's output into XML unchecked, although XML forbids most control characters.
_FORBIDDEN = re.compile(
    r"&#(?:x0*+(?:[0-8bcefBCEF]|1[0-9a-fA-F]|[dD][89a-fA-F]\w\w|[fF]{3}[eEfF])|0*+(?:[1-8]|1[124-9]|2\d|3[01]|5[5-7]\d{3})?);"
)
_ESCAPE_REFERENCE = re.compile(r"&#(?:x0*1[bB]|0*27);")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))

_JSON_KEYS = r'"(?:num(?:Total|Failed)Test\w+|testResults|stats|failures|run_id|suites|exitcode|reportFormat)"\s*:'
_JSON_REPORT = re.compile(_JSON_KEYS)
_JSON_START = re.compile(rf'^\{{(?=\s*+(?:"|\Z))|\A\s*+\{{|\{{(?=\s*+(?:{_JSON_KEYS}|"config":))', re.MULTILINE)
_MAX_FALSE_STARTS = 100


def xml_documents(text: str) -> Iterator[Element]:
    """The root of each JUnit or TRX document. The prolog is never parsed, so no entity can be defined or fetched."""
    start = _XML_START.match(text)
    if start and start[1] and not _XML_ROOT.match(f"<{start[1]}") and "<testcase" not in text:
        return
    found = _XML_ROOT.search(text)
    if not found:
        if start and text.lstrip().startswith("<") and ">" not in text[start.end() :] and not start[1]:
            raise IncompleteError("incomplete: the XML ends before any test")
        return
    if "<!ENTITY" in text[: found.start()]:
        raise ReportError("the XML defines entities, which no test report needs")
    closing = f"</{found[1]}>"
    end = text.rfind(closing)
    # What follows the last closing tag is console noise, unless it starts another document.
    whole = end < 0 or _XML_ROOT.search(text, end) or "<?xml" in text[end:]
    body = text[found.start() :] if whole else text[found.start() : end + len(closing)]
    if "&#" in body:
        body = _FORBIDDEN.sub("", _ESCAPE_REFERENCE.sub("\x1b", body))
    data = body.replace("<?xml ", "<?again ").replace("\x1b", "#x1B").replace("\ufffe", "").replace("\uffff", "")
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)
    try:
        roots = etree.fromstring(b"<all>%b</all>" % data.encode().translate(None, _CONTROLS), parser)
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise LimitError(f"past the limit of {MAX_DEPTH} levels of nesting") from None
        line = text.count("\n", 0, found.start()) + error.lineno
        if whole or (error.lineno > data.count("\n") and not text.rstrip().endswith(closing)):
            raise IncompleteError(f"incomplete: the XML ends before {closing}") from None
        raise ReportError(f"malformed XML at line {line}: {error.msg.partition(', line')[0]}") from None
    yield from roots


def json_documents(text: str) -> Iterator[dict[str, Any]]:
    """Each JSON object that starts a line or opens like a report. A broken one that resembles a report is refused."""
    decoder = json.JSONDecoder(strict=False)
    position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (found := _JSON_START.search(text, position)):
        start = found.end() - 1
        try:
            document, position = decoder.raw_decode(text, start)
        except RecursionError:
            raise LimitError(f"past the limit of {MAX_DEPTH} levels of nesting") from None
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]{0,12}\s*", text[error.pos :])
            resembles = _JSON_REPORT.search(text, start, error.pos + 100)
            if cut and (resembles or position == 0):
                raise IncompleteError("incomplete: the JSON ends before its last brace") from None
            if resembles:
                raise ReportError(f"malformed JSON at line {error.lineno}: {error.msg}") from None
            position, false_starts = max(error.pos, start + 1), false_starts + 1
        else:
            yield document
