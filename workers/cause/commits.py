"""The person's commits as snapshots. Nothing here writes to their repository."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from mendloop.events.model.cause import Commit
from mendloop.workers.cause.hunks import Piece, lines_of
from mendloop.workers.system.layout import CONFIG_NAME
from mendloop.workers.system.masking import clean
from mendloop.workers.tree import repository
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.git import GitError, blobs, fields, git, users_git
from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.snapshots import Tree

MAX_COMMITS = 257  # HEAD and 256 before it, which the search reaches by doubling its steps
MAX_OWNERS = 30
_SUBMODULE = "160000"


class Commits:
    """A commit's snapshot is `today`'s with the commit's files, so it keeps the config and all that git ignores."""

    def __init__(self, tree: Tree, today: str, head: str) -> None:
        self._tree, self._today, self.head = tree, today, head
        self._snapshots: dict[str, str] = {}

    @cached_property
    def latest(self) -> list[Commit]:
        """HEAD, and then its first parents that changed the project."""
        if not self.head:
            return []
        options = ("--first-parent", "-z", "--format=%H%n%an%n%s", f"--max-count={MAX_COMMITS}")
        with suppress(GitError):
            entries = (
                git(self._tree.root, "log", *options, self.head, "--", ".").decode(errors="replace").split("\0")[:-1]
            )
            rows = (clean(entry).split("\n", 2) for entry in entries)
            return [Commit(id=name, author=author[:100], subject=subject[:200]) for name, author, subject in rows]
        return []

    def snapshot(self, commit: Commit) -> str:
        if commit.id not in self._snapshots:
            self._snapshots[commit.id] = self._tree.derive(self._today, self._differences(self._entries(commit.id)))
        return self._snapshots[commit.id]

    def owners(self, pieces: Sequence[Piece]) -> set[Commit | None]:
        """Who wrote the lines that these pieces of today add or remove. None stands for the uncommitted work."""
        paths = {piece.file for piece in pieces}
        added = {(piece.file, line) for piece in pieces for line in set(piece.new) - set(piece.old) if line.strip()}
        removed = {(piece.file, line) for piece in pieces for line in set(piece.old) - set(piece.new) if line.strip()}
        changes, found = added or removed, set[Commit | None]()
        for owner, before in zip((None, *self.latest), self.latest[:MAX_OWNERS], strict=False):
            files = self._tree.versions(self.snapshot(before), paths).items()
            lines = {(path, line) for path, version in files for line in lines_of(version)}
            theirs = changes - lines if added else changes & lines
            if theirs:
                found.add(owner)
            changes = changes - theirs
            if not changes:
                return found
        return set()

    def _entries(self, commit: str) -> dict[str, str]:
        rows = (row.split("\t", 1) for row in fields(git(self._tree.root, "ls-tree", "-r", "-z", commit)))
        return {spelled(path): f"{entry[:6]} {entry.split()[2]}" for entry, path in rows}

    @cached_property
    def _unchanged(self) -> dict[str, str]:
        """HEAD's entries for the files that git calls unchanged, though a filter or line ends may make them differ."""
        names = ("diff", "--name-only", "--no-renames", "--relative", "-z", self.head)
        edited = set(map(spelled, fields(users_git(self._tree.root, *names, env={"GIT_OPTIONAL_LOCKS": "0"}))))
        return {path: entry for path, entry in self._entries(self.head).items() if path not in edited}

    def _differences(self, entries: Mapping[str, str]) -> dict[str, Version | None]:
        tree, paths = self._tree, self._tree.paths(self._today)
        submodules = tuple(f"{path}/" for path, entry in entries.items() if entry.startswith(_SUBMODULE))
        added = [path for path in paths if path not in entries and not path.startswith(submodules)]
        files: dict[str, Version | None] = dict.fromkeys(set(added) - repository.ignored(tree, added))
        differing = {
            path: entry.split()
            for path, entry in entries.items()
            if entry != self._unchanged.get(path) and not entry.startswith(_SUBMODULE)
        }
        today = tree.versions(self._today, differing)
        contents = blobs(tree.root, [name for _, name in differing.values()])
        for (path, (mode, _)), data in zip(differing.items(), contents, strict=True):
            if data is not None:  # a partial clone may lack it
                files[path] = Version(mode, _with_line_ends_of(today.get(path), data))
        files.pop(CONFIG_NAME, None)
        return files


def _with_line_ends_of(today: Version | None, data: bytes) -> bytes:
    """git may check a file out with CRLF, and store it without."""
    is_crlf = today and b"\0" not in data and 0 < today.data.count(b"\r\n") == today.data.count(b"\n")
    return data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if is_crlf else data
