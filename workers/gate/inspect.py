"""What the gate objects to in the difference between two snapshots."""

from collections.abc import Sequence

from mendloop.events.model.reply import Findings
from mendloop.workers.gate.protected_changes import Changes
from mendloop.workers.gate.tricks.scan import find_tricks
from mendloop.workers.tree.snapshots import Tree


def inspect(tree: Tree, before: str, after: str, hints: Sequence[str] = ()) -> Findings:
    """`hints` are the failing tests' ids, which tell whether a file's doctests are run."""
    changes = Changes(tree, before, after, hints)
    protected = changes.protected()
    tricks = find_tricks({path: changes.texts(path) for path in changes.new if path not in protected})
    return Findings(protected=protected, tricks=tuple(tricks))
