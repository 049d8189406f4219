"""A workspace's own git repository: the project's history and tags, the snapshot on top, and no remote.

It borrows the objects, and is made afresh for each job, so `reset`, `stash` and `clean` there harm nothing.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mendloop.workers.tree.git import git, quoted
from mendloop.workers.tree.names import native
from mendloop.workers.workspace.cache import remove
from mendloop.workers.workspace.surroundings import Surroundings

_CONFIG = "[core]\nrepositoryformatversion = 0\n[gc]\nauto = 0\n[user]\nname = mendloop\nemail = mendloop@localhost\n"
_SHA1_LENGTH = 40
_COMMIT_HEADER = b"committer mendloop <mendloop@localhost> now\ndata <<END\nThe project as mendloop found it\nEND"
_IMPORT = ("-c", "core.fsync=none", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--date-format=now")


def make_repository(top: Path, root: Path, project: Surroundings, store: Path, snapshot: str, index: Path) -> None:
    """`top` and `root` are the workspace's. `index` is that of the snapshot's checkout there."""
    folder, repository, position = top / ".git", project.repository, project.snapshot
    remove(root / ".git")
    remove(folder)
    for part in ("objects/info", "refs/heads", "info"):
        (folder / part).mkdir(parents=True)
    (folder / "config").write_text(_CONFIG)
    (folder / "HEAD").write_bytes(b"ref: refs/heads/%b\n" % os.fsencode(_branch(position.branch)))
    borrowed, exclude, parent = [store / "objects"], b"", ""
    if repository:
        with suppress(OSError):
            exclude = (repository.common_dir / "info" / "exclude").read_bytes()
    if repository and len(position.head) == _SHA1_LENGTH:  # the store cannot lend to a repository with another hash
        borrowed.append(repository.common_dir / "objects")
        parent = position.head
        listed = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
        (folder / "packed-refs").write_bytes(git(project.root, *listed))
        with suppress(FileNotFoundError):
            shutil.copyfile(repository.common_dir / "shallow", folder / "shallow")
    (folder / "objects" / "info" / "alternates").write_bytes(b"".join(b"%b\n" % bytes(path) for path in borrowed))
    prefix = repository.prefix if repository else ""
    (folder / "info" / "exclude").write_bytes(exclude + b"\n" + _neighbours(prefix))

    if prefix:
        git(top, "read-tree", f"--prefix={prefix}", snapshot)
    else:
        shutil.copy2(index, folder / "index")
    hidden = [os.fsencode(prefix + path) for path in project.hidden]  # such as .env, which must not turn up in a diff
    if hidden:
        git(top, "update-index", "--force-remove", "-z", "--stdin", stdin=b"".join(b"%b\0" % path for path in hidden))
    commit = _commit(top, parent, snapshot, prefix, hidden)
    ref = folder / "refs" / "heads" / _branch(position.branch)
    ref.parent.mkdir(parents=True, exist_ok=True)
    ref.write_bytes(commit)


def _commit(top: Path, parent: str, snapshot: str, prefix: str, hidden: Collection[bytes]) -> bytes:
    """fast-import does in one go what `write-tree` and `commit-tree` would, and does not read the index for it."""
    script = [b"commit refs/draft", b"mark :1", _COMMIT_HEADER]
    if parent:
        script += [b"from %b" % parent.encode(), b"deleteall"]
    script.append(b"M 040000 %b %b" % (snapshot.encode(), quoted(prefix.removesuffix("/"))))
    script += [b"D %b" % quoted(path) for path in hidden]
    return git(top, *_IMPORT, stdin=b"\n".join([*script, b"", b"get-mark :1", b"reset refs/draft", b""]))


def _branch(name: str) -> str:
    return "mendloop" if name in ("", "HEAD") else native(name)


def _neighbours(prefix: str) -> bytes:
    """Patterns that hide all of the repository but the project's own folder."""
    patterns, above = [], "/"
    for name in prefix.split("/")[:-1]:
        literal = "".join(f"\\{character}" if character in "*?[\\" else character for character in name)
        patterns += [f"{above}*", f"!{above}{literal}/"]
        above += f"{literal}/"
    return os.fsencode("".join(f"{pattern}\n" for pattern in patterns))
