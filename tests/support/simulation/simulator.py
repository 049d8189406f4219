"""Drives the real controller, log, inbox and job folders through a seeded storm, heals everything, and demands rest."""

import os
import random
import shutil
from collections import Counter
from contextlib import ExitStack

from mendloop.daemon.api import inbox
from mendloop.daemon.config import Config
from mendloop.daemon.loop.controller import Controller
from mendloop.daemon.loop.dispatch import Dispatcher
from mendloop.daemon.loop.journal import Journal
from mendloop.events import status
from mendloop.events.log import audit
from mendloop.events.log.lines import Position, read
from mendloop.events.model.facts import HumanActed, ReportSeen
from mendloop.events.model.verdict import Correction
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import ORDER, LeasedOrder
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import try_lock
from support.simulation.promises import Promises
from support.simulation.world import World

STORM_STEPS = 80
HEALING_STEPS = 600
ACTIONS = (
    *("fix", "fix", "answer", "correct", "accept", "accept", "dismiss", "undo", "cancel"),
    *("revert", "revert", "intended", "explain"),
)


def memory_folder():
    """Where syncing costs nothing, if the machine has such a place."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


class Simulation:
    name = "a queue that loses, delays and repeats"

    def __init__(self, seed, scratch):
        self.rng = random.Random(seed)
        self.layout, shared = Layout(scratch / "project"), Layout(scratch / "shared")
        shutil.rmtree(self.layout.root, ignore_errors=True)
        self.layout.store.mkdir(parents=True)
        shared.root.mkdir(exist_ok=True)
        shared.prepare()
        self.layout.blobs.symlink_to(shared.blobs)
        self.world = World(self.rng, shared)
        self.person = self.world.person
        self.now = 1_800_000_000.0
        self.queue, self.running, self.run_lock = [], {}, None
        self.config, self.most_agents = self.draw_config(), 0
        self.promises, self.audited = Promises(self.world), Position()
        self.boot()

    def draw_config(self):
        rng = self.rng
        phases = [{"id": "N1", "check": "unit"}, {"id": "N2", "check": "rest"}]
        repair = {
            "command": "agent",
            "auto": rng.random() < 0.8,
            "rerun": rng.random() < 0.9,
            "land": rng.choice(("auto", "auto", "auto", "ask")),
            "work_in_progress": rng.choice(("repair", "repair", "ask")),
            "parallel": rng.choice((1, 1, 3)),
            "rounds": rng.randint(1, 3),
            "calls_per_hour": rng.choice((2, 20, 20)),
            "cost_per_day": rng.choice((1, 20, 20)),
        }
        plan = {"phase": phases} if rng.random() < 0.5 else {"check": ["unit", "rest"]}
        architect, workspace = {"command": rng.choice((None, "architect"))}, {"parallel": rng.choice((1, 1, 2))}
        tables = {"repair": repair, "architect": architect, "workspace": workspace, "on_save": rng.random() < 0.3}
        return Config.model_validate({**plan, **tables, "search": {"runs": rng.choice((0, 40, 40))}})

    def boot(self):
        self.journal = Journal.open(self.layout, lambda: self.now)
        dispatcher = Dispatcher(self.layout, self, lambda: self.now)
        self.controller = Controller(
            self.journal, dispatcher, self.config, attended=True, look=self.world.look, clock=lambda: self.now
        )

    @property
    def state(self):
        return self.controller.state

    # The queue.

    def send(self, jobs):
        for name, _ in jobs:
            self.queue += [name] * (0 if self.world.chance(0.1) else 2 if self.world.chance(0.1) else 1)

    def waiting(self):
        return None if self.world.chance(0.2) else self.queue

    # What can happen.

    def step(self, *, crash=False):
        unseen = (path for path in list(self.world.reports) if path not in self.state.seen)
        reports = (ReportSeen(files={path: "1:1"}, arrived_at=float(path.partition("@")[2])) for path in unseen)
        if crash:
            self.crash_while_writing(reports)
        else:
            self.controller.step(reports)
            self.controller.dispatch()
        for event in read(self.layout.log, self.audited):
            self.promises.check(event)
        self.promises.check_tree()
        if not crash and status.overall(self.state) == "completed":
            self.promises.check_green(self.state.phases[self.state.policy.plan[-1].id].snapshot)
        if status.is_at_rest(self.state) and not crash:
            self.check_rest()

    def check_rest(self):
        for name in self.state.live:
            bug = self.state.bugs[name]
            assert bug.waiting or status.activity(self.state, bug), f"{name} sits without a stated reason"
        disputed = any(one.disputed for bug in self.state.bugs.values() for one in bug.attempts)
        assert disputed or self.state.trouble.count or not self.promises.unproven(), "an unproven edit was left"

    def crash_while_writing(self, reports):
        journal = self.journal
        for fact in self.controller.facts_of_jobs():
            journal.record(fact)
        if seen := self.world.look(self.state, False):
            journal.record(seen)
        for fact in reports:
            journal.record(fact)
        unwritten = b"".join(journal._lines)
        journal._file.write(unwritten[: self.rng.randint(0, len(unwritten))])
        journal.close()
        self.boot()

    def claim(self):
        if not self.queue:
            return None
        name = self.queue.pop(self.rng.randrange(len(self.queue)))
        folder, held = JobFolder(self.layout.jobs / name), ExitStack()
        if not (folder.order.exists() and held.enter_context(folder.claimed("worker", durable=False))):
            return held.close()
        order = ORDER.validate_json(folder.order.read_bytes())
        if isinstance(order, LeasedOrder):
            self.check_leases([order, *(job[0] for job in self.running.values() if isinstance(job[0], LeasedOrder))])
        self.running[name] = order, folder, held
        self.world.start(name, order, folder)
        self.promises.check_tree()
        assert max(Counter(self.world.calls).values(), default=0) <= 1, "a repair ran twice"
        return None

    def check_leases(self, orders):
        assert sum(order.holds_tree for order in orders) <= 1, "two jobs hold the tree"
        numbers = [order.workspace for order in orders if order.kind in ("check", "search", "repair")]
        assert len(set(numbers)) == len(numbers), "two jobs share a workspace"
        testing = [order.workspace for order in orders if order.kind in ("check", "search")]
        assert None not in testing or len(testing) == 1, "two runs collide"
        self.most_agents = max(self.most_agents, sum(order.kind == "repair" for order in orders))

    def end_job(self, *, dies=False):
        if self.running:
            name = self.rng.choice(list(self.running))
            is_one_of_several = self.running[name][0].kind == "repair" and self.config.repair.parallel > 1
            if is_one_of_several and self.world.chance(0.8):
                return  # it thinks for long enough that another may start
            order, folder, held = self.running.pop(name)
            with held:
                if not dies:
                    folder.finish(self.world.finish(name, order, folder))

    def command(self, action, bug=None, **message):
        correction = Correction(category=self.rng.choice(("impl_bug", "infra_flake"))) if action == "correct" else None
        command = HumanActed(action=action, bug=bug, text="so", correction=correction)
        inbox.post(self.layout, inbox.Message(command=command, **message))

    def person_commands(self):
        if bugs := list(self.state.live if self.rng.random() < 0.8 else self.state.bugs):
            action = self.rng.choice(ACTIONS)
            self.command(action, None if action == "dismiss" and self.world.chance(0.2) else self.rng.choice(bugs))

    def person_tests(self):
        self.world.reports[f"{len(self.world.reports)}@{self.now}"] = self.world.run_tests(
            "report.xml", self.person.tree
        )

    def server_crashes(self):
        self.world.reports[f"{len(self.world.reports)}@{self.now}"] = self.world.crash()

    def toggle_run(self):
        if self.run_lock:
            self.run_lock = self.run_lock.close()
        else:
            self.run_lock = try_lock(self.layout.run_lock)
            self.command("run", mode=self.rng.choice((None, "repair-bridge", "repair-bridge", "run-until-blocked")))

    def reconfigure(self):
        if self.state.tree_is_the_persons:
            self.config = self.draw_config()
            self.controller.configure(self.config)

    def jump(self):
        self.now += self.rng.choice((-5_000, 4_000, 90_000))

    def storm(self):
        happenings = {
            lambda: None: self.rng.choice((40, 150)),
            self.person_commands: 12,
            self.person_tests: 8,
            self.server_crashes: 1,
            self.person.types: 7,
            self.person.stashes_or_pops: 3,
            self.person.switches: 3,
            self.person.commits_all: 3,
            self.person.pulls: 2,
            self.person.rebases: 1,
            lambda: setattr(self.person, "operation", ""): 4,
            lambda: self.end_job(dies=True): 5,
            lambda: self.step(crash=True): 4,
            self.toggle_run: 4,
            self.queue.clear: 3,
            lambda: setattr(self.world, "port_taken", self.rng.random() < 0.4): 3,
            lambda: self.command("resume" if self.state.paused else self.rng.choice(("pause", "resume"))): 2,
            self.reconfigure: 1,
            self.jump: 1,
        }
        self.person_tests()
        for _ in range(STORM_STEPS):
            self.now += self.rng.choice((0.01, 0.5, 3))
            self.claim()
            self.rng.choices(list(happenings), list(happenings.values()))[0]()
            if self.rng.random() < 0.7:
                self.end_job()
            if self.rng.random() < 0.85:
                self.step()

    def settle(self):
        for _ in range(HEALING_STEPS):
            self.now += 2
            self.claim()
            self.end_job()
            self.step()
            if status.is_at_rest(self.state) and not self.running:
                return
        raise AssertionError("it never came to rest")

    def heal(self):
        self.world.healed, self.world.port_taken, self.person.operation = True, False, ""
        if self.run_lock:
            self.toggle_run()
        self.settle()
        self.command("resume")
        self.settle()
        for name in self.state.live:
            assert self.state.bugs[name].waiting, f"{name} is stuck, and nobody was asked"
        # A person settles every disputed edit, mends the rest by hand, and runs the phases.
        for _ in range(3):
            for action in ("undo", "dismiss"):
                for attempt in self.state.unproven_in_tree():
                    self.command(action, attempt.request.bug)
                    self.settle()
            self.person.mends_everything()
            self.run_lock = try_lock(self.layout.run_lock)
            self.command("run", mode="run-until-blocked")
            self.settle()
            self.toggle_run()
            self.settle()
            if status.overall(self.state) == "completed":
                return
            for bug in [bug for bug in self.state.live_here() if bug.tests in (["new:1"], ["log:1"])]:
                self.command("dismiss", bug.id)  # its test has gone, and no check ever saw it fail
        raise AssertionError(f"a mended project is not completed: {status.summary(self.state)}")

    def close(self):
        for _, _, held in self.running.values():
            held.close()
        if self.run_lock:
            self.run_lock.close()
        self.journal.close()


def simulate(seed, scratch):
    """Raises AssertionError if a promise was broken. Returns the log."""
    simulation = Simulation(seed, scratch)
    try:
        simulation.storm()
        simulation.heal()
        simulation.promises.check_at_rest()
        assert audit.verify(simulation.layout.log).replay.state == simulation.state, "the replay gives another state"
    finally:
        simulation.close()
    return simulation.layout.log
