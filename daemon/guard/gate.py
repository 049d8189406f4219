"""The gate on anybody's change: the person's tree against a base."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mendloop.daemon.config import Config
from mendloop.daemon.guard import notices
from mendloop.daemon.guard.base import merge_base, without_newly_ignored
from mendloop.daemon.guard.project import commands_of, current_config, earlier_config, tree_of
from mendloop.events.base import InputError
from mendloop.events.model.cause import Commit
from mendloop.events.model.facts import Actor
from mendloop.events.model.judgement import ChangeJudged, Judgement
from mendloop.events.phrases import listing
from mendloop.workers.gate.protected import steers_a_run
from mendloop.workers.review.memory import Memory
from mendloop.workers.review.order import ReviewOrder, Variant
from mendloop.workers.system.layout import CONFIG_NAME, Layout
from mendloop.workers.tree.git import blobs
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.surroundings import Surroundings

TRIES = 2  # at judging a tree that changes while its tests run


@dataclass(frozen=True)
class Base:
    snapshot: str
    name: str
    config: Config | None  # None: today's config is used for the base too


def judge(
    root: Path,
    *,
    base: str | None = None,
    allow_test_changes: bool = False,
    actor: Actor = "person",
    afresh: bool = False,
    tell: Callable[[str], None] = lambda _: None,
) -> Judgement:
    """Against the merge base with `base`, or else HEAD. Raises InputError if there is no such base, or no check."""
    gate = Gate(root, allow_test_changes=allow_test_changes, actor=actor, afresh=afresh, tell=tell)
    return gate.judge(gate.commit(base))


class Gate:
    def __init__(
        self,
        root: Path,
        *,
        actor: Actor,
        allow_test_changes: bool = False,
        afresh: bool = False,
        tell: Callable[[str], None] = lambda _: None,
        seconds: float = math.inf,
    ) -> None:
        if str(root) == os.environ.get("MENDLOOP_JOB"):
            raise InputError("the gate would wait for ever for the job of mendloop's own that it is called from")
        self._root, self._actor, self._allow, self._afresh, self._tell = root, actor, allow_test_changes, afresh, tell
        self._deadline = time.monotonic() + seconds
        self._config = current_config(root)
        self._tree = tree_of(root, self._config)

    def commit(self, ref: str | None) -> Base:
        """The merge base with `ref`, or HEAD. If it has no config, git may be ignoring that, so today's is used."""
        from mendloop.workers.cause.commits import Commits

        root, commit = self._root, merge_base(self._root, ref)
        today = self._tree.snapshot()
        commits = Commits(self._tree, today, merge_base(root, None) if ref else commit)
        snapshot = without_newly_ignored(self._tree, commits.snapshot(Commit(id=commit, subject="", author="")), today)
        data = blobs(root, [f"{commit}:./{CONFIG_NAME}"])[0]
        name = f"{ref} ({commit[:10]})" if ref else "HEAD"
        return Base(snapshot, name, None if data is None else earlier_config(root, data))

    def snapshot(self, snapshot: str, name: str) -> Base:
        return Base(snapshot, name, earlier_config(self._root, self._tree.read(snapshot, CONFIG_NAME)))

    def judge(self, base: Base) -> Judgement:
        """Judge the tree as it is now, and record that in the log. If it changes meanwhile, it is judged again."""
        for _ in range(TRIES):
            judgement = self._review(base)
            if not (changed := self._tree.changed(judgement.tree, self._tree.snapshot())):
                break
            self._tell(f"{listing(changed)} changed meanwhile")
        # Data that never stops changing is being written by a program, such as the dev server.
        if edited := list(filter(steers_a_run, changed)):
            why = f"The tree kept changing while the tests ran: {listing(edited)}."
            judgement = Judgement(base=base.snapshot, tree=judgement.tree, not_judged=(why,), runs=judgement.runs)
        judgement = judgement.model_copy(update={"base_name": base.name, "allow_test_changes": self._allow})
        if not notices.record(Layout(self._root), ChangeJudged(actor=self._actor, judgement=judgement)):
            self._tell("The running mendloop has not yet taken the judgement into the log; is it suspended?")
        return judgement

    def _review(self, base: Base) -> Judgement:
        config = self._config
        project = Surroundings(self._tree, config.workspace.exclude)
        earlier = config if self._allow else base.config or config
        order = ReviewOrder(
            base=Variant(snapshot=base.snapshot, commands=commands_of(earlier)),
            today=Variant(snapshot=project.snapshot.content, commands=commands_of(config)),
            scope=tree_of(self._root, earlier).scope,
            timeout_seconds=config.check_timeout_seconds,
            ready=config.ready,
            ready_timeout_seconds=config.ready_timeout_seconds,
            settings=config.workspace,
            budget=config.search,
        )
        memory = Memory(project, order.scope, config.workspace, afresh=self._afresh)
        if known := memory.recall(Judgement, order):
            return known.model_copy(update={"runs": 0})
        judgement = self._run(project, order, memory)
        if not judgement.not_judged:
            memory.keep(Judgement, order, judgement)
        memory.prune()
        return judgement

    def _run(self, project: Surroundings, order: ReviewOrder, memory: Memory) -> Judgement:
        from mendloop.workers.review.review import Review  # slow to import, and not needed for what is remembered
        from mendloop.workers.review.trials import CannotJudgeError, trials_of

        tree = Tree(self._root, order.scope, store=self._tree.store)
        try:
            with trials_of(tree, project, order, memory, self._tell, self._deadline) as trials:
                return Review(tree, order, trials).judgement()
        except CannotJudgeError as error:
            return Judgement(base=order.base.snapshot, tree=order.today.snapshot, not_judged=(str(error),))
