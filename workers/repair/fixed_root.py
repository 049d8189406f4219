"""An agent with the project's path built in edits the person's tree anyway. The files that it names are its patch."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from mendloop.events.model.snapshot import Change
from mendloop.workers.tree import writing
from mendloop.workers.tree.merge import Conflict, merge
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.writing import Files


@dataclass(frozen=True)
class TreeEdits:
    files: Files = field(default_factory=dict)
    change: Change | None = None
    taken_back: Change | None = None
    left_in_tree: tuple[Change, ...] = ()


def collect(tree: Tree, before: str, start: str, names: Collection[str], *, copy_is_untouched: bool) -> TreeEdits:
    """A full path shows where the agent wrote, so such files are taken out of the tree until the patch is proven.

    A relative name may be an empty claim about a file that the person has saved meanwhile, so that file stays.
    """
    certain = {tree.relative(name) for name in names if name.startswith("/")}
    possible = {tree.relative(name) for name in names} if copy_is_untouched else certain
    if not any(possible):
        return TreeEdits()
    after = tree.snapshot()
    if not (paths := [path for path in tree.changed(before, after) if path in possible]):
        return TreeEdits()
    change = Change(before=before, after=after, files=tuple(paths))
    files: Files = {}
    started = tree.versions(start, paths)
    for path, ((old, new),) in writing.edits_between(tree, before, after, paths).items():
        files[path] = new
        with suppress(Conflict):  # the agent never saw its earlier rounds, so there its version stands
            files[path] = merge(old, started.get(path), new)
    if certain.issuperset(paths):
        plan, taken_back = writing.take_back(tree, [change])
        if not plan.conflicts:
            return TreeEdits(files, change, taken_back)
    return TreeEdits(files, change, left_in_tree=(change,))
