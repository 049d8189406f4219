"""Events about the project as a whole: its config, its clock and its phases."""

from mendloop.events.v1.decisions import PhaseCompleted, PhaseStarted
from mendloop.events.v1.evolve.pending import stir_all
from mendloop.events.v1.facts import ClockTicked, Configured
from mendloop.events.v1.state import State


def configured(state: State, event: Configured) -> None:
    if state.phase and state.configured.commands(state.phase) != event.policy.commands(state.phase):
        state.check, state.doubt = None, event.seq
    if event.digest != state.config_digest:
        retry_agent(state)
    state.configured, state.rules_version, state.config_digest = event.policy, event.rules_version, event.digest
    state.trouble = 0
    stir_all(state)


def retry_agent(state: State) -> None:
    for name in state.live:
        if (bug := state.bugs[name]).shelved and bug.shelved.reason == "agent_unavailable":
            bug.shelved = None


def clock_ticked(state: State, event: ClockTicked) -> None:
    stir_all(state)


def phase_started(state: State, event: PhaseStarted) -> None:
    again = state.is_completed(event.phase)
    state.completed.pop(event.phase, None)
    state.phase = event.phase
    if state.policy.phases and not again:
        state.doubt = event.seq


def phase_completed(state: State, event: PhaseCompleted) -> None:
    state.completed[event.phase] = state.policy.commands(event.phase)
    if state.doubt > state.news.seq:
        state.doubt = 0
