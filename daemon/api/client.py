"""Giving a command and seeing it through: a running daemon does the work, or else this process becomes the writer."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from mendloop.daemon.api import inbox
from mendloop.daemon.api.inbox import Message
from mendloop.daemon.loop.journal import Journal, load
from mendloop.daemon.loop.signals import sleep
from mendloop.daemon.present.narrator import Narrator
from mendloop.events.base import InputError
from mendloop.events.model.envelope import Envelope
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.state import State
from mendloop.workers.system.layout import Layout

if TYPE_CHECKING:
    from mendloop.daemon.loop.engine import Engine, Workers

POLL_SECONDS = 0.02
ANSWER_SECONDS = 30


class Client(ExitStack):
    def __init__(
        self,
        layout: Layout,
        narrator: Narrator,
        workers: "Workers" = "pool",
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        super().__init__()
        if str(layout.root) in (os.environ.get("MENDLOOP_JOB"), os.environ.get("MENDLOOP_COPY")):
            raise InputError("this command is a person's to give, and it comes from one of mendloop's own jobs")
        self.layout, self.narrator = layout, narrator
        self._workers, self._environment = workers, environment
        self._replay = load(layout)
        self._taken: dict[str, str] = {}  # by id, why each command in the log was refused; empty if it was not
        self.engine: Engine | None = None
        self._take_over()

    @property
    def state(self) -> State:
        return self.engine.controller.state if self.engine else self._replay.state

    def give(self, message: Message) -> str:
        """Wait until the command is in the log. Returns why it was refused, if it was."""
        name, deadline = inbox.post(self.layout, message), time.monotonic() + ANSWER_SECONDS
        try:
            self.wait(lambda state: name in self._taken or (not self.engine and time.monotonic() > deadline))
        finally:
            inbox.withdraw(self.layout, name)
        if name not in self._taken:
            raise InputError(f"the running mendloop did not take the command in {ANSWER_SECONDS} s; is it suspended?")
        return self._taken[name]

    def wait(self, until: Callable[[State], bool]) -> State:
        while not self.engine:
            for event in self._replay.follow(self.layout.log):
                self._note(event, self.state)
                self.narrator.tell(event, self.state)
            if not self._replay.decide() and until(self.state):
                return self.state
            self.narrator.progress(self.state)
            sleep(POLL_SECONDS)
            self._take_over()
        return self.engine.run(until)

    def _take_over(self) -> None:
        """Become the log's writer, if no other process is."""
        if journal := Journal.open(self.layout):
            from mendloop.daemon.loop.engine import Engine  # slow to import, and not needed beside a daemon

            for event in self._replay.follow(self.layout.log):
                self._note(event, self._replay.state)
            engine = Engine(journal, self.narrator, self._environment, workers=self._workers, attended=False)
            self.engine = self.enter_context(engine)
            engine.controller.listeners.append(self._note)

    def _note(self, event: Envelope, state: State) -> None:
        if isinstance(event, HumanActed):
            self._taken[event.id] = event.refused
