"""Delta debugging: the fewest pieces of a change that have to be taken back for a test to pass."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Generic, TypeVar

P = TypeVar("P")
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
            left, cleared = self._sweep([*needed, *beside], suspects, unmended)
            suspects, beside = left, [*beside, *cleared]
        return suspects[0], beside

    def _sweep(self, taken_back: list[P], suspects: list[P], unmended: str) -> tuple[list[P], list[P]]:
        """Returns fewer suspects, and the pieces that have been cleared.

        Pieces that depend on each other break the test in a new way when they are parted. That tells nothing, so such a
        part is halved again.
        """
        halves = self._halves(suspects)
        parts, cleared, is_tangled = deque(halves), list[P](), False
        while parts:
            part = parts.popleft()
            if len(cleared) + len(part) >= len(suspects):  # with all of them taken back it is known to pass
                break
            result = self._outcome([*taken_back, *cleared, *part])
            if result == "passed":
                return part, cleared
            if result == unmended:
                cleared += part
                if not is_tangled:
                    break
            else:
                is_tangled = True
                if len(part) > 1:
                    parts += self._halves(part)
        cleared = cleared or halves[0]
        return [piece for piece in suspects if piece not in cleared], cleared

    def _halves(self, pieces: list[P]) -> tuple[list[P], list[P]]:
        """By weight, the likelier first."""
        sums = list(accumulate(self._weights[piece] for piece in pieces))
        half = min(range(1, len(pieces)), key=lambda count: abs(sums[count - 1] - sums[-1] / 2))
        return pieces[:half], pieces[half:]

    def _prune(self) -> None:
        """Try each piece alone, then all but each. One may have been needed only for another that depends on it."""
        if not 1 < len(self.best) <= _MAX_PRUNED:
            return
        if any(self._outcome([piece]) == "passed" for piece in self.best):
            return
        if len(self.best) > 2:
            for piece in self.best:
                self._outcome([other for other in self.best if other != piece])
