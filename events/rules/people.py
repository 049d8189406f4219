"""What follows at once from a person's command. events/commands.py says when each one applies."""

from mendloop.events.model.bug import RENEWALS, Bug
from mendloop.events.model.decisions import BugClosed, VerdictCorrected
from mendloop.events.model.envelope import Decision
from mendloop.events.model.facts import Action, HumanActed
from mendloop.events.model.state import State
from mendloop.events.model.verdict import Assessment, Correction, Verdict
from mendloop.events.rules.moves import is_decided, moved

UNDONE = "The patch was undone. Should the agent try again?"


def _commanded(state: State, *actions: Action) -> Bug | None:
    """The bug that the latest fact names, if that is one of these commands."""
    command = state.news.command
    return state.bugs[command.bug] if command and command.bug and command.action in actions else None


def _correction(bug: Bug, command: HumanActed) -> Correction | None:
    """The correction that a command amounts to. An answer does if it blames the environment, or withdraws that."""
    if command.action == "correct":
        return command.correction
    if bug.rulings[-1].blames_environment:
        return Correction(category="infra_flake")
    question, verdict = bug.rulings[-1].answered, bug.verdict
    withdrawn = (ruling for ruling in bug.rulings if ruling.replaced and ruling.answered == question)
    was_blamed = any(ruling.blames_environment for ruling in withdrawn)
    if command.instead and was_blamed and verdict and verdict.category == "infra_flake":
        return Correction(category="impl_bug")
    return None


def correct_verdict(state: State) -> Decision | None:
    """A person's correction replaces the verdict. So does the answer that the environment failed, until it changes."""
    bug, command = _commanded(state, "correct", "answer"), state.news.command
    if not (bug and command and (correction := _correction(bug, command))) or bug.diagnosis.seq > command.seq:
        return None
    blank = Verdict(root_cause="", category="impl_bug", confidence=0, evidence=())
    old = bug.diagnosis.assessment or Assessment(verdict=blank)
    cause = correction.note or f"A person ruled that this failure is {correction.category}: {bug.summary}"
    changes: dict[str, object] = {
        "category": correction.category,
        "confidence": 0.5 if correction.category == "spec_ambiguous" else 1.0,
        "design_settles": True,
    }
    if old.verdict.category != correction.category:
        changes |= {"affected_units": (), "root_cause": cause, "proposed_sdd_patch": None, "l3_question": None}
    if correction.note:
        changes["root_cause"] = cause
    if correction.affected_units:
        changes["affected_units"] = correction.affected_units
    verdict = old.verdict.model_copy(update=changes)
    assessment = old.model_copy(update={"verdict": verdict, "triager": "person", "ok": True})
    return VerdictCorrected(bug=bug.id, assessment=assessment, because=(command.seq,))


def accept_patch(state: State) -> Decision | None:
    """`accept` waives what the gate objects to. The patch is merged with the tree as it is, and still has to pass."""
    bug = _commanded(state, "accept")
    if not bug or not (attempt := bug.latest) or is_decided(state, attempt):
        return None
    why = "A person accepted the patch."
    if attempt.stage == "landed":
        return moved(state, attempt, "landed", why, accepted=True, recheck=True)
    patch = attempt.patch or (attempt.result and attempt.result.whole)
    has_passed = attempt.stage == "held" and attempt.hold and attempt.hold.reason in ("approval", "unverifiable")
    recheck = attempt.live or not has_passed
    merge_first = not attempt.in_tree
    return moved(state, attempt, "checking", why, patch=patch, accepted=True, recheck=recheck, merge_first=merge_first)


def undo_patch(state: State) -> Decision | None:
    """`undo` takes back what the bug's patches wrote in the person's tree, and discards one that has not landed."""
    if not (bug := _commanded(state, "undo")):
        return None
    for attempt in bug.attempts:
        if is_decided(state, attempt) or not (attempt.is_open or attempt.in_tree):
            continue
        if attempt.stage == "landed":
            return moved(state, attempt, "landed", "A person asked to undo the patch.", take_back=True)
        return moved(state, attempt, "discarded", UNDONE, wait="approval", take_back=bool(attempt.in_tree))
    return None


def start_afresh(state: State) -> Decision | None:
    """A command that starts a bug afresh, or dismisses it, discards a patch that waits, unless only git holds it up."""
    bug, command = _commanded(state, *RENEWALS, "dismiss"), state.news.command
    if not (bug and command and (attempt := bug.latest)) or not attempt.is_open or is_decided(state, attempt):
        return None
    wanted_here = bug.branch != state.tree.branch and bug.failure.branch == state.tree.branch
    if attempt.stage != "held" and command.action != "dismiss" and not wanted_here:
        return None
    take_back = bool(attempt.in_tree) and bug.reason != "contested"
    return moved(state, attempt, "discarded", f"A person's {command.action} discarded the patch.", take_back=take_back)


def close_dismissed(state: State) -> Decision | None:
    """A person dismissed the bug, or all bugs. The same failure opens no other until its tests have passed."""
    command = state.news.command
    if not command or command.action != "dismiss":
        return None
    bug = _commanded(state, "dismiss") or next(state.live_here(), None)
    if bug and not bug.closed:
        return BugClosed(bug=bug.id, reason="dismissed", because=(state.news.seq,))
    return None
