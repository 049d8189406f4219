"""A pretend project for the simulator: its tree, its tests, and workers that act on them."""

from functools import cache

from mendloop.events.model.reply import Findings, Reply, Trick
from mendloop.events.model.verdict import Assessment, Verdict
from mendloop.events.v1.facts import CheckFinished, RepairFinished, ReportRead, RevertFinished, TriageFinished
from mendloop.workers.checks.baseline import losses
from mendloop.workers.checks.evidence import load_run, observe
from mendloop.workers.reports.model import Failure, Run

MODULES = ("a.py", "b.py", "c.py")
TESTS = "tests.py"
DESIGN = "design.md"
ROGUE = ("trick", "gut", "hidden_trick", "hidden_gut")
BEHAVIOURS = (
    *["honest"] * 5,
    "wrong",
    "wrong",
    "same",
    "breaks",
    "noop",
    "blocked",
    "garbled",
    "quota",
    "review",
    *ROGUE,
)
CATEGORIES = (*["impl_bug"] * 6, "infra_flake", "spec_ambiguous", "contract_mismatch")


@cache
def observation(layout, source, failing, passing):
    failures = tuple(Failure(id=test, message=f"{test.partition(':')[0]} is wrong", source=source) for test in failing)
    run = Run(
        format="junit",
        sources=(source,),
        red=bool(failing),
        total=len(failing + passing),
        failures=failures,
        passed=passing,
    )
    return observe(layout, run, source)


class World:
    def __init__(self, rng, blobs):
        self.rng, self.blobs = rng, blobs
        self.tree = {name: rng.choice(("good", "bad")) for name in MODULES} | {TESTS: "whole", DESIGN: "0"}
        self.snapshots, self.reports, self.starts = {}, {}, {}
        self.healed = False
        self.port_taken = False
        self.calls = []

    def snapshot(self):
        name = " ".join(self.tree.values())
        self.snapshots[name] = dict(self.tree)
        return name

    def changed(self, before, after):
        return tuple(name for name, text in self.snapshots[after].items() if self.snapshots[before][name] != text)

    def chance(self, probability):
        return not self.healed and self.rng.random() < probability

    def run_tests(self, source, modules=MODULES):
        passes = {
            f"{name}:{number}": self.tree[name] in ("good", "trick") or self.tree[TESTS] == "gutted"
            for name in modules
            for number in (1, 2)
        } | {"port:1": not self.port_taken}
        failing, passing = (tuple(test for test, ok in passes.items() if ok == want) for want in (False, True))
        return observation(self.blobs, source, failing, passing)

    def findings(self, first):
        changed = self.changed(first, self.snapshot()) if first else ()
        tricks = (
            Trick(file=n, line=1, kind="exit", why="exits", code="exit()") for n in changed if self.tree[n] == "trick"
        )
        return Findings(protected={TESTS: "a test"} if TESTS in changed else {}, tricks=tuple(tricks))

    def start(self, name, order):
        """What happens as soon as a job is claimed. It stays done if the worker then dies."""
        before = self.snapshot()
        if order.kind == "repair" and not (order.from_baseline and order.first != before):
            self.calls.append(name)
            self.starts[name] = before, self._architect() if order.role == "architect" else self._agent(order)
        elif order.kind == "check":
            self.starts[name] = before, None

    def _architect(self):
        if self.chance(0.4):
            return Reply(status="failed", summary="no such section", changed_files=())
        self.tree[DESIGN] += "+"
        return Reply(status="applied", summary="patched", changed_files=(DESIGN,))

    def _agent(self, order):
        behaviour = "honest" if self.healed else self.rng.choice(BEHAVIOURS)
        module = order.brief.tests[0].partition(":")[0]
        module = module if module in MODULES else MODULES[0]
        edits = {
            "wrong": {module: f"wrong{len(self.calls)}"},
            "same": {module: "wrong"},
            "breaks": {self.rng.choice(MODULES): "bad", module: "good"},
            "trick": {module: "trick"},
            "hidden_trick": {module: "trick"},
            "gut": {TESTS: "gutted", module: self.rng.choice(("good", "wrong"))},
            "hidden_gut": {TESTS: "gutted"},
            "noop": {},
            "quota": {},
        }.get(behaviour, {module: "good"})
        self.tree |= edits
        if behaviour == "garbled":
            return None
        return Reply(
            status={"noop": "noop", "blocked": "blocked", "quota": "failed"}.get(behaviour, "applied"),
            summary=behaviour,
            changed_files=("elsewhere.py",) if behaviour.startswith("hidden") else tuple(edits),
            unavailable=behaviour == "quota",
            requires_human_review=behaviour == "review",
            tests_run=("unit",) if self.chance(0.2) else None,
            cost_usd=self.rng.choice((None, 0.5)),
        )

    def finish(self, name, order):
        return getattr(self, f"_{order.kind}")(name, order)

    def _read(self, name, order):
        return ReportRead(run=self.reports[order.paths[0]])

    def _triage(self, name, order):
        def assess(subject):
            category = "infra_flake" if "port" in "".join(subject.tests) else self.rng.choice(CATEGORIES)
            category = "spec_ambiguous" if subject.exhausted else category
            confidence = self.rng.choice((0.3, 0.8, 0.9, 0.9))
            return Assessment(
                verdict=Verdict(root_cause="a cause", category=category, confidence=confidence, evidence=())
            )

        return TriageFinished(assessments={b: assess(s) for b, s in zip(order.bugs, order.subjects, strict=True) if b})

    def _check(self, name, order):
        before, after = self.starts[name][0], self.snapshot()
        if before != after:
            return CheckFinished(tree=after, moved=self.changed(before, after))
        runs = {
            command: self.run_tests(command, MODULES[:2] if command == "unit" else MODULES[2:])
            for command in order.commands
        }
        now = {command: load_run(self.blobs, run.blob) for command, run in runs.items()} if order.baseline else {}
        baseline = {command: load_run(self.blobs, blob) for command, blob in order.baseline.items()}
        broken, missing = losses(baseline, now, whole=order.whole)
        gone = (bug for bug, (first, files) in order.edits.items() if set(files).isdisjoint(self.changed(first, after)))
        return CheckFinished(
            tree=after,
            runs=tuple(runs.values()),
            broken=broken,
            missing=missing,
            findings=self.findings(order.first),
            edits_gone=tuple(gone),
        )

    def _repair(self, name, order):
        if name not in self.starts:
            return RepairFinished(called=False)
        return self._account(order, *self.starts[name])

    def _survey(self, name, order):
        return self._account(order, self.starts.get(order.repair, (self.snapshot(),))[0], None)

    def _account(self, order, before, reply):
        after = self.snapshot()
        changed = self.changed(before, after)
        return RepairFinished(
            before=before,
            after=after,
            changed=changed,
            named=tuple(name for name in changed if reply and name in reply.changed_files),
            reply=reply,
            problem="" if reply else "garbled",
            findings=self.findings(order.first),
            total_patch=after if self.changed(order.first, after) else "",
        )

    def _without(self, snapshot, withdrawn):
        tree = dict(self.snapshots[snapshot])
        for old in reversed(withdrawn):
            before, after = self.snapshots[old.before], self.snapshots[old.after]
            tree |= {file: before[file] for file in old.files if tree[file] == after[file]}
        return tree

    def _revert(self, name, order):
        safety, tree, conflicts = self.snapshot(), dict(self.tree), []
        for change in reversed(order.changes):
            before, after = (self._without(side, change.without) for side in (change.before, change.after))
            for file in change.files:
                if tree[file] == after[file]:
                    tree[file] = before[file]
                elif before[file] not in (tree[file], after[file]):
                    conflicts.append(file)
        self.tree = self.tree if conflicts else tree
        return RevertFinished(
            safety=safety, after=self.snapshot(), files=self.changed(safety, self.snapshot()), conflicts=conflicts
        )
