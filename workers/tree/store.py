"""The shadow git repository that holds snapshots.

No filter or line-ending rule ever touches a byte: one `git fast-import` writes what changed. Each commit holds
`files/`, whose tree id names the snapshot. Its ref is `refs/snapshots/SNAPSHOT/TREE`, dated by its file's mtime.
Commits of format 1 may also hold ignored files under `spare/`, which `restore` can reach.
"""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout, make_folder, write_atomically
from mendloop.workers.system.locks import lock
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.git import blobs, fields, git, quoted

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_CONFIG = b"[core]\nbare = true\nprotectNTFS = false\nprotectHFS = false\ncompression = 1\n"
_ATTRIBUTES = b"* -text -eol -filter -ident -working-tree-encoding\n"
_PATHS_PER_CALL = 500
_BATCH_BYTES = 64_000_000


def _unstored(path: str) -> str:
    """Format 1 kept git's hooks, under a name that a tree may hold."""
    return path.replace(".git (in mendloop)/", ".git/")


class Store:
    """The snapshots of one project. Paths here are as the file system has them: see `names.native`."""

    def __init__(self, root: Path) -> None:
        self.layout = Layout(root)
        self.folder = self.layout.store / ".git"
        self._refs = self.folder / "refs" / "snapshots"
        self._lock = self.layout.store / "snapshots.lock"

    def prepare(self) -> None:
        self.layout.prepare()
        if not (self.folder / "HEAD").exists():
            for folder in (self._refs, self.folder / "objects"):
                make_folder(folder)
            self.folder.chmod(0o700)  # it holds files such as .env
            write_atomically(self.folder / "config", _CONFIG)
            write_atomically(self.folder / "HEAD", b"ref: refs/heads/unused\n")
        if not (attributes := self.folder / "info" / "attributes").exists():
            write_atomically(attributes, _ATTRIBUTES)

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self.folder, "--git-dir=.", *arguments, stdin=stdin)

    def write(self, base: str | None, changes: Iterable[tuple[str, Version | None]]) -> str:
        """The snapshot that is `base` with these changes, of which deletions come first."""
        script: list[bytes] = []
        size = 0
        for path, version in changes:
            name = quoted(f"files/{path}")
            if version is None:
                script.append(b"D %b\n" % name)
                continue
            header = b"M %b inline %b\ndata %d\n" % (version.mode.encode(), name, len(version.data))
            script += header, version.data, b"\n"
            size += len(version.data)
            if size > _BATCH_BYTES:
                base, script, size = self._import(base, script), [], 0
        return base if base and not script else self._import(base, script)

    def adopt(self, snapshot: str) -> None:
        """Keep a snapshot whose objects have come from another store."""
        if not self.trees(snapshot):
            self._import(snapshot, [])
        self.renew(snapshot)

    def _import(self, base: str | None, changes: list[bytes]) -> str:
        script = [
            b"commit refs/draft\nmark :1\ncommitter mendloop <> now\ndata 0\n\n",
            b"M 040000 %b files\n" % base.encode() if base and base != _EMPTY_TREE else b"",
            *changes,
            b'\nls :1 "files"\nls :1 ""\nget-mark :1\nreset refs/draft\n\ndone\n',
        ]
        with lock(self._lock):  # pruning must not come between the objects and their ref
            answer = self.git("fast-import", "--quiet", "--done", "--date-format=now", stdin=b"".join(script))
            files, tree, commit = answer.decode().splitlines()
            snapshot, tree = (_EMPTY_TREE if line.startswith("missing") else line.split()[2] for line in (files, tree))
            write_atomically(self._refs / snapshot / tree, f"{commit}\n".encode())
        return snapshot

    def renew(self, snapshot: str) -> None:
        """Note that it has been seen again, which puts off its pruning."""
        for ref in self.trees(snapshot)[:1]:
            os.utime(ref)

    def trees(self, snapshot: str) -> list[Path]:
        """The snapshot's refs, newest first."""
        if not re.fullmatch(r"[0-9a-f]{40}", snapshot):
            return []
        refs = (self._refs / snapshot).glob("[0-9a-f]*")
        return sorted(refs, key=lambda ref: ref.stat().st_mtime_ns, reverse=True)

    def resolve(self, prefix: str) -> str:
        """The one snapshot whose id begins so."""
        if re.fullmatch(r"[0-9a-f]{40}", prefix) and self.trees(prefix):
            return prefix
        found = [f.name for f in self._refs.glob(f"{prefix}*")] if re.fullmatch(r"[0-9a-f]{4,39}", prefix) else []
        if len(found) > 1:
            raise InputError(f"several snapshots begin with {prefix}; give more of the id")
        if not found:
            raise InputError(f"no snapshot {prefix[:80]!r}: the id is wrong, or it was pruned or deleted")
        return found[0]

    def entries(self, tree: str) -> dict[str, str]:
        """Each path's mode and object id."""
        rows = (row.split("\t", 1) for row in fields(self.git("ls-tree", "-r", "-z", tree)))
        return {_unstored(path): entry.replace(" blob", "") for entry, path in rows}

    def spares(self, snapshot: str) -> dict[str, str]:
        """The latest version of each spare that was ever seen with this snapshot."""
        found: dict[str, str] = {}
        for ref in self.trees(snapshot):
            for row in fields(self.git("ls-tree", "-r", "-z", ref.name, "spare")):
                entry, path = row.split("\t", 1)
                found.setdefault(_unstored(path).removeprefix("spare/"), entry.replace(" blob", ""))
        return found

    def versions(self, entries: Sequence[str]) -> list[Version]:
        """The versions for entries of the form `MODE OBJECT_ID`."""
        found = blobs(self.folder, [entry.partition(" ")[2] for entry in entries], "--git-dir=.")
        if None in found:
            raise InputError(f"the snapshots in {self.folder} are damaged; delete that folder to start afresh")
        return [Version(entry.partition(" ")[0], data or b"") for entry, data in zip(entries, found, strict=True)]

    def changed(self, old: str, new: str) -> list[str]:
        return [_unstored(path) for path in fields(self.git("diff-tree", "-r", "-z", "--name-only", old, new))]

    def patch(self, old: str, new: str, paths: Sequence[str], prefix: str = "") -> bytes:
        command = ("diff-tree", "-p", "--binary", f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}", old, new)
        batches = (paths[at : at + _PATHS_PER_CALL] for at in range(0, len(paths), _PATHS_PER_CALL))
        return b"".join(self.git(*command, "--", *batch) for batch in batches)

    def prune(self, keep: Collection[str], older_than_seconds: float) -> int:
        limit = time.time() - older_than_seconds
        with lock(self._lock):
            old = [
                folder
                for folder in self._refs.glob("*")
                if folder.name not in keep and all(ref.stat().st_mtime <= limit for ref in folder.iterdir())
            ]
            for folder in old:
                shutil.rmtree(folder)
            if old:
                self.git("repack", "-adqn")
                self.git("prune", "--expire=now")
        return len(old)
