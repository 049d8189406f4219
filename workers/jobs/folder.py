"""A job is a folder: its order, a claim held by a lock, and a result that is renamed into place.

Redis only delivers the folder's name, so it may lose that or deliver it twice.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mendloop.events.facts import Outcome
from mendloop.workers.layout import write_atomically
from mendloop.workers.locks import is_locked, try_lock

Progress = Literal["missing", "unclaimed", "running", "died", "done"]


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

    def progress(self) -> Progress:
        if self.result.exists():
            return "done"
        if not self.claim.exists():
            return "unclaimed" if self.order.exists() else "missing"
        if is_locked(self.path / "lock"):
            return "running"
        return "done" if self.result.exists() else "died"

    @contextmanager
    def claimed(self, worker: str, *, durable: bool) -> Iterator[bool]:
        """Whether the job is ours."""
        if not (held := try_lock(self.path / "lock")):
            yield False
            return
        with held:
            if ours := not self.claim.exists():
                write_atomically(self.claim, worker.encode(), durable=durable)
            yield ours

    def finish(self, outcome: Outcome) -> None:
        write_atomically(self.result, outcome.model_dump_json().encode())

    def drop(self, *, even_if_started: bool) -> None:
        (self.path / ("cancel" if even_if_started else "do-not-start")).touch()

    def is_cancelled(self) -> bool:
        return (self.path / "cancel").exists()

    def must_not_start(self) -> bool:
        return self.is_cancelled() or (self.path / "do-not-start").exists()

    def remove(self) -> None:
        # The order goes first, so that a late delivery finds nothing to run.
        self.order.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)
