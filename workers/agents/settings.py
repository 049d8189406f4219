"""The keys of [repair] that choose and equip the agent."""

from pydantic import Field

from mendloop.events.base import Section


class AgentSettings(Section):
    command: str | None = None
    agent: str | None = None
    timeout_seconds: float = Field(default=900, gt=0)
