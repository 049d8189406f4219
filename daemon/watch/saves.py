"""Noticing saves at once, for `on_save`. Only the project's own folders are watched, and none that git ignores."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from watchfiles import Change, watch

from mendloop.workers.gate.protected import steers_a_run
from mendloop.workers.tree.kinds import is_litter
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.written import edited_between

_DATABASES = (".db", ".sqlite", ".sqlite3")
_STEP_MS = 50  # files that change within this of each other are one save
_LONGEST_BURST_MS = 2_000
_RETRY_SECONDS = 60  # for a listener that died, as when the system has no watches left. The tree is polled meanwhile


def is_save(tree: Tree, before: str, after: str, written: Collection[str]) -> bool:
    """Whether a person has changed the tree, as against a test run or the dev server's database."""
    if not (before and tree.store.trees(before)):
        return True
    return any(steers_a_run(path) or _may_be_saved(path) for path in edited_between(tree, before, after, written))


def _may_be_saved(path: str) -> bool:
    return not (path.endswith(_DATABASES) or is_litter(path.rpartition("/")[2]))


class SaveListener:
    def __init__(self, root: Path, wake: Callable[[], None]) -> None:
        self._root, self._wake = root, wake
        self._folders: set[str] = set()
        self._stop, self._noticed, self._folders_changed = threading.Event(), threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._retry_at = 0.0

    def noticed(self, folders: Callable[[], Collection[str]]) -> bool:
        """Whether anything has been written since the last call. `folders` lists what is to be watched."""
        has_died = not (self._thread and self._thread.is_alive()) and time.monotonic() >= self._retry_at
        if has_died or self._folders_changed.is_set():
            self._folders_changed.clear()
            self._restart({f"{self._root}/{folder}".rstrip("/") for folder in folders()})
        if found := self._noticed.is_set():
            self._noticed.clear()
        return found

    def _restart(self, folders: set[str]) -> None:
        self._stop.set()
        self._folders, self._stop = folders, threading.Event()
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._thread = threading.Thread(target=self._listen, args=(folders, self._stop), daemon=True)
        self._thread.start()

    def _listen(self, folders: set[str], stop: threading.Event) -> None:
        first = True  # what was saved before the watches were set raised no event
        with suppress(OSError, RuntimeError, ValueError):
            for changes in watch(
                *folders,
                recursive=False,
                watch_filter=lambda _, path: _may_be_saved(path),
                step=_STEP_MS,
                debounce=_LONGEST_BURST_MS,
                rust_timeout=1_000,
                yield_on_timeout=True,
                stop_event=stop,
                ignore_permission_denied=True,
            ):
                if any(_changes_folders(change, path, folders) for change, path in changes):
                    self._folders_changed.set()
                if changes or first:
                    first = False
                    self._noticed.set()
                    self._wake()
        if not stop.is_set() and not all(Path(folder).is_dir() for folder in folders):
            self._folders_changed.set()

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(1)
        self._thread, self._retry_at = None, 0


def _changes_folders(change: Change, path: str, folders: Collection[str]) -> bool:
    if path.endswith("/.gitignore"):
        return True
    is_new = change == Change.added and not path.endswith("/__pycache__") and Path(path).is_dir()
    return is_new or (change == Change.deleted and path in folders)
