"""Turning the crashes in a server's output into reports, which are then read like any log under `failures/`."""

import time
from collections.abc import Callable, Iterator, Sequence

from mendloop.daemon.watch.log_files import LogFile
from mendloop.daemon.watch.server_output import SETTLE_SECONDS, ServerOutput
from mendloop.events.model.facts import ReportSeen
from mendloop.events.model.state import State
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.watched import stamp_of
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import clean

REPEAT_SECONDS = 3  # a crash is not reported twice within this. After that it has a bug, which has the same effect
MAX_RECENT = 10  # different crashes that are reported in that time; the rest of a flood is passed over
KEPT_FILES = 100  # in .mendloop/failures


class CrashWatcher:
    def __init__(self, layout: Layout, wake: Callable[[], None]) -> None:
        self._layout, self._wake = layout, wake
        self.dev_server = ServerOutput(wake)
        self._logs: dict[str, tuple[LogFile, ServerOutput]] = {}
        self._reported_at: dict[str, float] = {}

    def _outputs(self) -> list[ServerOutput]:
        return [self.dev_server, *(output for _, output in self._logs.values())]

    def next_look_seconds(self) -> float:
        return min(output.due_at for output in self._outputs()) - time.monotonic()

    def follow(self, logs: Sequence[str]) -> None:
        """Read what has been added to these log files, and stop following any others."""
        known, root = self._logs, self._layout.root
        self._logs = {name: known.get(name) or (LogFile(root / name), ServerOutput(self._wake)) for name in logs}
        for file, output in self._logs.values():
            for data in file.new_bytes():
                output.feed(data)

    def news(self, state: State) -> Iterator[ReportSeen]:
        errors = (error for output in self._outputs() for error in output.errors())
        distinct = {error.trace.stack: error for error in errors if not error.is_noise()}
        for error in distinct.values():
            crash = error.failure(ProjectPaths(self._layout.root))
            if error.is_the_projects(crash) and self._is_news(state, crash.id):
                self._reported_at[crash.id] = time.monotonic()
                yield self._save(crash.id.rpartition(" ")[2], error.text)

    def _is_news(self, state: State, crash: str) -> bool:
        now = time.monotonic()
        self._reported_at = {name: at for name, at in self._reported_at.items() if now - at < REPEAT_SECONDS}
        is_known = state.owner(crash) or crash in state.muted or crash in self._reported_at
        return not is_known and len(self._reported_at) < MAX_RECENT

    def _save(self, digest: str, text: str) -> ReportSeen:
        path = self._layout.crashes / f"crash-{digest}.log"
        write_atomically(path, f"{clean(text)}\n".encode())
        for old in sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-KEPT_FILES]:
            old.unlink()
        name = path.relative_to(self._layout.root).as_posix()
        return ReportSeen(files={name: stamp_of(path.stat())}, arrived_at=round(time.time() - SETTLE_SECONDS, 3))
