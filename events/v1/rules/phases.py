"""Phases advance on mendloop's own checks, and on nothing else."""

from mendloop.events.model.envelope import Decision
from mendloop.events.v1.decisions import PhaseCompleted, PhaseStarted
from mendloop.events.v1.rules.work import may_check, whole_check
from mendloop.events.v1.state import State


def complete_phase(state: State) -> Decision | None:
    """A green check with no unaccepted edit in the tree completes the phase. The last phase also needs no live bug."""
    check = state.fresh_check
    if not check or not check.result.green or state.is_completed(state.phase):
        return None
    last = state.phase == state.policy.plan[-1].id
    if check.request.commands == state.policy.commands(state.phase) and not (last and state.live):
        return PhaseCompleted(phase=state.phase, because=(check.result.seq,))
    return None


def start_phase(state: State) -> Decision | None:
    """The first phase that is not completed is the active one."""
    phase = next((phase.id for phase in state.policy.plan if not state.is_completed(phase.id)), None)
    if phase and (phase != state.phase or phase in state.completed):
        return PhaseStarted(phase=phase, because=(state.news.seq,))
    return None


def reopen_phase(state: State) -> Decision | None:
    """A bug or a red check after the last phase has completed makes that phase active again."""
    last = state.policy.plan[-1].id
    red = state.check and not state.check.result.green
    if (state.live or red) and all(state.is_completed(phase.id) for phase in state.policy.plan):
        return PhaseStarted(phase=last, because=(state.news.seq,))
    return None


def check_phase(state: State) -> Decision | None:
    """The phase is checked when it starts, on `run`, when its last bug has gone, and when a check was void."""
    if state.check_is_due and not state.reads and may_check(state):
        return whole_check(state, "phase", None, state.doubt)
    return None
