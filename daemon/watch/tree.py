"""Looking at the person's tree, for the log's `tree_seen`.

Where git stands is cheap to know, so it is always followed. The content is looked at before a job's outcome or a
command is recorded, and otherwise only while a change to it would change a decision.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mendloop.events.model.snapshot import Snapshot
from mendloop.events.model.state import State
from mendloop.events.rules.landing import awaits_save
from mendloop.workers.tree.repository import Repository
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.snapshots import Tree

LOOK_SECONDS = 2.0
LOOK_SHARE = 0.002  # of a core, however many files there are


class TreeWatcher:
    def __init__(self, root: Path, scope: Callable[[], Scope]) -> None:
        self._root, self._scope = root, scope
        self._repository: Repository | None = None
        self._stamp: object = None
        self._position = Snapshot()
        self._content_due_at = 0.0

    def look(self, state: State, content: bool) -> Snapshot | None:
        """The tree, if it is not what the state says. With `content`, its files are looked at in any case."""
        if (stamp := self._git_stamp()) != self._stamp or content:
            self._repository = Repository.find(self._root)
            self._position = self._repository.position() if self._repository else Snapshot()
            self._stamp = stamp
        here, known = self._position, state.tree
        moved = (here.branch, here.operation) != (known.branch, known.operation)
        if content or (moved and known.content):
            here = here.model_copy(update={"content": Tree(self._root, self._scope()).snapshot()})
        elif time.monotonic() >= self._content_due_at and _content_matters(state):
            here = here.model_copy(update={"content": self._content(known.content)})
        elif not moved:
            return None
        return here if moved or here.content != known.content or (content and here.head != known.head) else None

    def _content(self, known: str) -> str:
        began, tree = time.thread_time(), Tree(self._root, self._scope())
        content = tree.snapshot() if tree.differs_from(known) else known
        self._content_due_at = time.monotonic() + max(LOOK_SECONDS, (time.thread_time() - began) / LOOK_SHARE)
        return content

    def _git_stamp(self) -> object:
        """git replaces HEAD and the index by a rename, and marks a merge with a file, so its folder shows each move."""
        folder = self._repository.git_dir if self._repository else self._root / ".git"
        stamps = []
        for path in (folder, folder / "reftable"):
            with suppress(OSError):
                stamps.append(path.stat().st_mtime_ns)
        is_fresh = (
            abs(time.time_ns() - max(stamps, default=0)) < 50_000_000
        )  # a time this recent may be given out again
        return object() if is_fresh else stamps


def _content_matters(state: State) -> bool:
    attempts = (attempt for name in state.attempted if (attempt := state.bugs[name].latest))
    return state.is_green or any(map(awaits_save, attempts))
