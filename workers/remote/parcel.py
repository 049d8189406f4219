"""Which files may leave the machine: the project's own, and the ignored ones that the config lists."""

from collections.abc import Sequence

from mendloop.workers.remote.channel import HostError
from mendloop.workers.tree import disk, kinds, repository
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.surroundings import Surroundings

MAX_LISTED_BYTES = 200_000_000


def parcel_of(tree: Tree, project: Surroundings, snapshot: str, listed: Sequence[str]) -> str:
    """The snapshot as it travels. At home it holds ignored files such as .env, and a stand-in for each large file."""
    may_travel, paths = kinds.globs(tuple(listed)).match_file, tree.paths(snapshot)
    private = repository.ignored(tree, paths) | {path for path in paths if native(path) in project.hidden}
    today = tree.entries(project.snapshot.content)
    large = {spelled(path) for path in project.extras if path in today}
    left_out = [path for path in paths if path in large or (path in private and not may_travel(path))]
    kept = set(paths).difference(left_out)
    added = [path for path in map(spelled, project.extras) if may_travel(path) and path not in kept]
    if sum((tree.root / native(path)).lstat().st_size for path in added) > MAX_LISTED_BYTES:
        raise HostError(f"the files in workspace.remote.files are over {MAX_LISTED_BYTES // 10**6} MB")
    return tree.derive(snapshot, {**dict.fromkeys(left_out), **{path: _whole(tree, path) for path in added}})


def _whole(tree: Tree, path: str) -> Version | None:
    """The file with its content, even if it is too large for a snapshot to keep."""
    file = tree.root / native(path)
    version = disk.load(file)
    return Version(version.mode, file.read_bytes()) if version and not version.kept else version
