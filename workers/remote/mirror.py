"""The other host's side. A mirror stands in for the project: an empty folder, with a store of snapshots."""

import itertools
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from mendloop.events.base import InputError
from mendloop.events.model.snapshot import Proof
from mendloop.workers.checks.command import run_setup
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.remote import objects
from mendloop.workers.remote.channel import Channel, HostError
from mendloop.workers.remote.messages import VERSION, Goodbye, Hello, Ran, Refusal, RunRequest, receive, send
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import try_lock
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.git import git
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace import cache, dependencies, proof
from mendloop.workers.workspace.places import Translation
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace


@dataclass(frozen=True)
class _SuiteWithoutTree(Suite):
    """The person's tree is not here, so nothing that fails to load in a copy is excused by failing there too."""

    def run(self, workspace: Workspace | None = None, env: Mapping[str, str] | None = None) -> SuiteRun:
        return super().run(workspace, env) if workspace else SuiteRun({})


@dataclass(frozen=True)
class _Folder(JobFolder):
    channel: Channel

    def is_cancelled(self) -> bool:
        return self.channel.is_lost()


class Mirror(ExitStack):
    """Each worker of a host has one of its own, until the `with` block ends."""

    def __init__(self, name: str, say: Callable[[str], None]) -> None:
        super().__init__()
        folder = (user_cache_path("mendloop") / "remote" / name).resolve()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        locks = ((number, try_lock(folder / f"{number}.lock")) for number in itertools.count())
        self.number, held = next((number, held) for number, held in locks if held)
        self.enter_context(held)
        self.root, self._say = folder / str(self.number) / "mirror" / name, say
        self._proofs: dict[object, Proof] = {}

    def serve(self, channel: Channel) -> None:
        """Run what one job asks for."""
        try:
            send(channel, Hello(host=f"{socket.gethostname()}:{os.getpid()}", version=VERSION))
            while isinstance(request := receive(channel), RunRequest):
                send(channel, self._answer(channel, request))
            if isinstance(request, Goodbye) and request.complaint:
                self._say(f"The job went elsewhere: {request.complaint}")
        except HostError as error:
            self._say(f"The job was given up: {error}")

    def _answer(self, channel: Channel, request: RunRequest) -> Ran | Refusal:
        here, home = self.root, Path(request.root)
        try:
            request = RunRequest.model_validate(Translation({home: here}).in_json(request.model_dump()))
            ran = self._run(channel, request)
        except (InputError, OSError) as error:
            return Refusal(why=clean(str(error)))
        if channel.is_lost():
            raise HostError("it was cancelled, or its worker is gone")
        return Ran.model_validate(_with_keys(Translation({here: home}), ran.model_dump()))

    def _run(self, channel: Channel, request: RunRequest) -> Ran:
        tree, snapshot = self._tree(request), request.snapshot
        fetched = objects.fetch(channel, tree.store, snapshot)
        tree.prune([snapshot], cache.UNUSED_SECONDS)
        self._say(f"Running snapshot {snapshot[:10]}; objects fetched: {fetched}.")
        folder = _Folder(Layout(self.root).jobs / "remote", channel)
        folder.path.mkdir(exist_ok=True)
        suite = _SuiteWithoutTree(
            root=self.root,
            folder=folder.path,
            commands=request.commands,
            watch=request.scope.watch,
            timeout_seconds=request.timeout_seconds,
            ready=request.ready,
            ready_timeout_seconds=request.ready_timeout_seconds,
            cancelled=folder.is_cancelled,
            only=request.only,
        )
        project = Surroundings(tree)
        project.snapshot = project.snapshot.model_copy(update={"branch": request.branch})
        # A proof holds for as long as the commands, the host's environment and what is installed stay the same.
        proof_key = request.commands, project.environment, dependencies.digest(tree.entries(snapshot), request.setup)
        proven = self._proofs.get(proof_key) if request.needs_proof else None
        if proven and not proven.works:
            return Ran(snapshot=snapshot, proof=proven)
        with Workspace(tree, project, WorkspaceSettings(setup=request.setup), self.number).leased() as workspace:
            workspace.check_out(snapshot)
            if problem := workspace.install(
                lambda line: run_setup(line, workspace, folder, request.setup_timeout_seconds),
                request.changed_manifests,
            ):
                return Ran(snapshot=snapshot, setup_error=problem)
            done = suite.run(workspace)
            if request.needs_proof and not proven:
                proven, _ = proof.prove(workspace, snapshot, suite, done)
            workspace.require_intact()
        if proven and not channel.is_lost() and (proven.works or (proven.conclusive and not request.only)):
            self._proofs[proof_key] = proven
        return Ran(snapshot=snapshot, done=done, proof=proven)

    def _tree(self, request: RunRequest) -> Tree:
        """It is a repository, so that none around the cache folder is taken for the project's."""
        if not (self.root / ".git" / "HEAD").exists():
            self.root.mkdir(parents=True, exist_ok=True)
            git(self.root, "init", "--quiet", "--template=")
        tree = Tree(self.root, request.scope)
        tree.store.prepare()
        return tree


def _with_keys(translate: Translation, ran: dict[str, object]) -> object:
    """Results are filed under their commands, which may name the project's path too."""
    found = translate.in_json(ran)
    if done := found["done"]:
        done["commands"] = {translate(command): run for command, run in done["commands"].items()}
    return found
