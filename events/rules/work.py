"""The jobs that need a lease: checks, repairs, landings and reverts."""

from typing import Literal

from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import (
    Baseline,
    CheckRequested,
    JobDropped,
    LandRequested,
    Purpose,
    RepairRequested,
    RevertRequested,
    Role,
)
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import LeasedJob, State
from mendloop.events.rules import leases, limits, saves
from mendloop.events.rules.causes import awaits_cause
from mendloop.events.rules.closing import needs_the_tree
from mendloop.events.rules.holds import awaits_check_in_tree, is_ready
from mendloop.events.rules.trial import Step, Trial


def drop_job(state: State) -> Decision | None:
    """A job for a closed bug is dropped, as are a repair without consent and a run that a newer save has outdated.

    On pause, so are a search, a save's run and an unstarted repair.
    """
    for job in state.leases.values():
        earlier = state.dropped.get(job.seq)
        if _is_unwanted(state, job) and not (earlier and earlier.even_if_started):
            return JobDropped(job=job.seq, because=(state.news.seq,))
        if state.paused and job.type == "repair_requested" and not earlier:
            return JobDropped(job=job.seq, even_if_started=False, because=(state.news.seq,))
    return None


def _is_unwanted(state: State, job: LeasedJob) -> bool:
    if saves.is_stale(state, job):
        return True
    if job.type == "search_requested":
        return bool(state.paused) or not any(awaits_cause(state, state.bugs[name]) for name in job.bugs)
    if not job.bug or job.type == "revert_requested":
        return False
    bug = state.bugs[job.bug]
    if job.type == "repair_requested":
        cancelled = bug.latest_ruling("cancel") > job.seq
        return cancelled or bug.attempt(job.seq).stage != "editing" or not limits.may_call(state, bug)
    if job.attempt and job.type == "check_requested" and job.purpose == "confirm":
        return False  # it also tells whether the phase is green
    if job.attempt:
        return bug.attempt(job.attempt).stage == "discarded"
    return bool(bug.closed and not state.run)


def recover_tree(state: State) -> Decision | None:
    """Whatever an interrupted job wrote in the person's tree is taken back, before anything else is done there."""
    if not state.interrupted or not leases.tree_is_free(state) or _reverts_keep_failing(state):
        return None
    job = state.interrupted[0]
    attempt = job.seq if job.type == "repair_requested" else job.attempt
    return RevertRequested(bug=job.bug, attempt=attempt, interrupted=job.name, because=(job.seq, state.news.seq))


def _reverts_keep_failing(state: State) -> bool:
    """Clearing the person's tree gets tries of its own after other jobs have used up theirs."""
    return state.trouble.count >= 2 * limits.JOBS_WITHOUT_RESULT


def take_back(state: State, bug: Bug) -> Decision | None:
    """What patches wrote in the person's tree is taken back together, by a reverse merge that keeps later edits."""
    leaving = [attempt for attempt in bug.attempts if attempt.taking_back]
    if not leaving or state.interrupted or not leases.tree_is_free(state) or _reverts_keep_failing(state):
        return None
    return RevertRequested(
        bug=bug.id,
        changes=tuple(change for attempt in leaving for change in attempt.in_tree),
        attempts=tuple(attempt.id for attempt in leaving),
        because=tuple(attempt.moved_at for attempt in leaving),
    )


def _at_step(state: State, bug: Bug, step: Step) -> Trial | None:
    """The bug's trial, if this is its next step and nothing holds it up."""
    trial = Trial.of(state, bug)
    if not trial or trial.attempt.stage != "checking" or trial.next_step != step:
        return None
    return trial if is_ready(state, bug) and not _another_is_on_trial(state, trial.attempt) else None


def _another_is_on_trial(state: State, attempt: Attempt) -> bool:
    """Patches that are to land take turns, since each landing makes the checks of the others out of date."""
    if attempt.in_tree:
        return False
    if state.unproven_in_tree():
        return True
    if state.policy.land != "auto":
        return False
    for bug in _attempting(state):
        other = bug.under_way
        if other and other.result and _turn(other) < _turn(attempt):
            return True
    return False


def _turn(attempt: Attempt) -> tuple[bool, int]:
    """A sort key: attempts that are past their checks go first, and then the one whose agent ended first."""
    return attempt.stage == "checking", attempt.result.seq if attempt.result else 0


def _check(trial: Trial, purpose: Purpose, snapshot: str | None) -> CheckRequested | None:
    state, attempt = trial.state, trial.attempt
    because = (attempt.moved_at, state.news.seq)
    return leases.request_check(
        state, purpose, in_tree=attempt.live, because=because, bug=trial.bug, attempt=attempt, snapshot=snapshot
    )


def _land(state: State, bug: Bug, attempt: Attempt, write: Literal["never", "if_unmoved"]) -> Decision | None:
    if not attempt.patch or not leases.may_start(state):
        return None
    anyway = write != "never" and (attempt.merges >= limits.MERGES or not attempt.is_fix)
    return LandRequested(
        bug=bug.id,
        attempt=attempt.id,
        patch=attempt.patch,
        branch=bug.branch,
        write="always" if anyway else write,
        because=(attempt.moved_at, state.news.seq),
    )


def merge_patch(state: State, bug: Bug) -> Decision | None:
    """A patch that has waited, or that another has overtaken, is merged with the tree before it is checked."""
    return _land(state, bug, trial.attempt, "never") if (trial := _at_step(state, bug, "merge")) else None


def rerun_focused(state: State, bug: Bug) -> Decision | None:
    """To fail fast, the commands in `tests_run` go first; with none, those that [[rerun]] maps to the changed files."""
    if not (trial := _at_step(state, bug, "focused")) or not (patch := trial.attempt.patch):
        return None
    commands, skipped = trial.focus
    check = _check(trial, "focused", patch.candidate)
    return check.model_copy(update={"commands": commands, "skipped": skipped}) if check else None


def verify_round(state: State, bug: Bug) -> Decision | None:
    """The phase's whole check runs on the candidate, and runs again for a test that fails only at times."""
    if not (trial := _at_step(state, bug, "verify")) or not (patch := trial.attempt.patch):
        return None
    check = _check(trial, "verify", patch.candidate)
    return check.model_copy(update={"skipped": () if trial.rerun else trial.focus[1]}) if check else None


def verify_new_tests(state: State, bug: Bug) -> Decision | None:
    """The fix has passed without the agent's new tests. They land with it if they pass too."""
    if (trial := _at_step(state, bug, "new_tests")) and (patch := trial.offered_tests):
        return _check(trial, "new_tests", patch.candidate)
    return None


def check_without_patch(state: State, bug: Bug) -> Decision | None:
    """The base is checked after the agent has finished, since a patch counts only if the failure still shows there."""
    if (trial := _at_step(state, bug, "control")) and (patch := trial.attempt.patch):
        return _check(trial, "control", patch.base)
    return None


def try_in_tree(state: State, bug: Bug) -> Decision | None:
    """A live patch is written to the person's tree for its check, and taken back if it fails."""
    if not leases.non_agent_jobs(state) and (trial := _at_step(state, bug, "try_in_tree")):
        return _land(state, bug, trial.attempt, "if_unmoved")
    return None


def land_patch(state: State, bug: Bug) -> Decision | None:
    """A proven patch lands whole or not at all, on its own branch, and never during a merge or rebase."""
    attempt = bug.under_way
    if attempt and attempt.stage == "proven" and state.tree_is_the_persons and is_ready(state, bug):
        return _land(state, bug, attempt, "if_unmoved")
    return None


def confirm_in_tree(state: State, bug: Bug) -> Decision | None:
    """After a landing, the check runs in the person's tree itself."""
    attempt = bug.under_way
    if not (attempt and attempt.stage == "landed" and state.tree_is_the_persons and is_ready(state, bug)):
        return None
    return leases.request_check(state, "confirm", in_tree=True, because=(attempt.moved_at,), bug=bug, attempt=attempt)


def next_round(state: State, bug: Bug) -> Decision | None:
    """After a failed round the agent gets another, which builds on its candidate and is told what went wrong."""
    last = bug.latest
    if not (last and last.by_agent and last.baseline and last.judged and last.judged.outcome == "refused"):
        return None
    if last.id < bug.evidence.since or tuple(last.baseline.runs) != state.check_commands or not _may_repair(state, bug):
        return None
    if not last.result:  # it was interrupted, so the next one starts where it did
        base, start = last.request.base, last.request.start
    elif last.patch:
        base, start = last.patch.base, last.patch.candidate
    else:
        base = start = last.request.base
    return _repair(state, bug, base, start, last.baseline, last.request.targets, last.judged.seq)


def check_in_tree(state: State, bug: Bug) -> Decision | None:
    """Tests that did not fail in a workspace are run in the person's tree, unless they have failed in one before."""
    evidence = bug.evidence
    if bug.closed or evidence.in_tree or evidence.outcome not in ("passed", "absent") or not needs_the_tree(bug):
        return None
    if bug.branch != state.tree.branch or state.tree.operation or bug.failure.from_log or not state.check_commands:
        return None
    return leases.request_check(state, "rerun", in_tree=True, because=(evidence.seq,), bug=bug)


def first_round(state: State, bug: Bug) -> Decision | None:
    """A bug that the baseline confirms goes to the agent; a contract mismatch goes to the architect first."""
    evidence = bug.evidence
    a_check_comes_first = state.check_is_due and not state.saves.unparsed
    if not _may_repair(state, bug) or not _has_baseline(state, bug) or a_check_comes_first:
        return None
    needs_no_test = bug.consent or bug.failure.from_log
    wanted_anyway = evidence.outcome == "absent" and needs_no_test and not awaits_check_in_tree(state, bug)
    if evidence.outcome != "failed" and not wanted_anyway:
        return None
    check = state.checks[evidence.snapshot]
    failing = check.result.failing()
    targets = tuple(test for test in bug.tests if test in failing)
    return _repair(state, bug, evidence.snapshot, evidence.snapshot, check.as_baseline(), targets, evidence.seq)


def take_baseline(state: State, bug: Bug) -> Decision | None:
    """Before any agent is called, a check of the person's code confirms the failure."""
    if not _may_repair(state, bug) or _has_baseline(state, bug):
        return None
    because = (bug.diagnosis.seq, bug.consent.seq if bug.consent else 0)
    return leases.request_check(
        state, "baseline", in_tree=leases.only_tree_can_prove(state, bug), because=because, bug=bug
    )


def rerun_flake(state: State, bug: Bug) -> Decision | None:
    """A failure of the environment is rerun with back-off."""
    due = limits.is_flake(bug) and state.since(bug.failure.at) >= limits.backoff_seconds(bug)
    if not due or bug.under_way or not is_ready(state, bug):
        return None
    because = (bug.diagnosis.seq, bug.failure.seq)
    return leases.request_check(state, "rerun", in_tree=needs_the_tree(bug), because=because, bug=bug)


def _has_baseline(state: State, bug: Bug) -> bool:
    """The check that found a bug is not its baseline: one failure may be a test's bad luck."""
    evidence = bug.evidence
    if not (check := state.checks.get(evidence.snapshot)) or check.result.seq != evidence.seq:
        return False
    if check.request.seq < max(evidence.since, state.written_at) or check.request.commands != state.check_commands:
        return False
    if bug.latest and bug.latest.moved_at > evidence.seq and evidence.seq != state.news.seq:
        return False  # an attempt has ended since, as by a conflict
    return evidence.outcome != "failed" or check.in_tree == leases.only_tree_can_prove(state, bug)


def _may_repair(state: State, bug: Bug) -> bool:
    """`repair.parallel` attempts are under way at a time, for bugs with different causes."""
    if bug.status.tag != "active" or bug.under_way or not leases.may_start(state) or not state.tree_is_the_persons:
        return False
    others = _attempting(state)
    if len(others) >= state.policy.parallel_agents or not all(_are_independent(state, bug, other) for other in others):
        return False
    return not limits.is_flake(bug) and is_ready(state, bug)


def _attempting(state: State) -> list[Bug]:
    bugs = (state.bugs[name] for name in state.attempted)
    return [bug for bug in bugs if bug.under_way and not bug.waiting]


def _are_independent(state: State, one: Bug, other: Bug) -> bool:
    """Where a cause is not known, the first suspects have to differ. Live attempts would share the person's tree."""
    if leases.only_tree_can_prove(state, one) or leases.only_tree_can_prove(state, other):
        return False
    if one.search.key and other.search.key:
        return one.search.key != other.search.key
    suspects = {bug.verdict.suspect_files[:1] if bug.verdict else () for bug in (one, other)}
    return len(suspects) == 2 and () not in suspects


def _repair(
    state: State, bug: Bug, base: str, start: str, baseline: Baseline, targets: tuple[str, ...], because: int
) -> RepairRequested | None:
    role = _role(state, bug)
    live = role != "architect" and leases.only_tree_can_prove(state, bug)
    forwards = live and role == "agent" and bool(targets) and state.policy.land == "auto" and state.policy.rerun
    if not (lease := leases.lease_for_agent(state)) or (forwards and state.leases):
        return None
    return RepairRequested(
        bug=bug.id,
        workspace=lease.workspace,
        holds_tree=forwards,
        role=role,
        round=len(bug.rounds) + 1 if role in ("agent", "tests") else len(bug.rounds),
        base=base,
        start=start,
        baseline=baseline,
        targets=targets,
        passes_needed=limits.passes_needed(state, bug),
        live=live,
        land=state.policy.land,
        accepted_by=bug.latest_ruling("revert") if role == "revert" else None,
        because=(because, bug.diagnosis.seq, bug.consent.seq if bug.consent else 0, limits.overruled_at(bug)),
    )


def _role(state: State, bug: Bug) -> Role:
    if limits.is_reverting(bug):
        return "revert"
    if bug.is_intended:
        return "tests"
    mismatch = bug.verdict and bug.verdict.category == "contract_mismatch"
    outcomes = [attempt.outcome for attempt in bug.attempts if not attempt.is_fix]
    had_its_turn = bug.rounds or "accepted" in outcomes or outcomes.count("refused") > 1
    return "architect" if mismatch and state.policy.architect and not had_its_turn else "agent"
