"""The revert job: take changes back, all or nothing, and keep them as a patch."""

from mendloop.events.facts import RevertFinished
from mendloop.workers.blobs import Blobs
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import RevertOrder
from mendloop.workers.layout import Layout
from mendloop.workers.tree.revert import revert
from mendloop.workers.tree.snapshots import Tree


def take_back(layout: Layout, folder: JobFolder, order: RevertOrder) -> RevertFinished:
    tree = Tree(layout.root, order.scope)
    done = revert(tree, [(change.before, change.after, change.files) for change in order.changes], folder.path.name)
    patch = tree.patch(done.after, done.safety, done.files) if done.files and not done.conflicts else b""
    tree.drop_bytecode()
    return RevertFinished(
        safety=done.safety,
        after=done.after,
        files=done.files,
        conflicts=done.conflicts,
        patch=Blobs(layout.blobs).put(patch) if patch else "",
    )
