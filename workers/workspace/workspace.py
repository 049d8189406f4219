"""A workspace: a snapshot made runnable outside the project, and reused from job to job."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mendloop.workers.system import process
from mendloop.workers.system.layout import HOME_NAME, Layout
from mendloop.workers.system.locks import lock
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.stamps import stamps_of
from mendloop.workers.workspace import cache, dependencies, neighbours
from mendloop.workers.workspace.checkout import Checkout
from mendloop.workers.workspace.folders import is_install, signature
from mendloop.workers.workspace.history import make_repository
from mendloop.workers.workspace.installs import copy_install
from mendloop.workers.workspace.places import Translation, environment_for
from mendloop.workers.workspace.record import SPOILED, Record
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings


class Workspace:
    def __init__(self, tree: Tree, project: Surroundings, settings: WorkspaceSettings, number: int) -> None:
        self.project, self.number = project, number
        self._source, self._settings = tree, settings
        self.folder = cache.claim(tree.root) / str(number)
        self._anchor = neighbours.anchor(project.top)
        self.top = self.folder / "copy" / project.top.relative_to(self._anchor)
        self.root = self.folder / "copy" / project.root.relative_to(self._anchor)
        self.tree = Tree(self.root, tree.scope, store=tree.store, cache=self.folder / "seen")

        places = {project.top: self.top}
        self._outside_environment = self.folder / "environment" if project.outside_environment else None
        if project.outside_environment and self._outside_environment:
            places[project.outside_environment] = self._outside_environment
        # Text that already names the copy is left as it is.
        self.to_copy = Translation({**places, self.folder: self.folder})
        self.to_project = Translation({copy: original for original, copy in places.items()})
        self._installs = {source: Path(self.to_copy(source)) for source in project.installs}
        self._record = Record()
        self._entries: dict[str, str] = {}
        self._checkout: Checkout | None = None

    @contextmanager
    def leased(self) -> Iterator["Workspace"]:
        """If we die in this block, the next job waits until our commands are dead too."""
        with process.holding(lock(self.folder.with_suffix(".lock"))):
            yield self

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        found = environment_for(
            inherited, self.to_copy, project=self.project.root, copy=self.root, virtualenv=self._outside_environment
        )
        if (self.root / "poetry.lock").exists():  # or an environment that Poetry makes would be left among the person's
            found["POETRY_VIRTUALENVS_PATH"] = str(self.folder / "poetry")
        return found | {"MENDLOOP_WORKSPACE": str(self.number)}

    def check_out(self, snapshot: str) -> None:
        """Make the files those of the snapshot, with the project's ignored files and installed packages."""
        with cache.explaining_failure(self.folder):
            self._record = Record.load(self.folder / "record")
            (self.folder / "record").unlink(missing_ok=True)
            self._entries = self._source.entries(snapshot)
            self._drop_stale_installs()
            self._write(snapshot)
            self._save()

    def _write(self, snapshot: str) -> None:
        project, index = self.project, self.folder / "index"
        self.top.mkdir(parents=True, exist_ok=True)
        neighbours.link_neighbours(project.top, self.top, self._anchor)
        self._checkout = Checkout(self._source, snapshot, project, self.top, self.root, self._installs.values())
        self._checkout.write(index, self._record, self.to_copy)
        for source, target in self._installs.items():
            if source not in self._record.installs or not target.is_dir():
                copy_install(Path(source), target, self.to_copy)
                self._record.installs[source] = project.installs[source]
        make_repository(self.top, self.root, project, self._source.store.folder, self._checkout.snapshot, index)
        Layout(self.root).prepare()  # agents are offered a report path in there

    def _drop_stale_installs(self) -> None:
        """Forget the copies of packages whose originals have changed, or that were installed for other manifests."""
        record, originals = self._record, self.project.installs
        intact = all(os.path.lexists(self.root / path) for path in record.made)
        untouched = record.installed_for is None
        if not (untouched or (intact and record.installs == originals and record.installed_for == self._manifests())):
            record.installs, record.installed_for, record.made = {}, None, []
        record.installs = {path: copied for path, copied in record.installs.items() if originals.get(path) == copied}

    def _manifests(self, entries: Mapping[str, str] | None = None) -> str:
        return dependencies.digest(self._entries if entries is None else entries, self._settings.setup)

    def _strays(self) -> list[str]:
        return self._checkout.strays(self._record.made) if self._checkout else []

    def _save(self) -> None:
        self._record.save(self.folder / "record")

    def install(self, run: Callable[[str], str], changed_manifests: Collection[str] = ()) -> str:
        """Run `workspace.setup`, or else install the changed manifests, unless that is done. Returns why it failed."""
        environments = (target for target in self._installs.values() if (target / "pyvenv.cfg").exists())
        files = {*self._entries, *self.project.extras, *self.project.siblings.lock_files}
        command = self._settings.setup or dependencies.installer(
            changed_manifests, files, self._outside_environment or next(environments, None)
        )
        if not command or self._record.installed_for == self._manifests():
            return ""
        self._record.installed_for = SPOILED
        self._save()
        problem = run(command)
        self.require_intact()
        if problem:
            return f"{'workspace.setup' if self._settings.setup else 'the install'} failed: {problem}"
        record = self._record
        record.made += (
            path for path in self._strays() if path not in (".git", HOME_NAME) and "__pycache__" not in path
        )
        copies = stamps_of(self.root, record.extras)
        record.extras = {path: (original, copies[path]) for path, (original, _) in record.extras.items()}
        record.installed_for = self._manifests()
        self._save()
        return ""

    @contextmanager
    def lent_to_agent(self, candidate: Callable[[], str | None]) -> Iterator[None]:
        """Note what an agent installs in this block, so that the next job does not inherit it by accident.

        `candidate` gives the agent's snapshot if its patch changes dependencies, and else None. The packages are kept
        for that snapshot's manifests only.
        """
        record, earlier, before = self._record, self._record.installed_for, self._installed()
        record.installed_for = SPOILED
        self._save()
        yield
        record.made += (path for path in self._strays() if is_install(self.root / path))
        if self._installed() == before:
            record.installed_for = earlier
        elif not self._settings.setup and (snapshot := candidate()):
            record.installed_for = self._manifests(self._source.entries(snapshot))
        self._save()

    def _installed(self) -> str:
        folders = sorted({*self._installs.values(), *(self.root / path for path in self._record.made)})
        found = [signature(folder) for folder in folders], stamps_of(self.root, self._made_files())
        return hashlib.sha256(ascii(found).encode()).hexdigest()

    def _made_files(self) -> list[str]:
        return [path for path in self._record.made if not (self.root / path).is_dir()]

    def require_intact(self) -> None:
        """What a run says in a workspace that was deleted under it, or has filled its disk, means nothing."""
        if not ((self.folder / "record").exists() and self.root.is_dir()):
            raise cache.deleted(self.folder)
        cache.require_room(self.folder)
