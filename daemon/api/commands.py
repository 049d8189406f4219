"""The commands that the command line, HTTP and MCP can give. Each goes into the log with its actor."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from mendloop.daemon.api.client import Client
from mendloop.daemon.api.inbox import Message
from mendloop.daemon.api.queries import known_bug
from mendloop.daemon.loop.journal import load
from mendloop.daemon.present.narrator import Narrator
from mendloop.events.base import InputError, Section
from mendloop.events.model.bug import Bug
from mendloop.events.model.facts import Actor, HumanActed
from mendloop.events.model.state import State
from mendloop.events.model.verdict import Category, Correction
from mendloop.events.rules.causes import awaits_cause, no_search_because
from mendloop.events.status import is_at_rest
from mendloop.workers.system.layout import Layout

Condition = Callable[[State, Bug], bool]


class RefusedError(InputError):
    """The command is well formed, but cannot apply now."""


class Command(Section):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a request body whose schema is built late

    action: Literal[
        "fix", "revert", "intended", "answer", "correct", "accept", "dismiss", "undo", "cancel", "pause", "resume"
    ]
    bug: str | None = Field(default=None, description="For all but pause and resume")
    text: str = Field(default="", max_length=20_000, description="The answer, or a note to fix, intended or correct")
    instead: bool = Field(default=False, description="For answer: it replaces the last answer, to the same question")
    category: Category | None = Field(default=None, description="For correct")
    units: list[str] = Field(default=[], description="For correct: the units at fault")
    asked: int | None = Field(default=None, description="The bug's `case.asked`, so that only that question is settled")

    def target(self, state: State) -> str | None:
        """The bug that it is for. A command for a bug that was joined to another goes to that one."""
        if not self.bug:
            return None
        if self.action in ("pause", "resume"):
            raise InputError(f"{self.action} is for the whole project, so name no bug")
        bug = state.leader(known_bug(state, self.bug))
        if self.asked and not (bug.waiting and bug.waiting.seq == self.asked):
            raise RefusedError(f"{bug.id} has moved on since that question was asked; look at it again")
        return bug.id

    def to_message(self, root: Path, target: str | None, actor: Actor) -> Message:
        text = self.text if self.action in ("answer", "fix", "intended") else ""
        correction = self._correction(root) if self.action == "correct" else None
        command = HumanActed(
            actor=actor, action=self.action, bug=target, text=text, instead=self.instead, correction=correction
        )
        return Message(command=command)

    def _correction(self, root: Path) -> Correction:
        from mendloop.daemon.api.corrections import correction  # brings the design's parsers, which few commands need

        if not self.category:
            raise InputError("correct needs a category")
        return correction(root, self.category, self.units, self.text)


@dataclass(frozen=True)
class CommandResult:
    state: State
    refused: str  # why, if it was
    succeeded: bool
    to_daemon: bool  # a running daemon took the command


def _is_settled(state: State, bug: Bug) -> bool:
    has_stopped = bug.status.tag != "active" and not bug.diagnosis.pending
    return is_at_rest(state) or (has_stopped and _tree_is_settled(state, bug))


def _tree_is_settled(state: State, bug: Bug) -> bool:
    """Whether nothing of the bug's is on its way into the person's tree, or out of it."""
    leaving = state.interrupted or any(attempt.taking_back for attempt in bug.attempts)
    return not state.jobs or not (leaving or any(job.holds_tree for job in state.jobs_of(bug)))


@dataclass(frozen=True)
class _Effect:
    """What to wait for once a command is in the log, and how to tell whether it did what was asked."""

    done: Condition | None = None
    succeeded: Condition = lambda state, bug: True
    left_to_daemon: bool = False  # a running daemon carries on with it, so nobody need wait


_EFFECTS = {
    "fix": _Effect(_is_settled, left_to_daemon=True),
    "intended": _Effect(_is_settled, left_to_daemon=True),
    "revert": _Effect(_is_settled, lambda state, bug: bool(bug.closed)),
    "accept": _Effect(_is_settled, lambda state, bug: bool(bug.closed)),
    "undo": _Effect(_tree_is_settled, lambda state, bug: not any(attempt.in_tree for attempt in bug.attempts)),
    "dismiss": _Effect(_tree_is_settled),
    "cancel": _Effect(_is_settled),
}


def give(layout: Layout, command: Command, narrator: Narrator, actor: Actor) -> CommandResult:
    """Record the command and see it through, with or without a daemon."""
    bug, effect = command.target(load(layout).state), _EFFECTS.get(command.action, _Effect())
    message = command.to_message(layout.root, bug, actor)
    with Client(layout, narrator) as client:
        if bug and client.engine and command.action != "dismiss":  # a job that was interrupted is accounted for first
            client.wait(lambda state: not (state.jobs_of(state.bugs[bug]) or state.interrupted) or not state.jobs)
        refused = client.give(message)
        must_wait = not refused and (client.engine or not effect.left_to_daemon)
        if bug and must_wait and (done := effect.done):
            client.wait(lambda state: done(state, state.bugs[bug]))
        state = client.state
        succeeded = not refused and (not bug or effect.succeeded(state, state.bugs[bug]))
        return CommandResult(state, refused, succeeded, to_daemon=not client.engine)


def explain(layout: Layout, name: str, narrator: Narrator, actor: Actor, *, again: bool = False) -> tuple[State, Bug]:
    """The bug, once its cause has been searched for, if that is needed and possible."""
    state = load(layout).state
    bug = state.leader(known_bug(state, name))
    if (bug.search.cause and not again) or no_search_because(state, bug):
        return state, bug
    with Client(layout, narrator) as client:
        if not awaits_cause(client.state, client.state.bugs[bug.id]) or client.engine:
            client.give(Message(command=HumanActed(actor=actor, action="explain", bug=bug.id)))
        state = client.wait(lambda state: not (state.jobs and awaits_cause(state, state.bugs[bug.id])))
    return state, state.leader(known_bug(state, name))
