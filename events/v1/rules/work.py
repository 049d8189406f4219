"""Jobs that hold the tree: checks, repairs and reverts."""

from typing import Literal

from mendloop.events.model.envelope import Decision
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.decisions import (
    Change,
    CheckRequested,
    JobDropped,
    RepairRequested,
    RevertRequested,
    Role,
    SurveyRequested,
)
from mendloop.events.v1.rules import limits
from mendloop.events.v1.rules.focus import focused_commands
from mendloop.events.v1.rules.gate import Trial
from mendloop.events.v1.rules.holds import is_given_up, is_ready
from mendloop.events.v1.state import State


def _tree_is_free(state: State, bug: Bug | None) -> bool:
    """No job holds the tree, and no other bug is in the middle of a round."""
    if state.tree_job:
        return False
    others = (other.round for other in state.unaccepted() if other is not bug)
    return not any(current and not current.vouched for current in others)


def may_check(state: State, bug: Bug | None = None) -> bool:
    return _tree_is_free(state, bug) and not state.paused and not limits.troubled(state)


def _may_prove(state: State, bug: Bug) -> bool:
    """While another bug's edit may have changed the tests, no result can be trusted."""
    for other in state.unaccepted():
        unruled = set(other.rounds[-1].findings.protected).difference(other.edit.waived if other.edit else ())
        if other is not bug and (other.contested or unruled):
            return False
    return may_check(state, bug)


def whole_check(
    state: State, purpose: Literal["phase", "baseline", "rerun", "verify"], bug: Bug | None, *because: int
) -> CheckRequested:
    phase = state.active_phase.id
    commands = state.policy.commands(phase)
    return CheckRequested(purpose=purpose, bug=bug.id if bug else None, phase=phase, commands=commands, because=because)


def drop_job(state: State) -> Decision | None:
    """A check for a closed bug is dropped. So is a repair that has lost its consent or, on pause, has not started."""
    job = state.jobs.get(state.tree_job)
    if not isinstance(job, CheckRequested | RepairRequested) or not job.bug:
        return None
    bug, because = state.bugs[job.bug], (state.news.seq,)
    if isinstance(job, CheckRequested):
        unwanted = bool(bug.closed) and not state.run
    else:
        unwanted = bool(bug.shelved) or not limits.may_call(state, bug)
    if unwanted and not (state.dropped and state.dropped.even_if_started):
        return JobDropped(job=job.seq, because=because)
    if state.paused and isinstance(job, RepairRequested) and not state.dropped:
        return JobDropped(job=job.seq, even_if_started=False, because=because)
    return None


def survey_tree(state: State, bug: Bug) -> Decision | None:
    """An interrupted repair is not run again. Its round is spent, and what it left in the tree is recorded."""
    if (current := bug.round) and current.interrupted and not (current.result or current.vouched or state.tree_job):
        return SurveyRequested(bug=bug.id, repair=current.request.name, because=(current.interrupted,))
    return None


def set_aside(state: State, bug: Bug) -> Decision | None:
    """A protected change that the agent named is taken out and kept as a patch. The rest is judged without it."""
    if state.tree_job or not (trial := Trial.of(state, bug)) or not trial.to_set_aside:
        return None
    change = Change(before=trial.result.before, after=trial.result.after, files=tuple(trial.to_set_aside))
    return RevertRequested(bug=bug.id, purpose="set_aside", changes=(change,), because=(trial.result.seq,))


def put_back(state: State, bug: Bug) -> Decision | None:
    """A person accepted the whole patch, so what was set aside goes back in."""
    if (current := bug.round) and current.vouched and bug.edit and bug.edit.aside and _tree_is_free(state, bug):
        return RevertRequested(bug=bug.id, purpose="put_back", changes=(bug.edit.aside,), because=(current.vouched,))
    return None


def rerun_focused(state: State, bug: Bug) -> Decision | None:
    """To fail fast, the commands in `tests_run` go first; with none, those that [[rerun]] maps to the changed files."""
    if not (trial := Trial.of(state, bug)) or trial.round.focused or not _may_prove(state, bug):
        return None
    commands, skipped = focused_commands(state.policy, trial.reply, trial.edit.files())
    if not commands:
        return None
    return CheckRequested(
        purpose="focused",
        bug=bug.id,
        phase=state.phase,
        commands=commands,
        skipped=skipped,
        because=(trial.result.seq,),
    )


def verify_round(state: State, bug: Bug) -> Decision | None:
    """The phase's whole check runs before a round counts, and runs again for a test that fails only at times."""
    if not (trial := Trial.of(state, bug)) or not _may_prove(state, bug):
        return None
    skipped = () if trial.round.focused else focused_commands(state.policy, trial.reply, trial.edit.files())[1]
    check = whole_check(state, "verify", bug, trial.round.vouched or trial.result.seq, state.news.seq)
    return check.model_copy(update={"skipped": skipped})


def undo_edits(state: State, bug: Bug) -> Decision | None:
    """`undo` takes back the unaccepted edit or, where there is none, the accepted one."""
    if not bug.undoing or not _tree_is_free(state, bug):
        return None
    changes = bug.edit.changes if bug.edit and bug.unaccepted else bug.landed
    return RevertRequested(bug=bug.id, purpose="undo", changes=tuple(changes), because=(bug.undoing,))


def give_up(state: State, bug: Bug) -> Decision | None:
    """On giving up, the edits that the agent named are taken back and kept as a patch. Nothing else is."""
    if not (bug.edit and _tree_is_free(state, bug) and is_given_up(state, bug)):
        return None
    changes = tuple(change for change in bug.edit.changes if change.named)
    judged = bug.rounds[-1].judged
    return RevertRequested(
        bug=bug.id, purpose="give_up", changes=changes, because=(bug.dismissing, judged.seq if judged else 0)
    )


def next_round(state: State, bug: Bug) -> Decision | None:
    """After a failed round the agent gets another, which builds on it and is told what went wrong."""
    if bug.edit and bug.edit.changes and _may_repair(state, bug):
        judged = bug.rounds[-1].judged
        return _repair(state, bug, judged.seq if judged else 0)
    return None


def first_round(state: State, bug: Bug) -> Decision | None:
    """A bug that the baseline confirms goes to the agent; a contract mismatch goes to the architect first."""
    if not _has_baseline(state, bug) or bug.unaccepted or state.check_is_due:
        return None
    if (bug.checked == "failed" or (bug.checked == "absent" and bug.consent)) and _may_repair(state, bug):
        return _repair(state, bug, bug.checked_by)
    return None


def take_baseline(state: State, bug: Bug) -> Decision | None:
    """Before any agent is called, a check on the untouched tree confirms the failure."""
    if not _has_baseline(state, bug) and not bug.unaccepted and _may_repair(state, bug):
        return whole_check(state, "baseline", bug, bug.assessed, bug.consent)
    return None


def rerun_flake(state: State, bug: Bug) -> Decision | None:
    """A failure of the environment is rerun with back-off."""
    due = bug.is_flake and state.since(bug.failed_at) >= limits.backoff_seconds(bug)
    if due and may_check(state) and is_ready(state, bug):
        return whole_check(state, "rerun", bug, bug.assessed, bug.failed)
    return None


def _has_baseline(state: State, bug: Bug) -> bool:
    return state.check is not None and bug.checked_by == state.check.result.seq


def _may_repair(state: State, bug: Bug) -> bool:
    return not bug.is_flake and not bug.waiting and _may_prove(state, bug) and is_ready(state, bug)


def _repair(state: State, bug: Bug, because: int) -> RepairRequested:
    mismatch = bug.verdict and bug.verdict.category == "contract_mismatch"
    unpatched = not (bug.design_patched or bug.rounds_used or bug.architect_failures > 1)
    role: Role = "architect" if mismatch and unpatched and state.policy.architect else "agent"
    return RepairRequested(
        bug=bug.id,
        role=role,
        round=bug.rounds_used + (role == "agent"),
        passes_needed=limits.passes_needed(state, bug),
        because=(because, bug.assessed, bug.consent, bug.overruled),
    )
