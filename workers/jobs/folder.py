"""A job is a folder: its order, a claim held by a lock, and a result that is renamed into place.

Redis only delivers the folder's name, so it may lose that or deliver it twice.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mendloop.events.model.facts import Outcome
from mendloop.workers.system.layout import write_atomically
from mendloop.workers.system.locks import is_locked, try_lock
from mendloop.workers.system.machine import sync_to_disk
from mendloop.workers.tree.write_record import WriteRecord

Progress = Literal["missing", "unclaimed", "running", "died", "done"]
_RECORD = ("claim", "start.json", "writes.json", "result.json")


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def order(self) -> Path:
        return self.path / "order.json"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def output(self) -> Path:
        """What the job's command or agent has printed so far."""
        return self.path / "output.log"

    @property
    def claim(self) -> Path:
        """Says who has taken the job. It is never removed, so no job is run twice."""
        return self.path / "claim"

    @property
    def started(self) -> Path:
        """Exists once the job's agent has been called."""
        return self.path / "start.json"

    @property
    def writes(self) -> WriteRecord:
        return WriteRecord(self.path / "writes.json")

    @property
    def _lock(self) -> Path:
        return self.path / "lock"

    def progress(self) -> Progress:
        if self.result.exists():
            return "done"
        if not self.claim.exists():
            return "unclaimed" if self.order.exists() else "missing"
        if is_locked(self._lock):
            return "running"
        return "done" if self.result.exists() else "died"

    @contextmanager
    def claimed(self, worker: str, *, durable: bool) -> Iterator[bool]:
        """Whether the job is ours."""
        if not (held := try_lock(self._lock)):
            yield False
            return
        with held:
            ours = not self.claim.exists()
            if ours:
                self.beat()
                write_atomically(self.claim, worker.encode(), durable=durable)
                if durable:
                    sync_folder(self.path)
                    sync_folder(self.path.parent)
            yield ours

    def beat(self) -> None:
        """Show that the worker is alive. The lock cannot show that, since a frozen or cut-off worker still holds it."""
        with suppress(OSError):
            os.utime(self._lock)

    def pulse(self) -> int | None:
        """Changes with each beat; None until a worker has come. It is never compared with a clock."""
        with suppress(FileNotFoundError), self._lock.open("rb") as file:  # opening gets past the cache of NFS
            return os.fstat(file.fileno()).st_mtime_ns
        return None

    def finish(self, outcome: Outcome) -> None:
        write_atomically(self.result, outcome.model_dump_json().encode())

    def drop(self, *, even_if_started: bool) -> None:
        (self.path / ("cancel" if even_if_started else "do-not-start")).touch()

    def is_cancelled(self) -> bool:
        return (self.path / "cancel").exists()

    def must_not_start(self) -> bool:
        return self.is_cancelled() or (self.path / "do-not-start").exists()

    def remove(self) -> None:
        """A repair or a landing leaves its record, so that not even a log that has lost its end can run it again."""
        # The order goes first, so that a late delivery finds nothing to run.
        self.order.unlink(missing_ok=True)
        if not self.started.exists() and not self.writes.path.exists():
            shutil.rmtree(self.path, ignore_errors=True)
            return
        for path in (path for path in self.path.iterdir() if path.name not in _RECORD):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()


def sync_folder(folder: Path) -> None:
    """Make the names in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_to_disk(descriptor)
    finally:
        os.close(descriptor)
