"""Events about guests: the interactive agents that a person works with, and that mendloop did not start."""

from mendloop.events.evolve.jobs import concern_all
from mendloop.events.evolve.project import REMEMBERED_COMMANDS
from mendloop.events.model.judgement import AgentSeen, Notice
from mendloop.events.model.state import State

REMEMBERED_CONVERSATIONS = 50


def notice_taken(state: State, event: Notice) -> None:
    state.commands = [*state.commands, event.id][-REMEMBERED_COMMANDS:]


def agent_seen(state: State, event: AgentSeen) -> None:
    notice_taken(state, event)
    state.guests.pop(event.conversation, None)
    state.guests[event.conversation] = event
    if len(state.guests) > REMEMBERED_CONVERSATIONS:
        del state.guests[next(iter(state.guests))]
    concern_all(state)
