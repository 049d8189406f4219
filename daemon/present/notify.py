"""The notify command, which is run when a bug needs a person or is fixed.

Its stdin is the `bug_escalated` or `bug_closed` event as JSON, with the bug's `summary` and the `project` added.
"""

import queue
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import orjson

from mendloop.events.model.decisions import BugClosed, BugEscalated
from mendloop.events.model.envelope import Envelope
from mendloop.events.model.state import State
from mendloop.workers.system import process

TIMEOUT_SECONDS = 30
SHUTDOWN_SECONDS = 5


class Notifier:
    """Runs one command at a time in a thread of its own, so that a slow one holds nothing up."""

    def __init__(self, root: Path, command: Callable[[], str | None], warn: Callable[[str], None]) -> None:
        self._root, self._command, self._warn = root, command, warn
        self._queue: queue.SimpleQueue[tuple[str, bytes] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def tell(self, event: Envelope, state: State) -> None:
        if not isinstance(event, BugEscalated | BugClosed) or not (command := self._command()):
            return
        needs_a_person = isinstance(event, BugEscalated) and event.reason not in ("other_branch", "in_progress")
        if needs_a_person or event.reason == "fixed":
            extra = {"summary": state.bugs[event.bug].summary, "project": self._root.name}
            self._queue.put((command, orjson.dumps(event.model_dump(mode="json") | extra) + b"\n"))

    def _work(self) -> None:
        while item := self._queue.get():
            command, event = item
            try:
                with tempfile.NamedTemporaryFile() as output:
                    ended = process.run(
                        command, cwd=self._root, stdin=event, stdout=Path(output.name), timeout_seconds=TIMEOUT_SECONDS
                    )
                if ended.code:
                    cause = "timed out" if ended.stopped else f"exited {ended.code}"
                    self._warn(f"The notify command {cause}.")
            except OSError as error:
                self._warn(f"The notify command could not be run: {error}")

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(SHUTDOWN_SECONDS)
