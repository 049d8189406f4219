"""Events about the project as a whole: its config, its tree, its phases, and people's commands."""

from dataclasses import replace

from mendloop.events.evolve.jobs import concern_all
from mendloop.events.model import transitions
from mendloop.events.model.bug import RENEWALS, Bug, Ruling
from mendloop.events.model.decisions import CheckScheduled, PhaseCompleted, PhaseStarted, WorkspaceDistrusted
from mendloop.events.model.envelope import Fact
from mendloop.events.model.facts import Configured, HumanActed, TreeSeen
from mendloop.events.model.state import PhaseRecord, State, Trouble
from mendloop.events.model.transitions import PhaseStage

REMEMBERED_COMMANDS = 100
REMEMBERED_INTENTIONS = 50


def review(state: State, event: Fact) -> None:
    concern_all(state)


def configured(state: State, event: Configured) -> None:
    if state.phase:
        state.news.commands_changed = state.configured.commands(state.phase) != event.policy.commands(state.phase)
    if event.digest != state.config_digest:
        state.retry_asked, state.proof, state.workspace_distrusted = event.seq, None, False
    state.configured, state.rules_version, state.config_digest = event.policy, event.rules_version, event.digest
    state.trouble = Trouble()
    concern_all(state)


def tree_seen(state: State, event: TreeSeen) -> None:
    state.tree, state.news.tree_changed = event.tree, True
    if event.saved:
        saves = state.saves
        saves.seq, saves.tested, saves.unparsed = event.seq, saves.tested or event.tree.content, ()
    concern_all(state)


def human_acted(state: State, event: HumanActed) -> None:
    state.commands = [*state.commands, event.id][-REMEMBERED_COMMANDS:]
    if event.refused:
        return
    if event.action == "commit" and event.bug:  # it is done already, and gives the rules nothing to decide
        state.bugs[event.bug].rulings.append(Ruling(event.seq, event.action, event.text))
        return
    state.news.command = event
    concern_all(state)
    if event.action != "end_run":
        state.trouble = Trouble()
    if event.bug:
        state.news.bugs[event.bug] = None
        _record_ruling(state.bugs[event.bug], event)
        if event.action == "intended":
            state.intended = [*state.intended, event.bug][-REMEMBERED_INTENTIONS:]
    elif event.action == "pause":
        state.paused = event.seq
    elif event.action == "resume":
        state.paused, state.retry_asked = 0, event.seq
    elif event.action in ("run", "end_run"):
        state.run = event.policy
        if event.policy and event.policy.calls_agent:
            state.repairs_asked = event.seq


def _record_ruling(bug: Bug, event: HumanActed) -> None:
    ruling = Ruling(event.seq, event.action, event.text, bug.waiting)
    if event.instead and (earlier := bug.last_answer):
        bug.rulings[bug.rulings.index(earlier)] = replace(earlier, replaced=True)
        ruling = replace(ruling, answered=earlier.answered)
    bug.rulings.append(ruling)
    if event.action in ("fix", "revert", "intended"):
        bug.consent = ruling
    elif event.action in ("cancel", "undo"):
        bug.consent = None
    if event.action in RENEWALS:
        bug.evidence.since, bug.evidence.outcome, bug.evidence.reruns = event.seq, None, 0
    if event.action in (*RENEWALS, "accept"):
        bug.diagnosis.exhaustion, bug.diagnosis.exhaustion_asked = None, False


def check_scheduled(state: State, event: CheckScheduled) -> None:
    state.check_scheduled = event.seq


def workspace_distrusted(state: State, event: WorkspaceDistrusted) -> None:
    state.workspace_distrusted = True


def phase_started(state: State, event: PhaseStarted) -> None:
    if (previous := state.phases.get(state.phase)) and previous.stage == "active":
        _move_phase(state, state.phase, "pending")
    _move_phase(state, event.phase, "active")
    state.phase = event.phase
    if event.check:
        state.check_scheduled = event.seq


def phase_completed(state: State, event: PhaseCompleted) -> None:
    record = _move_phase(state, event.phase, "completed")
    record.commands, record.snapshot = event.commands, event.snapshot


def _move_phase(state: State, phase: str, stage: PhaseStage) -> PhaseRecord:
    record = state.phases.setdefault(phase, PhaseRecord())
    record.stage = transitions.move(transitions.PHASE, record.stage, stage)
    return record
