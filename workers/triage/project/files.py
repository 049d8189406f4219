"""Bounded reads of the project's own files, remembered until they change."""

import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar, cast

from mendloop.workers.reports.sniff import are_run_folders
from mendloop.workers.system.text import decode
from mendloop.workers.tree.names import spelled

MAX_FILE_BYTES = 2_000_000
MAX_WALKED_FOLDERS = 2_000
FOREIGN_FOLDERS = frozenset(
    {
        "node_modules",
        "vendor",
        "venv",
        "site-packages",
        "__pycache__",
        "dist",
        "build",
        "target",
        "coverage",
        "test-results",
    }
)
SOURCE_SUFFIXES = frozenset(
    ".py .js .mjs .cjs .jsx .ts .tsx .go .rs .java .kt .scala .rb .php .cs .c .cc .cpp .h .swift .ex .exs .sh".split()  # noqa: SIM905
)

T = TypeVar("T")


class BrokenFileError(Exception):
    """A file cannot be used. The message names it and the cause."""


@dataclass(frozen=True)
class Quote:
    """A file's own words, or with `absent`, words that it lacks."""

    file: str
    text: str
    line: int | None = None
    absent: bool = False
    offset: int | None = None  # in bytes, where the file is too large for its lines to be counted


def is_inside(root: Path, path: str) -> bool:
    """Whether the path exists and, links followed, stays in the project."""
    return os.path.exists(root / path) and (root / path).resolve().is_relative_to(root)  # noqa: PTH110 - never raises


def is_file(root: Path, path: str) -> bool:
    return is_inside(root, path) and (root / path).is_file()


def parsed(root: Path, file: str, parse: Callable[..., T], *arguments: Hashable) -> T:
    """`parse(file, text, *arguments)`, computed once for each version of the file."""
    if not is_file(root, file):
        raise BrokenFileError(f"{file}: not a regular file inside the project")
    try:
        stat = (root / file).stat()
        if stat.st_size > MAX_FILE_BYTES:
            raise ValueError(f"larger than {MAX_FILE_BYTES // 1_000_000} MB")
        return cast(T, _parse(root, file, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns), parse, arguments))
    except (OSError, ValueError, RecursionError) as error:
        raise BrokenFileError(f"{file}: {' '.join(str(error).split())[:160]}") from error


@lru_cache(maxsize=512)
def _parse(root: Path, file: str, _version: Hashable, parse: Callable[..., T], arguments: tuple[Hashable, ...]) -> T:
    return parse(file, decode((root / file).read_bytes()), *arguments)


def lines_of(root: Path, file: str) -> list[Quote]:
    """The file's lines, or none if it cannot be read."""
    try:
        return parsed(root, file, _numbered)
    except BrokenFileError:
        return []


def _numbered(file: str, text: str) -> list[Quote]:
    return [Quote(file, line.rstrip(), number) for number, line in enumerate(text.split("\n"), 1)]


def is_own(folder_name: str) -> bool:
    return _is_citable(folder_name) and folder_name not in FOREIGN_FOLDERS


def _is_citable(name: str) -> bool:
    """Neither hidden, nor with bytes that are not UTF-8, which no verdict can hold."""
    return not name.startswith(".") and spelled(name) == name


def walk(root: Path, folder: str) -> Iterator[str]:
    """Project-relative files under a folder, in a fixed order, without hidden, installed or built ones."""
    if not is_inside(root, folder):
        return
    for parent, folders, names in islice(os.walk(root / folder), MAX_WALKED_FOLDERS):
        holds_only_runs = Path(parent) != root / folder and are_run_folders(parent, folders)
        folders[:] = [] if holds_only_runs else sorted(filter(is_own, folders))
        base = Path(os.path.relpath(parent, root))
        yield from ((base / name).as_posix() for name in sorted(names) if _is_citable(name))
