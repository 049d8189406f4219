"""Another host, as the job that has borrowed it sees it."""

from collections.abc import Collection

from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.remote import objects
from mendloop.workers.remote.channel import Channel, HostError
from mendloop.workers.remote.messages import VERSION, Hello, Ran, Refusal, RunRequest, Wanted, receive, send
from mendloop.workers.remote.parcel import parcel_of
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings


class Host:
    def __init__(self, channel: Channel, tree: Tree, settings: WorkspaceSettings, setup_timeout_seconds: float) -> None:
        self.name = "another host"
        self._channel, self._tree, self._settings = channel, tree, settings
        self._setup_timeout_seconds = setup_timeout_seconds
        self._is_proven = False

    def greet(self) -> None:
        if not isinstance(hello := receive(self._channel), Hello):
            raise HostError("it spoke out of turn")
        self.name = hello.host
        if hello.version != VERSION:
            raise HostError(f"it runs mendloop {hello.version}, and this is {VERSION}")

    def run(
        self, project: Surroundings, snapshot: str, suite: Suite, changed_manifests: Collection[str] = ()
    ) -> SuiteRun | None:
        """The first run proves the host's workspace. After that, None says that this snapshot cannot be set up."""
        listed = self._settings.remote.files if self._settings.remote else ()
        request = RunRequest(
            snapshot=parcel_of(self._tree, project, snapshot, listed),
            root=str(self._tree.root),
            branch=project.snapshot.branch,
            scope=self._tree.scope,
            setup=self._settings.setup,
            changed_manifests=tuple(changed_manifests),
            commands=tuple(suite.commands),
            only=tuple(suite.only),
            timeout_seconds=suite.timeout_seconds,
            setup_timeout_seconds=self._setup_timeout_seconds,
            ready=suite.ready,
            ready_timeout_seconds=suite.ready_timeout_seconds,
            needs_proof=not self._is_proven,
        )
        ran = self._ask(request)
        if not self._is_proven and not (ran.proof and ran.proof.works):
            raise HostError(f"its workspace is not proven: {ran.proof.why}" if ran.proof else ran.setup_error)
        self._is_proven = True
        return ran.done

    def _ask(self, request: RunRequest) -> Ran:
        send(self._channel, request)
        while isinstance(reply := receive(self._channel), Wanted):
            objects.supply(self._channel, self._tree.store, request.snapshot, reply.objects)
        if isinstance(reply, Refusal):
            raise HostError(reply.why)
        if not isinstance(reply, Ran) or reply.snapshot != request.snapshot:
            raise HostError("its answer is not about the snapshot that it was given")
        return reply
