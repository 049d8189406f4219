"""Committing a patch alone. This is the only code that writes to the person's repository."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from mendloop.events.base import InputError
from mendloop.events.phrases import listing
from mendloop.workers.tree.disk import SYMLINK, Version
from mendloop.workers.tree.git import GitError, fields, users_git
from mendloop.workers.tree.merge import Edit, merge_edits
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.repository import Repository
from mendloop.workers.tree.writing import Files

_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


class NotCommittedError(InputError):
    """The patch cannot be committed by itself. Nothing was changed."""


def commit(repository: Repository, edits: Mapping[str, Sequence[Edit]], message: str, branch: str | None) -> str:
    """Commit on top of HEAD and return the id. With `branch`, that is made to hold it, and HEAD stays where it is.

    No hook runs: hooks work on the whole index and tree, and some stash or rewrite what they find there.
    """
    top, position = repository.top, repository.position()
    if position.operation:
        raise NotCommittedError(f"a {position.operation} is under way; finish or abort it first")
    if not position.head:
        raise NotCommittedError("the repository has no commit yet, so the fix cannot be one by itself")
    if branch is not None:
        _check_new_branch(top, branch)
    stored = {}
    for path, steps in edits.items():
        name = repository.prefix + native(path)
        stored[name] = [(_stored(top, name, old), _stored(top, name, new)) for old, new in steps]
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        users_git(top, "read-tree", position.head, env=index)
        if not (committed := _merged(top, stored, index, "lines that you have not committed")):
            raise NotCommittedError("HEAD already has this fix")
        staged = {} if branch else _merged(top, stored, {}, "lines that you have staged")
        _stage(top, committed, index)
        tree = users_git(top, "write-tree", env=index).decode().strip()
    signs = users_git(top, "config", "--bool", "commit.gpgSign", may_fail=True).strip() == b"true"
    command = ["commit-tree", tree, "-p", position.head, *(["-S"] if signs else [])]
    commit_id = users_git(top, *command, stdin=message.encode()).decode().strip()
    reason = f"commit: {message.splitlines()[0]}"
    if branch:
        users_git(top, "update-ref", "-m", reason, f"refs/heads/{branch}", commit_id, "")
        return commit_id
    users_git(top, "update-ref", "-m", reason, "HEAD", commit_id, position.head)
    try:
        _stage(top, staged, {})
    except GitError:  # left as it is, the index would take the fix out again with the next commit
        users_git(top, "update-ref", "-m", "reset: the index was busy", "HEAD", position.head, commit_id)
        raise
    return commit_id


def _check_new_branch(top: Path, branch: str) -> None:
    try:
        users_git(top, "check-ref-format", "--branch", branch)
    except GitError:
        raise InputError(f"--branch {branch!r} is not a name that git allows") from None
    if users_git(top, "rev-parse", "--quiet", "--verify", f"refs/heads/{branch}", may_fail=True):
        raise InputError(f"--branch {branch}: that branch exists; name a new one")


def _stored(top: Path, path: str, version: Version | None) -> Version | None:
    """The version as git would store it, after its rules for line ends and its filters."""
    if not version or version.mode == SYMLINK:
        return version
    name = users_git(top, "hash-object", "-w", "--stdin", f"--path={path}", stdin=version.data).decode().strip()
    return Version(version.mode, users_git(top, "cat-file", "blob", name))


def _merged(top: Path, edits: Mapping[str, Sequence[Edit]], index: Mapping[str, str], obstacle: str) -> Files:
    """The files that the edits change in an index."""
    current: Files = {}
    for row in fields(users_git(top, "ls-files", "--stage", "-z", "--", *edits, env={**index, **_LITERAL})):
        entry, path = row.split("\t", 1)
        mode, name, _ = entry.split()
        if path in edits:
            current[path] = Version(mode, users_git(top, "cat-file", "blob", name))
    changed: Files = {}
    conflicts = []
    for path, steps in edits.items():
        version, has_conflict = merge_edits(current.get(path), steps)
        if has_conflict:
            conflicts.append(spelled(path))
        if version != current.get(path):
            changed[path] = version
    if conflicts:
        raise NotCommittedError(f"in {listing(conflicts)} the fix builds on {obstacle}; commit them together yourself")
    return changed


def _stage(top: Path, files: Files, index: Mapping[str, str]) -> None:
    rows = []
    for path, version in files.items():
        data = version.data if version else b""
        name = users_git(top, "hash-object", "-w", "--stdin", "--no-filters", stdin=data).strip()
        rows.append(b"%b %b\t%b\0" % (version.mode.encode() if version else b"0", name, os.fsencode(path)))
    users_git(top, "update-index", "-z", "--index-info", stdin=b"".join(rows), env=index)
