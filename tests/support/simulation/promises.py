"""What must hold of any log. This reads the events and the pretend project, and shares no code with the rules."""

from collections import Counter

from support.simulation.person import MODULES, TESTS
from support.simulation.world import is_agents, kind


class Promises:
    def __init__(self, world):
        self.world = world
        self.policy = self.run = self.fact = self.paused = None
        self.spent, self.seen, self.read = Counter(), Counter(), Counter()
        self.calls, self.requests, self.consents = [], {}, set()
        self.checks, self.passes = [], {}
        self.tests, self.branches, self.meant, self.causes = {}, {}, {}, {}
        self.closed = set()  # bugs
        self.accepted = set()  # attempts
        self.landed = set()  # the agents' texts that count: proven, or left to the person by their `dismiss`
        self.written = {}  # by attempt, the agent's texts that it has put in the tree

    def check(self, event):
        if not hasattr(event, "rule"):
            self.fact = event
        self.requests[event.seq] = event
        getattr(self, f"on_{event.type}", lambda event: None)(event)

    def on_configured(self, event):
        self.policy = event.policy

    def on_human_acted(self, event):
        if event.action == "dismiss" and event.bug and event.refused:
            assert event.bug in self.closed, f"dismiss refused: {event.refused}"
        if event.refused:
            return
        if event.action in ("run", "end_run"):
            self.run = event.policy
        if event.action in ("pause", "resume"):
            self.paused = event.action == "pause"
        if event.action in ("fix", "answer", "revert", "intended"):
            self.spent[event.bug] = 0
        if event.action in ("fix", "intended"):
            self.consents.add(event.bug)
        if event.action in ("revert", "intended"):
            self.meant[event.bug] = event.action
        if event.action == "accept":
            self.accepted.add(max(seq for seq, e in self.requests.items() if self.is_repair_of(e, event.bug)))

    @staticmethod
    def is_repair_of(event, bug):
        return event.type == "repair_requested" and event.bug == bug

    def on_report_seen(self, event):
        self.seen.update(event.files.keys())

    def on_report_read(self, event):
        self.read.update(self.requests[event.job].paths)

    def on_bug_opened(self, event):
        self.tests[event.bug], self.branches[event.bug] = event.tests, event.failure.branch

    def on_cause_found(self, event):
        self.causes[event.bug] = event.cause

    def on_bug_moved(self, event):
        self.branches[event.bug] = event.branch

    def on_repair_requested(self, event):
        policy, now = self.run or self.policy, event.at.timestamp()
        assert not self.paused, "a repair began during a pause"
        assert (event.role == "tests") == (self.meant.get(event.bug) == "intended"), "an intended change was mended"
        if event.role == "revert":
            assert self.meant.get(event.bug) == "revert", "a change was taken back unasked"
            self.accepted.add(event.seq)
            return
        assert event.bug in self.consents or (policy.auto and policy.mode == "repair-bridge"), "no consent"
        assert not (event.holds_tree and policy.land == "ask"), "saves were forwarded without asking"
        self.spent[event.bug] += event.role != "architect"
        assert self.spent[event.bug] <= policy.rounds, "more rounds than the budget"
        self.calls = [at for at in self.calls if abs(now - at) < 3600] + [now]
        assert len(self.calls) <= policy.calls_per_hour, "more calls than the budget"

    def on_repair_finished(self, event):
        if not event.called:
            self.calls.pop()
        self.note_written(event.job, event.left_in_tree)

    def on_revert_finished(self, event):
        self.note_written(self.requests[event.job].attempt, event.left_in_tree)

    def on_land_finished(self, event):
        self.note_written(self.requests[event.job].attempt, [event.change] if event.change else [])

    def note_written(self, attempt, changes):
        texts = {self.world.snapshots[change.after][name] for change in changes for name in change.files}
        self.written.setdefault(attempt, set()).update(texts)

    def on_passes_found(self, event):
        self.passes[event.job] = set(event.tests)

    def on_check_requested(self, event):
        assert not (event.saved_since and (self.paused or event.holds_tree)), "a save began a run that it may not"

    def on_check_finished(self, event):
        self.checks.append((self.requests[event.job], event))

    def on_round_judged(self, event):
        attempt = self.requests[event.attempt]
        if event.outcome in ("void", "accepted") and attempt.role in ("agent", "tests"):
            self.spent[event.bug] = max(self.spent[event.bug] - 1, 0)
        if event.outcome == "accepted" and attempt.role == "agent" and attempt.targets:
            own = [(request, result) for request, result in self.checks if request.attempt == attempt.seq]
            controls = (result for request, result in own if request.purpose == "control")
            was_written_by_agent = any(
                e.type == "repair_finished" and e.job == attempt.seq and e.left_in_tree for e in self.requests.values()
            )
            in_tree_already = attempt.seq in self.accepted and (was_written_by_agent or self.written.get(attempt.seq))
            assert in_tree_already or any(r.failing() & set(attempt.targets) for r in controls), (
                "proven without a control"
            )

    def on_land_requested(self, event):
        attempt, tree = self.requests[event.attempt], self.world.snapshots[event.patch.candidate]
        assert event.branch == self.branches[event.bug], "a patch went to another branch"
        if event.write == "never" or event.attempt in self.accepted:
            return
        assert attempt.land == "auto" and attempt.role != "tests", "a patch landed without asking"
        assert TESTS not in event.patch.files, "a change to the tests reached the tree"
        assert not any(kind(tree[name]) == "trick" for name in event.patch.files), "a trick reached the tree"
        if event.rule != "try_in_tree" and attempt.role == "agent":
            checked = [request for request, result in self.checks if result.tree == event.patch.candidate]
            assert any(request.attempt == event.attempt for request in checked), "an unchecked patch landed"

    def on_revert_requested(self, event):
        for attempt in event.attempts:
            moves = [e for e in self.requests.values() if e.type == "attempt_moved" and e.attempt == attempt]
            landed = [move.stage for move in moves][-1:] == ["landed"]
            assert not landed or any(move.rule == "undo_patch" for move in moves), "a fix was taken back unasked"

    def on_attempt_moved(self, event):
        if event.stage == "landed" or event.disown:
            self.landed |= self.written.get(event.attempt, set())

    def on_bug_resumed(self, event):
        self.closed.discard(event.bug)

    def on_bug_closed(self, event):
        self.closed.add(event.bug)
        if event.same_as:
            assert self.causes[event.bug].key == self.causes[event.same_as].key, "a bug follows another cause"
        if event.reason != "fixed":
            return
        request = self.requests[self.fact.job]
        assert self.fact.type == "report_read" or request.workspace is None, "fixed without a run in the person's tree"
        failing = self.fact.failing() if self.fact.type == "check_finished" else set()
        targets = self.requests[request.attempt].targets if getattr(request, "attempt", None) else ()
        assert failing.isdisjoint(targets or self.tests[event.bug]) or not targets, "fixed while its tests fail"

    def on_phase_completed(self, event):
        whole = (result for request, result in self.checks if request.purpose != "save")
        results = [result for result in whole if result.tree == event.snapshot and not result.moved]
        assert results and any(result.green for result in results), "completed without a green check"

    def unproven(self):
        person = self.world.person
        return {text for text in person.tree.values() if is_agents(text)} - self.landed - person.carried

    def check_tree(self):
        for name, file in self.world.person.files.items():
            assert is_agents(file.text) or file.text == file.typed, f"the person's work on {name} was lost"

    def check_green(self, snapshot):
        tree = self.world.person.tree
        assert tree == self.world.snapshots[snapshot], "a green is of another tree"
        failing = [test for test, passes in self.world.outcomes(tree).items() if not passes and test != "port:1"]
        assert not failing, f"a false green: {failing} fail"
        assert not self.unproven(), "green beside an unproven edit"
        for name in (*MODULES, TESTS):
            assert kind(tree[name]) not in ("trick", "gutted") or self.accepted, "green on a faked pass"

    def check_at_rest(self):
        assert self.seen == Counter(self.world.reports.keys()), "a report was lost or taken twice"
        failed = {p for e in self.requests.values() if e.type == "read_requested" and not e.tries_left for p in e.paths}
        assert all(self.read[path] == 1 or path in failed for path in self.seen), "a report was not read exactly once"
