"""One snapshot's files in a workspace, with the project's ignored files and the rest of its repository."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from mendloop.workers.tree.names import spelled
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace import files
from mendloop.workers.workspace.cache import remove
from mendloop.workers.workspace.record import Record
from mendloop.workers.workspace.surroundings import Surroundings


class Checkout:
    """`top` and `root` are the workspace's, and `installs` are its folders of installed packages."""

    def __init__(
        self, source: Tree, snapshot: str, project: Surroundings, top: Path, root: Path, installs: Collection[Path]
    ) -> None:
        self._store, self._project, self._top, self._root = source.store, project, top, root
        self._installs = installs
        # The snapshot has no content for a large file, and only a link for packages that are kept elsewhere.
        entries, now = source.entries(snapshot), source.entries(project.snapshot.content)
        left_out = [path for path in (*project.extras, *_inside(root, installs)) if path in now and path in entries]
        self.snapshot = source.derive(snapshot, dict.fromkeys(map(spelled, left_out))) if left_out else snapshot
        self._written = dict(entries)
        for path in left_out:
            del self._written[path]
        self._extras = {path: stamp for path, stamp in project.extras.items() if path not in self._written}

    def write(self, index: Path, record: Record, translate: Callable[[str], str]) -> None:
        project, siblings, top, root = self._project, self._project.siblings, self._top, self._root
        for path in self._strays_around(record.made):
            remove(top / path)
        if root.is_symlink() or root.is_file():
            root.unlink()
        files.make_folders(top, siblings.folders)
        files.make_links(project.top, top, siblings.links)
        record.siblings = files.copy_extras(project.top, top, siblings.files, record.siblings, translate)

        root.mkdir(exist_ok=True)
        files.check_out(self._store.folder, self.snapshot, root, index)
        for path in self._strays_inside(record.made):
            remove(root / path)
        record.extras = files.copy_extras(project.root, root, self._extras, record.extras, translate)
        files.repoint_links(root, self._written, translate)
        files.restore_permissions(root, self._written, project.permissions)
        files.make_folders(root, project.folders)

    def strays(self, made: Collection[str]) -> list[str]:
        """What has been added since, other than `made`. All are relative to the root, so some may begin with `..`."""
        around = (os.path.relpath(self._top / path, self._root) for path in self._strays_around(made))
        return [*self._strays_inside(made), *around]

    def _strays_inside(self, made: Collection[str]) -> list[str]:
        wanted, kept = self._written.keys() | self._extras, {*_inside(self._root, self._installs), *made}
        folders = files.parents_of([*wanted, *kept, *(f"{path}/" for path in self._project.folders)])
        return list(files.strays(self._root, wanted, folders, kept))

    def _strays_around(self, made: Collection[str]) -> list[str]:
        if self._top == self._root:
            return []
        siblings, added = self._project.siblings, (Path(os.path.normpath(self._root / path)) for path in made)
        kept = {".git", *_inside(self._top, [self._root, *self._installs, *added])}
        return list(files.strays(self._top, {*siblings.files, *siblings.links}, siblings.folders, kept))


def _inside(folder: Path, paths: Collection[Path]) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)]
