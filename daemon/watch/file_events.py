"""File-system notifications. They get lost, so each one only means "look here now"."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from watchfiles import watch


class Notifications:
    def __init__(self, root: Path, wake: Callable[[], None]) -> None:
        self._root, self._wake = root, wake
        self._identities: dict[Path, tuple[int, int]] = {}
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._paths: set[str] = set()
        self._lock = threading.Lock()

    def take(self, folders: Sequence[str]) -> set[str]:
        """The paths that have changed. A folder that is new, or was deleted and made again, is watched afresh."""
        identities = {}
        for folder in (self._root / name for name in folders):
            with suppress(OSError):
                status = folder.stat()
                identities[folder] = status.st_dev, status.st_ino
        with self._lock:
            paths, self._paths = self._paths, set()
        # A folder that is made again may get its old inode back, but its deletion is notified.
        if identities != self._identities or not paths.isdisjoint(map(str, identities)):
            self._stop.set()
            self._identities, self._stop = identities, threading.Event()
            if identities:
                self._thread = threading.Thread(target=self._listen, args=(list(identities), self._stop), daemon=True)
                self._thread.start()
            paths.update(map(str, identities))
        return paths

    @property
    def working(self) -> bool:
        """False after a name that is not UTF-8 has killed the listener, or when the system has no watches left."""
        return not self._identities or bool(self._thread and self._thread.is_alive())

    def restart(self) -> None:
        self._identities = {}

    def _listen(self, folders: list[Path], stop: threading.Event) -> None:
        with suppress(OSError, RuntimeError, ValueError):
            first = True
            for changes in watch(
                *folders,
                watch_filter=None,
                debounce=30,
                step=25,
                stop_event=stop,
                rust_timeout=500,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                paths = {path for _, path in changes}
                # Whatever arrived before the watches were set raised no event.
                if first:
                    paths.update(f"{folder}/." for folder in folders)
                    first = False
                if paths:
                    with self._lock:
                        self._paths |= paths
                    self._wake()

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(1)
