"""The jobs that write in the person's tree: landing a patch, and taking changes back."""

from mendloop.events.model.facts import LandFinished, RevertFinished
from mendloop.events.model.snapshot import Change
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import LandOrder, RevertOrder
from mendloop.workers.repair.candidate import make_patch
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree import repository, writing
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.writing import Plan
from mendloop.workers.tree.written import edited_between, wait_for_quiet


def land(layout: Layout, folder: JobFolder, order: LandOrder) -> LandFinished:
    tree, patch = Tree(layout.root, order.scope), order.patch
    wait_for_quiet(tree, order.quiet_seconds, order.written, folder.is_cancelled)

    def has_moved(plan: Plan) -> bool:
        return bool(edited_between(tree, patch.base, plan.before, order.written))

    def is_wanted() -> bool:
        return not folder.is_cancelled() and repository.is_on(layout.root, order.branch)

    def may_write(plan: Plan) -> bool:
        return (order.write == "always" or (order.write == "if_unmoved" and not has_moved(plan))) and is_wanted()

    edits = writing.edits_between(tree, patch.base, patch.candidate, patch.files)
    plan, change = writing.apply(tree, edits, folder.writes, only_if=may_write)
    if change:
        return LandFinished(change=change)
    if not is_wanted():
        return LandFinished()
    if plan.conflicts or not plan.files:
        return LandFinished(conflicts=plan.conflicts, already_there=not plan.conflicts)
    if not has_moved(plan):
        return LandFinished()
    return LandFinished(merged=make_patch(tree, plan.before, tree.derive(plan.before, plan.files), patch.findings))


def take_back(layout: Layout, order: RevertOrder) -> RevertFinished:
    tree = Tree(layout.root, order.scope)
    if not order.interrupted:
        return _reverted(*writing.take_back(tree, order.changes))
    record = JobFolder(layout.jobs / order.interrupted).writes
    done = _reverted(*writing.recover(tree, record))
    return done.model_copy(update={"left_in_tree": tuple(record.changes())}) if done.conflicts else done


def _reverted(plan: Plan, change: Change | None) -> RevertFinished:
    if not change:
        return RevertFinished(safety=plan.before, after=plan.before, conflicts=plan.conflicts)
    return RevertFinished(safety=change.before, after=change.after, files=change.files)
