"""Delta debugging: the fewest pieces of a change that have to be taken back for a test to pass."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Generic, TypeVar

P = TypeVar("P")
_TRIED_ALONE = 2
_MAX_PRUNED = 6


class Narrowing(Generic[P]):
    """`outcome` runs the test with some pieces taken back. It fails with none, and has "passed" with all."""

    def __init__(
        self, pieces: Sequence[P], weight: Callable[[P], float], outcome: Callable[[Sequence[P]], str]
    ) -> None:
        self._weights = {piece: weight(piece) for piece in pieces}
        self._run = outcome
        self.best = sorted(pieces, key=lambda piece: -self._weights[piece])
        """The fewest with which it has passed so far, likeliest first."""

    def _outcome(self, pieces: Sequence[P]) -> str:
        result = self._run(pieces)
        if result == "passed" and len(pieces) < len(self.best):
            self.best = [piece for piece in self._weights if piece in pieces]
        return result

    def smallest(self) -> list[P]:
        needed: list[P] = []
        others = self.best
        while others and (unmended := self._outcome(needed)) != "passed":
            found, others = self._isolate(needed, others, unmended)
            needed.append(found)
        self.best = needed
        self._prune()
        return self.best

    def _isolate(self, needed: list[P], suspects: list[P], unmended: str) -> tuple[P, list[P]]:
        """One piece that makes the difference, and those that were taken back beside it."""
        beside: list[P] = []
        while len(suspects) > 1:
            part, result = self._telling_part([*needed, *beside], suspects, unmended)
            if result == "passed":
                suspects = part
            else:
                beside, suspects = [*beside, *part], [piece for piece in suspects if piece not in part]
        return suspects[0], beside

    def _telling_part(self, taken_back: list[P], suspects: list[P], unmended: str) -> tuple[list[P], str]:
        """Pieces that depend on each other break the test in a new way when they are parted, which tells nothing."""
        for part in self._parts(suspects):
            if (result := self._outcome([*taken_back, *part])) in ("passed", unmended):
                return part, result
        return next(self._parts(suspects)), "failed_otherwise"

    def _parts(self, suspects: list[P]) -> Iterator[list[P]]:
        """The likelier half by weight, then the other, then the likeliest pieces alone."""
        sums = list(accumulate(self._weights[piece] for piece in suspects))
        half = min(range(1, len(suspects)), key=lambda count: abs(sums[count - 1] - sums[-1] / 2))
        yield suspects[:half]
        yield suspects[half:]
        yield from ([piece] for piece in suspects[:_TRIED_ALONE])

    def _prune(self) -> None:
        """A piece may have been needed only because another that depends on it was."""
        if not 1 < len(self.best) <= _MAX_PRUNED:
            return
        if any(self._outcome([piece]) == "passed" for piece in self.best):
            return
        for piece in self.best if len(self.best) > 2 else ():
            self._outcome([other for other in self.best if other != piece])
