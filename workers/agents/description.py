"""What the adapter needs to know about an agent: how to start it, and how to read what it did."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.workers.agents.job import Job
from mendloop.workers.agents.settings import AgentSettings


class CannotStart(Exception):
    """From `launch`: what a person must do before the agent can work."""


@dataclass(frozen=True)
class Launch:
    """The prompt is on stdin and in the job's prompt file."""

    command: str | list[str]
    defaults: Mapping[str, str] = field(default_factory=dict)  # variables that repair.env may replace
    env: Mapping[str, str] = field(default_factory=dict)  # and those that it may not


@dataclass
class Account:
    """What the agent's own output says about a run."""

    answer: str = ""  # the model's last message
    error: str = ""  # why the program stopped early, in the words of the program or its provider
    files: list[str] = field(default_factory=list)
    tokens: int = 0
    cost_usd: float = 0
    model_answered: bool = False  # for agents that can show this without stating tokens

    @property
    def served(self) -> bool:
        return bool(self.tokens or self.cost_usd or self.model_answered)


@dataclass(frozen=True)
class Agent:
    program: str
    launch: Callable[[Job], Launch]
    read: Callable[[Job], Account]
    diversion: Callable[[AgentSettings, Path], str | None]  # how a withheld key would misdirect it; see routes.py
    install: str = ""
    keys: tuple[str, ...] = ()  # the variables that it most often takes a provider key from
    has_login: bool = False  # it can work with neither a model nor a key in the config
    litter: str | None = None  # a glob of what it writes into the project's root for its own use
    setup_notice: str | None = None  # what it prints with no model or login; it may then wait for a person


def describe(name: str) -> Agent:
    agent: Agent = importlib.import_module(f"mendloop.workers.agents.known.{name}").AGENT
    return agent
