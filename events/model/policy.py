"""The settings that the rules read. They are recorded in the log, so a replay needs no config."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from mendloop.events.base import Frozen, Section

Mode = Literal["run-until-blocked", "repair-loop", "repair-bridge"]
Land = Literal["auto", "ask"]
WorkInProgress = Literal["repair", "ask"]
Strings = Annotated[
    tuple[Annotated[str, StringConstraints(pattern=r"\S")], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
]
"""A list of strings that are not blank. The config may give a single string in its place."""


class Phase(Section):
    id: str = Field(min_length=1, coerce_numbers_to_str=True)
    title: str = ""
    check: Strings = ()
    tasks: Strings = Field(default=(), description="They go into the agent's prompt")
    files: Strings = Field(default=(), description="Patch targets, which are never protected while the phase is active")
    focus: str = Field(default="", description="The repair request's recommended_focus")
    failure_class: str = Field(default="", description="For when triage finds no more specific class")


class Rerun(Section):
    """A quick command to try on a patch before the whole check.

    It ends a round early only if it shows one of the bug's tests failing, or a test that passed at baseline. So give it
    {report}, unless it is one of the check commands.
    """

    paths: Strings = Field(description="It runs if the patch changes one of these. Patterns are as in .gitignore")
    command: str


MAIN = Phase(id="main", title="All checks")


class Policy(Frozen):
    check: tuple[str, ...] = ()
    phases: tuple[Phase, ...] = ()
    reruns: tuple[Rerun, ...] = ()
    min_confidence: float = 0.5
    flake_reruns: int = 2
    agent: bool = False
    architect: bool = False
    mode: Mode = "run-until-blocked"
    auto: bool = False
    attended: bool = True  # False for a one-off command, after which no daemon is there to act on `auto`
    rerun: bool = True
    rounds: int = 3
    allow: tuple[str, ...] = ()
    calls_per_hour: int = 20
    cost_per_day: float = 20
    land: Land = "auto"
    work_in_progress: WorkInProgress = "repair"
    search: bool = False
    parallel_checks: int = 1
    parallel_agents: int = 1
    on_save: bool = False
    live: bool = False  # the config says that only the person's tree can run the tests
    already_failing: tuple[str, ...] = ()  # for `run --base`: the tests that fail at the base too

    @property
    def plan(self) -> tuple[Phase, ...]:
        return self.phases or (MAIN,)

    @property
    def calls_agent(self) -> bool:
        """Whether an agent may be called without asking."""
        return self.auto and self.attended and self.mode == "repair-bridge"

    def commands(self, phase: str) -> tuple[str, ...]:
        """A phase's check: the top-level commands, those of the phases before it, and its own."""
        commands = list(self.check)
        for earlier in self.plan:
            commands += earlier.check
            if earlier.id == phase:
                break
        return tuple(dict.fromkeys(commands))

    @property
    def whole_check(self) -> tuple[str, ...]:
        """The last phase's check, which includes those of all the others."""
        return self.commands(self.plan[-1].id)

    def all_commands(self) -> tuple[str, ...]:
        return (*self.whole_check, *(rerun.command for rerun in self.reruns))
