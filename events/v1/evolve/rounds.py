"""Events of a round: the agent's call, what is taken back, and the judgement."""

from collections.abc import Sequence

from mendloop.events.model.reply import Findings
from mendloop.events.v1.bug import Bug, Edit, Hold, Round
from mendloop.events.v1.decisions import (
    Change,
    RepairRequested,
    RevertRequested,
    RoundJudged,
    SurveyRequested,
    TreeRequest,
)
from mendloop.events.v1.evolve.pending import drop_edit, finish, hold_tree
from mendloop.events.v1.facts import RepairFinished, RevertFinished
from mendloop.events.v1.state import State

HOUR_SECONDS = 3_600
DAY_SECONDS = 86_400


def repair_requested(state: State, event: RepairRequested) -> None:
    hold_tree(state, event)
    bug = state.bugs[event.bug]
    if not (bug.edit and bug.edit.changes):
        if not state.check:
            raise LookupError("a first round has no baseline")
        baseline = state.check.result
        failing = baseline.failing()
        targets = [test for test in bug.tests if test in failing]
        blobs = {run.source: run.blob for run in baseline.runs}
        bug.edit = Edit(baseline.tree, baseline.tree, baseline.seq, blobs, targets)
    bug.edit.aside = None
    state.editing[bug.id] = None
    bug.rounds.append(Round(event))
    bug.spent += event.role == "agent"
    state.calls = [*(at for at in state.calls if state.since(at) < HOUR_SECONDS), state.now]


def survey_requested(state: State, event: SurveyRequested) -> None:
    hold_tree(state, event)


def repair_finished(state: State, event: RepairFinished) -> None:
    bug = state.bugs[finish(state, event, TreeRequest).bug or ""]
    current, edit = under_way(bug)
    if not event.called:
        bug.rounds.pop()
        bug.spent -= current.request.role == "agent"
        state.calls = state.calls[:-1]
        state.check = None
        _tidy(state, bug)
        return
    current.result, current.findings = event, event.findings
    edit.latest = event.after
    edit.credit_person(event.findings)
    # A person accepted what they saw, not what the agent makes of it or brings back later.
    edit.waived = [name for name in event.findings.names(outside=event.changed) if name in edit.waived]
    edit.let_go = ()
    if event.changed:
        state.check = None
    reply = event.reply
    if reply and reply.cost_usd:
        recent = (cost for cost in state.costs if state.since(cost[0]) < DAY_SECONDS)
        state.costs = [*recent, (state.now, reply.cost_usd)]
    # With no account of the edit, all of it may be the agent's, and any of it may be a person's.
    if files := (reply and event.named) or event.changed:
        named = bool(reply and event.named and not reply.unattributed)
        edit.changes.append(Change(before=event.before, after=event.after, files=files, named=named, seq=event.seq))


def round_judged(state: State, event: RoundJudged) -> None:
    bug = state.bugs[event.bug]
    current, edit = under_way(bug)
    current.judged, current.check = event, None
    architect = current.request.role == "architect"
    if event.disputed:
        edit.changes.append(event.disputed)
    if event.outcome == "void":
        bug.spent -= not architect
    if event.wait:
        hold = Hold(event.wait, event.why, event.seq)
        bug.stop, bug.shelved = (None, hold) if event.outcome == "void" else (hold, None)
    if event.outcome == "accepted":
        state.accepted = state.news.seq
        bug.landed += [change for change in edit.changes if not change.disputed]
        bug.undone = 0
        bug.spent = bug.spent if architect else 0
        bug.design_patched |= architect
        state.news.accepted = None if architect else bug.id
        drop_edit(state, bug)
    elif event.outcome == "refused":
        bug.architect_failures += architect
    _tidy(state, bug)


def revert_requested(state: State, event: RevertRequested) -> None:
    hold_tree(state, event)


def revert_finished(state: State, event: RevertFinished) -> None:
    request = finish(state, event, RevertRequested)
    bug = state.bugs[request.bug]
    bug.reverts.append(event)
    state.news.bugs[bug.id] = None
    if event.conflicts:
        not_reverted(state, request, f"later edits overlap in {', '.join(event.conflicts[:5])}")
        return
    state.check = None
    if request.purpose == "undo":
        if not bug.unaccepted:
            bug.landed, bug.design_patched = [], False
        bug.stop = None
        bug.shelved = Hold("approval", "The edits were undone. Should the agent try again?", event.seq)
        bug.undone, bug.undoing, bug.consent = event.seq, 0, 0
        drop_edit(state, bug)
    elif edit := bug.edit:
        edit.latest = event.after
        files = tuple(file for change in request.changes for file in change.files)
        if request.purpose == "give_up":
            edit.changes = [change for change in edit.changes if not change.named]
        elif request.purpose == "put_back":
            edit.changes.append(Change(before=event.safety, after=event.after, files=files, seq=event.seq))
            edit.aside = None
        else:
            _set_aside(bug, Change(before=event.safety, after=event.after, files=files))
        _tidy(state, bug)
    if request.purpose in ("undo", "give_up"):
        for other in state.bugs.values():
            other.landed = [_above(change, request.changes) for change in other.landed]
            if other.edit:
                other.edit.changes = [_above(change, request.changes) for change in other.edit.changes]


def _above(change: Change, withdrawn: Sequence[Change]) -> Change:
    """Taking back a change that was made on top of a withdrawn one must not bring that back."""
    beneath = [
        old.model_copy(update={"without": ()})
        for taken in withdrawn
        for old in (*taken.without, taken)
        if old.seq < change.seq and not set(change.files).isdisjoint(old.files)
    ]
    without = sorted(dict.fromkeys((*change.without, *beneath)), key=lambda old: old.seq)
    return change.model_copy(update={"without": tuple(without)}) if beneath else change


def _set_aside(bug: Bug, aside: Change) -> None:
    current, edit = under_way(bug)
    last = edit.changes.pop()
    if rest := tuple(file for file in last.files if file not in aside.files):
        edit.changes.append(last.model_copy(update={"files": rest}))
    edit.aside = aside
    protected = {path: why for path, why in current.findings.protected.items() if path not in aside.files}
    current.findings = Findings(protected=protected, tricks=current.findings.tricks)


def not_reverted(state: State, request: RevertRequested, cause: str) -> None:
    """Nothing was changed. The edit may now be partly a person's, so it is theirs to rule on."""
    bug = state.bugs[request.bug]
    bug.undoing = bug.dismissing = 0
    if bug.edit:
        bug.edit.changes = [change.model_copy(update={"named": False}) for change in bug.edit.changes]
        bug.edit.aside = None
        question = f"The agent's edit could not be moved, because {cause}. Nothing was changed. Should it stay?"
        bug.stop = Hold("contested", question, state.seq)


def under_way(bug: Bug) -> tuple[Round, Edit]:
    if not (bug.round and bug.edit):
        raise LookupError(f"{bug.id} has no round under way")
    return bug.round, bug.edit


def _tidy(state: State, bug: Bug) -> None:
    if bug.edit and not bug.unaccepted and not (bug.edit.aside and bug.stop):
        drop_edit(state, bug)
