"""The one place that wires everything together, and the loop that drives it."""

import errno
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Literal

from redis import AuthenticationError, RedisError

from mendloop.daemon.config import Config, load_config
from mendloop.daemon.loop.controller import Controller
from mendloop.daemon.loop.dispatch import Dispatcher
from mendloop.daemon.loop.journal import Journal
from mendloop.daemon.loop.retention import Housekeeper
from mendloop.daemon.loop.signals import sleep, wake
from mendloop.daemon.loop.supervisor import Supervisor
from mendloop.daemon.present.narrator import Narrator
from mendloop.daemon.present.notify import Notifier
from mendloop.daemon.queue import broker
from mendloop.daemon.queue.delivery import Delivery, LocalDelivery, RedisDelivery
from mendloop.daemon.watch.crashes import CrashWatcher
from mendloop.daemon.watch.tree import TreeWatcher
from mendloop.daemon.watch.watcher import Watcher
from mendloop.events.base import InputError
from mendloop.events.model.envelope import Fact
from mendloop.events.model.state import State
from mendloop.workers.system.layout import CONFIG_NAME
from mendloop.workers.tree.store import Store

TICK_SECONDS = 0.1
IDLE_TICK_SECONDS = 1.0  # reports and commands wake the loop; this is for new folders, the config and dead children
SHUTDOWN_SECONDS = 10
Workers = Literal["own", "elsewhere", "pool"]
"""Who does the jobs: RQ workers that the engine starts, RQ workers that someone else starts, or its own threads."""


class Engine(ExitStack):
    """Owns the journal and whatever it starts, until the `with` block ends.

    It is `attended` in a daemon, which stays to carry on, and not in a command that is the writer for a while.
    """

    def __init__(
        self, journal: Journal, narrator: Narrator, environment: Mapping[str, str], *, workers: Workers, attended: bool
    ) -> None:
        super().__init__()
        self.layout, self.narrator = journal.layout, narrator
        self._environment, self._attended = environment, attended
        self.callback(journal.close)
        with ExitStack() as on_error:
            on_error.push(self)
            self._config_stamp = self._stamp()
            config = load_config(self.layout.root, environment)
            Store(self.layout.root).prepare()  # from now on, `git clean -fdx` spares the store
            if config.queue.url and workers != "pool":
                self._try_queue(config.queue.url)
            self.supervisor = Supervisor(self.layout.root, narrator.warn)
            self.callback(self.supervisor.close)
            url = self._start_queue(workers, config)
            self.delivery = self._delivery(url, config)
            if not url and workers != "pool":
                narrator.warn(broker.NO_SERVER)
            if journal.torn_tail:
                narrator.warn(f"The log ended in half a line, which is now in {journal.torn_tail.name}.")
            self.watcher = Watcher(self.layout.root, wake) if workers != "pool" else None
            if self.watcher:
                self.callback(self.watcher.close)
            self.crashes = CrashWatcher(self.layout, wake)
            self.crashes.follow(config.logs)
            tree = TreeWatcher(self.layout.root, lambda: self.controller.config.scope(journal.state.active_phase), wake)
            self.callback(tree.close)
            dispatcher = Dispatcher(self.layout, self.delivery)
            self.controller = Controller(journal, dispatcher, config, attended=attended, look=tree.look)
            if workers != "elsewhere":
                self.callback(self._let_writers_end)
            notifier = Notifier(self.layout.root, lambda: self.controller.config.notify.command, narrator.warn)
            self.callback(notifier.close)
            self.controller.listeners += [narrator.tell, notifier.tell]
            if attended and config.on_save:
                self.controller.see_tree(content=True)  # so that the very first save is told from what was there
            if attended:
                self.callback(Housekeeper(self.layout, lambda: self.controller.config, narrator.warn).close)
            on_error.pop_all()

    def _start_queue(self, workers: Workers, config: Config) -> str | None:
        """Start what is ours to start, and return the URL of Redis. None means a local pool."""
        if workers == "own":
            return self.supervisor.start_queue(config)
        if workers == "pool":
            return None
        if config.queue.url:
            return config.queue.url
        return broker.private_url(self.layout.root) if broker.server_program() else None

    def _try_queue(self, url: str) -> None:
        """The daemon waits for a server that is away. Someone who typed a command wants an answer instead."""
        try:
            broker.require_usable(url)
        except RedisError as error:
            if isinstance(error, AuthenticationError) or not self._attended:
                raise InputError(broker.trouble(url, error)) from None
            self.narrator.warn(f"{broker.trouble(url, error)}. Jobs wait until it does.")

    def _delivery(self, url: str | None, config: Config) -> Delivery:
        warn, workers = self.narrator.warn, config.worker_count
        delivery = RedisDelivery(self.layout, url, wake, warn) if url else LocalDelivery(self.layout, workers, wake)
        self.callback(delivery.close)
        return delivery

    def run(self, until: Callable[[State], bool] = lambda state: False) -> State:
        """`until` is asked before anything is dispatched, so what it stops at stays pending and unclaimed."""
        controller, state = self.controller, self.controller.state
        while True:
            if not self.layout.root.is_dir():
                raise InputError(f"{self.layout.root} was removed or moved")
            try:
                self._reload_config()
                controller.step(self._reports(state))
                if until(state):
                    return state
                controller.dispatch()
            except OSError as error:
                if not self._attended:
                    raise
                cause = error.strerror if error.errno == errno.ENOSPC else error  # one line, whatever the file
                self.narrator.warn(f"{cause}. Nothing is lost; mendloop goes on when it can write again.")
                sleep(1)
            self.supervisor.poll()
            self.narrator.progress(state)
            look = self.watcher.next_look_seconds() if self.watcher else TICK_SECONDS
            tick = TICK_SECONDS if state.jobs or state.run else IDLE_TICK_SECONDS
            sleep(max(0.001, min(tick, look, self.crashes.next_look_seconds(), controller.deadline_seconds())))

    def _reports(self, state: State) -> Iterator[Fact]:
        config = self.controller.config
        if self.watcher:
            yield from self.watcher.news(state, config.watch)
        if self._attended:
            self.crashes.follow(config.logs)
            yield from self.crashes.news(state)

    def _let_writers_end(self) -> None:
        """Our workers stop with us. A job that has written in the person's tree first finishes, or takes it back."""
        folders = [self.controller.dispatcher.folder(job) for job in self.controller.state.leases.values()]
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        with suppress(OSError):
            for folder in (folder for folder in folders if folder.writes.path.exists()):
                folder.drop(even_if_started=True)
                while folder.progress() == "running" and time.monotonic() < deadline:
                    time.sleep(TICK_SECONDS)

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = (self.layout.root / CONFIG_NAME).stat()
            return status.st_ctime_ns, status.st_size
        return None

    def _reload_config(self) -> None:
        """Take an edit to mendloop.toml, but not during a `run` or while the tree may hold an agent's unproven edit."""
        state = self.controller.state
        if not self._attended or (stamp := self._stamp()) == self._config_stamp or state.run:
            return
        if not state.tree_is_the_persons:
            return
        # An editor may save by emptying or removing the file first.
        time.sleep(TICK_SECONDS)
        if self._stamp() != stamp:
            return
        self._config_stamp = stamp
        try:
            config = load_config(self.layout.root, self._environment)
        except InputError as error:
            self.narrator.warn(f"{error}. The last good config stays in force.")
            return
        old = self.controller.config
        if (config.queue, config.web, config.worker_count) != (old.queue, old.web, old.worker_count):
            self.narrator.warn("Changes to [queue], [web] and the number of workers take effect at the next start.")
        self.controller.configure(config)
