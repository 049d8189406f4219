"""In a live project the agent's saves are forwarded to the person's tree, so that its own test runs see them."""

import time
from collections.abc import Callable

from mendloop.events.model.snapshot import Change, Patch
from mendloop.workers.tree import repository, writing
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.write_record import WriteRecord

LOOK_SECONDS = 0.2
LOOK_SHARE = 0.25  # of a core, however large the project


class Forwarder:
    """Protected files and tricks are never forwarded, so that not even a stash can carry one past the gate."""

    def __init__(
        self, tree: Tree, record: WriteRecord, base: str, branch: str, fix_so_far: Callable[[], Patch | None]
    ) -> None:
        self._tree, self._record, self._base, self._branch = tree, record, base, branch
        self._fix_so_far = fix_so_far
        self._forwarded, self._due_at = base, 0.0

    def look(self) -> None:
        """Call this often while the agent works."""
        if (began := time.monotonic()) < self._due_at:
            return
        if not repository.is_on(self._tree.root, self._branch):
            self.take_back()
        else:
            self._forward(self._fix_so_far())
        now = time.monotonic()
        self._due_at = now + max(LOOK_SECONDS, (now - began) / LOOK_SHARE)

    def _forward(self, fix: Patch | None) -> None:
        wanted = fix.candidate if fix and not fix.findings.tricks else self._base
        if wanted == self._forwarded:
            return
        edits = writing.edits_between(self._tree, self._forwarded, wanted, self._tree.changed(self._forwarded, wanted))
        plan, _ = writing.apply(self._tree, edits, self._record)
        if not plan.conflicts:
            self._forwarded = wanted

    def take_back(self) -> tuple[Change | None, tuple[Change, ...]]:
        """Returns what that wrote, and the changes that have to stay because the person's edits overlap them."""
        if not (changes := self._record.changes()):
            return None, ()
        plan, change = writing.take_back(self._tree, changes)
        if plan.conflicts:
            return None, tuple(changes)
        self._record.clear()
        self._forwarded = self._base
        return change, ()
