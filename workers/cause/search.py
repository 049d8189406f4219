"""The search for one test's cause: a version on which it passes, then the commit, then the hunks.

Hunks are taken from a difference that has one owner, a commit or the uncommitted work, so that taking them back cannot
take anybody else's lines along.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from mendloop.events.model.cause import Cause, Commit
from mendloop.events.phrases import count, listing
from mendloop.workers.cause.commits import Commits
from mendloop.workers.cause.hunks import Difference, Piece, key_of, taken_back
from mendloop.workers.cause.lab import Lab, Outcome, OutOfBudgetError
from mendloop.workers.cause.narrowing import Narrowing
from mendloop.workers.cause.suspicion import suspicion
from mendloop.workers.gate.protected import TEST, is_source, reason_by_name
from mendloop.workers.reports.grouping import summary_of
from mendloop.workers.reports.model import Failure
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.tree.snapshots import Tree

MAX_HUNKS = 50
_LAST_PASSED = "the version that last passed"


@dataclass(frozen=True)
class LastPass:
    snapshot: str
    head: str
    is_certain: bool  # that the test ran on this snapshot's code, and on no other


@dataclass
class Search:
    tree: Tree
    lab: Lab
    commits: Commits
    today: str
    test: Failure
    last_pass: LastPass | None
    suspect_files: Sequence[str]
    confirmations: int  # how often each side has to repeat itself
    _commit: Commit | None = field(default=None, init=False)
    _narrowing: Narrowing[Piece] | None = field(default=None, init=False)

    def cause(self) -> Cause:
        try:
            return self._search()
        except OutOfBudgetError as spent:
            why, pieces = f"The search has used {spent}.", self._narrowing.best if self._narrowing else []
            if self._commit:
                why += f" It came as far as {_named(self._commit)}."
            return self._narrowed_to(pieces, why)

    def _found(self, kind: str, why: str, **fields: Any) -> Cause:
        known = {
            "tests": [self.test.id],
            "summary": summary_of(self.test),
            "snapshot": self.today,
            "commit": self._commit,
        }
        return Cause.model_validate({"kind": kind, "why": why, **known, **fields})

    def _narrowed_to(self, pieces: Sequence[Piece], why: str) -> Cause:
        if pieces:
            why += f" The cause is in {listing(list(map(str, pieces)))}."
        return self._found("unknown", why, hunks=[piece.hunk for piece in pieces[:MAX_HUNKS]])

    def _on(self, snapshot: str, version: str) -> Outcome:
        return self.lab.outcome(self.test, snapshot, version)

    def _on_commit(self, commit: Commit) -> Outcome:
        return self._on(self.commits.snapshot(commit), f"commit {commit.id[:10]}")

    def _search(self) -> Cause:
        commits, last = self.commits.latest, self.last_pass
        if not last and len(commits) < 2 and all(self.commits.snapshot(commit) == self.today for commit in commits):
            return self._found("unknown", "There is no earlier version to compare with.")
        if not self.lab.reproduces(self.test, self.today):
            return self._found("unknown", "The failure does not show in a copy of your tree.", shown=False)
        if last and last.is_certain and self._on(last.snapshot, _LAST_PASSED) == "failed":
            return self._no_change(last.snapshot)
        still_passes = last and self._on(last.snapshot, _LAST_PASSED) == "passed"
        if last and still_passes and last.head == self.commits.head:
            return self._uncommitted(last.snapshot)
        at_head = self._on_commit(commits[0]) if commits else "absent"
        if at_head == "passed":
            return self._uncommitted(self.commits.snapshot(commits[0]))
        cause = self._in_history(commits) if at_head != "absent" else None
        if last and still_passes and not (cause and cause.stands_alone):
            return self._since(last.snapshot)
        if cause:
            return cause
        if at_head == "absent" and commits and not (last and last.is_certain):
            return self._new_test()
        return self._found(
            "unknown", f"The test passes in no earlier version, with {count(len(commits), 'commit')} to try."
        )

    def _no_change(self, earlier: str) -> Cause:
        """The version that last passed now fails. That counts only if it also fails with all the other tests run."""
        if self.lab.among_all_tests(self.test, earlier, _LAST_PASSED) == "failed":
            return self._found(
                "no_change", "The code on which the test last passed now fails it too, so no edit did this."
            )
        return self._search() if self.lab.stop_selecting() else self._unsteady()

    def _new_test(self, **fields: Any) -> Cause:
        where = f", in {_named(self._commit)}," if self._commit else ""
        why = f"The test is new or changed{where} and has never passed in this form."
        return self._found("new_test", why, **fields)

    def _unsteady(self) -> Cause:
        self._commit = None
        return self._found("unknown", "The test both passes and fails on the same code, so no change can be blamed.")

    def _uncommitted(self, passing: str) -> Cause:
        difference = Difference(self.tree, passing, self.today)
        return self._proven(difference.new, self._narrow(difference))

    def _since(self, passing: str) -> Cause:
        """The cause among all that changed since a passing snapshot, when no single commit could be blamed by runs.

        Who wrote the guilty lines then tells whether it is a commit or the uncommitted work.
        """
        difference = Difference(self.tree, passing, self.today)
        self._commit, pieces = None, self._narrow(difference)
        owners = self.commits.owners(pieces)
        if len(owners) != 1:
            return self._narrowed_to(pieces, "The change that broke it is of more than one commit, or partly yours.")
        self._commit = owners.pop()
        return self._proven(difference.new, pieces)

    def _in_history(self, commits: Sequence[Commit]) -> Cause | None:
        """A commit that fails in another way may have had a fault of its own, so today's failure is followed first."""
        first = self._oldest(commits, 0, {"failed"}) if self._on_commit(commits[0]) == "failed" else 0
        bad = self._oldest(commits, first, {"failed", "failed_otherwise"})
        if bad == len(commits) - 1:
            return None
        self._commit = commits[bad]
        if self._on_commit(commits[bad + 1]) == "absent":
            return self._new_test()
        difference = Difference(self.tree, self.commits.snapshot(commits[bad + 1]), self.commits.snapshot(commits[bad]))
        pieces = self._narrow(difference)
        later = Difference(self.tree, difference.new, self.today)
        if carried := later.carried(pieces):
            without = taken_back(self.tree, self.today, carried)
            if self._on(without, "your tree without those hunks") == "passed":
                return self._proven(self.today, carried)
        if self._on_commit(commits[bad]) == "failed":
            return self._proven(difference.new, pieces)
        return self._found(
            "unknown", f"The test has not passed since {_named(commits[bad])}, which fails in another way."
        )

    def _oldest(self, commits: Sequence[Commit], start: int, outcomes: Collection[str]) -> int:
        """Where the row of commits with these outcomes ends. Step back twice as far each time, then halve the gap."""
        last = len(commits) - 1
        inside, outside = start, last + 1
        while inside < last:
            tried = min(inside + max(inside - start, 1), last)
            if self._on_commit(commits[tried]) not in outcomes:
                outside = tried
                break
            inside = tried
        while outside - inside > 1:
            tried = (inside + outside) // 2
            if self._on_commit(commits[tried]) in outcomes:
                inside = tried
            else:
                outside = tried
        return inside

    def _narrow(self, difference: Difference) -> list[Piece]:
        """By file first, since hunks that depend on each other are mostly in one."""
        files = self._smallest(difference, difference.files)
        pieces = self._smallest(difference, [piece for file in files for piece in difference.hunks(file)])
        return sorted(pieces, key=lambda piece: (piece.file, piece.start or 0))

    def _smallest(self, difference: Difference, pieces: Sequence[Piece]) -> list[Piece]:
        def outcome(part: Sequence[Piece]) -> Outcome:
            return self._on(taken_back(self.tree, difference.new, part), f"without {listing(list(map(str, part)))}")

        self._narrowing = Narrowing(pieces, lambda piece: suspicion(piece, self.test, self.suspect_files), outcome)
        return self._narrowing.smallest()

    def _proven(self, failing: str, pieces: Sequence[Piece]) -> Cause:
        without = taken_back(self.tree, failing, pieces)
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
        later = "" if failing == self.today else " The lines are that commit's, and later changes are involved too."
        return self._found("change", f"The edit to {places} in {_named(self._commit)} broke it.{later}", **fields)

    def _is_steady(self, without: str, failing: str) -> bool:
        """Whether fresh runs confirm the cause.

        The runs so far cannot show a flaky test, because each of them chose the next and none was repeated.
        """
        for repeat in range(1, self.confirmations + 1):
            if self.lab.outcome(self.test, failing, "with those hunks, again", repeat) in ("passed", "absent"):
                return False
            if self.lab.outcome(self.test, without, "without them, again", repeat) != "passed":
                return False
        return True


def _place(piece: Piece) -> str:
    if piece.start is None:
        return piece.file
    if piece.old_mode and not (piece.old or piece.new):
        return f"{piece.file} (its permissions)"
    first, last = piece.start + 1, piece.start + len(piece.new)
    return f"{piece.file} (lines {first} to {last})" if last > first else f"{piece.file} (line {first})"


def _named(commit: Commit) -> str:
    return f'commit {commit.id[:10]} ("{commit.subject}", by {commit.author})'
