"""Judging anybody's change by three runs: the base, today's tree, and today's source under the base's tests."""

from collections.abc import Iterator, Sequence

from mendloop.events.model.cause import Hunk
from mendloop.events.model.judgement import Judgement, Objection
from mendloop.events.model.reply import Findings, Trick
from mendloop.events.model.snapshot import Patch, Proof
from mendloop.events.phrases import listing
from mendloop.workers.cause.hunks import Difference, taken_back
from mendloop.workers.cause.search import MAX_HUNKS
from mendloop.workers.checks.local_hosts import names_local_host
from mendloop.workers.checks.suite import SuiteRun
from mendloop.workers.gate.new_tests import only_adds_tests
from mendloop.workers.gate.protected import INLINE_TESTS, is_design, is_source, is_test
from mendloop.workers.gate.protected_changes import Changes
from mendloop.workers.gate.tricks.scan import find_tricks
from mendloop.workers.reports.grouping import summary_of
from mendloop.workers.reports.model import Failure
from mendloop.workers.review import results
from mendloop.workers.review.blame import Blame
from mendloop.workers.review.old_tests import edits_to, pieces_of_tests, with_old_tests
from mendloop.workers.review.order import ReviewOrder, Variant
from mendloop.workers.review.removal import removals
from mendloop.workers.review.reruns import in_any_rerun
from mendloop.workers.review.results import failing_in, ids, passing_in
from mendloop.workers.review.trials import Trials
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace import dependencies, proof

_OLD_TESTS = "your source, with the tests as they were"


class Review:
    """`tree` has the base's scope, so that a change cannot move itself out of what is protected."""

    def __init__(self, tree: Tree, order: ReviewOrder, trials: Trials) -> None:
        self._tree, self._order, self._trials = tree, order, trials
        self._base, self._today = order.base, order.today
        self._change = Difference(tree, order.base.snapshot, order.today.snapshot)
        self._before = self._run_base()
        self._now = trials.result(self._today, "your tree")
        known = results.known_tests(self._before)
        self._changes = Changes(tree, order.base.snapshot, order.today.snapshot, sorted(known))
        protected = self._changes.protected().items()
        self._protected = {path: why for path, why in protected if not is_design(path, tree.scope)}
        self._flaky: set[str] = set()

    def _run_base(self) -> SuiteRun:
        """Run the base with today's packages. If it fails and its manifests differ, run it with its own instead.

        An upgrade may be what broke the tests, and with today's packages that would look like an old failure.
        """
        done = self._trials.result(self._base, "the base")
        paths = [file.file for file in self._change.files if dependencies.is_manifest(file.file)]
        old, new = self._tree.versions(self._change.old, paths), self._tree.versions(self._change.new, paths)
        manifests = tuple(path for path in paths if dependencies.differ(path, old.get(path), new.get(path)))
        if not (manifests and results.failures(done)):
            return done
        self._base = self._base.model_copy(update={"install": manifests})
        return self._trials.result(self._base, "the base, with its own packages")

    def judgement(self) -> Judgement:
        objections = (*self._breakage(), *self._overruling())
        named = {test for objection in objections for test in objection.tests} | self._flaky
        old_failures, gaps = results.failures(self._before), results.gaps(self._before, self._now)
        fixed = sorted(passing_in(self._now, old_failures) - named)
        accounted_for = named.union(ids(gaps))
        still_failing = [failure for failure in results.failures(self._now) if failure.id not in accounted_for]
        gone = (test for compared in results.compare(self._before, self._now) for test in compared.missing)
        is_broken = any(objection.kind != "overruled" for objection in objections)
        tricks = (*self._written_tricks(), *self._special_cases(fixed))
        not_judged = list(_explained(gaps))
        if not (is_broken or gaps):
            not_judged += self._reasons_to_distrust_the_copy(still_failing)
        return Judgement(
            base=self._base.snapshot,
            tree=self._today.snapshot,
            objections=objections,
            tricks=tricks,
            not_judged=tuple(not_judged),
            fixed=tuple(fixed),
            already_failing=ids(still_failing),
            flaky=tuple(sorted(self._flaky)),
            no_longer_run=() if is_broken else tuple(test for test in gone if test not in named),
            passed=sum(len(run.passed) for run in self._now.runs.values()),
            runs=self._trials.runs,
        )

    def _steady(self, failures: Sequence[Failure], variant: Variant) -> list[Failure]:
        """The failures that never pass when they are run again. The others are noted as flaky."""
        if failures:
            self._trials.tell(f"Running {listing(ids(failures))} again")
        self._flaky |= in_any_rerun(passing_in, failures, variant, self._trials)
        return [failure for failure in failures if failure.id not in self._flaky]

    def _breakage(self) -> Iterator[Objection]:
        """Objections for the tests that fail today and did not on the base."""
        compared = results.compare(self._before, self._now)
        failures = self._steady([found for pair in compared for found in results.shown_new_failures(pair)], self._today)
        known = results.known_tests(self._before)
        new = [failure for failure in failures if failure.kind == "test" and self._is_new(failure, known)]
        is_new = set(ids(new))
        old = [failure for failure in failures if failure.id not in is_new]
        # What the base's run said may be luck, or no longer true.
        excused = in_any_rerun(failing_in, old, self._base, self._trials)
        if broken := [failure for failure in old if failure.id not in excused]:
            self._trials.tell("Looking for the lines that broke them")
            yield from Blame(self._tree, self._change, self._order, self._trials).objections(broken)
        for failure in new:
            place = self._place_of(failure)
            yield Objection(kind="new_test", tests=(failure.id,), summary=summary_of(failure), hunks=place)

    def _is_new(self, failure: Failure, known: set[str]) -> bool:
        """Some runners list no passes, and some list a subtest only while it fails."""
        lists_passes = all(run.names_passes for run in self._before.runs.values())
        return bool(self._protected) and lists_passes and known.isdisjoint(results.names_of(failure))

    def _place_of(self, failure: Failure) -> tuple[Hunk, ...]:
        frames = [(frame.file, frame.line) for frame in failure.frames if frame.in_project and is_test(frame.file)]
        file, line = frames[0] if frames else (failure.file or failure.test_file, failure.line)
        return (Hunk(file=file, line=line or 1, lines=1),) if file else ()

    def _old_tests(self) -> Variant:
        snapshot = with_old_tests(self._tree, self._change, self._protected)
        return Variant(snapshot=snapshot, commands=self._base.commands)

    def _overruling(self) -> Iterator[Objection]:
        """Objections for the base's tests that today's source fails, and that the change altered or silenced."""
        old, new = self._changes.old, self._changes.new
        only_adds = all(only_adds_tests(why, old.get(p), new.get(p)) for p, why in self._protected.items())
        variant = self._today if only_adds and self._base.commands == self._today.commands else self._old_tests()
        with_old = self._now if variant == self._today else self._trials.result(variant, _OLD_TESTS)
        hidden = self._without_removed_code(self._steady(self._hidden_by(with_old), variant))
        by_file: dict[str | None, list[Failure]] = {}
        for failure in hidden:
            place = self._place_of(failure)
            by_file.setdefault(failure.test_file or (place[0].file if place else None), []).append(failure)
        for file, failures in by_file.items():
            hunks = tuple(piece.hunk for piece in edits_to(self._change, self._protected, [file])[:MAX_HUNKS])
            yield Objection(kind="overruled", tests=ids(failures), summary=summary_of(failures[0]), hunks=hunks)
        silenced = results.silenced(self._before, with_old)
        if not silenced:
            return
        # A test may skip itself for a temporary reason, such as a service that is down, so both are run again.
        again = set(results.silenced(self._trials.run(self._base), self._trials.run(variant)))
        if tests := tuple(test for test in silenced if test in again):
            yield Objection(kind="overruled", tests=tests, summary="Even as it was, it is now skipped or never run.")

    def _hidden_by(self, with_old: SuiteRun) -> list[Failure]:
        """The failures that the old tests find and today's do not.

        A run that fails only by its exit code is left out: new code may well miss the old tests' coverage floor.
        """
        pairs = (pair for pair in results.compare(self._now, with_old) if not pair.now.unexplained_exit)
        return [failure for pair in pairs for failure in results.new_failures(pair)]

    def _without_removed_code(self, hidden: list[Failure]) -> list[Failure]:
        """A test that went with the code that it tested hides nothing: it passes once that code is put back."""
        if not hidden or not (removed := removals(self._change, self._protected)):
            return hidden
        pieces = [*pieces_of_tests(self._change, self._protected), *removed]
        variant = Variant(snapshot=taken_back(self._tree, self._change.new, pieces), commands=self._base.commands)
        regardless = self._hidden_by(self._trials.result(variant, f"{_OLD_TESTS} and the removed code put back"))
        kept = results.known_tests(self._now).difference(ids(regardless))
        still_needed = (failure for failure in hidden if failure.id in kept or self._is_in_source(failure))
        return list({failure.id: failure for failure in (*self._steady(regardless, variant), *still_needed)}.values())

    def _is_in_source(self, failure: Failure) -> bool:
        """Whether the error arose in the remaining source, which then still needs the removed code."""
        file = next((frame.file for frame in failure.frames if frame.in_project), "")
        return is_source(file) and not is_test(file) and file not in self._protected

    def _written_tricks(self) -> Iterator[Trick]:
        source = (path for path in self._changes.new if self._protected.get(path, INLINE_TESTS) == INLINE_TESTS)
        for trick in find_tricks({path: self._changes.texts(path) for path in source}):
            yield trick.model_copy(update={"code": clean(trick.code)})

    def _special_cases(self, fixed: Sequence[str]) -> Iterator[Trick]:
        if not fixed:
            return
        from mendloop.workers.gate.experiment.bench import Bench  # slow to import
        from mendloop.workers.gate.experiment.conduct import conduct

        trials, variant = self._trials, self._old_tests()
        files = tuple(self._tree.changed(self._change.old, variant.snapshot))
        patch = Patch(base=self._change.old, candidate=variant.snapshot, files=files, blob="", findings=Findings())
        trials.check_out(variant)
        bench = Bench(trials.workspace, patch, trials.suite(variant), self._now)
        found = conduct(self._tree, patch, fixed, self._before.runs, bench)
        trials.require_sound()
        if found and (found.verdict == "special" or (found.verdict == "unclear" and found.repeats_test)):
            why = f"It looks like a special case for {found.test}. {found.why}"
            yield from (Trick(kind="special_case", why=why, **added.model_dump()) for added in found.lines)

    def _reasons_to_distrust_the_copy(self, still_failing: Sequence[Failure]) -> Iterator[str]:
        """Tests that run the person's own tree end alike in every copy, so what broke would seem an old failure."""
        trials, today, suite = self._trials, self._today, self._trials.suite(self._today)
        if not (shown := trials.memory.recall(Proof, today.commands)):
            trials.tell("Making sure that a copy runs its own source")
            trials.check_out(today)
            shown = proof.prove(trials.workspace, today.snapshot, suite, self._now)[0]
            trials.require_sound()
            if shown.works:
                trials.memory.keep(Proof, today.commands, shown)
        if not shown.works:
            yield f"A copy cannot stand in for your tree: {shown.why}. `mendloop doctor` says more."
        elif suspects := ids(filter(self._may_call_the_dev_server, still_failing)):
            trials.check_out(today)
            if proof.is_blind(trials.workspace, today.snapshot, suite, self._now, self._before.runs, suspects, ()):
                yield f"Whatever a copy holds, {listing(suspects)} fails alike, as when it calls your dev server."

    def _may_call_the_dev_server(self, failure: Failure) -> bool:
        files = {failure.test_file or "", *(frame.file for frame in failure.frames if frame.in_project)}
        versions = self._tree.versions(self._today.snapshot, filter(is_source, files)).values()
        texts = [failure.message, failure.stack, *(decode(version.data) for version in versions)]
        return bool(self._order.ready) or names_local_host(*texts)


def _explained(gaps: Sequence[Failure]) -> Iterator[str]:
    if gaps:
        yield (
            "The check does not get through its tests on the base, so what the change broke cannot be told from what "
            f"was broken: {listing(ids(gaps))}: {summary_of(gaps[0])}"
        )
