"""Find and read a project's units, contracts and design. A broken file is named, never fatal."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import orjson
from pathspec import GitIgnoreSpec

from mendloop.workers.contracts.api import open_api
from mendloop.workers.triage.project.contracts import read_contract
from mendloop.workers.triage.project.design import DATA_SUFFIXES, SUFFIXES, Design, read_design, read_openapi
from mendloop.workers.triage.project.endpoints import Endpoint, Responses
from mendloop.workers.triage.project.files import SOURCE_SUFFIXES, BrokenFileError, is_file, is_own, parsed, walk
from mendloop.workers.triage.project.model import Project, Unit

CONTRACT_NAMES = [f"{stem}.{suffix}" for stem in ("contract", "openapi") for suffix in ("json", "yaml", "yml")]
UNIT_HOLDERS = ("units", "services", "packages", "apps")
NOT_UNITS = frozenset({"test", "tests", "__tests__", "spec", "e2e", "integration", "docs", "examples"})
MAX_DESIGN_FILES = 200


def load_project(root: Path, design: Sequence[str]) -> Project:
    root = root.resolve()
    problems: list[str] = []
    units = {}
    for unit, path in (_declared_units(root, problems) or _inferred_units(root)).items():
        file = next(iter(_contracts_in(root, path)), None)
        try:
            units[unit] = Unit(unit, path, read_contract(open_api(root, file), unit) if file else None)
        except BrokenFileError as error:
            units[unit] = Unit(unit, path)
            problems.append(str(error))
    documents = []
    for file in _design_files(root, design):
        try:
            if file.lower().endswith(DATA_SUFFIXES):
                documents.append(read_openapi(open_api(root, file), tuple(units)))
            else:
                documents.append(parsed(root, file, read_design, tuple(units)))
        except BrokenFileError as error:
            problems.append(str(error))
    return Project(root, units, _merged(documents, units.values()), tuple(dict.fromkeys(problems)))


def contract_files(root: Path, design: Sequence[str]) -> list[str]:
    """The files that may be OpenAPI: the design's YAML and JSON, then the units' contracts."""
    folders = (_declared_units(root, []) or _inferred_units(root)).values()
    designed = (file for file in _design_files(root, design) if file.lower().endswith(DATA_SUFFIXES))
    return list(dict.fromkeys([*designed, *(file for folder in folders for file in _contracts_in(root, folder))]))


def _contracts_in(root: Path, folder: str) -> list[str]:
    files = (posixpath.normpath(f"{folder}/{name}") for name in CONTRACT_NAMES)
    return [file for file in files if os.path.lexists(root / file)]


def _declared_units(root: Path, problems: list[str]) -> dict[str, str]:
    try:
        return parsed(root, "units.json", _read_units) if os.path.lexists(root / "units.json") else {}
    except BrokenFileError as error:
        problems.append(str(error))
        return {}


def _read_units(_file: str, text: str) -> dict[str, str]:
    document = orjson.loads(text)
    entries = document.get("units") if isinstance(document, dict) else document
    if not isinstance(entries, list) or not all(isinstance(e, dict) and isinstance(e.get("id"), str) for e in entries):
        raise ValueError("is not a list of units, each with an `id`")
    return {entry["id"]: posixpath.normpath(str(entry.get("path") or f"units/{entry['id']}")) for entry in entries}


def _inferred_units(root: Path) -> dict[str, str]:
    """The packages of a monorepo or of a `src` layout, the top-level source folders, and the root."""
    units = {}
    for folder in _folders(root, "."):
        inner = _folders(root, folder) if folder in (*UNIT_HOLDERS, "src") else []
        members = [path for path in inner if folder != "src" or is_file(root, f"{path}/__init__.py")]
        for path in members or [folder]:
            if path not in NOT_UNITS and any(Path(file).suffix in SOURCE_SUFFIXES for file in walk(root, path)):
                name = posixpath.basename(path)
                units[path if name in units else name] = path
    return units | {".": "."}


def _folders(root: Path, parent: str) -> list[str]:
    _, names, _ = next(os.walk(root / parent), ("", [], []))
    paths = (posixpath.normpath(f"{parent}/{name}") for name in sorted(names) if is_own(name))
    return [path for path in paths if not (root / path).is_symlink()]


def _design_files(root: Path, patterns: Sequence[str]) -> list[str]:
    """Only the folder before a pattern's first wildcard is walked."""
    spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
    starts = {re.sub(r"[^/]*[*?\[].*", "", pattern).strip("/") or "." for pattern in patterns}
    files: set[str] = set()
    for start in starts:
        files.update([posixpath.normpath(start)] if is_file(root, start) else walk(root, start))
    matching = sorted(file for file in files if file.lower().endswith(SUFFIXES) and spec.match_file(file))
    return matching[:MAX_DESIGN_FILES]


def _merged(documents: Sequence[Design], units: Iterable[Unit]) -> Design:
    """The documents as one design, with one entry for each endpoint.

    A unit's section may also name the endpoints that it calls, so the contracts decide which unit owns a route.
    """
    providers: dict[tuple[str, str], list[str | None]] = {}
    for provided in (endpoint for unit in units if unit.contract for endpoint in unit.contract.provides):
        providers.setdefault(provided.route, []).append(provided.unit)

    def owner(route: tuple[str, str] | None, section: str | None) -> str | None:
        known = providers.get(route, []) if route else []
        return known[0] if len(known) == 1 else section

    merged: dict[tuple[object, ...], Endpoint] = {}
    mentions = (endpoint for document in documents for endpoint in document.endpoints)
    for mention in sorted(mentions, key=lambda e: (owner(e.route, e.unit) != e.unit, -len(e.responses))):
        unit = owner(mention.route, mention.unit)
        blank = replace(mention, unit=unit, responses=Responses(), request={})
        whole = merged.setdefault((unit, mention.route), blank)
        if mention.unit in (unit, None) or not whole.responses:
            whole.request.update(mention.request | whole.request)
            for status, shape in mention.responses.items():
                whole.responses[status] = shape | dict(whole.responses).get(status, {})
            whole.responses.ranges |= mention.responses.ranges
    statements = (statement for document in documents for statement in document.statements)
    return Design(
        tuple(s if s.unit else replace(s, unit=owner(s.route, None)) for s in statements), tuple(merged.values())
    )
