"""Judgements of changes that mendloop did not make, and the interactive agents that it guards."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.cause import Hunk
from mendloop.events.model.envelope import Fact
from mendloop.events.model.facts import Actor
from mendloop.events.model.reply import Trick

Moment = Literal["started", "prompted", "blocked", "passed", "gave_up", "not_judged", "interrupted"]


class Objection(Frozen):
    """Tests that count against a change for one reason."""

    kind: Literal["broken", "new_test", "overruled"] = Field(
        description="`overruled`: the change edits, skips or removes tests that would fail as they were"
    )
    tests: tuple[str, ...]
    summary: str = Field(description="How the first of them fails")
    hunks: tuple[Hunk, ...] = Field(default=(), description="The guilty lines, as far as they are known")


class Judgement(Frozen):
    """A tree against a base, both given by their content ids."""

    base: str
    tree: str
    base_name: str = Field(default="", description="The base, for a person")
    allow_test_changes: bool = False
    objections: tuple[Objection, ...] = ()
    tricks: tuple[Trick, ...] = ()
    not_judged: tuple[str, ...] = Field(default=(), description="Why the tests could not show that nothing broke")
    fixed: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = Field(default=(), description="Both passed and failed on the same code")
    no_longer_run: tuple[str, ...] = Field(default=(), description="Renamed, skipped or removed, hiding no failure")
    passed: int = 0
    runs: int = Field(default=0, description="Starts of the check. 0 if all was remembered")

    @property
    def broken(self) -> tuple[str, ...]:
        return tuple(test for objection in self.objections if objection.kind != "overruled" for test in objection.tests)

    @property
    def overruled(self) -> tuple[str, ...]:
        return tuple(test for objection in self.objections if objection.kind == "overruled" for test in objection.tests)

    @property
    def counted(self) -> tuple[Objection, ...]:
        """The objections that are not waived."""
        if not self.allow_test_changes:
            return self.objections
        return tuple(objection for objection in self.objections if objection.kind != "overruled")

    @property
    def is_refused(self) -> bool:
        """Whether the change is shown to be at fault."""
        return bool(self.counted or self.tricks)

    @property
    def ok(self) -> bool:
        return not (self.is_refused or self.not_judged)

    @property
    def outcome(self) -> Literal["passed", "refused", "not judged"]:
        if self.is_refused:
            return "refused"
        return "not judged" if self.not_judged else "passed"


class Notice(Fact):
    """A fact that comes through the inbox, and asks for nothing."""

    id: str = Field(default="", description="Names it, so that it is taken once")


class ChangeJudged(Notice):
    type: Literal["change_judged"] = "change_judged"
    actor: Actor = "person"
    judgement: Judgement


class AgentSeen(Notice):
    """An interactive agent's hook was called. The latest of a conversation is all that the next call needs."""

    type: Literal["agent_seen"] = "agent_seen"
    conversation: str
    agent: str
    moment: Moment
    base: str = Field(description="The snapshot against which its work is judged")
    blocks: int = Field(default=0, description="How often it has been sent back since that base was taken")
    why: str = Field(default="", description="What the person was told")
