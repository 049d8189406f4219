"""The commit that a change is judged against."""

from pathlib import Path

from mendloop.events.base import InputError
from mendloop.workers.gate.protected import reason_by_name
from mendloop.workers.system.text import decode
from mendloop.workers.tree.git import git
from mendloop.workers.tree.kinds import globs
from mendloop.workers.tree.repository import Repository
from mendloop.workers.tree.snapshots import Tree

_IN_CI = "In GitHub Actions, give actions/checkout `fetch-depth: 0`."


def merge_base(root: Path, ref: str | None) -> str:
    """The full id of the commit at which HEAD left `ref`, or of HEAD itself."""
    if not Repository.find(root):
        raise InputError(f"{root} is in no git repository, so there is no base to compare with")
    if not (head := _commit(root, "HEAD")):
        raise InputError("there is no commit yet, so there is no base to compare with")
    if ref is None:
        return head
    if not (commit := _commit(root, ref)):
        raise InputError(f"--base {ref!r}: git knows no such commit{_how_to_get(root, ref)}")
    if found := git(root, "merge-base", commit, head, may_fail=True).decode().strip():
        return found
    if _is_shallow(root):
        raise InputError(
            f"--base {ref!r}: this clone is shallow, and lacks the commit at which HEAD left it. "
            f"Fetch that with `git fetch --unshallow`. {_IN_CI}"
        )
    raise InputError(f"--base {ref!r}: it has no history in common with HEAD")


def without_newly_ignored(tree: Tree, base: str, today: str) -> str:
    """The base's snapshot without the harness files, such as a conftest.py, that only today's .gitignore hides.

    A commit's snapshot is given today's ignored files, so a change could otherwise slip such a file into its own base.
    """
    found: list[str] = []
    for file in tree.changed(base, today):
        if Path(file).name == ".gitignore":
            folder = file.removesuffix(".gitignore")
            old, new = (globs(tuple(decode(tree.read(side, file) or b"").splitlines())) for side in (base, today))
            inside = (path.removeprefix(folder) for path in tree.hidden() if path.startswith(folder))
            found += (folder + path for path in inside if new.match_file(path) and not old.match_file(path))
    harness = [path for path in found if reason_by_name(path, tree.scope)]
    return tree.derive(base, dict.fromkeys(harness)) if harness else base


def _commit(root: Path, ref: str) -> str:
    if not ref or ref.startswith("^") or "\0" in ref:
        return ""
    ask = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return git(root, *ask, may_fail=True).decode().strip()


def _is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def _how_to_get(root: Path, ref: str) -> str:
    if _commit(root, f"origin/{ref}"):
        return f"; did you mean 'origin/{ref}'?"
    if not _is_shallow(root):
        return ""
    fetch = "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
    return f", and this clone is shallow. Fetch the rest with `{fetch}`, and name a branch as origin/NAME. {_IN_CI}"
