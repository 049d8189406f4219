"""Which definitions a test can lead to, going by the names that each one uses."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mendloop.workers.triage.ordinary.blocks import Block

MAX_CALL_DEPTH = 10


class Calls:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._namesakes = Counter(map(_called_as, blocks))
        self._known = frozenset(self._namesakes)
        self._affected_by: dict[str, list[Block]] = defaultdict(list)
        for block in blocks:
            self._affected_by[_called_as(block)].append(block)
            self._affected_by[block.owner].append(block)

    def callers(self, tests: Sequence[frozenset[str]]) -> dict[Block, int]:
        """For each definition, how many of these tests lead to it. A set of tests is a number with a bit for each."""
        naming: dict[str, int] = defaultdict(int)
        for number, names in enumerate(tests):
            for name in names & self._known:
                naming[name] |= 1 << number
        reaching: dict[Block, int] = {}
        news = set(naming)
        for _ in range(MAX_CALL_DEPTH):
            stale = dict.fromkeys(block for name in sorted(news) for block in self._affected_by[name])
            news = set()
            for block in stale:
                bits = self._tests_of(block, naming)
                if bits != reaching.get(block, 0):
                    reaching[block] = bits
                    for used in block.names & self._known:
                        if bits & ~naming[used]:
                            naming[used] |= bits
                            news.add(used)
        return {block: bits.bit_count() for block, bits in reaching.items()}

    def _tests_of(self, block: Block, naming: dict[str, int]) -> int:
        """Of several methods with one name, a test leads to those whose class it leads to."""
        name = _called_as(block)
        if self._namesakes[name] > 1 and block.owner in self._known:
            return naming[name] & naming[block.owner]
        return naming[name]


def _called_as(block: Block) -> str:
    return block.owner if block.is_implicit and block.owner else block.name
