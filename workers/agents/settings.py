"""The keys of [repair] that choose and equip the agent."""

import difflib
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from mendloop.events.base import Section
from mendloop.events.model.policy import Strings

WITH_PROMPT_COMMAND = ("acp", "generic")  # the person says what to start
AGENT_NAMES = ("claude", "codex", "gemini", "opencode", "aider", "mini", *WITH_PROMPT_COMMAND)  # modules in known/

VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]


class AgentSettings(Section):
    command: str | None = Field(default=None, description="A shell command that speaks repair-bridge/v1")
    agent: str | None = Field(default=None, description=f"In place of command, one of: {', '.join(AGENT_NAMES)}")
    model: str | None = Field(default=None, description="As the agent spells it. Default: the agent's own choice")
    args: tuple[str, ...] = Field(default=(), description="Extra arguments for the agent, one word each")
    prompt_command: str | None = Field(
        default=None,
        description="A shell command: for generic, it reads stdin or {prompt_file}; for acp, it speaks that protocol",
    )
    env: dict[VariableName, str] = Field(default_factory=dict, repr=False, description="Variables to set")
    pass_env: Strings = Field(default=(), description="Secret variables that may reach the agent; * is a wildcard")
    usd_per_million_tokens: float | None = Field(default=None, ge=0, description="For agents that state no cost")
    timeout_seconds: float = Field(default=900, gt=0)

    @property
    def chosen_model(self) -> str | None:
        """The model, whether it is set by its key or among the arguments."""
        return self.argument("--model", "-m") or self.model

    def argument(self, *flags: str) -> str | None:
        """The value that `args` gives to a flag, in either spelling: `--flag value` or `--flag=value`."""
        words = [part for word in self.args for part in (word.split("=", 1) if word.startswith("-") else [word])]
        return next((value for flag, value in pairwise(words) if flag in flags), None)

    @field_validator("agent")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name is None or name in AGENT_NAMES:
            return name
        nearest = [known for known in AGENT_NAMES if known in name.lower()]
        nearest += difflib.get_close_matches(name.lower(), AGENT_NAMES, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose one of {', '.join(AGENT_NAMES)}, or set command"
        raise ValueError(f"unknown agent {name!r}; {hint}")

    @field_validator("pass_env")
    @classmethod
    def _holds_no_values(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not all(name.replace("*", "_").isidentifier() for name in names):
            raise ValueError('give only the names of variables, such as ["OPENAI_API_KEY"]')
        return names

    @model_validator(mode="after")
    def _one_agent(self) -> Self:
        if self.command and self.agent:
            raise ValueError("set either agent or command, not both")
        if not self.command and (self.agent in WITH_PROMPT_COMMAND) != bool(self.prompt_command):
            raise ValueError('prompt_command goes together with agent = "generic" or "acp"')
        return self
