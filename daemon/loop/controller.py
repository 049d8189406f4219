"""The controller: gather facts, let the rules decide, make it durable, then act."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from mendloop.daemon.api import inbox
from mendloop.daemon.api.inbox import Message
from mendloop.daemon.config import Config, override
from mendloop.daemon.loop.dispatch import Dispatcher
from mendloop.daemon.loop.journal import Journal
from mendloop.events.base import InputError
from mendloop.events.commands import refusal
from mendloop.events.model.envelope import Envelope, Fact
from mendloop.events.model.facts import ClockTicked, HumanActed, Outcome, PassesFound, ReportRead, TreeSeen
from mendloop.events.model.policy import Policy
from mendloop.events.model.state import State
from mendloop.events.rules import limits
from mendloop.workers.system.locks import is_locked
from mendloop.workers.system.masking import clean

Listener = Callable[[Envelope, State], None]
Look = Callable[[State, bool], TreeSeen | None]
"""The person's tree, if it is not what the state says. The flag asks for a look at its content too."""
MAX_MESSAGES = 50  # in one step; fewer than the state remembers, so that none is taken twice after a crash
MAX_OVERRIDES_CHARACTERS = 10_000


class Controller:
    def __init__(
        self,
        journal: Journal,
        dispatcher: Dispatcher,
        config: Config,
        *,
        attended: bool,
        look: Look,
        listeners: Sequence[Listener] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.journal, self.dispatcher, self.listeners = journal, dispatcher, list(listeners)
        self._attended, self._look, self._clock = attended, look, clock
        self._run_config: Config | None = None
        self._taken: list[Path] = []
        self._deadline: tuple[int, float | None] = -1, None  # the seq for which it was worked out, and the time
        self.configure(config)
        if self.state.run:
            journal.record(HumanActed(action="end_run"))

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def config(self) -> Config:
        return self._run_config if self.state.run and self._run_config else self._config

    def configure(self, config: Config) -> None:
        self._config = config
        self.journal.configure(config, attended=self._attended)

    def step(self, reports: Iterable[Fact] = ()) -> None:
        """Take in all that has happened. After an OSError nothing is lost, and the next step carries on."""
        self.commit()
        self.see_tree(content=False)
        for fact in self.facts_of_jobs():
            self.journal.record(fact)
        for report in reports:
            self.journal.record(report)
        if self.state.run and not is_locked(self.journal.layout.run_lock):
            self.journal.record(HumanActed(action="end_run"))
        for path, message in islice(inbox.messages(self.journal.layout), MAX_MESSAGES):
            if message.command.id not in self.state.commands:
                self.see_tree(content=bool(self.state.tree.content))
                self.journal.record(self._command(message))
            self._taken.append(path)
        if self.deadline_seconds() <= 0:
            self.journal.record(ClockTicked())
        self.commit()

    def facts_of_jobs(self) -> Iterator[Fact]:
        """The outcomes of finished jobs, each after a fresh look at the tree if it is to be weighed against that.

        The caller must record each fact before asking for the next.
        """
        for outcome in self.dispatcher.outcomes(self.state):
            if self._needs_the_tree(outcome) and (tree_seen := self._tree(content=True)):
                yield tree_seen
            if passed := self.dispatcher.passes(outcome, self.state):
                yield PassesFound(job=outcome.job, tests=passed)
            yield outcome

    def _needs_the_tree(self, outcome: Outcome) -> bool:
        """A green report says on which snapshot its tests passed, which is where a later search starts."""
        is_green = isinstance(outcome, ReportRead) and outcome.run and not outcome.run.red
        return outcome.job in self.state.leases or bool(is_green and self.state.policy.search)

    def see_tree(self, *, content: bool) -> None:
        if tree_seen := self._tree(content=content):
            self.journal.record(tree_seen)

    def _tree(self, *, content: bool) -> TreeSeen | None:
        try:
            return self._look(self.state, content)
        except (OSError, InputError):  # as on a full disk. A tree whose content is unknown is never green
            unknown = self.state.tree.model_copy(update={"content": ""})
            return TreeSeen(tree=unknown) if self.state.tree.content else None

    def commit(self) -> None:
        self.journal.restore_log()
        events = self.journal.commit()
        self.dispatcher.remove_finished_folders()
        while self._taken:
            self._taken.pop().unlink(missing_ok=True)
        for event in events:
            for listener in self.listeners:
                listener(event, self.state)

    def dispatch(self) -> None:
        self.dispatcher.send(self.state, self.config)

    def deadline_seconds(self) -> float:
        """How long until time alone can change a decision. It is 0 if the clock has been set back."""
        if self._deadline[0] != self.state.seq:
            self._deadline = self.state.seq, limits.deadline(self.state)
        if (due := self._deadline[1]) is None:
            return float("inf")
        return 0 if self._clock() < self.state.now - 1 else due - self._clock()

    def _command(self, message: Message) -> Fact:
        """The fact to record for a message, with its policy if it is a `run`, and why it is refused if it is."""
        if not isinstance(message.command, HumanActed):
            return message.command
        command = message.command.model_copy(update={"policy": None})
        if command.action == "run":
            self._run_config = override(self._config, message.environment)
            overrides = clean(" ".join(f"{name}={value}" for name, value in message.environment.items()))
            policy = _policy_of_run(self._run_config, message)
            command = command.model_copy(update={"policy": policy, "text": overrides[:MAX_OVERRIDES_CHARACTERS]})
        return command.model_copy(update={"refused": refusal(self.state, command)})


def _policy_of_run(config: Config, message: Message) -> Policy:
    changes: dict[str, object] = {"already_failing": message.already_failing}
    if message.mode:
        changes |= {"mode": message.mode, "auto": message.mode == "repair-bridge"}
    if message.mode == "repair-bridge":
        changes["work_in_progress"] = "repair"
    if message.land:
        changes["land"] = message.land
    return config.policy().model_copy(update=changes)
