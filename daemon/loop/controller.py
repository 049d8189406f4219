"""The controller: gather facts, let the rules decide, make it durable, then act."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from mendloop.daemon.api import inbox
from mendloop.daemon.api.inbox import Letter
from mendloop.daemon.config import Config, override
from mendloop.daemon.loop.dispatch import Dispatcher
from mendloop.daemon.loop.journal import Journal
from mendloop.events.model.envelope import Envelope, Fact
from mendloop.events.model.reply import Findings
from mendloop.events.v1.commands import refusal
from mendloop.events.v1.facts import ClockTicked, Configured, HumanActed, Outcome, RepairFinished
from mendloop.events.v1.rules import RULES_VERSION, limits
from mendloop.events.v1.state import State
from mendloop.workers.system.locks import is_locked
from mendloop.workers.system.masking import clean

Listener = Callable[[Envelope, State], None]
MAX_LETTERS = 50  # in one step; fewer than the state remembers, so that none is taken twice after a crash


class Controller:
    def __init__(
        self,
        journal: Journal,
        dispatcher: Dispatcher,
        config: Config,
        *,
        attended: bool,
        listeners: Sequence[Listener] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.journal, self.dispatcher, self.listeners = journal, dispatcher, list(listeners)
        self._attended, self._clock = attended, clock
        self._run_config: Config | None = None
        self._taken: list[Path] = []
        self._deadline: tuple[int, float | None] = -1, None
        self._log_was_touched = False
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
        self._config, state = config, self.state
        fact = Configured(
            policy=config.policy(attended=self._attended), rules_version=RULES_VERSION, digest=config.digest()
        )
        if (fact.policy, fact.rules_version, fact.digest) != (
            state.configured,
            state.rules_version,
            state.config_digest,
        ):
            self.journal.record(fact)

    def step(self, reports: Iterable[Fact] = ()) -> None:
        """Take in all that has happened. After an OSError nothing is lost, and the next step carries on."""
        self.commit()
        for outcome in self.dispatcher.outcomes(self.state):
            self.journal.record(self._with_log_damage(outcome))
        for report in reports:
            self.journal.record(report)
        if self.state.run and not is_locked(self.journal.layout.run_lock):
            self.journal.record(HumanActed(action="end_run"))
        for _, (path, letter) in zip(range(MAX_LETTERS), inbox.letters(self.journal.layout), strict=False):
            if letter.command.id not in self.state.commands:
                self.journal.record(self._command(letter))
            self._taken.append(path)
        if self.deadline_seconds() <= 0:
            self.journal.record(ClockTicked())
        self.commit()

    def commit(self) -> None:
        if self.journal.defend():
            job = self.state.jobs.get(self.state.tree_job)
            self._log_was_touched |= bool(job and job.type == "repair_requested")
        events = self.journal.commit()
        self.dispatcher.tidy()
        while self._taken:
            self._taken.pop().unlink(missing_ok=True)
        for event in events:
            for listener in self.listeners:
                listener(event, self.state)

    def dispatch(self) -> None:
        self.dispatcher.send(self.state, self.config)

    def deadline_seconds(self) -> float:
        """Until time alone can change a decision. A clock that has been set back makes that now."""
        if self._deadline[0] != self.state.seq:
            self._deadline = self.state.seq, limits.deadline(self.state)
        if (due := self._deadline[1]) is None:
            return float("inf")
        return 0 if self._clock() < self.state.now - 1 else due - self._clock()

    def _command(self, letter: Letter) -> HumanActed:
        command = letter.command.model_copy(update={"policy": None})
        if command.action == "run":
            self._run_config = override(self._config, letter.environment)
            policy = self._run_config.policy()
            if letter.mode:
                policy = policy.model_copy(update={"mode": letter.mode, "auto": letter.mode == "repair-bridge"})
            overrides = clean(" ".join(f"{name}={value}" for name, value in letter.environment.items()))
            command = command.model_copy(update={"policy": policy, "text": overrides[:10_000]})
        return command.model_copy(update={"refused": refusal(self.state, command)})

    def _with_log_damage(self, outcome: Outcome) -> Outcome:
        """The log is in no snapshot, so only its writer can tell that it was changed during a round."""
        if not (self._log_was_touched and isinstance(outcome, RepairFinished)):
            return outcome
        self._log_was_touched = False
        protected = outcome.findings.protected | {".mendloop/events.ndjson": "mendloop's log, which was put back"}
        return outcome.model_copy(update={"findings": Findings(protected=protected, tricks=outcome.findings.tricks)})
