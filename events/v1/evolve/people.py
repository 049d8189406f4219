"""What a person's command changes. events/v1/commands.py says when each one applies."""

from mendloop.events.model.verdict import Assessment, Correction, Verdict
from mendloop.events.v1.bug import Bug, Hold
from mendloop.events.v1.evolve.pending import stir_all
from mendloop.events.v1.evolve.project import retry_agent
from mendloop.events.v1.facts import HumanActed
from mendloop.events.v1.state import State

REMEMBERED_COMMANDS = 100


def human_acted(state: State, event: HumanActed) -> None:
    state.commands = [*state.commands, event.id][-REMEMBERED_COMMANDS:]
    if event.refused:
        return
    stir_all(state)
    if event.action != "end_run":
        state.trouble = 0
    if event.bug:
        state.news.bugs[event.bug] = None
        _rule_on(state, state.bugs[event.bug], event)
    elif event.action == "pause":
        state.paused = event.seq
    elif event.action == "resume":
        state.paused = 0
        retry_agent(state)
    else:
        state.run = event.policy
        if event.policy:
            state.check, state.doubt = None, event.seq
            for name in state.live if event.policy.calls_agent else ():
                state.bugs[name].shelved = None


def _rule_on(state: State, bug: Bug, event: HumanActed) -> None:
    match event.action:
        case "fix":
            bug.consent = event.seq
            _renew(bug, event.seq)
        case "answer":
            bug.answers.append((bug.waiting.question if bug.waiting else "", event.text))
            _renew(bug, event.seq)
        case "correct" if event.correction:
            state.corrected[bug.fingerprint] = bug.id
            _correct(bug, event.correction, event.seq)
        case "accept":
            _accept(bug, event.seq)
        case "dismiss":
            bug.dismissing = event.seq
        case "undo":
            bug.undoing = event.seq
        case "cancel":
            bug.consent = 0
            bug.shelved = Hold("approval", "The repair was cancelled. Should the agent try again?", event.seq)


def _renew(bug: Bug, seq: int) -> None:
    if bug.waiting and bug.waiting.reason in ("ambiguous", "low_confidence", "recurring", "rounds_spent"):
        bug.overruled = seq
    bug.spent = bug.reruns = bug.blips = 0
    bug.stop = bug.shelved = bug.exhaustion = None
    bug.exhaustion_asked = False
    bug.since, bug.checked, bug.checked_by = seq, None, 0


def _correct(bug: Bug, correction: Correction, seq: int) -> None:
    cause = correction.note or f"A person ruled that this failure is {correction.category}: {bug.summary}"
    old = bug.assessment or Assessment(verdict=Verdict(root_cause="", category="impl_bug", confidence=0, evidence=()))
    kept = old.verdict.category == correction.category
    verdict = old.verdict.model_copy(
        update={
            "category": correction.category,
            "affected_units": correction.affected_units or (old.verdict.affected_units if kept else ()),
            "root_cause": old.verdict.root_cause if kept and not correction.note else cause,
            "proposed_sdd_patch": old.verdict.proposed_sdd_patch if kept else None,
            "l3_question": old.verdict.l3_question if kept else None,
            "confidence": 0.5 if correction.category == "spec_ambiguous" else 1.0,
            "design_settles": True,
        }
    )
    bug.assessment = old.model_copy(update={"verdict": verdict, "triager": "person", "ok": True})
    bug.correction, bug.assessed, bug.exhaustion = correction, seq, None
    bug.overruled = bug.reruns = 0


def _accept(bug: Bug, seq: int) -> None:
    """Reopen the last round with its findings waived. It still has to pass the check."""
    if not (bug.edit and bug.rounds):
        raise LookupError(f"{bug.id} has no edit to accept")
    last = bug.rounds[-1]
    bug.edit.waived += [*last.findings.names(), *(bug.edit.aside.files if bug.edit.aside else ())]
    bug.edit.let_go = (last.judged and last.judged.not_run) or bug.edit.let_go
    bug.spent += bool(last.judged and last.judged.outcome == "void" and last.request.role == "agent")
    last.judged, last.vouched, last.passes, last.focused = None, seq, 0, True
    bug.stop = bug.shelved = bug.exhaustion = None
    bug.exhaustion_asked = False
