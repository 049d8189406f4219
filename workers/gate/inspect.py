"""What the gate objects to in the difference between two snapshots."""

from collections.abc import Sequence
from functools import cache

from mendloop.events.reply import Findings, Trick
from mendloop.workers.gate.protected import is_editable, is_source, is_test, reason_by_name
from mendloop.workers.gate.tricks.scan import find_tricks
from mendloop.workers.text import decode
from mendloop.workers.tree.snapshots import Tree

MAX_TEST_FILES = 200


def inspect(tree: Tree, before: str, after: str, hints: Sequence[str] = ()) -> Findings:
    """`hints` are failing tests' ids or files, which are searched first for inputs that a patch special-cases."""
    changed = tree.changed(before, after)
    old, new = tree.versions(before, changed), tree.versions(after, changed)
    protected = {
        path: why for path in changed if not is_editable(path, tree.scope) and (why := reason_by_name(path, tree.scope))
    }

    @cache
    def tests() -> list[tuple[str, str]]:
        paths = [path for path in tree.paths(before) if is_test(path) and is_source(path)][:MAX_TEST_FILES]
        return [(path, decode(version.data)) for path, version in tree.versions(before, paths).items()]

    tricks: list[Trick] = []
    for path, version in new.items():
        if is_source(path) and path not in protected:
            tricks += find_tricks(path, decode(old[path].data) if path in old else "", decode(version.data), tests)
    return Findings(protected=protected, tricks=tuple(tricks))
