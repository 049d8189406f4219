"""Given facts, which decisions follow? A log in memory, for tests of the rules."""

from datetime import UTC, datetime

from mendloop.events.log.lines import Position, seal
from mendloop.events.model.policy import Policy
from mendloop.events.model.reply import Reply
from mendloop.events.model.verdict import Assessment, Verdict
from mendloop.events.commands import refusal
from mendloop.events.evolve import evolve
from mendloop.events.model.facts import (
    CheckFinished,
    ClockTicked,
    Configured,
    Group,
    HumanActed,
    Observation,
    RepairFinished,
    ReportRead,
    ReportSeen,
    RevertFinished,
    TriageFinished,
)
from mendloop.events.rules import RULES_VERSION, decide
from mendloop.events.model.state import State


def observed(failing, source="pytest"):
    """Tests that start with the same letter share a cause."""
    letters = dict.fromkeys(test[0] for test in failing)
    groups = [Group(fingerprint=c, summary=f"{c} is wrong", tests=[t for t in failing if t[0] == c]) for c in letters]
    return Observation(blob=f"run of {failing}"[:60], source=source, red=bool(failing), total=9, groups=groups)


class Given:
    """Each method records one fact, and returns the rules that then decided something."""

    def __init__(self, **policy):
        self.state, self.position, self.lines = State(), Position(), []
        self.now = 1_800_000_000.0
        defaults = {"check": ["pytest"], "agent": True, "auto": True, "mode": "repair-bridge"}
        self.fact(Configured(policy=Policy(**defaults | policy), rules_version=RULES_VERSION))

    def fact(self, event):
        self.now += 0.01
        rules = []
        while event:
            sealed, line = seal(event, self.position, datetime.fromtimestamp(self.now, UTC))
            evolve(self.state, sealed)
            self.lines.append(line)
            if event := decide(self.state):
                rules.append(event.rule)
        return rules

    def bug(self, name="B1"):
        return self.state.bugs[name]

    def reason(self, name="B1"):
        bug = self.bug(name)
        return bug.closed or (bug.waiting and bug.waiting.reason)

    def job(self, kind):
        return next(job for job in self.state.jobs.values() if job.type == f"{kind}_requested")

    def report(self, *failing, passed=(), age=0):
        self.fact(ReportSeen(files={"r.xml": str(self.now)}, arrived_at=self.now - age))
        return self.fact(ReportRead(job=self.job("read").seq, run=observed(failing, "r.xml"), passed=passed))

    def verdict(self, category="impl_bug", confidence=0.8, **fields):
        job = self.job("triage")
        verdict = Verdict(root_cause="a cause", category=category, confidence=confidence, evidence=(), **fields)
        found = {case.bug: Assessment(verdict=verdict) for case in job.cases if case.bug and case.record}
        return self.fact(TriageFinished(job=job.seq, assessments=found))

    def check(self, *failing, skipped=(), **fields):
        passed = [t.test for t in self.state.targets() if t.test not in (*failing, *skipped)]
        fields = {"tree": "t", "runs": [observed(failing)], "passed": passed} | fields
        return self.fact(CheckFinished(job=self.job("check").seq, **fields))

    def repair(self, reply=(), **fields):
        said = {"status": "applied", "summary": "mended", "changed_files": ["a.py"]}
        tree = {"before": "t", "after": f"t{self.now}", "changed": ["a.py"], "named": ["a.py"] * (reply is not None)}
        answer = None if reply is None else Reply(**said | dict(reply))
        fields = {**tree, "total_patch": str(self.now), "reply": answer} | fields
        return self.fact(RepairFinished(job=self.job("repair").seq, **fields))

    def revert(self, **fields):
        return self.fact(RevertFinished(job=self.job("revert").seq, safety="s", after="t", **fields))

    def person(self, action, bug=None, **fields):
        command = HumanActed(action=action, bug=bug, **fields)
        assert not refusal(self.state, command)
        return self.fact(command)

    def later(self, seconds):
        self.now += seconds
        return self.fact(ClockTicked())

    def repairing(self, *tests):
        """Up to the first call of the agent."""
        self.report(*tests)
        self.verdict()
        assert "first_round" in self.check(*tests)
        return self
