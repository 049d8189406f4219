"""Where a job runs, and whether there is room for it.

A job that runs tests or an agent leases a workspace, and at most `workspace.parallel` do so at once. One that writes in
the person's tree leases that. One that runs tests there, or forwards saves there, runs alone.
"""

from dataclasses import dataclass

from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import CheckRequested, Purpose
from mendloop.events.model.state import State
from mendloop.events.rules import limits


@dataclass(frozen=True)
class Lease:
    workspace: int | None
    holds_tree: bool


def workspace_fails(state: State, since: int) -> bool:
    """Whether a workspace cannot stand in for the project. An inconclusive proof holds only for what came before it."""
    proof = state.proof
    if state.policy.live:
        return True
    if not proof or (proof.commands, proof.environment) != (state.check_commands, state.environment):
        return False
    return not proof.works and (proof.conclusive or state.proof_seq > since)


def is_live(state: State, bug: Bug) -> bool:
    """Whether only the person's tree can show this bug, and so prove its fix."""
    evidence = bug.evidence
    only_there = evidence.missed_on == evidence.failed_on != "" and not evidence.fails_in_workspace
    return only_there or any(attempt.live for attempt in bug.attempts) or workspace_fails(state, evidence.since)


def tree_is_free(state: State) -> bool:
    return not any(job.holds_tree for job in state.leases.values())


def may_start(state: State) -> bool:
    return not state.paused and not limits.troubled(state) and not state.interrupted and tree_is_free(state)


def lease_tree(state: State) -> Lease | None:
    return Lease(None, True) if may_start(state) and not state.leases else None


def lease_workspace(state: State, preferred: int | None = None) -> Lease | None:
    """An attempt prefers the workspace in which its agent worked, which has what the agent installed."""
    taken = {job.workspace for job in state.leases.values()}
    free = [number for number in range(state.policy.parallel_checks) if number not in taken]
    if not (free and may_start(state)) or len(taken) >= state.policy.parallel_checks:
        return None
    return Lease(preferred if preferred in free else free[0], False)


def request_check(
    state: State,
    purpose: Purpose,
    *,
    in_tree: bool,
    because: tuple[int, ...],
    bug: Bug | None = None,
    attempt: Attempt | None = None,
    snapshot: str | None = None,
) -> CheckRequested | None:
    """The phase's whole check, if there is room for it. In the person's tree it is of whatever is there."""
    if not attempt and (not state.tree_is_the_persons or checks_the_tree(state)):
        return None
    lease = lease_tree(state) if in_tree else lease_workspace(state, attempt.request.workspace if attempt else None)
    if not lease:
        return None
    return CheckRequested(
        purpose=purpose,
        bug=bug.id if bug else None,
        attempt=attempt.id if attempt else None,
        workspace=lease.workspace,
        holds_tree=lease.holds_tree,
        snapshot=None if in_tree else snapshot,
        phase=state.active_phase.id,
        commands=state.check_commands,
        because=because,
    )


def checks_the_tree(state: State) -> bool:
    """Whether a check of the person's code is running, whose result serves every bug."""
    return any(job.type == "check_requested" and job.snapshot is None for job in state.leases.values())
