"""Looking at the person's tree, for the log's `tree_seen`.

Where git stands is cheap to know, so it is always followed. The content is looked at before a job's outcome or a
command is recorded, with `on_save` after each save, and otherwise only while a change to it would change a decision.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mendloop.daemon.watch.saves import SaveListener, is_save
from mendloop.events.model.facts import TreeSeen
from mendloop.events.model.snapshot import Snapshot
from mendloop.events.model.state import State
from mendloop.events.rules.landing import awaits_save
from mendloop.workers.tree.repository import Repository
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.snapshots import Tree

LOOK_SECONDS = 2.0  # between two looks at the content, at least
LOOK_SHARE = 0.002  # of a core, at most, goes to those looks, however many files there are
SAVE_SHARE = 0.2  # the same, while files keep being saved
GIT_WRITE_SECONDS = 10  # an index.lock that is older than this was left behind
_CLOCK_STEP_NS = 50_000_000  # two changes within this may get the same modification time


class TreeWatcher:
    def __init__(self, root: Path, scope: Callable[[], Scope], wake: Callable[[], None] = lambda: None) -> None:
        self._root, self._scope, self._saves = root, scope, SaveListener(root, wake)
        self._is_saved, self._save_due_at = False, 0.0
        self._repository: Repository | None = None
        self._stamp: object = None
        self._position = Snapshot()
        self._content_due_at = 0.0

    def look(self, state: State, content: bool) -> TreeSeen | None:
        """The tree, if it is not what the state says. With `content`, its files are looked at in any case."""
        began, known = time.thread_time(), state.tree.content
        is_saved = self._has_new_save(state)
        here = self._tree(state, content or is_saved)
        if is_saved:
            self._save_due_at = time.monotonic() + (time.thread_time() - began) / SAVE_SHARE
        if not here:
            return None
        tree = Tree(self._root, self._scope())
        saved = _watches_saves(state) and bool(here.content) and is_save(tree, known, here.content, state.written)
        return TreeSeen(tree=here, saved=saved)

    def _has_new_save(self, state: State) -> bool:
        """While git writes, as for a branch switch, its files are left until they are one change."""
        if not _watches_saves(state):
            self._saves.close()
            return False
        if self._saves.noticed(lambda: Tree(self._root, self._scope()).look().folders) or not state.tree.content:
            self._is_saved = True
        if not self._is_saved or time.monotonic() < self._save_due_at or self._git_is_writing():
            return False
        self._is_saved = False
        return True

    def _git_is_writing(self) -> bool:
        with suppress(OSError):
            lock = self._repository.git_dir / "index.lock" if self._repository else None
            return bool(lock and abs(time.time() - lock.stat().st_mtime) < GIT_WRITE_SECONDS)
        return False

    def close(self) -> None:
        self._saves.close()

    def _tree(self, state: State, content: bool) -> Snapshot | None:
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
        if abs(time.time_ns() - max(stamps, default=0)) < _CLOCK_STEP_NS:
            return object()  # unlike any other stamp, so that git is asked again next time
        return stamps


def _watches_saves(state: State) -> bool:
    return state.configured.on_save and state.configured.attended


def _content_matters(state: State) -> bool:
    attempts = (attempt for name in state.attempted if (attempt := state.bugs[name].latest))
    return state.is_green or _watches_saves(state) or any(map(awaits_save, attempts))
