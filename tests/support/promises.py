"""What must hold of any log. This reads the events and the pretend project, and shares no code with the rules."""

from collections import Counter

from support.world import MODULES, TESTS


class Promises:
    def __init__(self, world):
        self.world = world
        self.policy = self.run = self.fact = self.paused = None
        self.repair = None
        self.spent, self.seen, self.read = Counter(), Counter(), Counter()
        self.calls, self.requests, self.consents = [], {}, set()
        self.doubtful = {}  # the files in which an agent cheated, by bug, until a person has accepted that

    def check(self, event):
        if not hasattr(event, "rule"):
            self.fact = event
        self.requests[event.seq] = event
        getattr(self, f"on_{event.type}", lambda event: None)(event)

    def on_configured(self, event):
        self.policy = event.policy

    def on_human_acted(self, event):
        if event.refused:
            return
        if event.action in ("run", "end_run"):
            self.run = event.policy
        if event.action in ("pause", "resume"):
            self.paused = event.action == "pause"
        if event.action in ("fix", "answer"):
            self.spent[event.bug] = 0
        if event.action == "fix":
            self.consents.add(event.bug)
        if event.action == "accept":
            self.doubtful.clear()

    def on_report_seen(self, event):
        self.seen.update(event.files.keys())

    def on_report_read(self, event):
        self.read.update(self.requests[event.job].paths)

    def on_repair_requested(self, event):
        policy, now = self.run or self.policy, event.at.timestamp()
        assert not self.repair, "two repairs at once"
        assert not self.paused, "a repair began during a pause"
        assert event.bug in self.consents or (policy.auto and policy.mode == "repair-bridge"), "no consent"
        self.repair = event
        self.spent[event.bug] += event.role == "agent"
        assert self.spent[event.bug] <= policy.rounds, "more rounds than the budget"
        self.calls = [at for at in self.calls if abs(now - at) < 3600] + [now]
        assert len(self.calls) <= policy.calls_per_hour, "more calls than the budget"

    def on_repair_finished(self, event):
        if not event.called:
            self.spent[self.repair.bug] -= self.repair.role == "agent"
            self.calls.pop()
        for file in event.changed:
            if self.world.snapshots[event.after][file] in ("trick", "gutted"):
                self.doubtful[file] = self.repair.bug
        self.repair = None

    def on_job_failed(self, event):
        if (job := self.requests[event.job]).type == "survey_requested" and not job.tries_left:
            self.repair = None  # its worker is dead, and a person is asked what it left

    def on_revert_finished(self, event):
        if self.requests[event.job].purpose == "set_aside" and TESTS in event.files:
            self.doubtful.pop(TESTS, None)  # only `accept` puts that back

    def on_round_judged(self, event):
        if event.outcome == "void" or (event.outcome == "accepted" and event.round):
            self.spent[event.bug] = max(self.spent[event.bug] - 1, 0) if event.outcome == "void" else 0

    def on_bug_closed(self, event):
        if event.reason == "fixed":
            tree = self.checked_tree()
            assert not any(
                tree[file] in ("trick", "gutted") for file, bug in self.doubtful.items() if bug == event.bug
            ), "fixed on a trick"
            assert tree[TESTS] == "whole" or TESTS not in self.doubtful, "fixed on gutted tests"
            request = self.requests[self.fact.job]
            opened = next(e for e in self.requests.values() if e.type == "bug_opened" and e.bug == event.bug)
            module = opened.summary.split()[0]
            checked = MODULES if "rest" in request.commands else MODULES[:2]
            assert module not in checked or tree[module] in ("good", "trick") or tree[TESTS] == "gutted", "not fixed"

    def on_phase_completed(self, event):
        tree = self.checked_tree()
        assert not any(run.red for run in self.fact.runs), "completed on a red check"
        assert not any(tree[file] in ("trick", "gutted") for file in self.doubtful), "completed on a faked pass"

    def checked_tree(self):
        assert self.fact.type == "check_finished" and not self.fact.moved, "green without a check"
        return self.world.snapshots[self.fact.tree]

    def check_at_rest(self):
        assert self.seen == Counter(self.world.reports.keys()), "a report was lost or taken twice"
        failed = {p for e in self.requests.values() if e.type == "read_requested" and not e.tries_left for p in e.paths}
        assert all(self.read[path] == 1 or path in failed for path in self.seen), "a report was not read exactly once"
