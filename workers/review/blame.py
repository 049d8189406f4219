"""The hunks that broke each test."""

from collections.abc import Iterator, Sequence

from mendloop.events.model.judgement import Objection
from mendloop.workers.cause.hunks import Difference, Piece, taken_back
from mendloop.workers.cause.lab import TESTS_PER_RUN, Lab, OutOfBudgetError
from mendloop.workers.cause.narrowing import Narrowing
from mendloop.workers.cause.search import MAX_HUNKS
from mendloop.workers.cause.suspicion import suspicion
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.reports.grouping import summary_of
from mendloop.workers.reports.model import Failure
from mendloop.workers.review.order import ReviewOrder
from mendloop.workers.review.results import ids
from mendloop.workers.review.trials import CannotJudgeError, Trials
from mendloop.workers.tree.snapshots import Tree


class Blame:
    def __init__(self, tree: Tree, change: Difference, order: ReviewOrder, trials: Trials) -> None:
        self._tree, self._change, self._today, self._trials = tree, change, order.today, trials
        self._lab = Lab(trials.suite(order.today), self._run_on, order.budget, lambda _: None)

    def objections(self, broken: Sequence[Failure]) -> Iterator[Objection]:
        """Tests that the same hunks broke come together. When the budget is spent, the rest come without hunks."""
        left = list(broken)
        while left:
            try:
                pieces, explained = self._cause(left)
            except (OutOfBudgetError, CannotJudgeError):
                pieces, explained = [], left
            hunks = sorted((piece.hunk for piece in pieces), key=lambda hunk: (hunk.file, hunk.line))[:MAX_HUNKS]
            yield Objection(kind="broken", tests=ids(explained), summary=summary_of(left[0]), hunks=tuple(hunks))
            done = set(ids(explained))
            left = [test for test in left if test.id not in done]

    def _cause(self, tests: Sequence[Failure]) -> tuple[list[Piece], Sequence[Failure]]:
        """The first test's hunks, and the tests that pass without them."""
        change, lab, test = self._change, self._lab, tests[0]
        if len(change.files) == 1 and len(hunks := change.hunks(change.files[0])) == 1:
            return hunks, tests
        lab.extra_tests = tests[:TESTS_PER_RUN]
        if not lab.reproduces(test, change.new):
            return [], [test]
        files = self._smallest(test, change.files)
        pieces = self._smallest(test, [hunk for file in files for hunk in change.hunks(file)])
        outcomes = lab.outcomes(tests, taken_back(self._tree, change.new, pieces), "without those hunks")
        if outcomes[test.id] != "passed":
            return [], [test]
        return pieces, [other for other in tests if outcomes[other.id] == "passed"]

    def _smallest(self, test: Failure, pieces: Sequence[Piece]) -> list[Piece]:
        def outcome(part: Sequence[Piece]) -> str:
            return self._lab.outcome(test, taken_back(self._tree, self._change.new, part), "without some hunks")

        return Narrowing(pieces, lambda piece: suspicion(piece, test, ()), outcome).smallest()

    def _run_on(self, snapshot: str, suite: Suite) -> SuiteRun:
        return self._trials.run_suite(self._today.model_copy(update={"snapshot": snapshot}), suite)
