"""With `on_save`, a save runs the tests that it affects, and a whole check follows when the tree is at rest."""

from mendloop.events.model.attempt import Hold
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import BugClosed, CheckRequested, CheckScheduled
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import LeasedJob, State
from mendloop.events.phrases import listing
from mendloop.events.rules import closing, leases
from mendloop.events.rules.causes import awaits_cause


def _copy_is_proven(state: State) -> bool:
    return bool(state.proof and state.proof.works and state.proof.commands == state.check_commands)


def _is_untested(state: State) -> bool:
    saves = state.saves
    is_new = saves.seq > max(saves.tested_at, state.check_started) and saves.tested != state.tree.content
    return is_new and leases.follows_saves(state) and _copy_is_proven(state)


def check_save(state: State) -> Decision | None:
    """A save runs the tests that it affects, in a workspace. Such a run never completes a phase."""
    if not _is_untested(state) or state.tree.operation or not state.tree_is_the_persons:
        return None
    if not (lease := leases.lease_workspace(state)):
        return None
    return CheckRequested(
        purpose="save",
        workspace=lease.workspace,
        snapshot=state.tree.content,
        saved_since=state.saves.tested,
        phase=state.active_phase.id,
        commands=state.check_commands,
        because=(state.saves.seq,),
    )


def check_at_rest(state: State) -> Decision | None:
    """After a save, the whole check is due. It starts once the tree has been quiet for a while."""
    if state.saves.seq > max(state.check_scheduled, state.check_started) and leases.follows_saves(state):
        return CheckScheduled(because=(state.saves.seq,))
    return None


def goes_before_the_check(state: State) -> bool:
    """Whether the whole check, which may take minutes, has to wait for the save's own tests, a verdict or a cause."""
    if not leases.follows_saves(state):
        return False
    return _is_untested(state) or any(bug.diagnosis.pending or awaits_cause(state, bug) for bug in state.live_here())


def is_stale(state: State, job: LeasedJob) -> bool:
    """A run of the person's code gives way to their next save, unless it is the one that proves the workspace."""
    if job.type == "check_requested" and job.saved_since:
        return bool(state.paused) or (state.saves.seq > job.seq and _copy_is_proven(state))
    return job.type == "search_requested" and state.saves.seq > job.seq and _is_untested(state)


def close_passed_save(state: State, bug: Bug) -> Decision | None:
    """Tests that one save's run has failed pass in a later one's. Other bugs wait for the whole check."""
    check = state.news.save
    if not check or bug.closed or not bug.evidence.fails_on_save or check.result.branch != bug.branch:
        return None
    if closing.needs_the_tree(bug) or closing.is_being_judged(bug) or not set(check.passed).issuperset(bug.tests):
        return None
    explained = bool(bug.search.cause and bug.search.cause.kind == "change")
    return BugClosed(bug=bug.id, reason="external", explained=explained, because=(check.result.seq,))


def does_not_parse(state: State, bug: Bug) -> Hold | None:
    """The person has saved a file that does not parse yet, so nothing is checked and nobody is called."""
    if state.saves.unparsed and leases.follows_saves(state) and not bug.consent:
        question = f"{listing(state.saves.unparsed)} does not parse yet. The bug goes on after your next save."
        return Hold("in_progress", question, state.saves.seq)
    return None
