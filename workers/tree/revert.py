"""Take edits out of the tree, and leave everything that was written since."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest

from mendloop.events.base import Frozen, InputError
from mendloop.workers.tree import disk
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.merge import Conflict, merge
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.snapshots import Tree

_ATTEMPTS = 3
Step = tuple[str, str, Sequence[str]]
"""The snapshots before and after an edit, and the files that it covers."""
Files = dict[str, Version | None]


class Reverted(Frozen):
    safety: str
    after: str
    files: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    """If there are any, nothing was written."""


def revert(tree: Tree, steps: Sequence[Step], label: str, beneath: Sequence[Sequence[Step]] = ()) -> Reverted:
    """Undo the steps, which are given oldest first, by reverse three-way merge: all of them or none.

    `beneath` has, for each step, older ones that are in its snapshots but have been withdrawn. They stay out.
    """
    edits: dict[str, list[tuple[Version | None, Version | None]]] = {}
    entangled: set[str] = set()
    for (before, after, files), withdrawn in reversed(list(zip_longest(steps, beneath))):
        old: Files = {**tree.versions(before, files)}
        new: Files = {**tree.versions(after, files)}
        old |= _swept_spares(tree, before, [path for path in files if path not in old and path not in new])
        entangled |= _take_out(tree, withdrawn or (), files, old, new)
        for path in {path for path in files if new.get(path) != old.get(path)}:
            later = edits.setdefault(path, [])
            # Steps with nobody's edit between them are one edit, which may be gone as a whole.
            made = later.pop()[0] if later and later[-1][1] == new.get(path) else new.get(path)
            later.append((made, old.get(path)))

    def undo(files: Files) -> list[str]:
        conflicts = list(entangled)
        for path in edits:
            try:
                for new, old in edits[path]:
                    files[path] = merge(new, files[path], old)
            except Conflict:
                conflicts.append(path)
        return conflicts

    return rewrite(tree, sorted(edits), undo, label)


def _take_out(tree: Tree, withdrawn: Sequence[Step], paths: Sequence[str], old: Files, new: Files) -> set[str]:
    """Rewrite both sides of a step as if the withdrawn ones had never been. Returns the files where that fails."""
    entangled = set()
    for before, after, files in reversed(withdrawn):
        shared = [path for path in files if path in paths]
        clean, edited = tree.versions(before, shared), tree.versions(after, shared)
        for path in shared:
            with suppress(Conflict):  # the step replaced those lines, so this side has none of them
                new[path] = merge(edited.get(path), new.get(path), clean.get(path))
            try:
                old[path] = merge(edited.get(path), old.get(path), clean.get(path))
            except Conflict:
                entangled.add(path)
    return entangled


def _swept_spares(tree: Tree, snapshot: str, paths: Sequence[str]) -> dict[str, Version]:
    """Ignored files that are gone. One that has been made again since is left as it is."""
    gone = [path for path in paths if not os.path.lexists(tree.root / native(path))]
    spares = tree.store.spares(snapshot) if gone else {}
    kept = {path: entry for path in gone if (entry := spares.get(native(path)))}
    return dict(zip(kept, tree.store.versions(list(kept.values())), strict=True))


def rewrite(tree: Tree, paths: Sequence[str], plan: Callable[[Files], list[str]], label: str) -> Reverted:
    """Let `plan` change the files or name conflicts. Only bytes that the safety snapshot holds are overwritten."""
    for _ in range(_ATTEMPTS):
        safety = tree.snapshot(f"before {label}", also=paths)
        saved = tree.versions(safety, paths)
        files: Files = {path: saved.get(path) for path in paths}
        conflicts = plan(files)
        wanted = {path: version for path, version in files.items() if version != saved.get(path)}
        conflicts += (path for path in wanted if path in saved and not saved[path].kept)
        conflicts += map(spelled, disk.obstructed(tree.root, _native(wanted)))
        if conflicts or not wanted:
            break
        conflicts = [path for path in wanted if disk.load_inside(tree.root, native(path)) != saved.get(path)]
        if not conflicts:
            _save(tree, wanted, saved, safety)
            return Reverted(safety=safety, after=tree.snapshot(f"after {label}", also=paths), files=tuple(wanted))
    return Reverted(safety=safety, after=safety, conflicts=tuple(sorted(set(conflicts))))


def _save(tree: Tree, wanted: Files, saved: Mapping[str, Version], safety: str) -> None:
    try:
        disk.save(tree.root, _native(wanted))
    except OSError as error:
        written = (path for path in wanted if disk.load_inside(tree.root, native(path)) == wanted[path])
        disk.save(tree.root, _native({path: saved.get(path) for path in written}))
        raise InputError(f"nothing was changed, and snapshot {safety[:12]} holds the tree: {error}") from None


def _native(files: Files) -> Files:
    return {native(path): version for path, version in files.items()}
