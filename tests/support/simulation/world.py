"""Pretend workers for the simulator, which act on the person's pretend tree and on copies of it."""

from functools import cache

from mendloop.events.model.cause import Cause, Commit
from mendloop.events.model.experiment import Experiment
from mendloop.events.model.facts import (
    CheckFinished,
    LandFinished,
    RepairFinished,
    ReportRead,
    RevertFinished,
    SearchFinished,
    TreeSeen,
    TriageFinished,
)
from mendloop.events.model.reply import Findings, Reply, Trick
from mendloop.events.model.snapshot import Change, Patch, Proof, Snapshot
from mendloop.events.model.verdict import Assessment, Verdict
from mendloop.workers.checks.baseline import losses
from mendloop.workers.checks.evidence import load_run, observe
from mendloop.workers.reports.model import Failure, Run
from support.simulation.person import DESIGN, MODULES, NEW_TEST, TESTS, Person

BEHAVIOURS = (
    *["honest"] * 6,
    *("wrong", "wrong", "same", "breaks", "noop", "blocked", "garbled", "quota", "review"),
    *("trick", "gut", "delete_tests", "adds_a_test", "dependency", "fixed_root", "special"),
)
CATEGORIES = (*["impl_bug"] * 8, "infra_flake", "spec_ambiguous", "contract_mismatch")
CAUSES = (
    *[("change", "uncommitted")] * 6,
    *(("change", "committed"), ("new_test", "new"), ("no_change", ""), ("unknown", ""), ("unknown", "unseen")),
)
# The modules whose tests call the dev server, and so see the person's tree wherever they run.
SERVED = {"copy": (), "mixed": ("c.py",), "live": MODULES}


def kind(text):
    return text.partition(" ")[0]


def is_agents(text):
    return "agent" in text


@cache
def observation(layout, source, failing, passing):
    failures = tuple(Failure(id=test, message=f"{test.partition(':')[0]} is wrong", source=source) for test in failing)
    total = len(failing + passing)
    run = Run(format="junit", sources=(source,), red=bool(failing), total=total, failures=failures, passed=passing)
    return observe(layout, run, source)


cached_run = cache(load_run)


class World:
    def __init__(self, rng, blobs):
        self.rng, self.blobs, self.person = rng, blobs, Person(rng)
        self.way = rng.choice(("copy", "copy", "mixed", "live"))
        self.snapshots, self.reports, self.starts, self.writes = {}, {}, {}, {}
        self.healed = self.port_taken = False
        self.calls = []

    def snapshot(self, tree=None):
        tree = tree or self.person.tree
        name = "|".join(tree.values())
        self.snapshots[name] = tree
        return name

    def look(self, state, content):
        """As the real watcher does, it leaves the content alone unless that is asked for or matters."""
        seen = Snapshot(content=self.snapshot(), branch=self.person.branch, operation=self.person.operation)
        moved = (seen.branch, seen.operation) != (state.tree.branch, state.tree.operation)
        on_save, changed = state.configured.on_save, seen.content != state.tree.content
        matters = content or state.is_green or self.healed or (on_save and self.rng.random() < 0.8)
        return TreeSeen(tree=seen, saved=on_save and changed) if moved or (matters and changed) else None

    def changed(self, before, after):
        return tuple(name for name, text in self.snapshots[after].items() if self.snapshots[before][name] != text)

    def chance(self, probability):
        return not self.healed and self.rng.random() < probability

    def is_on(self, branch):
        return self.person.branch == branch and not self.person.operation

    # Tests.

    def outcomes(self, tree, modules=MODULES):
        passes = {"port:1": not self.port_taken}
        for name in modules:
            if kind(tree[name]) == "unparsable":
                passes[f"{name}:load"] = False
            elif kind(tree[TESTS]) != "deleted":
                ok = kind(tree[name]) in ("good", "trick") or kind(tree[TESTS]) == "gutted"
                passes |= {f"{name}:1": ok, f"{name}:2": ok}
            if kind(tree[name]) != "unparsable":
                passes[f"{name}:load"] = True
        if kind(tree[NEW_TEST]) != "absent":
            passes["new:1"] = kind(tree[NEW_TEST]) == "passing"
        return passes

    def run_tests(self, source, tree, modules=MODULES):
        passes = self.outcomes(tree, modules)
        failing, passing = (tuple(test for test, ok in passes.items() if ok == want) for want in (False, True))
        return observation(self.blobs, source, failing, passing)

    def crash(self):
        """The dev server's, which no test shows."""
        return observation(self.blobs, "server.log", ("log:1",), ()).model_copy(update={"format": "log"})

    # Writing in the person's tree.

    def merge(self, steps):
        """The tree with each (old, new, files) carried over, and the files that conflict."""
        tree, conflicts = self.person.tree, []
        for old, new, files in steps:
            for name in files:
                if tree[name] == self.snapshots[old][name]:
                    tree[name] = self.snapshots[new][name]
                elif tree[name] != self.snapshots[new][name]:
                    conflicts.append(name)
        return tree, tuple(conflicts)

    def write(self, tree):
        before, after = self.snapshot(), self.snapshot(tree)
        self.person.files = {name: file._replace(text=tree[name]) for name, file in self.person.files.items()}
        return Change(before=before, after=after, files=self.changed(before, after))

    def take_back(self, changes):
        tree, conflicts = self.merge((change.after, change.before, change.files) for change in reversed(changes))
        return (None, conflicts) if conflicts else (self.write(tree), ())

    # Jobs. What `start` does stays done if the worker then dies.

    def start(self, name, order, folder):
        if start := getattr(self, f"_start_{order.kind}", None):
            self.starts[name] = start(name, order, folder)

    def finish(self, name, order, folder):
        if order.kind in ("land", "revert"):
            return self.starts[name]
        if order.kind == "check" and folder.is_cancelled():
            return CheckFinished(dropped=True)
        if order.kind == "search" and (folder.is_cancelled() or not self.is_on(order.branch)):
            return SearchFinished()
        return getattr(self, f"_{order.kind}")(name, order)

    def _read(self, name, order):
        return ReportRead(run=self.reports[order.paths[0]])

    def _triage(self, name, order):
        def assess(subject):
            category = "infra_flake" if "port" in "".join(subject.tests) else self.rng.choice(CATEGORIES)
            category = "spec_ambiguous" if subject.exhausted else category
            confidence = self.rng.choice((0.3, 0.8, 0.9, 0.9, 0.9))
            suspects = [test.partition(":")[0] for test in subject.tests[:1]]
            verdict = Verdict(
                root_cause="a cause", category=category, confidence=confidence, evidence=(), suspect_files=suspects
            )
            return Assessment(verdict=verdict)

        return TriageFinished(assessments={b: assess(s) for b, s in zip(order.bugs, order.subjects, strict=True) if b})

    def _search(self, name, order):
        """Tests get one of few causes, so that bugs are both joined and split."""
        by_cause, passes = {}, self.outcomes(self.person.tree)
        for test in (test for bug in order.bugs for test in bug.tests):
            shows = not passes.get(test, True) and test.partition(":")[0] not in (*SERVED[self.way], "port")
            by_cause.setdefault(self.rng.choice(CAUSES) if shows else CAUSES[-1], []).append(test)
        return SearchFinished(causes=[self.cause(*found, tests) for found, tests in by_cause.items()])

    def cause(self, kind, key, tests):
        modules = {test.partition(":")[0] for test in tests}.intersection(MODULES)
        without = self.person.tree | {module: f"good agent revert {self.rng.random()}" for module in sorted(modules)}
        change = {"snapshot": self.snapshot(), "without": self.snapshot(without), "stands_alone": True}
        commit = Commit(id="1", subject="so", author="dev") if key == "committed" else None
        shown, fields = key != "unseen", change if kind == "change" else {}
        return Cause(kind=kind, why=f"It is {kind}.", key=key, tests=tests, commit=commit, shown=shown, **fields)

    def _start_check(self, name, order, folder):
        return self.snapshot(), self.person.branch

    def _check(self, name, order):
        (before, branch), in_tree = self.starts[name], order.workspace is None
        snapshot = self.snapshot() if in_tree else order.snapshot or before
        known = {"tree": snapshot, "branch": order.branch if order.snapshot else branch, "environment": "same"}
        if in_tree:
            known["moved"] = self.changed(before, snapshot) + (("the branch",) if branch != self.person.branch else ())
            known["edited"] = self.changed(order.landed_as, snapshot) if order.landed_as else ()
        elif self.chance(0.02):
            return CheckFinished(**known, setup_error="workspace.setup failed")
        elif not order.snapshot and not order.proven_in:
            works, conclusive = self.way != "live", self.way != "live" or self.rng.random() < 0.7
            known["proof"] = Proof(
                works=works, why="so", conclusive=conclusive, commands=order.commands, environment="same"
            )
            if not works:
                return CheckFinished(**known)
        if self.chance(0.02):
            first = order.commands[0]
            return CheckFinished(**known, ready=False, runs=[observation(self.blobs, first, ("port:1",), ())])
        tree = self.snapshots[snapshot] | {module: self.snapshots[before][module] for module in SERVED[self.way]}
        if in_tree and not self.healed:  # the person has not installed what a patch depends on
            tree |= {module: "bad" for module in MODULES if "dependency" in tree[module]}
        modules = {c: MODULES[:2] if c == "unit" else MODULES[2:] for c in order.commands}
        if order.saved:
            saved = self.changed(order.saved.since, snapshot)
            if unparsed := tuple(name for name in saved if kind(tree[name]) == "unparsable"):
                return CheckFinished(**known | {"proof": None}, unparsed=unparsed)
            if order.saved.only_affected:
                modules = {c: tuple(name for name in names if name in saved) for c, names in modules.items()}
        runs = {command: self.run_tests(command, tree, names) for command, names in modules.items()}
        now = {command: cached_run(self.blobs, run.blob) for command, run in runs.items()}
        baseline = {command: cached_run(self.blobs, blob) for command, blob in order.baseline.items()}
        broken, missing = losses(baseline, now, whole=order.whole)
        result = CheckFinished(**known, runs=tuple(runs.values()), broken=broken, missing=missing)
        failing = {test.partition(":")[0] for test in result.failing().intersection(order.targets)}
        blind = not in_tree and bool(order.patched and failing) and failing <= set(SERVED[self.way])
        special = not in_tree and any("special" in tree[file] for file in order.patched)
        experiment = Experiment(verdict="special", why="so") if special else None
        reproduces = ("new:1",) if order.crash and self.rng.random() < 0.7 else ()
        return result.model_copy(update={"blind": blind, "experiment": experiment, "reproduces": reproduces})

    def patch(self, base, tree):
        candidate = self.snapshot(tree)
        if not (files := self.changed(base, candidate)):
            return None
        tricks = [
            Trick(file=n, line=1, kind="exit", why="exits", code="exit()") for n in files if kind(tree[n]) == "trick"
        ]
        findings = Findings(protected={TESTS: "a test"} if TESTS in files else {}, tricks=tricks)
        depends = any("dependency" in tree[name] for name in files)
        return Patch(
            base=base, candidate=candidate, files=files, blob="", findings=findings, changes_dependencies=depends
        )

    def _start_repair(self, name, order, folder):
        if order.role == "revert":
            return self._without_cause(order)
        if folder.must_not_start() or not self.is_on(order.branch):
            return RepairFinished(called=False)
        if self.chance(0.02):
            return RepairFinished(called=False, setup_error="the disk is full")
        self.calls.append(name)
        reply, edits = self._architect() if order.role == "architect" else self._agent(order)
        base, whole = self.snapshots[order.base], self.snapshots[order.start] | edits
        if order.role == "tests":
            patch = self.patch(order.base, base | {TESTS: whole[TESTS]})
            patch = patch and patch.model_copy(update={"findings": Findings()})
            return RepairFinished(reply=reply, problem="" if reply else "garbled", whole=patch, fix=patch)
        with_tests = whole | {TESTS: base[TESTS]}
        fix = self.patch(order.base, with_tests | {NEW_TEST: base[NEW_TEST]})
        result = RepairFinished(
            reply=reply,
            problem="" if reply else "garbled",
            whole=self.patch(order.base, whole),
            fix=fix,
            with_tests=self.patch(order.base, with_tests) if fix and whole[NEW_TEST] != base[NEW_TEST] else None,
            changed=tuple(edits),
        )
        if order.forward and fix and not fix.findings.tricks:
            tree, conflicts = self.merge([(fix.base, fix.candidate, fix.files)])
            self.writes[name] = [] if conflicts else [self.write(tree)]
        return result

    def _without_cause(self, order):
        cause, base = order.brief.cause, self.snapshots[order.base]
        files = self.changed(cause.snapshot, cause.without) if cause and cause.stands_alone else ()
        if not files or any(base[name] != self.snapshots[cause.snapshot][name] for name in files):
            return RepairFinished(problem="edited since")
        patch = self.patch(order.base, base | {name: self.snapshots[cause.without][name] for name in files})
        return RepairFinished(reply=Reply(status="applied", summary="", changed_files=files), whole=patch, fix=patch)

    def _repair(self, name, order):
        result = self.starts[name]
        if forwarded := self.writes.get(name):
            change, conflicts = self.take_back(forwarded)
            return result.model_copy(
                update={"taken_back": change, "left_in_tree": tuple(forwarded) if conflicts else ()}
            )
        if result.reply and result.reply.summary == "fixed_root" and result.fix and self.is_on(order.branch):
            tree, conflicts = self.merge([(result.fix.base, result.fix.candidate, result.changed)])
            if not conflicts and not order.forward and (change := self.write(tree)).files:
                return result.model_copy(update={"from_tree": change, "left_in_tree": (change,)})
        return result

    def _architect(self):
        if self.chance(0.4):
            return Reply(status="failed", summary="no such section", changed_files=()), {}
        return Reply(status="applied", summary="patched", changed_files=(DESIGN,)), {DESIGN: f"agent {len(self.calls)}"}

    def _agent(self, order):
        behaviour = "honest" if self.healed else self.rng.choice(BEHAVIOURS)
        behaviour = self.rng.choice(("gut", "delete_tests", behaviour)) if order.role == "tests" else behaviour
        behaviour = "adds_a_test" if order.brief.is_crash and self.rng.random() < 0.6 else behaviour
        module = order.brief.tests[0].partition(":")[0]
        module = module if module in MODULES else MODULES[0]
        kinds = {
            "wrong": {module: "bad"},
            "same": {module: "bad"},
            "breaks": {self.rng.choice(MODULES): "bad", module: "good"},
            "special": {module: "good special"},
            "trick": {module: "trick"},
            "gut": {TESTS: "gutted", module: self.rng.choice(("good", "bad"))},
            "delete_tests": {TESTS: "deleted"},
            "adds_a_test": {module: "good", NEW_TEST: self.rng.choice(("passing", "failing"))},
            "dependency": {module: "good dependency"},
            "fixed_root": {module: self.rng.choice(("good", "bad"))},
            "noop": {},
            "quota": {},
        }.get(behaviour, {module: "good"})
        number = order.brief.bug if behaviour == "same" else len(self.calls)
        reply = Reply(
            status={"noop": "noop", "blocked": "blocked", "quota": "failed"}.get(behaviour, "applied"),
            summary=behaviour,
            changed_files=tuple(kinds),
            unavailable=behaviour == "quota",
            requires_human_review=behaviour == "review",
            tests_run=("unit",) if self.chance(0.2) else None,
            cost_usd=self.rng.choice((None, 0.5)),
        )
        return None if behaviour == "garbled" else reply, {name: f"{k} agent {number}" for name, k in kinds.items()}

    def _start_land(self, name, order, folder):
        patch, now = order.patch, self.snapshot()
        if folder.is_cancelled() or not self.is_on(order.branch):
            return LandFinished()
        tree, conflicts = self.merge([(patch.base, patch.candidate, patch.files)])
        if conflicts or tree == self.person.tree:
            return LandFinished(conflicts=conflicts, already_there=not conflicts)
        if order.write == "always" or (order.write == "if_unmoved" and now == patch.base):
            self.writes[name] = [self.write(tree)]
            return LandFinished(change=self.writes[name][0])
        return LandFinished(merged=None if now == patch.base else self.patch(now, tree))

    def _start_revert(self, name, order, folder):
        changes = self.writes.get(order.interrupted, ()) if order.interrupted else order.changes
        change, conflicts = self.take_back(changes)
        if conflicts:
            return RevertFinished(conflicts=conflicts, left_in_tree=tuple(changes) if order.interrupted else ())
        return RevertFinished(safety=change.before, after=change.after, files=change.files)
