"""Find the code that answers a route.

Frameworks let a path be declared in pieces, so the declaration that spells most of the path wins.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from mendloop.workers.triage.ordinary.blocks import NAME
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.project.endpoints import METHODS
from mendloop.workers.triage.project.files import BrokenFileError, Quote, parsed

T = TypeVar("T")

MAX_FILES = 3_000
_VERBS = "|".join(METHODS)
_DECLARATION = re.compile(
    rf"""(?imx) ^[ \t]*+ (?!return\b|await\b|const\b|let\b|var\b|\#|//) [^\n"'`]{{0,80}}?
    (?<![a-z]) (?: (?P<verb>{_VERBS})(?:mapping)? | (?P<group>register|resources?|add_resource)
                 | route | api_route | add_api_route | add_url_rule | handle(?:func)? | (?:re_)?path | url )
    \( \s*+ (?:(?:path|value)\ ?=\ ?)? [rb]? ["'`] (?:(?P<method>{_VERBS})\ )?
    (?P<path>[^"'`\s]*+) ["'`] (?P<rest>.*)"""
)
_PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|\{[^{}]*\}|<[^<>]*>|\[[^\[\]]*\]|:\w+")
_FILE_ROUTE = re.compile(r"(?:^|/)(?:app|pages|routes|server)/(.*?)(?:/(?:route|index|\+server))?\.[jt]sx?$")
_LITERAL = re.compile(r"""["'`]\^?(/?[\w/{}<>:-]{1,100})["'`]""")


@dataclass(frozen=True)
class _Declaration:
    source: Quote
    segments: list[str]
    methods: set[str]  # empty if the line does not say
    is_group: bool  # it gives the start of several paths, as a router's `register` does
    rest: str  # what follows the path, where the handler may be named


@dataclass(frozen=True)
class _Routes:
    declarations: list[_Declaration]
    words: frozenset[str]  # of the file's name and of its literals, where a prefix would be


def handler_of(code: Codebase, method: str, path: str, operation_id: str = "") -> list[Quote]:
    """The handler, then the line that routes to it if that is in another file. Empty if none is found."""
    wanted = _segments(path)
    scored = []
    for routes in _routes_of(code):
        for declaration in routes.declarations:
            if score := _fit(declaration, routes.words, method, wanted):
                scored.append((score + _name_bonus(code, declaration, operation_id), declaration))
    if scored:
        best = max(scored, key=lambda pair: pair[0])[1]
        return [*_named_in(code, best), best.source]
    return _by_name(code, operation_id)


def _segments(path: str) -> list[str]:
    return [segment for segment in _PARAMETER.sub("*", path).strip("^$?").split("/") if segment]


def _fit(declaration: _Declaration, words: frozenset[str], method: str, wanted: Sequence[str]) -> float:
    """How well a declaration fits the wanted method and path segments. It is 0 if it cannot be that route's."""
    own = declaration.segments
    if declaration.methods and method not in declaration.methods:
        return 0
    ends = range(len(wanted), 0, -1) if declaration.is_group and own else [len(wanted)]
    end = next((end for end in ends if end >= len(own) and list(wanted[end - len(own) : end]) == own), None)
    if end is None:
        return 0
    before = [segment for segment in wanted[: end - len(own)] if segment != "*"]
    fixed = sum(segment != "*" for segment in own)
    # A path with no word of its own, such as "/{id}", belongs to the prefix that its file has.
    if not fixed and before and before[-1].removesuffix("s") not in words:
        return 0
    nearby = sum(segment.removesuffix("s") in words for segment in before)
    method_bonus = 1 if declaration.methods else 0
    unmatched_tail = len(wanted) - end
    return 1 + fixed + len(own) + nearby + method_bonus - unmatched_tail / 2


def _name_bonus(code: Codebase, declaration: _Declaration, operation_id: str) -> float:
    """Extra score if the function below the declaration starts the operation's id, as it does in generated
    contracts.
    """
    line = declaration.source.line or 1
    below = (block for block in code.outline(declaration.source.file).blocks if line <= block.first_line <= line + 3)
    return 2 if any(block.name and f"{operation_id}_".startswith(f"{block.name}_") for block in below) else 0


def _named_in(code: Codebase, declaration: _Declaration) -> list[Quote]:
    """The definition in another file that a line such as `path("carts/", views.carts)` names last."""
    file, arguments = declaration.source.file, re.split(r"""=>|\bfunc(?:tion)?\b|\w+=|["']""", declaration.rest)[0]
    if "=>" in declaration.rest or not arguments.startswith(","):
        return []
    names = NAME.findall(arguments)
    imported = sorted(
        code.imports(file), key=lambda other: posixpath.splitext(posixpath.basename(other))[0] not in names
    )
    for name in reversed(names):
        if name in code.outline(file).definitions:
            break
        if found := next(filter(None, (_definition(code, other, name) for other in imported)), None):
            return [found]
    return []


def _by_name(code: Codebase, operation_id: str) -> list[Quote]:
    """Where the contract itself does the routing, an operation's id names its function."""
    name = operation_id.rpartition(".")[2]
    files = [file for file in code.files if name and not is_test(file)][:MAX_FILES]
    defining = (_definition(code, file, name) for file in files if name in _read(code, file, _names, frozenset[str]()))
    return list(filter(None, defining))[:1]


def _definition(code: Codebase, file: str, name: str) -> Quote | None:
    outline = code.outline(file)
    for block in outline.definitions.get(name, ()):
        numbers = range(block.first_line, min(block.last_line, len(outline.lines)) + 1)
        line = next((number for number in numbers if name in NAME.findall(outline.lines[number - 1])), block.first_line)
        return Quote(file, outline.lines[line - 1], line)
    return None


@lru_cache(maxsize=1)
def _routes_of(code: Codebase) -> list[_Routes]:
    files = [file for file in code.files if not is_test(file)][:MAX_FILES]
    return [_read(code, file, _read_routes, _Routes([], frozenset())) for file in files]


def _read(code: Codebase, file: str, parse: Callable[[str, str], T], otherwise: T) -> T:
    try:
        return parsed(code.root, file, parse)
    except BrokenFileError:
        return otherwise


def _names(_file: str, text: str) -> frozenset[str]:
    return frozenset(NAME.findall(text))


def _read_routes(file: str, text: str) -> _Routes:
    declarations = [*_declared_in(file, text), *_implied_by_place(file, text)]
    spelled = " ".join([file.lower(), *_LITERAL.findall(text)]) if declarations else ""
    return _Routes(declarations, frozenset(word.removesuffix("s") for word in re.findall(r"[\w-]+", spelled)))


def _declared_in(file: str, text: str) -> Iterator[_Declaration]:
    for found in _DECLARATION.finditer(text):
        line, rest = found[0].partition("\n")[0].strip(), found["rest"].strip()
        # A client also writes `.get("/carts")`, but names no handler after it and is no decorator.
        is_call = (
            found["verb"] and not line.startswith(("@", "#[", "[")) and not re.match(r",\s*+(?!\{|\w+=[^>])", rest)
        )
        if not is_call and "include(" not in rest and "${" not in found["path"]:
            listed = re.findall(rf"\b(?:{_VERBS})\b", rest) if "methods" in rest.lower() else []
            methods = {method.upper() for method in (found["verb"], found["method"], *listed) if method}
            source = Quote(file, line, text.count("\n", 0, found.start()) + 1)
            yield _Declaration(source, _segments(found["path"]), methods, bool(found["group"]), rest)


def _implied_by_place(file: str, text: str) -> Iterator[_Declaration]:
    """Next.js, Nuxt and SvelteKit route by a file's path."""
    place = _FILE_ROUTE.search(file)
    exported = re.search(r"(?m)^export (?:default\b|(?:async function|function|const) [A-Z]{3,7}\b).*", text)
    if place and exported and not any(_declared_in(file, text)):
        segments = [segment for segment in _segments(place[1]) if not segment.startswith("(")]
        source = Quote(file, exported[0], text.count("\n", 0, exported.start()) + 1)
        yield _Declaration(source, segments, set(), False, "")
