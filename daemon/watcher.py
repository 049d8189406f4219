"""The watcher: what is in the watched folders that the log has not seen."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mendloop.daemon.arrivals import Arrival, arrivals
from mendloop.daemon.notifications import Notifications
from mendloop.events.facts import ReportSeen, ReportsGone
from mendloop.events.state import State
from mendloop.workers import watched
from mendloop.workers.watched import Entry

MAX_READS = 32  # a flood waits on disk, not in the queue
MAX_LATE = 3  # a process.log may grow for as long as its services run
FORGET_FILES = 100
SWEEP_SECONDS = 2.0
SWEEP_SHARE = 0.002  # of a core, however many files there are


class Watcher:
    def __init__(self, root: Path, wake: Callable[[], None]) -> None:
        self._root = root
        self._notifications = Notifications(root, wake)
        self._ready: dict[str, Arrival] = {}
        self._settling: dict[str, float] = {}  # when to look at a folder again
        self._late: Counter[str] = Counter()
        self._sweep_at = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._ready or self._settling)

    def next_look_seconds(self) -> float:
        return min(self._settling.values(), default=float("inf")) - time.monotonic()

    def sweep_soon(self) -> None:
        self._sweep_at = 0

    def news(self, state: State, folders: Sequence[str]) -> Iterator[ReportSeen | ReportsGone]:
        """Record each fact before asking for the next."""
        changed = self._notifications.take(folders)
        if (now := time.monotonic()) >= self._sweep_at:
            self._settling.clear()
            entries = watched.entries(self._root, folders)
            self._sweep_at = now + max(SWEEP_SECONDS, (time.monotonic() - now) / SWEEP_SHARE)
            if not self._notifications.working:
                self._notifications.restart()
            if len(gone := state.seen.keys() - entries.keys()) >= FORGET_FILES:
                self._late.clear()
                yield ReportsGone(paths=tuple(sorted(gone)))
        else:
            entries = self._look_at(changed, now)
            if not self._notifications.working:
                self._sweep_at = min(self._sweep_at, now + SWEEP_SECONDS / 4)
        for arrival in arrivals(entries.values(), state.seen):
            self._consider(arrival, now)
        while self._ready and state.reads < MAX_READS and not _check_may_be_writing(state):
            arrival = self._ready.pop(next(iter(self._ready)))
            if any(state.seen.get(entry.path) != entry.stamp for entry in arrival.entries):
                self._late[arrival.key] = self._late[arrival.key] + 1 if arrival.late else 0
                yield arrival.fact()

    def _look_at(self, changed: set[str], now: float) -> dict[str, Entry]:
        shallow = {folder for folder, due in self._settling.items() if due <= now}
        deep = set()
        for path in changed:
            relative = os.path.relpath(path, self._root)
            if os.path.isdir(path):  # noqa: PTH112 (never raises)
                deep.add(relative)
            elif watched.is_wanted(relative):
                shallow.add(relative.rpartition("/")[0])
        entries = watched.entries(self._root, filter(watched.is_searched, deep))
        for folder in shallow:
            self._settling.pop(folder, None)
            entries.update((entry.path, entry) for entry in watched.walk(self._root, folder, depth=0))
        return entries

    def _consider(self, arrival: Arrival, now: float) -> None:
        if (arrival.late and self._late[arrival.key] >= MAX_LATE) or self._ready.get(arrival.key) == arrival:
            return
        self._ready.pop(arrival.key, None)
        if (left := arrival.patience_seconds(self._root) - abs(time.time() - arrival.arrived_at)) <= 0:
            self._ready[arrival.key] = arrival
        else:
            folder = os.path.relpath(watched.on_disk(self._root, arrival.entries[0].path).parent, self._root)
            self._settling[folder] = min(self._settling.get(folder, now + left), now + left)

    def close(self) -> None:
        self._notifications.close()


def _check_may_be_writing(state: State) -> bool:
    """A check whose commands have no {report} takes its result from the watched folders, and says what was its own."""
    job = state.jobs.get(state.tree_job)
    return bool(job and job.type == "check_requested" and any("{report}" not in command for command in job.commands))
