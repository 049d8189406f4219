"""Pruning what is older than `retention_days` and no longer needed.

That is blobs, finished jobs' folders, .mendloop/triage and snapshots. The log and the person's own files are never
touched. Only a daemon prunes these; `mendloop run` does not.
"""

import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from mendloop.daemon.config import Config
from mendloop.daemon.loop.journal import load
from mendloop.events.base import InputError
from mendloop.events.model.state import State
from mendloop.events.rules.limits import DAY_SECONDS
from mendloop.workers.checks.evidence import load_run
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.triage.record import verdict_file
from mendloop.workers.workspace import cache

FIRST_SECONDS = 5
EVERY_SECONDS = 6 * 3600
_DIGEST = re.compile(r"[0-9a-f]{16,64}")


class Housekeeper:
    """Prunes soon after the start and then rarely, in a thread that shares nothing with the controller."""

    def __init__(self, layout: Layout, config: Callable[[], Config], warn: Callable[[str], None]) -> None:
        self._closed = threading.Event()
        threading.Thread(target=self._work, args=(layout, config, warn), daemon=True).start()

    def _work(self, layout: Layout, config: Callable[[], Config], warn: Callable[[str], None]) -> None:
        wait_seconds = FIRST_SECONDS
        while not self._closed.wait(wait_seconds):
            wait_seconds = EVERY_SECONDS
            try:
                prune(layout, config().retention_days)
            except (OSError, InputError) as error:
                warn(f"Old files were not pruned: {error}")

    def close(self) -> None:
        self._closed.set()


def prune(layout: Layout, retention_days: float) -> None:
    limit = time.time() - retention_days * DAY_SECONDS
    state = load(layout).state
    jobs = list(_job_folders(layout, state))
    # What a pending job has written is not yet named in the log.
    limit = min([limit, *(_written_at(folder.order) - 1 for folder in jobs if folder.order.exists())])
    needed = _needed(layout, state) | {folder.path.name for folder in jobs}
    for folder in (layout.blobs, layout.jobs, layout.verdicts, layout.verdicts / "transcripts"):
        for path in folder.glob("*"):
            if path.name not in needed and path.name != "transcripts" and _written_at(path) < limit:
                _remove(path)
    for path in layout.verdicts.glob("*/history/*"):
        if path.parents[1].name not in needed and _written_at(path) < limit:
            _remove(path)
    # Read again, as a job may have ended meanwhile.
    Tree(layout.root).prune(needed | _needed(layout, load(layout).state), time.time() - limit)
    cache.prune(layout.root)


def _job_folders(layout: Layout, state: State) -> Iterator[JobFolder]:
    return (JobFolder(layout.jobs / job.name) for job in (*state.jobs.values(), *state.interrupted))


def _needed(layout: Layout, state: State) -> set[str]:
    """The names that stay whatever their age.

    Digests are searched for in the text of all that is still live, so that a new field cannot be forgotten here.
    """
    bugs = [state.bugs[name] for name in state.live | state.attempted]
    # `fix` reopens a dismissed bug and `undo` a fixed one, which needs its last failing run and its landed changes.
    reopenable = [
        (bug.failure.blob, [attempt.in_tree for attempt in bug.landed])
        for bug in state.bugs.values()
        if bug.landed or bug.reason == "dismissed"
    ]
    live: list[object] = [
        bugs,
        reopenable,
        state.jobs,
        state.checks,
        state.tree,
        state.green_tree,
        state.green_runs,
        state.red_runs,
        [state.bugs[name].search.cause for name in state.intended],
    ]
    names = set(_DIGEST.findall(repr(live)))
    for folder in _job_folders(layout, state):
        for file in (folder.order, folder.writes.path, folder.result):
            with suppress(FileNotFoundError):
                names.update(_DIGEST.findall(file.read_text(errors="replace")))
    for name in list(names):
        with suppress(FileNotFoundError, ValidationError):  # most are not runs
            run = load_run(layout, name)
            names.update(Path(copy).name for copy in run.copies.values())
            names.add(verdict_file(layout.root, run).parent.name)
    return names


def _written_at(path: Path) -> float:
    """What has vanished counts as new."""
    with suppress(FileNotFoundError):
        return path.lstat().st_mtime
    return time.time()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
