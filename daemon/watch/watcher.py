"""The watcher: what is in the watched folders that the log has not seen.

A file is known by its path, size and modification time, so the same bytes written again are a new run. Notifications
only say where to look. They can get lost, so the folders are also swept, less often the more files they hold.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from mendloop.daemon.watch.arrivals import Arrival, arrivals
from mendloop.daemon.watch.copying import copied_at
from mendloop.daemon.watch.file_events import Notifications
from mendloop.events.model.facts import ReportSeen, ReportsGone
from mendloop.events.model.state import State
from mendloop.workers.reports import watched
from mendloop.workers.reports.watched import Entry
from mendloop.workers.system.layout import Layout

MAX_READS = 32  # pending at once. The rest of a flood waits on disk, not in the queue
MAX_LATE = 3  # times that a run is read again for a growing file, as a process.log grows while its services run
FORGET_FILES = 100  # deleted reports are recorded as gone only once there are this many
SWEEP_SECONDS = 2.0
# The most of a core that sweeps may take. It is more while files change, since that is when notifications get lost.
IDLE_SWEEP_SHARE = 0.001
BUSY_SWEEP_SHARE = 0.02


class Watcher:
    def __init__(self, root: Path, wake: Callable[[], None]) -> None:
        self._root, self._inbox = root, str(Layout(root).inbox)
        self._copied_at = copied_at(Layout(root))
        self._notifications = Notifications(root, wake)
        self._ready: dict[str, Arrival] = {}
        self._settling: dict[str, float] = {}  # when to look at a folder again
        self._late: Counter[str] = Counter()
        self._undated: dict[Arrival, float] = {}  # when each was first seen, if its files are dated in the future
        self._sweep_at = self._busy_sweep_at = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._ready or self._settling)

    def next_look_seconds(self) -> float:
        return min(self._settling.values(), default=float("inf")) - time.monotonic()

    def news(self, state: State, folders: Sequence[str]) -> Iterator[ReportSeen | ReportsGone]:
        """The facts about reports that are new and complete. The caller must record each before asking for the next."""
        # A person's command is no report, but its notification wakes the controller just as well.
        changed = {
            path for path in self._notifications.take([*folders, self._inbox]) if not path.startswith(self._inbox)
        }
        if (now := time.monotonic()) >= self._sweep_at:
            self._settling.clear()
            entries = self._sweep(folders, now)
            if not self._notifications.working:
                self._notifications.restart()
            if len(gone := state.seen.keys() - entries.keys()) >= FORGET_FILES:
                self._late.clear()
                yield ReportsGone(paths=tuple(sorted(gone)))
        else:
            entries = self._look_at(changed, folders, now)
            if changed:
                self._sweep_at = min(self._sweep_at, max(self._busy_sweep_at, now + SWEEP_SECONDS / 2))
            if not self._notifications.working:
                self._sweep_at = min(self._sweep_at, now + SWEEP_SECONDS / 4)
        news = (entry for entry in entries.values() if not self._came_with_copy(entry, state.seen))
        for arrival in arrivals(news, state.seen):
            if not self._is_alias(arrival, folders):
                self._consider(arrival, state.seen, now)
        while self._ready and state.reads < MAX_READS and not _check_may_be_writing(state):
            arrival = self._ready.pop(next(iter(self._ready)))
            if any(state.seen.get(entry.path) != entry.stamp for entry in arrival.entries):
                if arrival.late:
                    self._late[arrival.key] += 1
                else:
                    self._late.pop(arrival.key, 0)
                yield arrival.fact()

    def _sweep(self, folders: Sequence[str], now: float) -> dict[str, Entry]:
        began = time.thread_time()  # which, unlike the clock, does not count a suspension as work
        entries = watched.entries(self._root, folders)
        seconds = time.thread_time() - began
        self._sweep_at = now + max(SWEEP_SECONDS, seconds / IDLE_SWEEP_SHARE)
        self._busy_sweep_at = now + max(SWEEP_SECONDS, seconds / BUSY_SWEEP_SHARE)
        for arrival in list(self._undated):
            first = arrival.entries[0]
            if entries.get(first.path) != first:
                del self._undated[arrival]
        return entries

    def _look_at(self, changed: set[str], folders: Sequence[str], now: float) -> dict[str, Entry]:
        shallow = {folder for folder, due in self._settling.items() if due <= now}
        deep, parents = set(), set()
        for path in changed:
            if os.path.isdir(path):  # noqa: PTH112 (never raises)
                deep.add(path)
            elif watched.is_wanted(path.rpartition("/")[2]):
                parents.add(path.rpartition("/")[0])
        # Notifications follow symlinks, so one may name a folder by any link to it.
        locate = partial(watched.locate, self._root, folders)
        entries = watched.entries(self._root, filter(None, map(locate, deep))) if deep else {}
        shallow.update(filter(None, map(locate, parents - deep)))
        for folder in shallow:
            self._settling.pop(folder, None)
            entries.update((entry.path, entry) for entry in watched.walk(self._root, folder, depth=0))
        return entries

    def _came_with_copy(self, entry: Entry, seen: Mapping[str, str]) -> bool:
        """True for a report that the log knows, and that has only got a new time by a copy of the whole project."""
        return entry.arrived_at <= self._copied_at and entry.has_size_of(seen.get(entry.path))

    def _is_alias(self, arrival: Arrival, folders: Sequence[str]) -> bool:
        """True for a link, such as latest.xml, to a report that is taken under its own name."""
        if not os.path.islink(path := watched.on_disk(self._root, arrival.entries[0].path)):  # noqa: PTH114
            return False
        target = watched.locate(self._root, folders, path)
        return bool(target and len(arrival.entries) == 1 and watched.is_wanted(target.rpartition("/")[2]))

    def _consider(self, arrival: Arrival, seen: Mapping[str, str], now: float) -> None:
        """Mark the arrival as ready if its writer has finished, or else note when to look at its folder again."""
        only_grew = arrival.late and all(entry.path in seen for entry in arrival.entries)
        if (only_grew and self._late[arrival.key] >= MAX_LATE) or self._ready.get(arrival.key) == arrival:
            return
        self._ready.pop(arrival.key, None)
        if (age := time.time() - arrival.arrived_at) < 0:
            age = now - self._undated.setdefault(arrival, now)
        if (left := arrival.patience_seconds(self._root) - age) <= 0:
            self._ready[arrival.key] = arrival
        else:
            folder = os.path.relpath(watched.on_disk(self._root, arrival.entries[0].path).parent, self._root)
            self._settling[folder] = min(self._settling.get(folder, now + left), now + left)

    def close(self) -> None:
        self._notifications.close()


def _check_may_be_writing(state: State) -> bool:
    """Whether new reports may be a check's own. One without {report} writes to the watched folders, and claims them."""
    checks = (job for job in state.leases.values() if job.type == "check_requested")
    return any("{report}" not in command for job in checks for command in job.commands)
