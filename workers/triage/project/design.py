"""A design document as statements, each with its unit and endpoint, and the endpoints that they add up to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from mendloop.workers.contracts.api import Api
from mendloop.workers.contracts.document import Node
from mendloop.workers.triage.project.contracts import endpoint_of
from mendloop.workers.triage.project.endpoints import Endpoint, Field
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.project.notation import HALF_A_ROUTE, STATUS, is_entry, note, route_in
from mendloop.workers.triage.project.passages import Passage, html_passages, markdown_passages, plain

MAX_STATEMENT_CHARACTERS = 2_000
DATA_SUFFIXES = (".json", ".yaml", ".yml")
HTML_SUFFIXES = (".html", ".htm")
SUFFIXES = (*DATA_SUFFIXES, *HTML_SUFFIXES, ".md", ".markdown", ".txt")

SENTENCE = re.compile(r"(?:\d+\.\s+)?\S.*?(?:(?<!e\.g)(?<!i\.e)[.!?](?=\s|$)|[。！？]|$)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence, table row or line of a listing."""

    text: str
    source: Quote
    unit: str | None = None
    route: tuple[str, str] | None = None
    is_heading: bool = False

    @cached_property
    def statuses(self) -> set[int]:
        return set(map(int, STATUS.findall(self.text)))

    @cached_property
    def is_listing(self) -> bool:
        """Whether it declares a route, status or field, as opposed to stating a rule."""
        return bool(self.route and (is_entry(self.text) or route_in(self.text) or self.text.startswith('"')))


@dataclass(frozen=True)
class Design:
    statements: tuple[Statement, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()

    def are_apart(self, ours: Statement, theirs: Statement) -> bool:
        """Whether two statements are not neighbours. Neighbours that differ are usually the cases of one rule."""
        return abs(self._places[ours] - self._places[theirs]) > 2

    @cached_property
    def _places(self) -> dict[Statement, int]:
        return {statement: place for place, statement in enumerate(self.statements)}


def read_design(file: str, text: str, units: tuple[str, ...]) -> Design:
    if "\0" in text or not text.strip():
        raise ValueError("holds no text")
    passages = html_passages(text) if file.lower().endswith(HTML_SUFFIXES) else markdown_passages(text)
    return _gather(_in_sections(passages, units, _unit_of_file(file, units)), file, units)


def _unit_of_file(file: str, units: tuple[str, ...]) -> str | None:
    return unit_named(file.rpartition("/")[2].partition(".")[0], units)


def unit_named(text: str, units: Iterable[str]) -> str | None:
    """The first unit that the text names as a word of its own."""
    names = {unit.lower(): unit for unit in units}
    words = re.findall(r"(?<![\w/.-])\w+(?:[.-]\w+)*", text.lower(), re.ASCII)
    return next((names[word] for word in words if word in names), None)


def _in_sections(
    passages: Iterable[Passage], units: tuple[str, ...], whole: str | None
) -> Iterator[tuple[Passage, str | None]]:
    """Each passage with the unit that it is about, which is `whole` where no heading or anchor says.

    A heading that names a unit holds up to the next heading of its rank, or one that opens with another unit's name.
    """
    unit, rank = None, 0
    for passage in passages:
        if passage.heading:
            title = plain(passage.raw)
            named = passage.anchor or unit_named(title, units)
            takes_over = named and (rank == 1 or title.lstrip("#`0123456789. ").startswith(named))
            if unit is None or passage.heading <= rank or takes_over:
                unit, rank = named, passage.heading
        yield passage, passage.anchor or unit or whole


@dataclass
class _Scope:
    """The endpoint that the text is about at present."""

    endpoint: Endpoint
    opener: Passage
    shape: dict[str, Field]
    is_flowing: bool  # it was introduced in running prose, which has not moved on

    def ends_at(self, passage: Passage) -> bool:
        is_deeper = 0 < self.opener.heading < passage.heading
        return bool(passage.heading) and not is_deeper and not is_entry(plain(passage.raw))

    def holds(self, passage: Passage) -> bool:
        """False for prose that follows the endpoint but is a rule of the whole unit."""
        text = plain(passage.raw)
        if passage is self.opener or self.opener.heading or not passage.is_prose:
            return True
        return passage.raw.startswith((" ", "\t")) or is_entry(text) or (self.is_flowing and bool(STATUS.search(text)))


def _gather(passages: Iterable[tuple[Passage, str | None]], file: str, units: tuple[str, ...]) -> Design:
    statements, endpoints = [], []
    scope: _Scope | None = None
    section, half_a_route = None, ""
    for passage, unit in passages:
        if unit != section or (scope and scope.ends_at(passage)):
            scope, section = None, unit
        in_scope = bool(scope and scope.holds(passage))
        for source in _sentences(passage, file):
            text = plain(source.text)
            # A route may be split over two lines, as "Method: GET" and "Path: /carts".
            rest = half_a_route + text
            half_a_route = f"{text} " if HALF_A_ROUTE.match(text) and not route_in(text) else ""
            route = route_in(rest)
            is_own = scope and (passage is scope.opener or scope.opener.heading) and not passage.heading
            if route and not (is_own and _is_called(rest, route, [other for other in units if other != unit])):
                query = dict.fromkeys(re.findall(r"[?&](\w+)", route["query"] or ""), Field())
                owner = unit or unit_named(rest, units)
                endpoints.append(Endpoint(route["method"], route["path"], owner, source, request=query))
                is_flowing = passage.is_prose and not passage.is_item
                scope, in_scope, rest = _Scope(endpoints[-1], passage, query, is_flowing), True, rest[route.end() :]
            if scope and in_scope:
                scope.shape = note(scope.endpoint, rest, scope.shape)
                statements.append(Statement(text, source, scope.endpoint.unit, scope.endpoint.route))
            elif text:
                statements.append(Statement(text, source, unit, is_heading=bool(passage.heading)))
        if scope and not in_scope:
            scope.is_flowing = False
    return Design(tuple(statements), tuple(endpoints))


def _is_called(sentence: str, route: re.Match[str], peers: Iterable[str]) -> bool:
    """In an endpoint's own text, a route in mid-sentence is one that it calls, unless its answer is declared there."""
    declares = any(status < "300" for status in STATUS.findall(sentence[route.end() :]))
    return bool(re.search(r"\w", sentence[: route.start()]) and (not declares or unit_named(sentence, peers)))


def _sentences(passage: Passage, file: str) -> Iterator[Quote]:
    line, counted = passage.line, 0
    for found in (SENTENCE if passage.is_prose else re.compile(r"\S.*", re.DOTALL)).finditer(passage.raw):
        line, counted = line + passage.raw.count("\n", counted, found.start()), found.start()
        yield Quote(file, found[0].strip()[:MAX_STATEMENT_CHARACTERS], line)


@lru_cache(maxsize=256)
def read_openapi(api: Api, units: tuple[str, ...]) -> Design:
    if "paths" not in api.root:
        return Design()
    statements: list[Statement] = []
    endpoints = []

    def describe(node: Node, unit: str | None, route: tuple[str, str] | None = None, prefix: str = "") -> None:
        for key in ("summary", "description"):
            for sentence in SENTENCE.findall(str(node.get(key) or "")):
                source = replace(node.quote(key), text=sentence.partition("\n")[0])
                statements.append(Statement(prefix + plain(sentence), source, unit, route))

    info = api.child(api.root, "info")
    whole = _unit_of_file(api.file, units) or unit_named(str(info.get("title")), units)
    describe(info, whole)
    for tag in api.members(api.root, "tags"):
        describe(tag, unit_named(str(tag.get("name")), units))
    for operation in api.operations:
        endpoint = endpoint_of(operation, None)
        unit = endpoint.unit or unit_named(str(operation.node.get("tags", "")), units) or whole
        endpoints.append(replace(endpoint, unit=unit))
        statements.append(Statement(str(endpoint), endpoint.source, unit, endpoint.route))
        describe(operation.node, unit, endpoint.route)
        for status in operation.responses:
            describe(api.child(operation.responses, status), unit, endpoint.route, f"{status} ")
    return Design(tuple(statements), tuple(endpoints))
