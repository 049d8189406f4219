"""Finding reports in the watched folders.

A file is known by its path, size and modification time, so the same bytes written again are a new run. Pipes and links
to folders are passed over.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from mendloop.workers.reports.sniff import might_be_report

RESULT = "result.json"
COMPANIONS = ("process.log", "http-trace.ndjson")
LOG_FOLDER = "failures"
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", ".git"}
_DRAFT_SUFFIXES = (".tmp", ".temp", ".part", ".partial")
_MAX_DEPTH = 12


@dataclass(frozen=True, slots=True)
class Entry:
    path: str  # relative to the project, spelled so that it can be written as JSON
    stamp: str
    modified_at: float
    arrived_at: float  # unlike the modification time, copying cannot carry this over
    in_run_folder: bool

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def size(self) -> int:
        return int(self.stamp.partition(":")[0])

    def has_size_of(self, stamp: str | None) -> bool:
        return bool(stamp and stamp.startswith(f"{self.size}:"))


def stamp_of(status: os.stat_result) -> str:
    """The size and modification time, which tell one version of a report from the next."""
    return f"{status.st_size}:{status.st_mtime_ns}"


def holds_logs(path: str) -> bool:
    """Whether the path is under `failures/`, the only place where plain text counts as a failure."""
    return LOG_FOLDER in path.split("/")[:-1]


def spell(path: str) -> str:
    """A path that is not UTF-8 is written with percent escapes."""
    try:
        path.encode()
    except UnicodeEncodeError:
        return quote(os.fsencode(path))
    return path


def on_disk(root: Path, path: str) -> Path:
    escaped = "%" in path and not os.path.lexists(root / path)
    return root / (unquote(path, errors="surrogateescape") if escaped else path)


def is_searched(name: str) -> bool:
    """Whether a sub-folder is searched. A hidden or temporary one will be renamed, and its run is taken then."""
    return name not in _SKIPPED_FOLDERS and not name.startswith(".") and not name.endswith(_DRAFT_SUFFIXES)


def is_wanted(name: str) -> bool:
    return name in COMPANIONS or might_be_report(name)


def locate(root: Path, folders: Iterable[str], path: str | Path) -> str | None:
    """Where a walk of the watched folders would find what the path leads to; None if it would not."""
    real = os.path.realpath(path)
    for folder in folders:
        if f"{real}/".startswith(top := f"{os.path.realpath(root / folder)}/"):
            inner = real[len(top) :].split("/") if len(real) >= len(top) else []
            if all(map(is_searched, inner if os.path.isdir(real) else inner[:-1])):  # noqa: PTH112 (never raises)
                return "/".join([os.path.normpath(folder), *inner])
    return None


def entries(root: Path, folders: Iterable[str]) -> dict[str, Entry]:
    return {entry.path: entry for folder in folders for entry in walk(root, os.path.normpath(folder))}


def walk(root: Path, folder: str, depth: int = _MAX_DEPTH) -> Iterator[Entry]:
    """The files that may be reports, down to `depth` levels. A folder with a result.json is one run."""
    try:
        with os.scandir(root / folder) as listing:
            found = {item.name: item for item in listing}
    except OSError:
        return
    if folder.endswith("/history") and (root / folder).with_name(RESULT).exists():
        return  # earlier verdicts of a run
    is_run = RESULT in found
    for name, item in found.items():
        with suppress(OSError):
            if item.is_dir(follow_symlinks=False):
                if depth and is_searched(name):
                    yield from walk(root, f"{folder}/{name}", depth - 1)
                continue
            in_run = is_run and name in (RESULT, *COMPANIONS)
            wanted = in_run or (might_be_report(name) and not _awaits_result(folder, name))
            if wanted and stat.S_ISREG((status := item.stat()).st_mode):
                yield Entry(spell(f"{folder}/{name}"), stamp_of(status), status.st_mtime, status.st_ctime, in_run)


def _awaits_result(folder: str, name: str) -> bool:
    """Whether the file is a run's trace or log, which is no report by itself even before result.json is written."""
    return name in COMPANIONS and folder.rpartition("/")[2] != LOG_FOLDER
