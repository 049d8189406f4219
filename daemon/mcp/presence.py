"""Telling the daemon that an agent is using the tools, so that it starts no repair of its own meanwhile."""

from dataclasses import replace
from datetime import UTC, datetime

from mendloop.daemon.guard import notices
from mendloop.daemon.loop.journal import load
from mendloop.events.model.judgement import AgentSeen, Moment
from mendloop.events.rules import guests
from mendloop.workers.system.layout import Layout

PREFIX = "mcp-"  # tells an MCP client's conversation from a hook's
RENEW_SECONDS = 60  # calls within this of each other add only one event to the log


class Presence:
    def __init__(self, layout: Layout, conversation: str) -> None:
        self._layout, self._conversation = layout, conversation
        self._state = state = replace(load(layout).state, at=datetime.now(UTC))  # its own clock stops at the last event
        self._own = state.guests.get(conversation)
        hooked = {name: guest for name, guest in state.guests.items() if not name.startswith(PREFIX)}
        self._hooked = guests.at_work(replace(state, guests=dict(reversed(hooked.items()))))

    @property
    def base(self) -> str | None:
        """The snapshot at which the agent's turn began, if a hook has recorded a turn that is still going on."""
        return self._hooked.base if self._hooked else None

    def arrive(self) -> None:
        """Record that the agent is at work, unless a hook does, which knows better when it stops."""
        own = self._own
        is_fresh = own and own.moment == "prompted" and self._state.since(own.at.timestamp()) < RENEW_SECONDS
        if self._layout.log.exists() and not (self._hooked or is_fresh):
            self._record("prompted")

    def leave(self) -> None:
        if self._own and self._own.moment == "prompted":
            self._record("passed")

    def _record(self, moment: Moment) -> None:
        self._own = AgentSeen(conversation=self._conversation, agent="An MCP client", moment=moment, base="")
        notices.record(self._layout, self._own)
