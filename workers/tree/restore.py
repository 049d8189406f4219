"""Making files as they were in a snapshot."""

from collections.abc import Sequence

from mendloop.events.base import InputError
from mendloop.events.phrases import listing
from mendloop.workers.tree import writing
from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.snapshots import Tree


def restore(tree: Tree, snapshot: str, files: Sequence[str]) -> str:
    """A file that the snapshot lacks is deleted, and a folder stands for the files that the snapshot has in it.

    Returns the safety snapshot that was taken first.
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
    chosen = {path for path in chosen if "/.git/" not in f"/{path}"}
    kept = sorted(chosen.intersection(held))
    then = dict(zip(kept, tree.store.versions([held[path] for path in kept]), strict=True))
    now = tree.versions(tree.snapshot(also=chosen), chosen)
    plan, _ = writing.apply(tree, {path: [(now.get(path), then.get(path))] for path in chosen})
    if plan.conflicts:
        raise InputError(
            f"nothing was restored, because of {listing(plan.conflicts, 10)}: "
            "too large to be kept, or a folder, file or symlink is in the way"
        )
    return plan.before
