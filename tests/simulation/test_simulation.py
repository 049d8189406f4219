import tempfile
from pathlib import Path

import pytest

from mendloop.daemon.loop.dispatch import Dispatcher
from mendloop.events.rules import gate, holds, limits
from mendloop.events.model.state import State
from mendloop.workers.jobs.folder import JobFolder
from support.simulation.simulator import memory_folder, simulate

RARE = {
    "the check changes while a patch waits, and undo conflicts": 3807,
    "a trick is given up while another bug's edit covers it, and that edit is undone": 18865,
    "a person accepts the change to the tests that another bug's agent makes too": 54291,
    "an accepted trick is removed, and a later round brings it back": 56805,
    "every survey of an interrupted repair dies": 72895,
    "a person takes an accepted trick out, and the agent writes it again": 86395,
}


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(dir=memory_folder()) as folder:
        yield Path(folder)


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_every_promise_holds_through_a_storm(first, scratch):
    for seed in range(first, first + 50):
        assert simulate(seed, scratch).stat().st_size


@pytest.mark.parametrize("seed", RARE.values(), ids=RARE)
def test_a_rare_storm_is_weathered(seed, scratch):
    assert simulate(seed, scratch).stat().st_size


def without(table, rule):
    return tuple(other for other in table if other is not rule)


def run_again_when_dead(self, progress=JobFolder.progress):
    if progress(self) == "died":
        self.claim.unlink()
    return progress(self)


PLANTED = {
    "a dead repair is run again": (JobFolder, "progress", run_again_when_dead, "ran twice"),
    "lost jobs are not sent again": (Dispatcher, "_lost", lambda *_: [], "never came to rest"),
    "rounds are not counted": (holds, "HOLDS", without(holds.HOLDS, holds.rounds_spent), "more rounds"),
    "calls are not counted": (limits, "budget_spent", lambda state: "", "more calls"),
    "tricks are let through": (gate, "GATE", without(gate.GATE, gate.shows_a_trick), "fixed on|faked|holds the tree"),
    "unaccepted edits are ignored": (
        State,
        "fresh_check",
        property(lambda state: state.check),
        "faked|without a check",
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_caught(name, scratch, monkeypatch):
    owner, attribute, bug, complaint = PLANTED[name]
    monkeypatch.setattr(owner, attribute, bug)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(300):
            simulate(seed, scratch)
