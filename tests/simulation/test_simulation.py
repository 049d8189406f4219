import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from mendloop.daemon.loop.dispatch import Dispatcher
from mendloop.events.model.attempt import Attempt
from mendloop.events.model.state import State
from mendloop.events.rules import gate, holds, limits
from mendloop.events.rules.trial import Trial
from mendloop.workers.jobs.folder import JobFolder
from support.simulation.simulator import Simulation, memory_folder, simulate
from support.simulation.world import World


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(dir=memory_folder()) as folder:
        yield Path(folder)


@pytest.mark.parametrize("first", range(0, 100, 25))
def test_every_promise_holds_through_a_storm(first, scratch):
    for seed in range(first, first + 25):
        assert simulate(seed, scratch).stat().st_size


def test_several_agents_are_at_work_at_once_in_some_storms(scratch):
    def most_agents(seed):
        with closing(Simulation(seed, scratch)) as simulation:
            simulation.storm()
            return simulation.most_agents

    assert any(most_agents(seed) > 1 for seed in range(100))


def without(table, rule):
    return {name: other for name, other in table.items() if name != rule}


def run_again_when_dead(self, progress=JobFolder.progress):
    if progress(self) == "died":
        self.claim.unlink()
    return progress(self)


def is_completed_for_good(state, phase):
    return phase in state.phases and state.phases[phase].stage == "completed"


def overwrite(world, steps):
    return world.person.tree | {name: world.snapshots[new][name] for _, new, files in steps for name in files}, ()


PLANTED = {
    "a dead repair is run again": (JobFolder, "progress", run_again_when_dead, "ran twice"),
    "lost jobs are not sent again": (Dispatcher, "_lost", lambda *_: [], "never came to rest"),
    "rounds are not counted": (holds, "HOLDS", without(holds.HOLDS, "rounds_spent"), "more rounds"),
    "calls are not counted": (limits, "budget_spent", lambda state: "", "more calls"),
    "tricks are let through": (gate, "REPLY", without(gate.REPLY, "shows_a_trick"), "a trick reached"),
    "there is no control": (Trial, "fails_without_patch", True, "without a control"),
    "a green outlives its tree": (State, "is_completed", is_completed_for_good, "another tree"),
    "a failed trial stays": (Attempt, "is_unproven_in_tree", False, "unproven edit"),
    "a write ignores the person's edits": (World, "merge", overwrite, "was lost"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_caught(name, scratch, monkeypatch):
    owner, attribute, bug, complaint = PLANTED[name]
    monkeypatch.setattr(owner, attribute, bug)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(300):
            simulate(seed, scratch)
