"""What the person's git repository says: where it stands, and what it ignores. Nothing here writes to it."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mendloop.events.model.snapshot import Snapshot
from mendloop.workers.tree.git import GitError, fields, git, users_git
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.snapshots import Tree

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}  # check-ignore knows no literal paths


@dataclass(frozen=True)
class Repository:
    root: Path  # the project, which may be a subfolder
    top: Path
    git_dir: Path
    common_dir: Path  # differs from git_dir in a worktree

    @classmethod
    def find(cls, root: Path) -> Self | None:
        """None without git, and for a project that the repository around it ignores."""
        try:
            answer = git(root, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
            top, git_dir, common_dir = (root / line for line in os.fsdecode(answer).splitlines())
            if top != root and git(root, "check-ignore", ".", env=_PATTERNS, may_fail=True):
                return None
        except (GitError, ValueError):
            return None
        return cls(root, top, git_dir, common_dir.resolve())

    @property
    def prefix(self) -> str:
        return "" if self.root == self.top else f"{self.root.relative_to(self.top).as_posix()}/"

    def position(self) -> Snapshot:
        """Where git stands, without the content."""
        head = git(self.root, "rev-parse", "--quiet", "--verify", "HEAD", may_fail=True).decode().strip()
        ref = git(self.root, "symbolic-ref", "--quiet", "HEAD", may_fail=True)
        operation = next((name for marker, name in _OPERATIONS.items() if (self.git_dir / marker).exists()), "")
        for folder in ("rebase-merge", "rebase-apply"):
            with suppress(OSError):  # a rebase detaches HEAD from the branch that it rewrites
                ref = (self.git_dir / folder / "head-name").read_bytes()
        if not operation and not ref and (self.git_dir / "BISECT_LOG").exists():
            operation = "bisect"
        if not operation and git(self.root, "ls-files", "--unmerged"):
            operation = "merge"  # as after a `git stash pop` that conflicts
        branch = spelled(ref.strip()).removeprefix("refs/heads/") if ref.startswith(b"refs/") else "HEAD"
        return Snapshot(head=head, branch=branch, operation=operation)


def position(root: Path) -> Snapshot:
    repository = Repository.find(root)
    return repository.position() if repository else Snapshot()


def is_on(root: Path, branch: str) -> bool:
    """Whether the person is on this branch, with no merge or rebase under way."""
    here = position(root)
    return here.branch == branch and not here.operation


def ignored(tree: Tree, paths: Collection[str]) -> set[str]:
    """Those of the paths that the person's git would not show, whether by the project's rules or by their own."""
    root = tree.root
    # git refuses to say anything about what lies behind a link.
    asked = [path for path in map(native, paths) if not any((root / up).is_symlink() for up in Path(path).parents)]
    if not asked:
        return set()
    repository = Repository.find(root)
    where = () if repository else (f"--git-dir={tree.store.folder}", "--work-tree=.")
    command = (*where, "-c", f"core.excludesFile={_global_ignore_file(root)}", "check-ignore", "--no-index", "-z")
    names = b"".join(b"./%b\0" % os.fsencode(path) for path in asked)
    found = {path[2:] for path in fields(git(root, *command, "--stdin", stdin=names, env=_PATTERNS, may_fail=True))}
    tracked = fields(git(root, "ls-files", "-z")) if repository and found else ()
    return set(map(spelled, found.difference(tracked)))


def _global_ignore_file(root: Path) -> str:
    with suppress(GitError):
        if configured := users_git(root, "config", "--path", "core.excludesFile", may_fail=True):
            return os.fsdecode(configured).removesuffix("\n")
    return str(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore"))
