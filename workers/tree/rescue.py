"""Notice that a round wiped out uncommitted work, and bring files back from a snapshot.

A file that equals HEAD again proves little: an honest fix can undo the person's uncommitted bug. So a loss takes
evidence: a new stash, a reset in the reflog, an index entry that git itself rewrote, or an agent that did not say so.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mendloop.events.base import Frozen, InputError
from mendloop.workers.tree import kinds
from mendloop.workers.tree.git import GitError, fields, git
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.revert import Files, rewrite
from mendloop.workers.tree.snapshots import Tree

_MAX_REFLOG_ENTRIES = 200


class Repository(Frozen):
    """One of the user's repositories. All paths are relative to the project."""

    folder: str
    edited: dict[str, str]
    """Each tracked file that differs from HEAD, and the id of its blob in HEAD, or in the index if it is new."""
    untracked: tuple[str, ...]
    inodes: dict[str, str]
    """What the index says of each edited file's inode, which changes only when git writes or adds the file."""
    reflog: tuple[str, ...]
    stash: str


class Uncommitted(Frozen):
    repositories: tuple[Repository, ...] = ()
    ignored: tuple[str, ...] = ()


def uncommitted(tree: Tree) -> Uncommitted:
    listing = tree.look()
    repositories = []
    for folder in listing.repositories:
        with suppress(GitError):
            repositories.append(_survey(tree.root, folder))
    ignored = (path for path in (*listing.spare, *listing.hidden) if not kinds.is_installed(path))
    return Uncommitted(repositories=tuple(repositories), ignored=tuple(sorted(map(spelled, ignored))))


def vanished(tree: Tree, was: Uncommitted, before: str, after: str, named: Collection[str] = ()) -> list[str]:
    """The files whose uncommitted work was in `before` and is neither in `after` nor committed."""
    changed = set(tree.changed(before, after))
    lost: set[str] = set()
    for then in was.repositories:
        if touched := changed & {*then.edited, *then.untracked}:
            lost.update(_lost(tree, then, touched, before, after, named))
    gone = {path for path in was.ignored if path not in named and not os.path.lexists(tree.root / native(path))}
    # Tools delete their own ignored files all the time. `git clean -x` takes them all.
    if gone and (lost or not any(path not in gone and ".git/" not in path for path in was.ignored)):
        lost |= gone
    return sorted(lost)


def _survey(root: Path, folder: str) -> Repository:
    here = root / folder
    # Status names paths from the top of the repository, which may be above the project.
    prefix = os.fsdecode(git(here, "rev-parse", "--show-prefix")).removesuffix("\n")
    edited, untracked = {}, []
    options = ("--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
    for row in fields(git(here, "status", *options, "--", ".")):
        words = row.split(" ", {"1": 8, "u": 10}.get(row[0], 1))
        path = spelled(folder + words[-1].removeprefix(prefix))
        if row[0] == "?":
            untracked.append(path)
        else:
            edited[path] = words[6 if row[0] == "1" else 8].strip("0") and words[6 if row[0] == "1" else 8]
    reflog: list[str] = []
    with suppress(GitError):  # there is none before the first commit
        reflog = fields(git(here, "log", "-gz", f"-{_MAX_REFLOG_ENTRIES}", "--date=raw", "--format=%gd %H %gs", "HEAD"))
    inodes = {}
    if edited:
        for name, status in re.findall(rb"([^\0]+)\0((?:  .*\n){5})", git(here, "ls-files", "-z", "--debug")):
            if (path := spelled(folder + os.fsdecode(name))) in edited:
                inodes[path] = " ".join(status.decode().split())
    return Repository(
        folder=spelled(folder),
        edited=edited,
        untracked=tuple(untracked),
        inodes=inodes,
        reflog=tuple(map(spelled, reflog)),
        stash=git(here, "for-each-ref", "--format=%(objectname)", "refs/stash").decode().strip(),
    )


def _lost(
    tree: Tree, then: Repository, touched: set[str], before: str, after: str, named: Collection[str]
) -> Iterator[str]:
    old, new = tree.versions(before, touched), tree.versions(after, touched)
    yield from (path for path in old if path not in new and path not in named)


def restore(tree: Tree, snapshot: str, files: Sequence[str], label: str) -> str:
    """Make files or folders as they were in a snapshot. Returns the safety snapshot that was taken first."""
    snapshot = tree.store.resolve(snapshot.strip().lower())
    held = {spelled(path): entry for path, entry in (tree.store.spares(snapshot) | tree.entries(snapshot)).items()}
    chosen: dict[str, str] = {}
    for name in files:
        path = name if name in held else tree.relative(name)
        if name in (".", "./"):
            chosen |= held
        elif path in held:
            chosen[path] = held[path]
        elif inside := {file: entry for file, entry in held.items() if file.startswith(f"{path}/")}:
            chosen |= inside
        else:
            raise InputError(f"snapshot {snapshot[:12]} holds no {name!r}")
    versions = dict(zip(chosen, tree.store.versions(list(chosen.values())), strict=True))

    def put_back(files: Files) -> list[str]:
        files.update(versions)
        return []

    done = rewrite(tree, sorted(chosen), put_back, label)
    if done.conflicts:
        raise InputError(
            f"nothing was restored: {', '.join(done.conflicts[:10])} is too large to have been kept, "
            "or a folder, file or symlink is in its way"
        )
    return done.safety
