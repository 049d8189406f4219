"""The revert job: take changes back, all or nothing, and keep them as a patch."""

from collections import Counter

from mendloop.events.v1.facts import RevertFinished
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import RevertOrder
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree.revert import revert
from mendloop.workers.tree.snapshots import Tree


def take_back(layout: Layout, folder: JobFolder, order: RevertOrder) -> RevertFinished:
    tree = Tree(layout.root, order.scope)
    # A file that someone has already put back would conflict with the later of two changes to it.
    start = {file: change.before for change in reversed(order.changes) for file in change.files}
    twice = [file for file, times in Counter(f for change in order.changes for f in change.files).items() if times > 1]
    differs = {snapshot: set(tree.modified_since(snapshot)) for snapshot in {start[file] for file in twice}}
    back = {file for file in twice if file not in differs[start[file]]}
    steps = [(c.before, c.after, [file for file in c.files if file not in back]) for c in order.changes]
    beneath = [[(old.before, old.after, old.files) for old in change.without] for change in order.changes]
    done = revert(tree, steps, folder.path.name, beneath)
    patch = tree.patch(done.after, done.safety, done.files) if done.files and not done.conflicts else b""
    tree.drop_bytecode()
    return RevertFinished(
        safety=done.safety,
        after=done.after,
        files=done.files,
        conflicts=done.conflicts,
        patch=Blobs(layout.blobs).put(patch) if patch else "",
    )
