import random
import statistics

import pytest

from mendloop.workers.cause.narrowing import Narrowing


def search(count, culprits, pairs=(), weight=lambda piece: 1):
    """The test passes once all culprits are taken back. It breaks in another way if a pair is parted."""
    tried = set()

    def outcome(taken_back):
        tried.add(frozenset(taken_back))
        if any((one in taken_back) != (other in taken_back) for one, other in pairs):
            return "failed_otherwise"
        return "passed" if set(culprits) <= set(taken_back) else "failed"

    found = Narrowing(range(count), weight, outcome).smallest()
    return set(found), len(tried - {frozenset(), frozenset(range(count))})


@pytest.mark.parametrize("culprit", range(0, 64, 9))
def test_one_hunk_of_64_takes_seven_runs_at_most(culprit):
    found, runs = search(64, [culprit])
    assert (found, runs <= 7) == ({culprit}, True)


def test_a_likely_hunk_is_found_in_one_run():
    assert search(64, [40], weight=lambda piece: 100 if piece == 40 else 1) == ({40}, 1)


def test_hunks_that_are_needed_together_are_all_found():
    assert search(40, [3, 17, 31])[0] == {3, 17, 31}
    assert search(40, [3], pairs=[(3, 30)])[0] == {3, 30}


def test_hunks_that_depend_on_each_other_are_not_blamed():
    rng, results = random.Random(1), []
    for _ in range(200):
        culprit, *others = rng.sample(range(32), 5)
        found, runs = search(32, [culprit], pairs=[others[:2], others[2:]])
        assert found == {culprit}
        results.append(runs)
    assert statistics.median(results) <= 12
