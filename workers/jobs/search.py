"""The search job: a cause for each failing test of some bugs. It runs in a workspace, and reads the person's tree."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, zip_longest

from mendloop.events.model.cause import Cause, SearchRun
from mendloop.events.model.facts import SearchFinished
from mendloop.workers.cause.commits import Commits
from mendloop.workers.cause.lab import TESTS_PER_RUN, Lab, OutOfBudgetError
from mendloop.workers.cause.search import LastPass, Search
from mendloop.workers.checks.command import command_id, run_setup
from mendloop.workers.checks.evidence import load_run, ran_through
from mendloop.workers.checks.local_hosts import names_local_host
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import SearchOrder, Sought
from mendloop.workers.remote import agreement
from mendloop.workers.remote.channel import Offer
from mendloop.workers.remote.host import Host
from mendloop.workers.remote.placement import Placement
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.outcome import shows_pass
from mendloop.workers.system.layout import CONFIG_NAME, Layout
from mendloop.workers.tree import repository
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.written import edited_between, wait_for_quiet
from mendloop.workers.triage.record import lead_with_cause
from mendloop.workers.workspace import dependencies
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

RESTARTS = 3  # then the search keeps to the version that it has
SETTLE_SECONDS = 1


class SavedError(Exception):
    """The person has saved a newer version."""


class DroppedError(Exception):
    """The search is no longer wanted, or the person has left the branch."""


def search(layout: Layout, folder: JobFolder, order: SearchOrder, offer: Offer | None = None) -> SearchFinished:
    """Runs can be compared only if one host made them all, so on another host the search starts afresh."""
    with Placement(Tree(layout.root, order.scope), folder, order.settings, order.timeout_seconds, offer) as place:
        found = place.elsewhere(lambda host: _search(_Job(layout, folder, order, host)))
        return (found or _search(_Job(layout, folder, order, None))).model_copy(update=place.record())


def _search(job: "_Job") -> SearchFinished:
    with suppress(DroppedError):
        while True:
            with suppress(SavedError):
                return job.run()
            job.give_way()
    return SearchFinished()


class _Job:
    def __init__(self, layout: Layout, folder: JobFolder, order: SearchOrder, host: Host | None) -> None:
        self._layout, self._folder, self._order, self._tree = layout, folder, order, Tree(layout.root, order.scope)
        self._load = cache(lambda blob: load_run(layout, blob))
        self._host, self._restarts = host, 0
        (folder.path / "run").mkdir(exist_ok=True)
        suite = Suite(
            root=layout.root,
            folder=folder.path / "run",
            commands=order.commands,
            watch=order.scope.watch,
            design=order.scope.design,
            timeout_seconds=order.timeout_seconds,
            ready=order.ready,
            ready_timeout_seconds=order.ready_timeout_seconds,
            cancelled=folder.is_cancelled,
        )
        self._lab = Lab(suite, self._run_on, order.budget, self._report_run)

    def run(self) -> SearchFinished:
        order = self._order
        project = Surroundings(self._tree, order.settings.exclude)
        if project.snapshot.branch != order.branch or project.snapshot.operation:
            raise DroppedError
        self._today = project.snapshot.content
        self._workspace = Workspace(self._tree, project, order.settings, order.workspace)
        with self._workspace.leased():
            causes = list(self._causes(project))
        if self._host:
            agreement.require_about_the_code(causes)
        by_test = {test: cause for cause in causes for test in cause.tests}
        for blob, bug in {bug.blob: bug for bug in reversed(order.bugs)}.items():
            lead_with_cause(self._layout, self._load(blob), by_test[bug.tests[0]])
        return SearchFinished(causes=tuple(causes), seconds=round(self._lab.seconds, 3))

    def give_way(self) -> None:
        self._restarts += 1
        self._lab.forget_failures()
        self._say("You have saved a newer version, so the search starts again with that.")
        wait_for_quiet(self._tree, SETTLE_SECONDS, self._order.written, self._folder.is_cancelled)

    def _causes(self, project: Surroundings) -> Iterator[Cause]:
        lab, commits = self._lab, Commits(self._tree, self._today, project.snapshot.head)
        bugs = {test: bug for bug in self._order.bugs for test in bug.tests}
        # One test of each bug comes first, so that a large bug cannot use up the budget of the others.
        left = list(filter(None, chain.from_iterable(zip_longest(*map(self._failures, self._order.bugs)))))
        if project.too_large:
            yield Cause(kind="unknown", why=f"No copy can be made: {project.too_large}.", tests=tuple(bugs))
            return
        while left:
            test, bug, began = left[0], bugs[left[0].id], len(lab.runs)
            lab.extra_tests = left[:TESTS_PER_RUN]
            cause = Search(
                self._tree,
                lab,
                commits,
                self._today,
                test,
                last_pass=self._last_pass(test),
                suspect_files=bug.suspect_files,
                confirmations=bug.confirmations,
            ).cause()
            # Without hunks to try them on, a bug's other tests are like this one unless a run has shown otherwise.
            alike = (other.id for other in left if bugs[other.id] is bug and not lab.ended_differently(test, other))
            explained = self._mended_by(cause, left) or set(alike)
            tests = tuple(other.id for other in left if other.id in explained)
            yield cause.model_copy(update={"tests": tests, "runs": tuple(lab.runs[began:])})
            left = [other for other in left if other.id not in explained]

    def _failures(self, bug: Sought) -> list[Failure]:
        known = {failure.id: failure for failure in self._load(bug.blob).failures}
        return [known.get(test) or Failure(id=test, kind=bug.kind) for test in bug.tests]

    def _mended_by(self, cause: Cause, tests: Sequence[Failure]) -> set[str]:
        """The tests that fail with the cause's hunks, and pass without them."""
        if not cause.stands_alone:
            return set()
        with suppress(OutOfBudgetError):
            now = self._lab.outcomes(tests, self._today, "your tree, with the other failing tests")
            then = self._lab.outcomes(tests, cause.without, "without those hunks, with the other failing tests")
            return {*cause.tests, *(test for test in now if then[test] == "passed" and now[test] != "passed")}
        return set(cause.tests)

    def _last_pass(self, test: Failure) -> LastPass | None:
        """The latest snapshot on which the test was seen to pass.

        It is certain only for a check. A person may have saved while their own run went on.
        """
        for earlier in self._order.seen:
            if test.kind == "command" and earlier.by_check and test.id not in map(command_id, earlier.commands):
                continue  # that check did not have this command yet, as in an earlier phase
            with suppress(FileNotFoundError):
                if self._tree.store.trees(earlier.snapshot) and _pass_in(test, list(map(self._load, earlier.blobs))):
                    config = self._tree.versions(self._today, [CONFIG_NAME])
                    snapshot = self._tree.derive(earlier.snapshot, {CONFIG_NAME: config.get(CONFIG_NAME)})
                    is_certain = earlier.by_check and self._order.proven and not self._may_call_the_dev_server(test)
                    return LastPass(snapshot, earlier.head, is_certain)
        return None

    def _may_call_the_dev_server(self, test: Failure) -> bool:
        """Such a test fails in every copy alike, and so cannot be told from one that the environment has broken."""
        files = {test.test_file or "", *(frame.file for frame in test.frames if frame.in_project)}
        texts = [version.data.decode(errors="replace") for version in self._tree.versions(self._today, files).values()]
        return bool(self._order.ready) or names_local_host(test.message, test.stack, *texts)

    def _run_on(self, snapshot: str, suite: Suite) -> SuiteRun | None:
        tree, workspace, order = self._tree, self._workspace, self._order
        if self._restarts < RESTARTS and tree.differs_from(self._today):
            if not repository.is_on(tree.root, order.branch):
                raise DroppedError
            if edited_between(tree, self._today, tree.snapshot(), order.written):
                raise SavedError
        paths = list(filter(dependencies.is_manifest, tree.changed(self._today, snapshot)))
        now, then = tree.versions(self._today, paths), tree.versions(snapshot, paths)
        manifests = [path for path in paths if dependencies.differ(path, now.get(path), then.get(path))]
        if self._host:
            done = self._host.run(workspace.project, snapshot, suite, manifests)
            if snapshot == self._today:
                agreement.require_as_reported(done, suite.only or self._lab.extra_tests)
        else:
            done = self._run_here(snapshot, suite, manifests)
        if self._folder.is_cancelled():
            raise DroppedError
        return done

    def _run_here(self, snapshot: str, suite: Suite, manifests: Sequence[str]) -> SuiteRun | None:
        workspace, setup, seconds = self._workspace, JobFolder(suite.folder), self._order.timeout_seconds
        workspace.check_out(snapshot)
        problem = workspace.install(lambda line: run_setup(line, workspace, setup, seconds), manifests)
        done = None if problem else suite.run(workspace)
        workspace.require_intact()
        return done

    def _report_run(self, run: SearchRun) -> None:
        outcome = run.outcome.replace("_", " ")
        self._say(f"Run {len(self._lab.runs)} of at most {self._order.budget.runs}: {outcome} ({run.version})")

    def _say(self, line: str) -> None:
        with self._folder.output.open("a", errors="replace") as output:
            print(line, file=output)


def _pass_in(test: Failure, runs: Sequence[Run]) -> bool:
    if any(failure.id == test.id for run in runs for failure in run.failures):
        return False
    if test.kind == "command":
        return all(map(ran_through, runs))
    return any(run.names_passes and shows_pass(run, test.id, test.kind, None) for run in runs)
