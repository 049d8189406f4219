"""Notice that a round wiped out uncommitted work.

A file that is back at HEAD proves little: an honest fix can undo the person's uncommitted bug. So a loss also takes
evidence: a new stash, a reset in the reflog, an index entry that git rewrote, or a file that the agent did not name.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from rapidfuzz.distance import Indel

from mendloop.events.base import Frozen
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree import kinds
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.git import GitError, blobs, fields, git
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.snapshots import Tree

_MAX_REFLOG_ENTRIES = 100
_MAX_BYTEWISE_BYTES = 100_000
_SMALL_EDIT_LINES = 6
_DEFINITION = re.compile(rb"\b(def|class|function|func|fn) \w")
_STATUS = ("status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all", ".")
_INDEX_ENTRY = re.compile(rb"\d+ (\w+) \d\t([^\0]+)\0  ctime: (\S+)\n(?:  .*\n)+")


class Repository(Frozen):
    """One of the user's repositories. Paths are relative to the project."""

    folder: str
    edited: dict[str, tuple[str, ...]]
    """The blobs, in HEAD and in the index, that git could put in place of each edited file."""
    untracked: tuple[str, ...]
    index: dict[str, tuple[str, str]]
    """The blob and ctime that the index has for each edited file."""
    reflog: tuple[str, ...]
    stash: str


class Uncommitted(Frozen):
    repositories: tuple[Repository, ...] = ()
    ignored: tuple[str, ...] = ()
    canary: str = ""
    """When an ignored file of our own was made. Whatever sweeps away all ignored files takes it too."""


def uncommitted(tree: Tree) -> Uncommitted:
    tree.store.prepare()
    listing = tree.look()
    repositories = []
    for folder in listing.repositories:
        with suppress(GitError):
            repositories.append(_survey(tree.root, folder))
    ignored = (path for path in (*listing.spare, *listing.hidden) if not kinds.is_installed(path))
    return Uncommitted(repositories=tuple(repositories), ignored=tuple(map(spelled, ignored)), canary=_canary(tree))


def vanished(tree: Tree, was: Uncommitted, before: str, after: str, named: Collection[str] = ()) -> list[str]:
    """The files whose uncommitted work went in the round. `named` is the agent's own account, if it gave one."""
    changed = set(tree.changed(before, after))
    old, new = tree.versions(before, changed), tree.versions(after, changed)
    lost: set[str] = set()
    for then in was.repositories:
        lost |= _lost_files(tree, then, old, new, named)
        if touched := changed.intersection(then.edited):
            with suppress(GitError):
                lost |= _lost_edits(tree, then, {path: (old.get(path), new.get(path)) for path in touched}, named)
    # Tools delete ignored files of their own all the time.
    swept = _canary(tree) != was.canary
    at_risk = (path for path in was.ignored if swept or (kinds.is_secret(path) and path not in named))
    return sorted(lost.union(path for path in at_risk if not os.path.lexists(tree.root / native(path))))


def without_own_edits(tree: Tree, was: Uncommitted, first: str, own: Collection[str]) -> Uncommitted:
    """Leave out the files that only the agent's earlier rounds made uncommitted. It may discard those."""
    then = tree.versions(first, own)
    repositories = []
    for one in was.repositories:
        mine = [path for path in one.edited if path in then]
        committed = blobs(tree.root / native(one.folder), [one.edited[path][0] for path in mine])
        clean = {path for path, data in zip(mine, committed, strict=True) if _unix(data) == _unix(then[path].data)}
        edited = {path: ids for path, ids in one.edited.items() if path not in clean}
        untracked = tuple(path for path in one.untracked if path in then or path not in own)
        repositories.append(one.model_copy(update={"edited": edited, "untracked": untracked}))
    return was.model_copy(update={"repositories": tuple(repositories)})


def _canary(tree: Tree) -> str:
    with suppress(OSError):
        return str((Layout(tree.root).home / ".gitignore").stat().st_mtime_ns)
    return ""


def _survey(root: Path, folder: str) -> Repository:
    here = root / folder
    # Status names paths from the top of the repository, which may be above the project.
    prefix = "" if (here / ".git").exists() else os.fsdecode(git(here, "rev-parse", "--show-prefix"))[:-1]
    edited, untracked = {}, []
    for row in fields(git(here, *_STATUS)):
        words = row.split(" ", {"1": 8, "u": 10}.get(row[0], 1))
        path = spelled(folder + words[-1].removeprefix(prefix))
        if row[0] == "?" or not words[-3].strip("0"):
            untracked.append(path)
        else:
            edited[path] = tuple(dict.fromkeys(blob for blob in words[-3:-1] if blob.strip("0")))
    return Repository(
        folder=spelled(folder),
        edited=edited,
        untracked=tuple(untracked),
        index=_index(root, folder, edited) if edited else {},
        reflog=_reflog(here) if edited else (),
        stash=_stash(here) if edited or untracked else "",
    )


def _index(root: Path, folder: str, paths: Collection[str]) -> dict[str, tuple[str, str]]:
    rows = _INDEX_ENTRY.findall(git(root / folder, "ls-files", "-z", "--stage", "--debug"))
    entries = ((spelled(folder + os.fsdecode(name)), blob, ctime) for blob, name, ctime in rows)
    return {path: (blob.decode(), ctime.decode()) for path, blob, ctime in entries if path in paths}


def _reflog(here: Path) -> tuple[str, ...]:
    """Newest first."""
    with suppress(GitError):
        log = git(here, "log", "-g", "-z", f"-{_MAX_REFLOG_ENTRIES}", "--date=raw", "--format=%gs %gd %H", "HEAD", "--")
        return tuple(map(spelled, fields(log)))
    return ()


def _stash(here: Path) -> str:
    with suppress(GitError):
        return git(here, "for-each-ref", "--format=%(objectname)", "refs/stash").decode().strip()
    return ""


def _lost_files(
    tree: Tree, then: Repository, old: dict[str, Version], new: dict[str, Version], named: Collection[str]
) -> set[str]:
    """Files that were never committed, and were deleted without a word or swept away together."""
    moved = {version.data for path, version in new.items() if path not in old}
    touched = [path for path in then.untracked if path in old and old[path].data not in moved]
    gone = {path for path in touched if path not in new}
    remade = {path for path in touched if path in new and _is_unrelated(old[path].data, new[path].data)}
    if not gone and not remade:
        return set()
    stashed = _stash(tree.root / native(then.folder)) != then.stash
    swept = bool(gone) and 1 < len(gone | remade) == len(then.untracked)
    return gone | remade if stashed or swept else gone.difference(named)


def _lost_edits(
    tree: Tree, then: Repository, touched: dict[str, tuple[Version | None, Version | None]], named: Collection[str]
) -> set[str]:
    """Tracked files that went back to what git has, and not by an honest fix."""
    folder = native(then.folder)
    here = tree.root / folder
    ids = sorted({blob for path in touched for blob in then.edited[path]})
    committed = dict(zip(ids, blobs(here, ids), strict=True))
    undone: dict[str, tuple[bytes, bytes, bytes]] = {}
    for path, versions in touched.items():
        old, new = (_unix(version.data if version else None) for version in versions)
        bases = [_unix(committed[blob]) for blob in then.edited[path]]
        if nearer := [base for base in bases if _nearer(base, old, new) or (versions[1] is None and base != old)]:
            undone[path] = new if new in nearer else nearer[0], old, new
    if not undone or _stash(here) != then.stash:
        return set(undone)
    reflog = _reflog(here)
    moves = [entry.split()[0].rstrip(":") for entry in reflog[: _new_entries(then.reflog, reflog)]]
    index = _index(tree.root, folder, undone)
    # A popped stash leaves a reset in the reflog too, and the tree that it brought back in AUTO_MERGE.
    holders = ["AUTO_MERGE", *(entry.split()[-1] for entry in reflog[: len(moves)] if "reset" not in moves)]
    inner = [native(path).removeprefix(folder) for path in undone if "\n" not in path]
    safe = [_unix(data) for data in blobs(here, [f"{holder}:./{path}" for holder in holders for path in inner]) if data]

    def wiped(path: str, base: bytes, old: bytes, new: bytes) -> bool:
        if old in safe:
            return False
        if named and path not in named and new in (base, b""):
            return True
        if path not in index or index[path] == then.index.get(path):
            return False
        checked_out = index[path][0] in then.edited[path]
        if "reset" in moves and (checked_out or "commit" in moves):
            return True
        # `git status` and `git add` also rewrite the entry of a file after an honest fix.
        return (checked_out and (new != base or len(undone) > 1)) or not _could_be_a_bug(base, old)

    return {path for path, texts in undone.items() if wiped(path, *texts)}


def _unix(data: bytes | None) -> bytes:
    """git may rewrite line endings on checkout."""
    return (data or b"").replace(b"\r\n", b"\n")


def _new_entries(then: tuple[str, ...], now: tuple[str, ...]) -> int:
    return next(count for count in range(len(now) + 1) if now[count:] == then[: len(now) - count])


def _nearer(base: bytes, old: bytes, new: bytes) -> bool:
    """Whether `new` looks more like an edit of `base` than of `old`."""
    if max(map(len, (base, old, new))) <= _MAX_BYTEWISE_BYTES:
        return Indel.distance(new, base) < Indel.distance(new, old)
    lines = set(new.splitlines())
    return len(lines ^ set(base.splitlines())) < len(lines ^ set(old.splitlines()))


def _could_be_a_bug(base: bytes, edited: bytes) -> bool:
    """A few lines, none of which defines anything new."""
    old, new = base.splitlines(), edited.splitlines()
    defines_more = len(_DEFINITION.findall(edited)) > len(_DEFINITION.findall(base))
    return Indel.distance(old, new) <= _SMALL_EDIT_LINES and not defines_more


def _is_unrelated(old: bytes, new: bytes) -> bool:
    lines = set(old.splitlines()) - {b""}
    return len(lines.intersection(new.splitlines())) < len(lines) / 2
