"""Which of the reports that appear in watched folders during a command are its own.

In a workspace all are. In the person's tree, their own test run may have written some. So the places where a command
writes are remembered, and after a report in any other place it is run again: its own reports appear both times. Two
runs that write to the same file cannot be told apart.
"""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mendloop.workers.reports.limits import MAX_FILES
from mendloop.workers.reports.watched import COMPANIONS, Entry, on_disk, stamp_of
from mendloop.workers.system.layout import Layout, write_atomically

_PLACES = TypeAdapter(Counter[str])
_SERIAL = re.compile(r"[^\W_]*\d[^\W_]*")


class OwnReports:
    def __init__(self, root: Path, command: str) -> None:
        self._store = Layout(root).store
        self._file = self._store / "report-places" / hashlib.sha256(ascii(command).encode()).hexdigest()[:16]
        self._known: Counter[str] = Counter()
        with suppress(OSError, ValidationError):
            self._known = _PLACES.validate_json(self._file.read_bytes())

    def are_expected(self, written: Sequence[Entry]) -> bool:
        """Whether the command is known to write in all these places.

        With no store yet, as for `doctor` in a new project, no result is recorded, so any place will do.
        """
        return _places(written) <= self._known or not self._store.is_dir()

    def remember(self, written: Sequence[Entry]) -> None:
        if not self.are_expected(written):
            kept = self._known if len(self._known) < MAX_FILES else Counter()  # random names would pile up
            write_atomically(self._file, _PLACES.dump_json(kept | _places(written)))

    def settle(self, first: Sequence[Entry], second: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        """The command's own reports of each of two runs. The others are left to the watcher."""
        once, twice = _places(first), _places(second)
        if twice.total() > once.total():  # otherwise a new place is only a random name
            second = [entry for entry in second if _place(entry) in once]
        self.remember(second if _places(second) <= once else [])
        return [entry for entry in first if once[_place(entry)] <= twice[_place(entry)]], list(second)


def hand_over(copy: Path, root: Path, reports: Iterable[str], began: float) -> dict[str, str]:
    """Put a workspace's reports where a run in the project would have left them. Returns their stamps there.

    One that the person's own run has written there since the check `began` stays, for the watcher.
    """
    stamps = {}
    for path in reports:
        report = on_disk(copy, path)
        target = root / (relative := report.relative_to(copy))
        for folder in reversed(relative.parents[:-1]):
            (root / folder).mkdir(exist_ok=True)
        if not (target.exists() and report.samefile(target)):
            if target.exists() and target.stat().st_ctime > began:
                continue
            shutil.copyfile(report, target)
        stamps[path] = stamp_of(target.stat())
    return stamps


def _places(written: Sequence[Entry]) -> Counter[str]:
    return Counter(_place(entry) for entry in written if entry.name not in COMPANIONS)


def _place(entry: Entry) -> str:
    """Its path, without the times and numbers that differ in each run."""
    return f"{entry.folder.rpartition('/')[0]}/*/" if entry.in_run_folder else _SERIAL.sub("*", entry.path)
