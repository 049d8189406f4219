"""The processes beside the controller: Redis, the workers and the dev server."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mendloop.daemon.config import Config
from mendloop.daemon.queue import broker
from mendloop.daemon.watch.relay import Relay
from mendloop.events.base import InputError
from mendloop.workers.system.process import Child, python_module

RESTART_SECONDS = 1.0
GRACE_SECONDS = 2.0  # for the dev server, between SIGTERM and SIGKILL


@dataclass
class _Service:
    name: str
    start: Callable[[], Child]
    restart: bool  # true of Redis and the workers, which keep no state and so are also killed without warning
    child: Child | None = None
    started_at: float = -RESTART_SECONDS


class Supervisor:
    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self._root, self._warn = root, warn
        self._services: list[_Service] = []
        self._server: broker.PrivateServer | None = None
        self._relay: Relay | None = None

    def start_queue(self, config: Config) -> str | None:
        """Start Redis if it is ours to start, and the workers. Returns the URL; None if the machine has no Redis."""
        if not (url := config.queue.url):
            if not broker.server_program():
                return None
            self._server = broker.PrivateServer(self._root)
            url = self._server.url
            if self._server.is_ours:
                self._add("Redis", self._server.start)
        for _ in range(config.worker_count):
            self._add("A worker", self._worker(url))
        return url

    def _worker(self, url: str) -> Callable[[], Child]:
        command = [*python_module("mendloop.daemon"), "worker", "--quiet", "--project", str(self._root)]
        environment = {**os.environ, "MENDLOOP_REDIS_URL": url}
        return lambda: Child(command, cwd=self._root, env=environment)

    def start_dev_server(self, command: Sequence[str], read_along: Callable[[bytes], None]) -> None:
        """One word goes through the shell, so that a whole command line can be given in quotes."""
        line = command[0] if len(command) == 1 else command
        relay = self._relay = Relay(read_along)
        # Several dev servers take the end of their input as the order to exit.
        start = partial(Child, line, cwd=self._root, stdin=subprocess.PIPE, stdout=relay.stdout, stderr=relay.stderr)
        try:
            self._add("The dev server", start, restart=False)
        except OSError as error:
            raise InputError(f"cannot start the dev server {command[0]!r}: {error.strerror}") from None
        finally:
            relay.start()

    def _add(self, name: str, start: Callable[[], Child], *, restart: bool = True) -> None:
        self._services.append(_Service(name, start, restart, start(), time.monotonic()))

    def poll(self) -> None:
        """Notice the services that have ended, and start ours again. Call it on every turn of the loop."""
        if self._relay:
            self._relay.follow_window_size()
        for service in self._services:
            if service.child and (code := service.child.process.poll()) is not None:
                service.child.end()
                service.child = None
                self._warn(
                    f"{service.name} ended with code {code}" + ("; starting it again." if service.restart else ".")
                )
            if service.child:
                with suppress(OSError):
                    service.child.guard()
            elif service.restart and time.monotonic() - service.started_at > RESTART_SECONDS:
                service.started_at = time.monotonic()
                try:
                    service.child = service.start()
                except (InputError, OSError) as error:
                    self._warn(f"{service.name} did not start: {error}")

    def close(self) -> None:
        for service in self._services:
            if service.child:
                service.child.end(0 if service.restart else GRACE_SECONDS)
        if self._relay:
            self._relay.close()
        if self._server:
            self._server.release()
