"""A design document as statements, each with its unit and endpoint, and the endpoints that they add up to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from mendloop.workers.triage.project.contracts import load_document, locate, operations
from mendloop.workers.triage.project.endpoints import METHODS, TYPE_NAMES, Endpoint, Field, field_from
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.project.passages import Passage, html_passages, markdown_passages, plain

MAX_STATEMENT_CHARACTERS = 2_000
DATA_SUFFIXES = (".json", ".yaml", ".yml")
HTML_SUFFIXES = (".html", ".htm")
SUFFIXES = (*DATA_SUFFIXES, *HTML_SUFFIXES, ".md", ".markdown", ".txt")

_METHOD = rf"(?<![A-Za-z])(?P<method>{'|'.join(METHODS)})(?![A-Za-z])"
_PATH = r"(?P<path>/(?:[\w{}<>:*/-]|\.(?=\w))*(?<!:))(?P<query>\?[\w=&{}<>.-]+)?"
ROUTES = (
    re.compile(rf"{_METHOD}[\s`|]*(?:(?:requests?|to|on|at|请求|到)[\s`]*){{0,2}}{_PATH}", re.ASCII),
    re.compile(rf"(?<![\w/]){_PATH}[\s`|(（]+{_METHOD}", re.ASCII),
)
# Three digits are an amount, not a status, when a comparison comes before them or a unit of measure after.
STATUS = re.compile(
    r"(?<![\w.,$¥€£/=<>≤≥-])(?<!than )(?<!most )(?<!least )(?<!up to )(?<!超过 )(?<!最多 )(?<!超过)(?<!最多)"
    r"(20[0-7]|30[1-478]|4[01]\d|42[2-9]|431|451|50[0-47])"
    r"(?![\w%-]|[.,]\d|\s*(?:ms|seconds|minutes|days|cents|characters|chars|bytes|items|points)\b|\s*[个元分秒天条字件次克毫])",
    re.ASCII,
)
SENTENCE = re.compile(r"\S.*?(?:(?<!e\.g)(?<!i\.e)[.!?](?=\s|$)|[。！？]|$)", re.DOTALL)
_NAME = r"(?<![\w/{-])[`\"']?(?P<name>[A-Za-z_]\w*)[`\"']?\??"
_TYPE = "|".join(sorted(TYPE_NAMES, key=len, reverse=True))
TYPED_FIELD = re.compile(
    rf"{_NAME}\s*(?:[:：(（|]|为|是|(?<=`)[,，]?\s*(?:as |is )?)\s*(?:an? )?[`\"]?(?P<type>(?:{_TYPE})(?:\[\])?)(?!\w)",
    re.ASCII,
)
VALUED_FIELD = re.compile(rf"{_NAME}\s*[:=]\s*(?P<value>\"[^\"]*\"|'[^']*'|[\[{{])", re.ASCII)
BRACED_FIELD = re.compile(r"[{,]\s*[\"']?([A-Za-z_]\w*)[\"']?\??\s*(?=:|[,}])(?=[^}]*\})", re.ASCII)
REQUEST = re.compile(r"\b(?:request|takes|accepts|parameters?|query)\b|请求|入参|参数", re.IGNORECASE)
RESPONSE = re.compile(r"\b(?:response|returns|answers|replies|reply)\b|响应|返回|出参", re.IGNORECASE)


@dataclass(frozen=True)
class Statement:
    """A sentence, table row or line of a listing."""

    text: str
    source: Quote
    unit: str | None = None
    route: tuple[str, str] | None = None

    @property
    def statuses(self) -> set[int]:
        return set(map(int, STATUS.findall(self.text)))


@dataclass(frozen=True)
class Design:
    statements: tuple[Statement, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()


def read_design(file: str, text: str, units: tuple[str, ...]) -> Design:
    if "\0" in text or not text.strip():
        raise ValueError("holds no text")
    whole = unit_named(file.rpartition("/")[2].partition(".")[0], units)
    if file.endswith(DATA_SUFFIXES):
        return _read_openapi(file, text, units, whole)
    passages = html_passages(text) if file.endswith(HTML_SUFFIXES) else markdown_passages(text)
    return _gather(_in_sections(passages, units, whole), file, units)


def unit_named(text: str, units: Iterable[str]) -> str | None:
    """The first unit that the text names as a word of its own."""
    names = {unit.lower(): unit for unit in units}
    words = re.findall(r"(?<![\w/.-])\w+(?:[.-]\w+)*", text.lower(), re.ASCII)
    return next((names[word] for word in words if word in names), None)


def _in_sections(
    passages: Iterable[Passage], units: tuple[str, ...], whole: str | None
) -> Iterator[tuple[Passage, str | None]]:
    """A heading that names a unit claims everything up to the next heading of its rank."""
    unit, rank = None, 0
    for passage in passages:
        if passage.heading and (unit is None or passage.heading <= rank or rank == 1):
            unit, rank = (
                passage.anchor or unit_named(plain(passage.raw), units) or (unit if passage.heading > rank else None),
                passage.heading,
            )
        yield passage, passage.anchor or unit or whole


def _gather(passages: Iterable[tuple[Passage, str | None]], file: str, units: tuple[str, ...]) -> Design:
    """What follows an endpoint's name is about it, until the next endpoint, unit or heading of its rank."""
    statements, endpoints = [], []
    current: Endpoint | None = None
    shape: dict[str, Field] = {}
    section, rank = None, 0
    for passage, unit in passages:
        if unit != section or (passage.heading and (not rank or passage.heading <= rank)):
            current, section = None, unit
        opened = False
        for source in _sentences(passage, file):
            if not (text := plain(source.text)):
                continue
            rest = text
            route = ROUTES[0].search(text) or ROUTES[1].search(text)
            # Later in a sentence that describes one endpoint, another's name is only a reference to it.
            if route and not (current and (opened or rank) and re.search(r"\w", text[: route.start()])):
                owner = unit or unit_named(text[: route.start()], units) or unit_named(text, units)
                current = Endpoint(route["method"], route["path"], owner, source)
                current.request.update(dict.fromkeys(re.findall(r"[?&](\w+)", route["query"] or ""), Field()))
                endpoints.append(current)
                rest, shape, rank, opened = text[route.end() :], current.request, passage.heading, True
            elif not route and current and not (opened or rank) and _stands_alone(passage, text):
                statements.append(Statement(text, source, unit))
                continue
            if current:
                shape = _note(current, rest, shape)
            statements.append(
                Statement(text, source, current.unit if current else unit, current.route if current else None)
            )
    return Design(tuple(statements), tuple(endpoints))


def _sentences(passage: Passage, file: str) -> Iterator[Quote]:
    for found in (SENTENCE if passage.is_prose else re.compile(r"\S.*", re.DOTALL)).finditer(passage.raw):
        yield Quote(
            file, found[0].strip()[:MAX_STATEMENT_CHARACTERS], passage.line + passage.raw.count("\n", 0, found.start())
        )


def _stands_alone(passage: Passage, text: str) -> bool:
    """Whether prose below an endpoint is a rule of the unit, as opposed to an entry in the endpoint's listing."""
    opening = text.lstrip("-*+` ")
    return passage.is_prose and not (
        passage.raw.startswith((" ", "\t"))
        or any(pattern.match(opening) for pattern in (STATUS, REQUEST, RESPONSE, TYPED_FIELD))
        or re.match(r"(?i)(?:errors?|success|status|错误|成功|失败|状态码)\s*[:：]", opening)
    )


def _note(endpoint: Endpoint, text: str, shape: dict[str, Field]) -> dict[str, Field]:
    """Record the statuses and fields in the text. Returns the shape to which further fields belong."""
    lead, *rest = STATUS.split(ROUTES[0].sub("", text))
    if REQUEST.search(lead):
        shape = endpoint.request
    elif RESPONSE.search(lead):
        shape = next((fields for status, fields in endpoint.responses.items() if status < 300), {})
    shape.update(_fields(lead) | shape)
    for status, words in zip(rest[::2], rest[1::2], strict=True):
        shape = endpoint.responses.setdefault(int(status), {})
        for name, new in _fields(words).items():
            shape[name] = replace(new, values=new.values | shape.get(name, new).values)
    return shape


def _fields(text: str) -> dict[str, Field]:
    fields = dict.fromkeys(BRACED_FIELD.findall(text), Field())
    spaced = text.replace("{", "{ ")
    for found in VALUED_FIELD.finditer(spaced):
        nested = {"[": Field("array"), "{": Field("object")}
        fields[found["name"]] = nested.get(found["value"]) or field_from(found["value"][1:-1])
    return fields | {found["name"]: field_from(found["type"]) for found in TYPED_FIELD.finditer(spaced)}


def _read_openapi(file: str, text: str, units: tuple[str, ...], whole: str | None) -> Design:
    document = load_document(file, text)
    if not isinstance(document, dict) or "paths" not in document:
        return Design()
    statements: list[Statement] = []
    endpoints = []

    def describe(node: Any, unit: str | None, route: tuple[str, str] | None = None, prefix: str = "") -> None:
        for key in ("summary", "description"):
            for sentence in SENTENCE.findall(str(node.get(key) or "")):
                source = locate(file, text, sentence.partition("\n")[0])
                statements.append(Statement(prefix + plain(sentence), source, unit, route))

    try:
        whole = whole or unit_named(str((document.get("info") or {}).get("title")), units)
        describe(document.get("info") or {}, whole)
        for tag in document.get("tags") or ():
            describe(tag, unit_named(tag["name"], units))
        for endpoint, operation in operations(file, text, document, None):
            unit = endpoint.unit or unit_named(" ".join(operation.get("tags") or ()), units) or whole
            endpoints.append(replace(endpoint, unit=unit))
            statements.append(Statement(str(endpoint), endpoint.source, unit, endpoint.route))
            describe(operation, unit, endpoint.route)
            for status, response in (operation.get("responses") or {}).items():
                describe(response, unit, endpoint.route, f"{status} ")
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"an endpoint is malformed ({error})") from error
    return Design(tuple(statements), tuple(endpoints))
