"""Which new files belong together as one run, and when their writer has finished."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from mendloop.events.model.facts import ReportSeen
from mendloop.workers.reports.watched import RESULT, Entry, on_disk
from mendloop.workers.system.machine import has_no_writer

# How long a file must have been left alone before it is read.
WHOLE_SECONDS = 0.02  # XML or JSON that ends as it should; a copy may still be setting its time
CLOSED_SECONDS = 0.1  # a log or a stream that nobody has open; a script may be adding to it line by line
OPEN_ENDED_SECONDS = 1.0  # a log or a stream, which could end anywhere, or one file of many
CUT_OFF_SECONDS = 5.0  # XML or JSON that breaks off. It is then refused as incomplete, and read again if it changes
LATE_SECONDS = 0.2  # the trace or log of a run that is already known

_COPY_SECONDS = 2  # within this of writing a file, `cp -p` and the like have set its time back
_PARSED_BYTES = 4_000_000
_TAIL_BYTES = 200
# Files with such names, one for each class or shard, are one run together with the others in their folder.
_PART = re.compile(r"^TEST-|shard|chunk|split|\bpart|worker|\d-?of-?\d|[0-9a-f]{24}", re.IGNORECASE)
_XML_ROOT = re.compile(rb"<([A-Za-z][\w:.-]*)")


@dataclass(frozen=True)
class Arrival:
    entries: tuple[Entry, ...]
    late: bool  # it adds to a known run, and is not a new one

    @property
    def key(self) -> str:
        return _run_of(self.entries[0])

    @property
    def arrived_at(self) -> float:
        return max(entry.arrived_at for entry in self.entries)

    def fact(self) -> ReportSeen:
        first = self.entries[0]
        files = {entry.path: entry.stamp for entry in self.entries}
        folder = first.folder if first.in_run_folder else None
        return ReportSeen(files=files, folder=folder, arrived_at=round(self.arrived_at, 3), late=self.late)

    def patience_seconds(self, root: Path) -> float:
        """How long its files must have been left alone."""
        if self.late:
            return LATE_SECONDS
        report = next((entry for entry in self.entries if entry.name == RESULT), self.entries[-1])
        least = OPEN_ENDED_SECONDS if _PART.search(report.name) else 0
        with suppress(OSError):
            return max(least, _patience_seconds(on_disk(root, report.path)))
        return WHOLE_SECONDS


def arrivals(entries: Iterable[Entry], seen: Mapping[str, str]) -> list[Arrival]:
    """What is new among the entries, oldest first. An empty report is not there yet: runners open it as they start."""
    runs = defaultdict(list)
    for entry in entries:
        if seen.get(entry.path) != entry.stamp and (entry.size or entry.in_run_folder):
            runs[_run_of(entry)].append(entry)
    found = []
    for new in runs.values():
        if any(entry.name == RESULT and not entry.size for entry in new):
            continue
        new.sort(key=lambda entry: entry.modified_at)
        found.append(Arrival(tuple(new), late=all(_adds_no_run(entry, seen) for entry in new)))
    return sorted(found, key=lambda arrival: arrival.entries[-1].modified_at)


def _run_of(entry: Entry) -> str:
    if entry.in_run_folder:
        return f"{entry.folder}/{RESULT}"
    return f"{entry.folder}/*" if _PART.search(entry.name) and not entry.name.endswith((".log", ".txt")) else entry.path


def _adds_no_run(entry: Entry, seen: Mapping[str, str]) -> bool:
    """True for a run's trace or log, and for a file whose copier has only now set its time back."""
    if entry.in_run_folder and entry.name != RESULT:
        return True
    written_at = int(seen.get(entry.path, ":0").partition(":")[2]) / 1e9
    was_set_back = entry.modified_at < written_at and entry.arrived_at - written_at < _COPY_SECONDS
    return was_set_back and entry.has_size_of(seen.get(entry.path))


def _patience_seconds(path: Path) -> float:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _TAIL_BYTES, 0))
        tail = file.read().strip()
        file.seek(0)
        head = file.read(_PARSED_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    if head.startswith(b"<") and (root := _XML_ROOT.search(head)):
        return WHOLE_SECONDS if tail.endswith(b"</%s>" % root[1]) else CUT_OFF_SECONDS
    if head.startswith((b"{", b"[")) and path.suffix == ".json" and size <= _PARSED_BYTES:
        with suppress(orjson.JSONDecodeError):
            orjson.loads(head)
            return WHOLE_SECONDS
        return CUT_OFF_SECONDS
    if not head:
        return CUT_OFF_SECONDS
    return CLOSED_SECONDS if has_no_writer(path) else OPEN_ENDED_SECONDS
