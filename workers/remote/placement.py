"""Where a job's tests run: on another host that is free, or else at home when it is the job's turn."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TypeVar

from mendloop.workers.checks.evidence import load_run
from mendloop.workers.checks.suite import Suite, SuiteRun
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import CheckOrder
from mendloop.workers.remote import agreement
from mendloop.workers.remote.channel import Channel, HostError, Offer
from mendloop.workers.remote.host import Host
from mendloop.workers.remote.messages import Goodbye, send
from mendloop.workers.system.locks import try_lock
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings

MAX_HOSTS_TRIED = 3
_POLL_SECONDS = 0.05
T = TypeVar("T")


class Placement(ExitStack):
    """Keeps its turn at home until the `with` block ends."""

    def __init__(
        self, tree: Tree, folder: JobFolder, settings: WorkspaceSettings, timeout_seconds: float, offer: Offer | None
    ) -> None:
        super().__init__()
        self.host = ""
        """The one whose work was used."""
        self.passed_over: list[str] = []
        self._tree, self._folder, self._settings = tree, folder, settings
        self._timeout_seconds, self._offer = timeout_seconds, offer
        self._has_turn = not settings.remote  # then the rules lease no more workspaces than may run here

    def check_patch(self, project: Surroundings, suite: Suite, order: CheckOrder) -> SuiteRun | None:
        """The patch's run on another host, or None if it is left to be run at home.

        Only a patch with a baseline can go, because the host's results are compared with that. Checks of the person's
        own code always run at home.
        """
        if not (self._settings.remote and order.base and order.snapshot and set(suite.commands) <= set(order.baseline)):
            return None
        baseline = {command: load_run(self._tree.store.layout, order.baseline[command]) for command in suite.commands}
        trial = partial(agreement.check_patch, base=order.base, candidate=order.snapshot, baseline=baseline)
        return self.elsewhere(lambda host: trial(host, project, suite, changed_manifests=order.install))

    def elsewhere(self, work: Callable[[Host], T]) -> T | None:
        """None if the work is left to be done at home."""
        while len(self.passed_over) < MAX_HOSTS_TRIED and (channel := self._free_host()):
            host, complaint = Host(channel, self._tree, self._settings, self._timeout_seconds), ""
            with closing(channel):
                try:
                    host.greet()
                    self._say(f"The tests run on {host.name}.")
                    result, self.host = work(host), clean(host.name)
                    return result
                except HostError as error:
                    complaint = clean(str(error))[:500]
                    self.passed_over.append(f"{clean(host.name)}: {complaint}")
                    self._say(f"Passed over {self.passed_over[-1]}")
                    if isinstance(error, agreement.DisagreementError):
                        break
                finally:
                    with suppress(HostError):
                        send(channel, Goodbye(complaint=complaint))
        self.wait_for_turn()
        return None

    def record(self) -> dict[str, object]:
        """The fields of the job's outcome that say where it ran."""
        return {"host": self.host, "passed_over": tuple(self.passed_over)}

    def _free_host(self) -> Channel | None:
        remote, cancelled = self._settings.remote, self._folder.is_cancelled
        while remote and self._offer and not cancelled():
            if channel := self._offer(remote.name, cancelled):
                return channel
            if self._take_turn():
                break
            time.sleep(_POLL_SECONDS)
        return None

    def wait_for_turn(self) -> None:
        """However many hosts are lost, no more than `workspace.parallel` jobs run tests at home."""
        while not (self._take_turn() or self._folder.is_cancelled()):
            time.sleep(_POLL_SECONDS)

    def _take_turn(self) -> bool:
        for number in range(self._settings.parallel):
            if not self._has_turn and (turn := try_lock(self._tree.store.layout.store / f"turn-{number}.lock")):
                self.enter_context(turn)
                self._has_turn = True
        return self._has_turn

    def _say(self, line: str) -> None:
        with self._folder.output.open("a", errors="replace") as output:
            print(line, file=output)
