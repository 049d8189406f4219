"""Carrying the state of a format 1 log over into format 2.

In format 1 the agent edited the person's tree. An edit that was still there unaccepted becomes a held attempt that is
in the tree and disputed: nothing is green beside it, and only the person's command takes it out.
"""

from mendloop.events.model.attempt import Attempt, Check, Hold
from mendloop.events.model.bug import Active, Bug, Closed, Diagnosis, Evidence, Ruling, Status, Waiting
from mendloop.events.model.decisions import (
    Baseline,
    CheckRequested,
    Failure,
    ReadRequested,
    Recurrence,
    RepairRequested,
    RoundJudged,
    TriageRequested,
)
from mendloop.events.model.facts import CheckFinished, RepairFinished, RevertFinished
from mendloop.events.model.snapshot import Change, Patch, Snapshot
from mendloop.events.model.state import History, PhaseRecord, State, Target
from mendloop.events.v1 import bug as v1_bug
from mendloop.events.v1 import decisions as v1_decisions
from mendloop.events.v1.state import State as V1State

_COPIED = (
    *("seq", "at", "reviewed_at", "config_digest", "configured", "run", "paused", "commands", "phase", "written"),
    *("green_tree", "reads", "live", "by_test", "by_fingerprint", "corrected", "muted", "seen", "calls", "costs"),
)


def carry_over(old: V1State, branch: str = "") -> State:
    """The rules version stays unset, so that nothing is decided until the next `configured`."""
    state = State(**{name: getattr(old, name) for name in _COPIED})
    state.tree = Snapshot(content=old.check.result.tree if old.check else old.green_tree or "", branch=branch)
    state.bugs = {name: _bug(bug, branch) for name, bug in old.bugs.items()}
    state.attempted = {name: None for name in old.live if old.bugs[name].rounds}
    state.check_scheduled = old.doubt or old.tree_job
    if old.phase:
        state.phases[old.phase] = PhaseRecord("active")
    for phase, commands in old.completed.items():
        state.phases[phase] = PhaseRecord("completed", commands, state.tree.content)
    if old.check and not old.unaccepted():
        request = CheckRequested.model_validate(old.check.request.model_dump())
        result = CheckFinished.model_validate(old.check.result.model_dump())
        state.checks[result.tree] = Check(request, result)
    for test, past in old.history.items():
        target = Target(test, past.target.kind, past.target.total, past.target.source)
        state.history[test] = History(target, past.outcomes, past.unsteady)
    for seq, job in old.jobs.items():
        if job.type == "read_requested":
            state.jobs[seq] = ReadRequested(**job.model_dump(), branch=branch, trusted=not old.unaccepted())
        elif job.type == "triage_requested":
            state.jobs[seq] = TriageRequested(**job.model_dump())
    return state


def _bug(old: v1_bug.Bug, branch: str) -> Bug:
    failure = Failure(
        seq=old.failed,
        at=old.failed_at,
        branch=branch,
        blob=old.blob,
        source=old.source,
        fingerprint=old.latest_fingerprint,
        total=old.total,
        from_log=old.from_log,
    )
    diagnosis = Diagnosis(
        assessment=old.assessment,
        seq=old.assessed,
        fingerprint=old.assessed_fingerprint,
        asked_at=old.rounds[-1].request.seq + 1 if old.retriaged else old.opened,
        pending=old.triaging,
        exhaustion=old.exhaustion,
        exhaustion_asked=old.exhaustion_asked,
        correction=old.correction,
    )
    return Bug(
        id=old.id,
        opened=old.opened,
        opened_at=old.opened_at,
        phase=old.phase,
        branch=branch,
        fingerprint=old.fingerprint,
        kind=old.kind,
        summary=old.summary,
        tests=old.tests,
        failure=failure,
        recurrence=Recurrence(previous=old.previous, returns=old.returns, flips=old.blips),
        status=_status(old),
        evidence=Evidence(
            since=old.since, outcome=old.checked, in_tree=True, failed_on=old.failed_on, reruns=old.reruns
        ),
        diagnosis=diagnosis,
        attempts=_attempts(old),
        rulings=_rulings(old),
        consent=Ruling(old.consent, "fix") if old.consent else None,
    )


def _status(old: v1_bug.Bug) -> Status:
    if old.closed:
        return Closed(old.closed, old.closed_at, old.proven_at, old.fixed_by)
    return Waiting(old.waiting.reason, old.waiting.question, old.waiting.because) if old.waiting else Active()


def _rulings(old: v1_bug.Bug) -> list[Ruling]:
    """Format 1 kept the effects of commands, not their seqs. These have the same effects."""
    rulings = [Ruling(0, "answer", text, Waiting("approval", question, 0)) for question, text in old.answers]
    renewed = old.spent_rounds[: max(len(old.spent_rounds) - old.spent, 0)]
    seq = renewed[-1].request.seq + 1 if renewed else 0
    if old.overruled:
        rulings.append(Ruling(seq or old.opened, "fix", answered=Waiting("ambiguous", "", 0)))
    elif seq:
        rulings.append(Ruling(seq, "fix"))
    return rulings


def _attempts(old: v1_bug.Bug) -> list[Attempt]:
    attempts = [_attempt(attempt, old) for attempt in old.rounds]
    if not attempts:
        return attempts
    last = attempts[-1]
    last.reverts = [RevertFinished.model_validate(revert.model_dump()) for revert in old.reverts]
    if hold := old.stop or old.shelved:
        last.hold = Hold(hold.reason, hold.question, max(hold.because, last.id + 1))
    accepted = [attempt for attempt in attempts if attempt.judged and attempt.judged.outcome == "accepted"]
    # Taking back a change that lay on a withdrawn one would bring that back, so `undo` no longer offers it.
    if accepted and old.landed and not any(change.without for change in old.landed):
        accepted[-1].stage, accepted[-1].in_tree = "landed", _changes(old.landed)
        accepted[-1].moved_at = 0  # it needs no confirmation
    if old.edit and (old.unaccepted or old.edit.aside):
        _hold_edit(last, old, old.edit)
    return attempts


def _attempt(old: v1_bug.Round, bug: v1_bug.Bug) -> Attempt:
    found = old.result
    before = found.before if found else ""
    request = RepairRequested(
        **old.request.model_dump(), base=before, start=before, baseline=Baseline(seq=0, runs={}), targets=bug.tests
    )
    attempt = Attempt(request, live=False, baseline=None, stage="discarded", moved_at=request.seq)
    if found:
        kept = {"seq", "at", "reply", "problem", "changed", "patch", "request", "output", "seconds"}
        attempt.result = RepairFinished.model_validate(found.model_dump(include=kept))
    if found and found.changed:
        attempt.patch = Patch(
            base=before, candidate=found.after, files=found.changed, blob=found.patch, findings=found.findings
        )
    if old.judged:
        attempt.judged = RoundJudged(**old.judged.model_dump(), attempt=request.seq, stage="discarded")
        attempt.moved_at, attempt.why = old.judged.seq, old.judged.why
    return attempt


def _hold_edit(attempt: Attempt, old: v1_bug.Bug, edit: v1_bug.Edit) -> None:
    attempt.stage, attempt.baseline = "held", Baseline(seq=edit.baseline_seq, runs=edit.baseline)
    attempt.request = attempt.request.model_copy(update={"targets": tuple(edit.targets)})
    attempt.in_tree = _changes(edit.changes)
    attempt.live = attempt.disputed = bool(edit.changes)
    last = old.rounds[-1]
    if edit.changes and last.result:
        files, blob = tuple(edit.files()), last.result.total_patch
        attempt.patch = Patch(base=edit.first, candidate=edit.latest, files=files, blob=blob, findings=last.findings)
    if old.waiting:
        attempt.hold = Hold(old.waiting.reason, old.waiting.question, old.waiting.because)
        return
    question = (
        "An earlier version of mendloop was interrupted while its agent edited your tree. Look at `git diff`: "
        f"`mendloop restore {edit.first[:12]} FILE` brings a file back as it was. Should what is there stay?"
    )
    attempt.hold = Hold("contested", question, attempt.moved_at + 1)
    if not attempt.in_tree:  # what it wrote is unknown, and still nothing may be green beside it
        attempt.in_tree, attempt.disputed = (Change(before=edit.first, after=edit.first, files=()),), True


def _changes(changes: list[v1_decisions.Change]) -> tuple[Change, ...]:
    return tuple(Change(before=change.before, after=change.after, files=change.files) for change in changes)
