"""Finding whole traces in output that keeps coming, with bounded memory and time."""

import threading
import time
from collections.abc import Callable

from mendloop.workers.reports.logged_crashes import LoggedError, errors_in
from mendloop.workers.reports.printed_traces import MARKS

SETTLE_SECONDS = 0.3  # for the rest of a trace, and for the request line that some servers print after it
CONTEXT_BYTES = 8_000  # kept from before the first sign of a trace
MAX_BYTES = 500_000  # kept after it. What a flood prints beyond that is dropped, which leaves a gap
PARSE_SHARE = 0.05  # of a core, at most, goes to parsing
_MARKS = tuple(mark.encode() for mark in MARKS)
_LONGEST_MARK = max(map(len, _MARKS))
_CUT_LINES = 30  # a trace that ends this near to a gap may not be whole


class ServerOutput:
    """Only the last few lines are kept, until a sign of a trace goes by. `feed` may be called from another thread."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake, self._lock = wake, threading.Lock()
        self._kept = bytearray()
        self._has_new_mark = self._has_gap = False
        self._settled_lines: int | None = None  # how many lines there were when the wait for their rest began
        self.due_at = float("inf")

    def feed(self, data: bytes) -> None:
        with self._lock:
            if len(self._kept) > MAX_BYTES:
                self._has_gap = True
                return
            start = max(len(self._kept) - _LONGEST_MARK + 1, 0)
            self._kept += data
            if not self._has_new_mark and any(self._kept.find(mark, start) >= 0 for mark in _MARKS):
                self._has_new_mark = True
                self._wake()
            if not self._has_new_mark and self._settled_lines is None:
                del self._kept[:-CONTEXT_BYTES]

    def errors(self) -> list[LoggedError]:
        """Those that have been printed in full since the last call. Call again at `due_at`."""
        if self._settled_lines is None:
            if self._has_new_mark:
                self._begin_wait(SETTLE_SECONDS)
            return []
        if time.monotonic() < self.due_at:
            return []
        with self._lock:
            lines, has_gap = bytes(self._kept).split(b"\n"), self._has_gap
        began = time.thread_time()
        found = list(errors_in(b"\n".join(lines).decode(errors="replace")))
        settled = len(lines) - _CUT_LINES if has_gap else self._settled_lines
        whole = [error for error in found if error.trace.last_line <= settled]
        with self._lock:
            if has_gap:
                self._kept.clear()
            elif whole:
                del self._kept[: sum(len(line) + 1 for line in lines[: whole[-1].last_line + 1])]
            elif len(self._kept) > MAX_BYTES / 2 and not found:
                del self._kept[: -MAX_BYTES // 4]
            self._has_gap, self._settled_lines, self.due_at = False, None, float("inf")
            if is_unfinished := self._has_new_mark or len(found) > len(whole):
                self._has_new_mark = True
        if is_unfinished:
            self._begin_wait(max(SETTLE_SECONDS, (time.thread_time() - began) / PARSE_SHARE))
        return whole

    def _begin_wait(self, seconds: float) -> None:
        with self._lock:
            self._has_new_mark, self._settled_lines = False, self._kept.count(b"\n")
        self.due_at = time.monotonic() + seconds
