"""The only code that writes in the person's tree. It writes all or nothing, and knows exactly what it wrote.

Only bytes that a snapshot holds are overwritten, so `mendloop restore` can reverse any write.
"""

import stat
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mendloop.events.base import InputError
from mendloop.events.model.snapshot import Change
from mendloop.workers.tree import disk
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.merge import Edit, merge_edits
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.write_record import WriteRecord

_ATTEMPTS = 3
Files = dict[str, Version | None]


@dataclass(frozen=True)
class Plan:
    """What would be written into the tree as it is in `before`."""

    before: str
    files: Files
    conflicts: tuple[str, ...] = ()


class TreeMovedError(Exception):
    """A file was saved between the plan and the write. Nothing has been changed."""


def edits_between(tree: Tree, old: str, new: str, paths: Collection[str]) -> dict[str, list[Edit]]:
    before, after = tree.versions(old, paths), tree.versions(new, paths)
    return {path: [(before.get(path), after.get(path))] for path in paths}


def plan(tree: Tree, edits: Mapping[str, Sequence[Edit]]) -> Plan:
    """Merge each file's edits, in order, into the tree as it is now."""
    before = tree.snapshot(also=edits)
    current = tree.versions(before, edits)
    files: Files = {}
    conflicts = []
    for path, steps in edits.items():
        version, has_conflict = merge_edits(current.get(path), steps)
        if has_conflict:
            conflicts.append(path)
        if version != current.get(path):
            files[path] = version
    conflicts += (path for path in files if path in current and not current[path].kept)
    conflicts += map(spelled, disk.obstructed(tree.root, {native(path): version for path, version in files.items()}))
    return Plan(before, files, tuple(sorted(set(conflicts))))


def write(
    tree: Tree, wanted: Plan, record: WriteRecord | None = None, permissions: Mapping[str, int] | None = None
) -> Change:
    deleted = (path for path, version in wanted.files.items() if version is None)
    change = Change(
        before=wanted.before,
        after=tree.derive(wanted.before, wanted.files),
        files=tuple(sorted(wanted.files)),
        permissions=_permissions(tree, deleted),
    )
    old: Files = dict.fromkeys(wanted.files) | tree.versions(wanted.before, wanted.files)
    earlier = record.changes() if record else []
    if record:
        record.save([*earlier, change])
    try:
        _replace(tree.root, old, wanted.files, permissions or {})
    except (OSError, TreeMovedError) as error:
        written = {path: new for path, new in wanted.files.items() if disk.load_inside(tree.root, native(path)) == new}
        _replace(tree.root, written, {path: old[path] for path in written}, change.permissions)
        if record:
            record.save(earlier)
        if isinstance(error, OSError):
            raise InputError(f"your files could not be written, and are as they were: {error}") from None
        raise
    tree.drop_bytecode()
    return change


def _permissions(tree: Tree, paths: Iterable[str]) -> dict[str, int]:
    found = {}
    for path in paths:
        with suppress(OSError):
            found[path] = stat.S_IMODE((tree.root / native(path)).lstat().st_mode)
    return found


def _replace(root: Path, old: Files, new: Files, permissions: Mapping[str, int]) -> None:
    """All drafts come first, so that a full disk stops this before any file has changed."""
    drafts = {path: disk.draft_of(root, native(path)) for path, version in new.items() if version}
    try:
        for path, version in new.items():
            if version:
                disk.write_draft(drafts[path], root / native(path), version, permissions.get(path))
        # Deletions come first, so that a file can take a folder's place and a folder a file's.
        for path in sorted(new, key=lambda path: path in drafts):
            if disk.load_inside(root, native(path)) != old[path]:
                raise TreeMovedError(path)
            if path in drafts:
                disk.put_in_place(drafts[path], root, native(path))
            else:
                disk.delete(root, native(path))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def apply(
    tree: Tree,
    edits: Mapping[str, Sequence[Edit]],
    record: WriteRecord | None = None,
    permissions: Mapping[str, int] | None = None,
    only_if: Callable[[Plan], bool] = lambda wanted: True,
) -> tuple[Plan, Change | None]:
    """Plan and write, and plan again if the person saves in between. There is no change if nothing was written."""
    for _ in range(_ATTEMPTS):
        wanted = plan(tree, edits)
        if wanted.conflicts or not wanted.files or not only_if(wanted):
            return wanted, None
        try:
            return wanted, write(tree, wanted, record, permissions)
        except TreeMovedError as error:
            saved = str(error)
    return Plan(wanted.before, {}, (saved,)), None


def take_back(tree: Tree, changes: Sequence[Change]) -> tuple[Plan, Change | None]:
    """Reverse the changes, which are given oldest first. What has been written since stays."""
    edits: dict[str, list[Edit]] = {}
    for change in reversed(changes):
        for path, ((made, old),) in edits_between(tree, change.after, change.before, change.files).items():
            later = edits.setdefault(path, [])
            # Two changes with no other edit between them are reversed as one. The person may already have taken
            # both back, and reversing them one by one would then conflict.
            if later and later[-1][1] == made:
                made = later.pop()[0]
            later.append((made, old))
    permissions = {path: bits for change in changes for path, bits in change.permissions.items()}
    return apply(tree, edits, permissions=permissions)


def recover(tree: Tree, record: WriteRecord) -> tuple[Plan, Change | None]:
    """Take back what a job wrote, though it may have died at any point."""
    changes = record.changes()
    for path in (native(path) for change in changes for path in change.files):
        for folder in Path(path).parents:
            with suppress(OSError):
                (tree.root / folder / disk.draft_of(tree.root, path).name).unlink()
    # The last write may not have reached a file, and is then no step to be merged.
    if changes:
        last = changes[-1]
        before = tree.versions(last.before, last.files)
        reached = tuple(path for path in last.files if disk.load_inside(tree.root, native(path)) != before.get(path))
        changes[-1] = last.model_copy(update={"files": reached})
    undone, change = take_back(tree, changes)
    if not undone.conflicts:
        record.clear()
    return undone, change
