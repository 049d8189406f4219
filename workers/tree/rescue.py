"""Bring back the work that a round wiped out."""

from collections.abc import Sequence

from mendloop.events.base import InputError
from mendloop.workers.tree.losses import Uncommitted, uncommitted, vanished
from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.revert import Files, rewrite
from mendloop.workers.tree.snapshots import Tree

__all__ = ["Uncommitted", "restore", "uncommitted", "vanished"]


def restore(tree: Tree, snapshot: str, files: Sequence[str], label: str) -> str:
    """Make files as they were in a snapshot, which for one that it lacks means deleting it.

    A folder stands for the files that the snapshot has in it. Returns the safety snapshot that was taken first.
    """
    snapshot = tree.store.resolve(snapshot.strip().lower())
    held = {spelled(path): entry for path, entry in (tree.store.spares(snapshot) | tree.entries(snapshot)).items()}
    chosen: set[str] = set()
    for name in files:
        path = name if name in held else tree.relative(name)
        inside = {file for file in held if file == path or file.startswith(f"{path}/") or name in (".", "./")}
        if not inside and (path is None or path not in tree.modified_since(snapshot)):
            raise InputError(f"snapshot {snapshot[:12]} holds no {name!r}")
        chosen |= inside or {str(path)}
    kept = sorted(chosen.intersection(held))
    versions = dict(zip(kept, tree.store.versions([held[path] for path in kept]), strict=True))

    def put_back(files: Files) -> list[str]:
        files.update((path, versions.get(path)) for path in chosen)
        return []

    done = rewrite(tree, sorted(chosen), put_back, label)
    if done.conflicts:
        raise InputError(
            f"nothing was restored, because of {', '.join(done.conflicts[:10])}: "
            "too large to be kept, or a folder, file or symlink is in the way"
        )
    return done.safety
