"""Phases advance on mendloop's own checks, and on nothing else."""

from mendloop.events.model.decisions import CheckScheduled, PhaseCompleted, PhaseStarted, WorkspaceDistrusted
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import State
from mendloop.events.rules import leases, limits, saves
from mendloop.events.rules.closing import pass_needs_a_check


def distrust_workspace(state: State) -> Decision | None:
    """Tests fail in the person's tree that did not fail in a copy of the same code, so no copy can give a green."""
    check, earlier = state.news.check, state.news.earlier_check
    if state.workspace_distrusted or not (check and earlier and check.in_tree) or earlier.in_tree:
        return None
    tests = sorted(check.result.failing() - earlier.result.failing())
    if not tests or check.request.commands != earlier.request.commands:
        return None
    return WorkspaceDistrusted(tests=tuple(tests[: limits.MAX_NAMED]), because=(earlier.result.seq, check.result.seq))


def schedule_check(state: State) -> Decision | None:
    """The phase is checked on `run`, when its commands change, when its last bug has gone, and after a void check.

    So it is after a green report, if the tree has no result yet or the report names no passes, and after a red one
    that could not be trusted.
    """
    if max(state.check_scheduled, state.check_started) < state.news.seq and _calls_for_a_check(state):
        return CheckScheduled(because=(state.news.seq,))
    return None


def _calls_for_a_check(state: State) -> bool:
    news, job = state.news, state.news.ended
    if news.commands_changed or (news.command and news.command.action == "run"):
        return True
    if news.closed and not news.check:
        return not any(state.live_here())
    if job and job.type == "check_requested":
        return job.purpose == "phase" and not news.check
    if news.passed and any(pass_needs_a_check(state, bug) for bug in state.concerned()):
        return True
    for sighting in news.sightings:
        if sighting.run.red and not sighting.late and not sighting.trusted:
            return True
        unproven = not (state.is_green or state.leases or any(state.live_here()) or state.check)
        if unproven and not sighting.run.red and sighting.run.total and not sighting.late:
            return True
    return False


def complete_phase(state: State) -> Decision | None:
    """A green check of the person's tree as it stands completes the phase. The last phase also needs no live bug."""
    check, record = state.check, state.phases.get(state.phase)
    if not (check and check.result.green and record and record.stage == "active" and state.tree_is_the_persons):
        return None
    if check.request.seq < state.check_scheduled or check.request.commands != state.check_commands:
        return None
    if state.phase != state.active_phase.id or check.request.snapshot:
        return None
    if (not check.in_tree and leases.must_check_in_tree(state)) or _is_held_open(state):
        return None
    commands, snapshot = check.request.commands, check.result.tree
    return PhaseCompleted(phase=state.phase, commands=commands, snapshot=snapshot, because=(check.result.seq,))


def _is_held_open(state: State) -> bool:
    if state.phase == state.policy.plan[-1].id:
        return any(state.live_here())
    return any(state.bugs[name].under_way for name in state.attempted if state.bugs[name].branch == state.tree.branch)


def start_phase(state: State) -> Decision | None:
    """The first phase that is not completed is the active one. The last is so again once the tree has changed."""
    phase = next((phase.id for phase in state.policy.plan if not state.is_completed(phase.id)), None)
    record = state.phases.get(phase or "")
    if not phase or (phase == state.phase and record and record.stage == "active"):
        return None
    commands = state.policy.commands(phase)
    has_result = (record and record.commands == commands) or (state.check and state.check.request.commands == commands)
    return PhaseStarted(phase=phase, check=bool(state.policy.phases) and not has_result, because=(state.news.seq,))


def reopen_phase(state: State) -> Decision | None:
    """A bug, a red check or an unproven edit after the last phase has completed makes that phase active again."""
    if not state.is_green:
        return None
    red = state.check and not state.check.result.green
    if red or any(state.live_here()) or not state.tree_is_the_persons:
        return PhaseStarted(phase=state.policy.plan[-1].id, because=(state.news.seq,))
    return None


def check_phase(state: State) -> Decision | None:
    """A check that is due starts when the reports have been read. Only `run` has one made during a merge or rebase."""
    if not state.check_is_due or state.reads or (state.tree.operation and not state.run):
        return None
    if saves.goes_before_the_check(state):
        return None
    in_tree = leases.workspace_fails(state, state.check_started) or leases.must_check_in_tree(state)
    return leases.request_check(state, "phase", in_tree=in_tree, because=(state.check_scheduled,))


def check_again(state: State) -> Decision | None:
    """A result belongs to its snapshot. If the tree has moved on and nothing else is to be done, it is checked anew."""
    check, job = state.news.check, state.news.ended
    if state.leases or state.check_scheduled > state.news.seq or state.overtaken_checks > limits.OVERTAKEN_CHECKS:
        return None
    if not check or not job or check.result.branch != state.tree.branch or state.is_green:
        return None
    overtaken = check.result.tree != state.tree.content
    needs_the_tree = check.result.green and not check.in_tree and leases.must_check_in_tree(state)
    wanted = state.run or (check.result.green and not any(state.live_here()))
    return CheckScheduled(because=(check.result.seq,)) if (overtaken or needs_the_tree) and wanted else None
