"""Where the failures of one bug lead, and what sets them apart from the tests that passed."""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.ordinary.blocks import Block, words_of
from mendloop.workers.triage.ordinary.call_graph import CallGraph
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.ordinary.coverage import Coverage
from mendloop.workers.triage.ordinary.errors import Raised
from mendloop.workers.triage.ordinary.usage import Usage


def ochiai(failing: int, all_failing: int, passing: int) -> float:
    """The Ochiai score of fault localisation: 1 if every failing test and no passing test touches a thing."""
    return failing / math.sqrt(all_failing * (failing + passing))


@lru_cache(maxsize=1)
def _shared_by_bugs(code: Codebase) -> tuple[Usage, Coverage]:
    return Usage(code), Coverage(code.root)


@dataclass(frozen=True)
class Trail:
    code: Codebase
    errors: Sequence[Raised]

    @property
    def usage(self) -> Usage:
        return _shared_by_bugs(self.code)[0]

    @property
    def coverage(self) -> Coverage:
        return _shared_by_bugs(self.code)[1]

    @cached_property
    def failures(self) -> list[Failure]:
        return [error.failure for error in self.errors]

    @cached_property
    def reached(self) -> dict[str, int]:
        """The files that the failing tests import, each with the number of imports on the way."""
        homes = [file for failure in self.failures for file in self.code.homes_of(failure)[:1]]
        tests = [test.file for test in map(self.code.test_of, self.failures) if test]
        frames = [frame.file for failure in self.failures for frame in failure.frames if frame.in_project]
        stated = [failure.file for failure in self.failures if failure.file]
        fixtures = [posixpath.join(posixpath.dirname(file), "conftest.py") for file in tests]
        readable = (file for file in dict.fromkeys([*stated, *fixtures]) if self.code.outline(file).lines)
        return self.code.reach([*homes, *tests, *frames, *readable])

    @cached_property
    def product(self) -> list[str]:
        """The reached files that are not tests."""
        return [file for file in self.reached if not is_test(file)]

    @cached_property
    def distinctive_blocks(self) -> dict[Block, float]:
        """The definitions that the bug's tests lead to, each scored by how well it sets them apart from passing tests.

        One fault often opens several bugs, so half of the score comes from all the run's failures.
        """
        calls = CallGraph([block for file in self.product for block in self.code.outline(file).product])
        passing = calls.callers(self.usage.passing)
        scores: dict[Block, float] = defaultdict(float)
        for failures in (self.failures, self.usage.sampled_failures):
            tests = list(dict.fromkeys(map(self.usage.of_failure, failures)))
            for block, failing in calls.callers(tests).items():
                if failures is self.failures or block in scores:
                    scores[block] += ochiai(failing, len(tests), passing.get(block, 0)) / 2
        return scores

    @cached_property
    def distinctive_words(self) -> dict[str, float]:
        """The words in the ids of the failing tests, scored in the same way as the definitions."""
        scores: dict[str, float] = defaultdict(float)
        for failures in (self.failures, self.usage.sampled_failures):
            for word, failing in Counter(word for failure in failures for word in words_of(failure.id)).items():
                scores[word] += ochiai(failing, len(failures), self.usage.passing_words[word]) / 2
        return scores
