"""Which definitions a test can lead to, going by the names that each one uses."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mendloop.workers.triage.ordinary.blocks import Block

MAX_CALL_DEPTH = 10


class CallGraph:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._namesakes = Counter(map(_called_as, blocks))
        self._known = frozenset(self._namesakes)
        self._affected_by: dict[str, list[Block]] = defaultdict(list)
        for block in blocks:
            self._affected_by[_called_as(block)].append(block)
            self._affected_by[block.owner].append(block)

    def callers(self, tests: Sequence[frozenset[str]]) -> dict[Block, int]:
        """For each definition, how many of these tests lead to it. A set of tests is a number with a bit for each."""
        tests_by_name: dict[str, int] = defaultdict(int)
        for number, names in enumerate(tests):
            for name in names & self._known:
                tests_by_name[name] |= 1 << number
        tests_by_block: dict[Block, int] = {}
        changed_names = set(tests_by_name)
        for _ in range(MAX_CALL_DEPTH):
            stale = dict.fromkeys(block for name in sorted(changed_names) for block in self._affected_by[name])
            changed_names = set()
            for block in stale:
                bits = self._tests_of(block, tests_by_name)
                if bits != tests_by_block.get(block, 0):
                    tests_by_block[block] = bits
                    for used in block.names & self._known:
                        if bits & ~tests_by_name[used]:
                            tests_by_name[used] |= bits
                            changed_names.add(used)
        return {block: bits.bit_count() for block, bits in tests_by_block.items()}

    def _tests_of(self, block: Block, tests_by_name: dict[str, int]) -> int:
        """Of several methods with one name, a test leads to those whose class it leads to."""
        name = _called_as(block)
        if self._namesakes[name] > 1 and block.owner in self._known:
            return tests_by_name[name] & tests_by_name[block.owner]
        return tests_by_name[name]


def _called_as(block: Block) -> str:
    return block.owner if block.is_implicit and block.owner else block.name
