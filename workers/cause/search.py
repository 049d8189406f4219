"""The search for one test's cause: a version on which it passes, then the commit, then the hunks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mendloop.events.model.cause import Cause, Commit
from mendloop.events.phrases import count, listing
from mendloop.workers.cause.commits import Commits
from mendloop.workers.cause.hunks import Difference, Piece, key_of
from mendloop.workers.cause.lab import Lab, Outcome, OutOfBudgetError
from mendloop.workers.cause.narrowing import Narrowing
from mendloop.workers.cause.suspicion import suspicion
from mendloop.workers.gate.protected import TEST, is_source, reason_by_name
from mendloop.workers.reports.model import Failure
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.tree.merge import Conflict, merge
from mendloop.workers.tree.snapshots import Tree

MAX_HUNKS = 50


@dataclass
class Search:
    tree: Tree
    lab: Lab
    commits: Commits
    today: str
    test: Failure
    last_passed: str | None  # the snapshot
    suspect_files: Sequence[str]
    confirmations: int  # how often each side has to repeat itself
    sees_the_copy: bool  # False if the test may be running the person's own tree, through a dev server
    _commit: Commit | None = field(default=None, init=False)
    _narrowing: Narrowing[Piece] | None = field(default=None, init=False)

    def cause(self) -> Cause:
        try:
            return self._search()
        except OutOfBudgetError as spent:
            why, pieces = f"The search has used {spent}.", self._narrowing.best if self._narrowing else []
            if self._commit:
                why += f" It came as far as {_named(self._commit)}."
            if pieces:
                why += f" The cause is in {listing(list(map(str, pieces)))}."
            return self._found("unknown", why, hunks=[piece.hunk for piece in pieces[:MAX_HUNKS]])

    def _found(self, kind: str, why: str, **fields: Any) -> Cause:
        known = {"tests": [self.test.id], "snapshot": self.today, "commit": self._commit}
        return Cause.model_validate({"kind": kind, "why": why, **known, **fields})

    def _on(self, snapshot: str, version: str) -> Outcome:
        return self.lab.outcome(self.test, snapshot, version)

    def _on_commit(self, commit: Commit) -> Outcome:
        return self._on(self.commits.snapshot(commit), f"commit {commit.id[:10]}")

    def _search(self) -> Cause:
        commits = self.commits.latest
        if not self.last_passed and len(commits) < 2 and all(self.commits.snapshot(c) == self.today for c in commits):
            return self._found("unknown", "There is no earlier version to compare with.")
        if not self.lab.reproduces(self.test, self.today):
            return self._found("unknown", "The failure does not show in a copy of your tree.", shown=False)
        earlier = self.last_passed
        if earlier and self._on(earlier, "the version that last passed") != "passed":
            if not commits or self._on_commit(commits[0]) != "passed":
                return self._no_change(earlier)
            earlier = None  # it was saved over while its tests ran
        at_head = self._on_commit(commits[0]) if commits else "absent"
        if at_head == "passed":
            return self._narrow(earlier or self.commits.snapshot(commits[0]), self.today)
        if at_head == "absent":
            return self._narrow(earlier, self.today) if earlier else self._new_test()
        if cause := self._in_history(commits):
            return cause
        if earlier:
            return self._narrow(earlier, self.today)
        return self._found("unknown", f"The test passes in none of the last {count(len(commits), 'commit')}.")

    def _no_change(self, earlier: str) -> Cause:
        if not self.sees_the_copy:
            return self._found("unknown", "The version that last passed fails too, but may be calling your dev server.")
        if self.lab.outcome(self.test, earlier, "the version that last passed, again", repeat=1) == "passed":
            return self._unsteady()
        return self._found("no_change", "The code on which the test last passed now fails it too, so no edit did this.")

    def _new_test(self, **fields: Any) -> Cause:
        where = f", in {_named(self._commit)}," if self._commit else ""
        return self._found(
            "new_test", f"The test is new or changed{where} and has never passed in this form.", **fields
        )

    def _unsteady(self) -> Cause:
        self._commit = None
        return self._found("unknown", "The test both passes and fails on the same code, so no change can be blamed.")

    def _in_history(self, commits: Sequence[Commit]) -> Cause | None:
        """Step back twice as far each time, until the test passes or is not there yet. Then halve the gap."""
        bad, good = 0, None
        while (bad < len(commits) - 1) if good is None else (good - bad > 1):
            tried = min(max(2 * bad, 1), len(commits) - 1) if good is None else (bad + good) // 2
            if self._on_commit(commits[tried]) in ("passed", "absent"):
                good = tried
            else:
                bad = tried
        if good is None or (self.last_passed and self._on_commit(commits[good]) == "absent"):
            return None
        self._commit = commits[bad]
        if self._on_commit(commits[good]) == "absent":
            return self._new_test()
        before, after = self.commits.snapshot(commits[good]), self.commits.snapshot(commits[bad])
        undone = self._today_without(before, after)
        if self._on(undone, f"your tree without {commits[bad].id[:10]}") == "passed":
            return self._narrow(undone, self.today)
        if self.last_passed:  # that commit has been mended since
            self._commit = None
            return None
        return self._narrow(before, after)

    def _today_without(self, before: str, after: str) -> str:
        """Where later edits overlap the commit's, the whole file goes back."""
        paths = self.tree.changed(before, after)
        old, new, now = (self.tree.versions(snapshot, paths) for snapshot in (before, after, self.today))
        files = {path: old.get(path) for path in paths}
        for path in paths:
            with suppress(Conflict):
                files[path] = merge(new.get(path), now.get(path), old.get(path))
        return self.tree.derive(self.today, files)

    def _narrow(self, passing: str, failing: str) -> Cause:
        """By file first, since hunks that depend on each other are mostly in one."""
        difference = Difference(self.tree, passing, failing)
        files = self._smallest(difference, difference.files)
        pieces = self._smallest(difference, [piece for file in files for piece in difference.hunks(file)])
        pieces.sort(key=lambda piece: (piece.file, piece.start or 0))
        without = difference.without(pieces)
        if not self._is_steady(without, failing):
            return self._unsteady()
        paths = {piece.file for piece in pieces}
        fields = {
            "hunks": [piece.hunk for piece in pieces[:MAX_HUNKS]],
            "key": key_of(pieces),
            "diff": Blobs(self.tree.store.layout.blobs).put(self.tree.patch(without, failing, paths)),
            "snapshot": failing,
            "without": without,
            "stands_alone": failing == self.today,
        }
        if any(is_source(path) and reason_by_name(path, self.tree.scope) == TEST for path in paths):
            return self._new_test(**fields)
        places = listing([_place(piece) for piece in pieces])
        if not self._commit:
            return self._found("change", f"Your uncommitted edit to {places} broke it.", **fields)
        later = "" if failing == self.today else " The lines are that commit's, and later changes break the test too."
        return self._found("change", f"The edit to {places} in {_named(self._commit)} broke it.{later}", **fields)

    def _smallest(self, difference: Difference, pieces: Sequence[Piece]) -> list[Piece]:
        def outcome(taken_back: Sequence[Piece]) -> Outcome:
            return self._on(difference.without(taken_back), f"without {listing(list(map(str, taken_back)))}")

        self._narrowing = Narrowing(pieces, lambda piece: suspicion(piece, self.test, self.suspect_files), outcome)
        return self._narrowing.smallest()

    def _is_steady(self, without: str, failing: str) -> bool:
        """The runs so far cannot contradict each other, since each chose the next. Only fresh ones can."""
        for repeat in range(1, self.confirmations + 1):
            if self.lab.outcome(self.test, failing, "with those hunks, again", repeat) in ("passed", "absent"):
                return False
            if self.lab.outcome(self.test, without, "without them, again", repeat) != "passed":
                return False
        return True


def _place(piece: Piece) -> str:
    if piece.start is None:
        return piece.file
    first, last = piece.start + 1, piece.start + len(piece.new)
    return f"{piece.file} (lines {first} to {last})" if last > first else f"{piece.file} (line {first})"


def _named(commit: Commit) -> str:
    return f'commit {commit.id[:10]} ("{commit.subject}", by {commit.author})'
