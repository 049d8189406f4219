"""Where a job runs, and whether there is room for it.

A job that runs tests or an agent leases a workspace. At most `workspace.parallel` checks and searches do so at once,
beside `repair.parallel` agents. A job that writes in the person's tree leases that. A check there runs beside no other,
and an agent whose saves are forwarded there runs alone.
"""

from dataclasses import dataclass

from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import CheckRequested, Purpose
from mendloop.events.model.state import LeasedJob, State
from mendloop.events.rules import limits
from mendloop.events.rules.closing import needs_the_tree


@dataclass(frozen=True)
class Lease:
    workspace: int | None
    holds_tree: bool


def workspace_fails(state: State, since: int) -> bool:
    """Whether a workspace cannot stand in for the person's tree.

    A proof that was inconclusive counts only if it was made after the seq `since`, so that it is tried again.
    """
    proof = state.proof
    if state.policy.live:
        return True
    if not proof or (proof.commands, proof.environment) != (state.check_commands, state.environment):
        return False
    return not proof.works and (proof.conclusive or state.proof_seq > since)


def only_tree_can_prove(state: State, bug: Bug) -> bool:
    """Whether only the person's tree can show this bug, and so prove its fix."""
    evidence = bug.evidence
    workspace_missed_it = bool(evidence.failed_on) and evidence.missed_on == evidence.failed_on
    only_there = workspace_missed_it and not evidence.fails_in_workspace
    return only_there or any(attempt.live for attempt in bug.attempts) or workspace_fails(state, evidence.since)


def follows_saves(state: State) -> bool:
    """Whether saves start runs. They never start one in the person's own tree."""
    policy = state.policy
    is_on = policy.on_save and policy.attended and not state.run and bool(state.check_commands)
    return is_on and not workspace_fails(state, state.seq) and not must_check_in_tree(state)


def tree_is_free(state: State) -> bool:
    return not any(job.holds_tree for job in state.leases.values())


def may_start(state: State) -> bool:
    return not state.paused and not limits.troubled(state) and not state.interrupted and tree_is_free(state)


def non_agent_jobs(state: State) -> list[LeasedJob]:
    return [job for job in state.leases.values() if job.type != "repair_requested"]


def lease_tree(state: State) -> Lease | None:
    return Lease(None, True) if may_start(state) and not non_agent_jobs(state) else None


def lease_workspace(state: State, preferred: int | None = None) -> Lease | None:
    """An attempt prefers the workspace in which its agent worked, which has what the agent installed."""
    return _free_workspace(state, preferred) if len(non_agent_jobs(state)) < state.policy.parallel_checks else None


def lease_for_agent(state: State) -> Lease | None:
    agents = len(state.leases) - len(non_agent_jobs(state))
    return _free_workspace(state, None) if agents < state.policy.parallel_agents else None


def _free_workspace(state: State, preferred: int | None) -> Lease | None:
    if not may_start(state):
        return None
    taken = {job.workspace for job in state.leases.values()}
    first_free = min(set(range(len(taken) + 1)) - taken)
    return Lease(first_free if preferred is None or preferred in taken else preferred, False)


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
    is_by_save = follows_saves(state) and not (in_tree or attempt or (bug and bug.consent))
    if is_by_save and state.saves.unparsed:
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
        saved_since=state.saves.tested if is_by_save else "",
        may_reuse=_reusable(state, purpose, snapshot or state.tree.content, in_tree=in_tree),
        because=because,
    )


def _reusable(state: State, purpose: Purpose, snapshot: str, *, in_tree: bool) -> int | None:
    """The seq of an earlier check of this snapshot that may stand in for running the whole suite again.

    So a repair needs only two whole runs: one to see the failure, and one to prove the patch.
    """
    check = state.checks.get(snapshot)
    if not check or check.in_tree or check.request.commands != state.check_commands or not check.result.ready:
        return None
    if purpose == "confirm":
        return None if must_check_in_tree(state) else check.result.seq
    if in_tree or purpose not in ("baseline", "control"):
        return None
    return check.result.seq if purpose == "control" or state.since(check.ran_at) < limits.REUSE_SECONDS else None


def must_check_in_tree(state: State) -> bool:
    """Some tests are known to fail in the person's tree that no copy has shown failing."""
    dismissed = (state.bugs[name] for name in state.muted.values())
    here = (bug for bug in dismissed if bug.branch == state.tree.branch)
    return state.workspace_distrusted or any(map(needs_the_tree, here))


def checks_the_tree(state: State) -> bool:
    """Whether a check of the person's code is running, whose result serves every bug."""
    return any(job.type == "check_requested" and job.snapshot is None for job in state.leases.values())
