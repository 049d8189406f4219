"""Following what a running job prints."""

import os
from contextlib import suppress
from typing import IO

from mendloop.events.model.state import Job
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.masking import clean

CHUNK_BYTES = 256_000


class LiveOutput:
    def __init__(self, layout: Layout, job: Job) -> None:
        self._folder = JobFolder(layout.jobs / job.name)
        self._file: IO[bytes] | None = None

    def is_running(self) -> bool:
        return self._folder.progress() in ("unclaimed", "running")

    def read(self) -> str:
        """What is new, masked. A line that is still being written is held back, since half a secret escapes masking."""
        with suppress(FileNotFoundError):
            self._file = self._file or self._folder.output.open("rb")
        if not self._file:
            return ""
        data = self._file.read(CHUNK_BYTES)
        if self.is_running() and (b"\n" in data or len(data) < CHUNK_BYTES):
            unfinished = len(data.rpartition(b"\n")[2])
            self._file.seek(-unfinished, os.SEEK_CUR)
            data = data[: len(data) - unfinished]
        return clean(data.decode(errors="replace"))
