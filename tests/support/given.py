"""Given facts, which decisions follow? A log in memory, for tests of the rules."""

from datetime import UTC, datetime

from mendloop.events.commands import refusal
from mendloop.events.evolve import evolve
from mendloop.events.log.lines import Position, seal
from mendloop.events.model.cause import Cause
from mendloop.events.model.facts import (
    CheckFinished,
    ClockTicked,
    Configured,
    Group,
    HumanActed,
    JobFailed,
    LandFinished,
    Observation,
    PassesFound,
    RepairFinished,
    ReportRead,
    ReportSeen,
    RevertFinished,
    SearchFinished,
    TreeSeen,
    TriageFinished,
)
from mendloop.events.model.judgement import AgentSeen
from mendloop.events.model.policy import Policy
from mendloop.events.model.reply import Findings, Reply
from mendloop.events.model.snapshot import Change, Patch, Proof
from mendloop.events.model.state import State
from mendloop.events.model.verdict import Assessment, Verdict
from mendloop.events.rules import RULES_VERSION, decide


def observed(failing, source="pytest"):
    """Tests that start with the same letter share a cause."""
    letters = dict.fromkeys(test[0] for test in failing)
    groups = [Group(fingerprint=c, summary=f"{c} is wrong", tests=[t for t in failing if t[0] == c]) for c in letters]
    return Observation(blob=f"run of {failing}"[:60], source=source, red=bool(failing), total=9, groups=groups)


def cause(*tests, kind="change", key="hunks", **fields):
    change = {"key": key, "snapshot": "t", "without": "old", "stands_alone": True} if kind == "change" else {}
    return Cause(kind=kind, why=f"It is {kind}.", tests=tests, **change | fields)


class Given:
    """Each method records one fact, and returns the rules that then decided something."""

    def __init__(self, **policy):
        self.state, self.position, self.lines = State(), Position(), []
        self.now = 1_800_000_000.0
        defaults = {"check": ["pytest"], "agent": True, "auto": True, "mode": "repair-bridge"}
        self.fact(Configured(policy=Policy(**defaults | policy), rules_version=RULES_VERSION))
        self.sees(content="t", branch="main")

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
        return self.bug(name).reason

    def sees(self, **tree):
        return self.fact(TreeSeen(tree=self.state.tree.model_copy(update=tree)))

    def saves(self, content):
        return self.fact(TreeSeen(tree=self.state.tree.model_copy(update={"content": content}), saved=True))

    def outcome(self, event, passed=()):
        if passed:
            self.fact(PassesFound(job=event.job, tests=passed))
        return self.fact(event)

    def job(self, kind):
        return next(job for job in self.state.jobs.values() if job.type == f"{kind}_requested")

    def report(self, *failing, passed=(), age=0, **fields):
        self.fact(ReportSeen(files={"r.xml": str(self.now)}, arrived_at=self.now - age))
        run = observed(failing, "r.xml").model_copy(update=fields)
        return self.outcome(ReportRead(job=self.job("read").seq, run=run), passed)

    def verdict(self, category="impl_bug", confidence=0.8, **fields):
        job = self.job("triage")
        verdict = Verdict(root_cause="a cause", category=category, confidence=confidence, evidence=(), **fields)
        found = {case.bug: Assessment(verdict=verdict) for case in job.cases if case.bug and case.record}
        return self.fact(TriageFinished(job=job.seq, assessments=found))

    def check(self, *failing, skipped=(), **fields):
        job, tree = self.job("check"), self.state.tree
        passed = [t.test for t in self.state.targets() if t.test not in (*failing, *skipped)]
        runs = [observed(failing if command == job.commands[0] else (), command) for command in job.commands]
        fields = {"tree": job.snapshot or tree.content, "branch": tree.branch, "runs": runs} | fields
        return self.outcome(CheckFinished(job=job.seq, **fields), passed if fields["runs"] else ())

    def search(self, *causes):
        return self.fact(SearchFinished(job=self.job("search").seq, causes=causes))

    def patch(self, *files, candidate=None, findings=Findings(), **fields):  # noqa: B008
        base, candidate = self.job("repair").base, candidate or f"c{self.state.seq}{files}"
        return Patch(base=base, candidate=candidate, files=files or ["a.py"], blob="", findings=findings, **fields)

    def repair(self, reply=(), patch=None, **fields):
        said = {"status": "applied", "summary": "mended", "changed_files": ["a.py"]}
        patch = patch or self.patch()
        fields = {
            "whole": patch,
            "fix": patch,
            "reply": None if reply is None else Reply(**said | dict(reply)),
        } | fields
        return self.fact(RepairFinished(job=self.job("repair").seq, **fields))

    def land(self, **fields):
        """With no fields, the patch is written."""
        job = self.job("land")
        if not fields and job.write != "never":
            change = Change(before=self.state.tree.content, after=job.patch.candidate, files=job.patch.files)
            self.sees(content=change.after)
            fields = {"change": change}
        return self.fact(LandFinished(job=job.seq, **fields))

    def revert(self, **fields):
        job = self.job("revert")
        if job.changes and not fields:
            self.sees(content=job.changes[0].before)
        return self.fact(RevertFinished(job=job.seq, **fields))

    def dies(self, kind):
        return self.fact(JobFailed(job=self.job(kind).seq, error="its worker died"))

    def person(self, action, bug=None, **fields):
        command = HumanActed(action=action, bug=bug, **fields)
        assert not refusal(self.state, command)
        return self.fact(command)

    def agent_is(self, moment):
        return self.fact(AgentSeen(conversation="c", agent="Codex", moment=moment, base=self.state.tree.content))

    def later(self, seconds):
        self.now += seconds
        return self.fact(ClockTicked())

    def watching(self):
        """Up to a green check that has proven the workspace."""
        self.saves("green")
        self.check(proof=Proof(works=True, why="so", commands=["pytest"]))
        assert self.state.is_green
        return self

    def crashed(self):
        """Up to the check of a patch for a server's crash together with the agent's new test."""
        self.report("log: crash", format="log")
        self.verdict()
        assert "first_round" in self.check(skipped=["log: crash"])
        self.repair(with_tests=self.patch("a.py", "test_a.py"))
        assert "verify_new_tests" in self.check(skipped=["log: crash"])
        return self

    def repairing(self, *tests):
        """Up to the first call of the agent."""
        self.report(*tests)
        self.verdict()
        assert "first_round" in self.check(*tests)
        return self

    def proven(self, *tests, **repair):
        """Up to the judgement that a patch is right."""
        self.repairing(*tests).repair(**repair)
        self.check()
        self.check(*tests)
        return self

    def fixed(self, *tests):
        self.proven(*tests).land()
        assert "close_fixed" in self.check()
        return self

    def live(self, *tests):
        """Up to the first call of the agent, in a project whose copies prove nothing."""
        self.report(*tests)
        self.verdict()
        self.check(runs=(), proof=Proof(works=False, why="so", commands=["pytest"]))
        assert "first_round" in self.check(*tests)
        return self
