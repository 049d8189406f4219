"""The text of a cited file.

A huge file is searched only in windows: its head, its tail, and the places that the built-in triager has quoted.
"""

import hashlib
import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from mendloop.workers.reports.sniff import RECORDING_HEAD_CHARS, is_recording
from mendloop.workers.system.text import decode
from mendloop.workers.triage.project.files import SOURCE_SUFFIXES

MAX_WHOLE_BYTES = 10 * 1024 * 1024
MAX_WHOLE_REPORT_BYTES = 200_000_000  # a report has been parsed whole already
REPORT_SUFFIXES = (".xml", ".json", ".trx", ".tap")
WINDOW_BYTES = 256 * 1024
MAX_VISITED = 64

_visited: deque[tuple[Path, int]] = deque(maxlen=MAX_VISITED)


def folded(text: str) -> str:
    return " ".join(text.split()).lower()


@dataclass(frozen=True)
class Window:
    data: bytes

    @cached_property
    def text(self) -> str:
        return decode(self.data)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def folded(self) -> str:
        return folded(self.text)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def _is_utf8(self) -> bool:
        return self.data.decode("utf-8-sig", errors="replace") == self.text

    def shows(self, quote: str) -> bool:
        """Whether a tool that reads every file as UTF-8 finds the quote too."""
        return self._is_utf8 or folded(quote) in folded(self.data.decode(errors="replace"))

    def holds(self, quote: str, line: int | None = None) -> bool:
        if line is None:
            return quote in self.text or folded(quote) in self.folded
        return line > 0 and folded(quote) in folded("\n".join(self.lines[line - 1 : line + quote.count("\n")]))


def regular_file(root: Path, path: str) -> Path | None:
    """The regular file that a relative path names, if, links followed, it is inside the project."""
    try:
        file = os.path.realpath(f"{root}/{path}")  # on strings, since a verdict asks this dozens of times
        inside = not path.startswith("/") and file.startswith(os.path.realpath(root).rstrip("/") + "/")
        return Path(file) if inside and Path(file).is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def is_huge(file: Path) -> bool:
    return file.stat().st_size > (MAX_WHOLE_REPORT_BYTES if file.suffix in REPORT_SUFFIXES else MAX_WHOLE_BYTES)


def visit(file: Path, offset: int) -> None:
    """Remember where a huge file was read, so that a quote from there can be found again."""
    place = (file, offset // WINDOW_BYTES * WINDOW_BYTES)
    with suppress(ValueError):
        _visited.remove(place)
    _visited.appendleft(place)


def windows(file: Path) -> list[Window]:
    """The whole file; or, of a huge one, the head, the tail and the places visited.

    A recording of HTTP calls is shown as empty, because it holds secrets in forms that masking does not know.
    """
    stat = file.stat()
    version = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    if _is_recording(file, version):
        return [Window(b"")]
    if not is_huge(file):
        return [_whole(file, version)]
    offsets = [0, stat.st_size, *(offset for path, offset in list(_visited) if path == file)]
    return [_around(file, version, offset) for offset in offsets]


def digest(file: Path) -> str:
    """SHA-256 of the file. For a huge one, its size and the SHA-256 of its head and tail."""
    if not is_huge(file):
        return windows(file)[0].sha256
    head, tail, *_ = windows(file)
    return f"{file.stat().st_size}:{hashlib.sha256(head.data + tail.data).hexdigest()}"


@lru_cache(maxsize=256)
def _is_recording(file: Path, _version: tuple[int, ...]) -> bool:
    if file.suffix in SOURCE_SUFFIXES:
        return False
    with file.open("rb") as stream:
        return is_recording(file.name, decode(stream.read(RECORDING_HEAD_CHARS)))


@lru_cache(maxsize=8)
def _whole(file: Path, _version: tuple[int, ...]) -> Window:
    return Window(file.read_bytes())


@lru_cache(maxsize=MAX_VISITED + 2)  # the head and the tail too
def _around(file: Path, _version: tuple[int, ...], offset: int) -> Window:
    with file.open("rb") as stream:
        if stream.seek(max(0, offset - WINDOW_BYTES)):
            stream.readline(WINDOW_BYTES // 2)
        return Window(stream.read(2 * WINDOW_BYTES) + stream.readline(WINDOW_BYTES))
