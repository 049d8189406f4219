"""Following a log file as `tail -F` does."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MAX_BEHIND_BYTES = 20_000_000  # in one look; what came before that is passed over
_CHUNK_BYTES = 1 << 16


class LogFile:
    """What it holds at first is passed over. A file that appears, is replaced or is emptied is read from its start."""

    def __init__(self, path: Path) -> None:
        self._path, self._inode, self._position = path, 0, 0
        with suppress(OSError):
            status = path.stat()
            self._inode, self._position = status.st_ino, status.st_size

    def new_bytes(self) -> Iterator[bytes]:
        if not os.path.isfile(self._path):  # noqa: PTH113 (never raises)
            self._inode = 0
            return
        with suppress(OSError), self._path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_ino != self._inode or status.st_size < self._position:
                self._inode, self._position = status.st_ino, 0
            self._position = file.seek(max(self._position, status.st_size - MAX_BEHIND_BYTES))
            while self._position < status.st_size and (data := file.read(_CHUNK_BYTES)):
                self._position += len(data)
                yield data
