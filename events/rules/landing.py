"""What becomes of a patch in the person's tree: merging, landing, confirming, and taking it back."""

from mendloop.events.model.attempt import Attempt, Check
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import BugClosed
from mendloop.events.model.envelope import Decision
from mendloop.events.model.facts import LandFinished
from mendloop.events.model.state import State
from mendloop.events.phrases import listing
from mendloop.events.rules import limits
from mendloop.events.rules.moves import is_decided, moved
from mendloop.events.rules.people import UNDONE


def _just_merged(state: State, bug: Bug) -> tuple[Attempt, LandFinished] | None:
    """The attempt and the outcome of its landing job, if that is the latest fact and no rule has dealt with it yet."""
    attempt, landing, job = bug.under_way, state.news.landing, state.news.ended
    if not (attempt and landing and job and job.type == "land_requested" and job.attempt == attempt.id):
        return None
    return None if is_decided(state, attempt) else (attempt, landing)


def check_merged(state: State, bug: Bug) -> Decision | None:
    """The tree has moved since the base, so the merged result is checked before it lands."""
    match _just_merged(state, bug):
        case attempt, landing if landing.merged:
            return moved(state, attempt, "checking", "Your tree has changed, so the patch is checked again with that.")
    return None


def merge_conflicts(state: State, bug: Bug) -> Decision | None:
    """git's conflicts are final. The agent starts again from the tree as it is if it may; otherwise the patch waits."""
    if not (merged := _just_merged(state, bug)):
        return None
    attempt, landing = merged
    if not landing.conflicts:
        return None
    why = f"The patch conflicts with your edits to {listing(landing.conflicts)}, and nothing was written."
    used = [earlier for earlier in bug.rounds if earlier.id > limits.renewed_at(bug)]
    rounds_left = len(used) < state.policy.rounds
    if attempt.by_agent and rounds_left and limits.may_call(state, bug) and not attempt.accepted_by:
        return moved(state, attempt, "discarded", why)
    return moved(state, attempt, "held", f"{why} Should the agent start again from your version?", wait="conflict")


def already_there(state: State, bug: Bug) -> Decision | None:
    """The person has made the same change themselves, so there is nothing to land."""
    match _just_merged(state, bug):
        case attempt, landing if landing.already_there:
            return moved(state, attempt, "discarded", "Your tree already has this change.")
    return None


def patch_landed(state: State, bug: Bug) -> Decision | None:
    """A proven patch is in the person's tree."""
    if (attempt := bug.under_way) and attempt.stage == "proven" and attempt.in_tree:
        files = sorted({file for change in attempt.in_tree for file in change.files})
        why = f"The patch has landed in {listing(files)}."
        if attempt.result and attempt.result.takes_back_only:
            why += " All that it does is take back lines which you had not committed."
        return moved(state, attempt, "landed", why)
    return None


def _confirmation(attempt: Attempt) -> Check | None:
    """The check in the person's tree. A live patch was proven by one."""
    checks = attempt.checked("verify" if attempt.live else "confirm")
    return checks[-1] if checks else None


def _targets_pass(attempt: Attempt, check: Check) -> bool:
    """The agent's test of a crash must pass only if it proved the patch. Otherwise it may not have landed."""
    is_vouched_for = attempt.judged and attempt.judged.rule == "person_vouches"
    return {*check.passed, *attempt.let_go}.issuperset(attempt.request.targets if is_vouched_for else attempt.targets)


def _awaits_confirmation(bug: Bug) -> Attempt | None:
    attempt = bug.under_way
    return attempt if attempt and attempt.stage == "landed" and attempt.in_tree and not attempt.taking_back else None


def close_fixed(state: State, bug: Bug) -> Decision | None:
    """The patch has landed, and the bug's tests pass in the person's tree."""
    if not (attempt := _awaits_confirmation(bug)) or attempt.hold or not (check := _confirmation(attempt)):
        return None
    result, files = check.result, attempt.patch.files if attempt.patch else ()
    if result.branch != bug.branch or not set(result.moved).isdisjoint(files) or not _targets_pass(attempt, check):
        return None
    if result.broken and not (result.edited or result.moved):
        return None
    proven_at = check.request.at.timestamp()
    return BugClosed(bug=bug.id, reason="fixed", proven_at=proven_at, because=(attempt.moved_at, result.seq))


def not_confirmed(state: State, bug: Bug) -> Decision | None:
    """A landed patch fails in the person's tree. It stays if their edits or missing packages may be why.

    Otherwise the workspace was wrong about it: it is taken back, and judged in their tree.
    """
    if not (attempt := _awaits_confirmation(bug)) or attempt.hold or not (check := _confirmation(attempt)):
        return None
    if check.result.seq != state.news.seq or check.result.moved or check.result.branch != bug.branch:
        return None
    if attempt.patch and attempt.patch.changes_dependencies:
        why = "The patch has landed, and passes with its new dependencies, which your own environment lacks."
        return moved(state, attempt, "landed", f"{why} Install them, then run your tests.", wait="environment")
    if edited := check.result.edited:
        why = f"The patch is proven and has landed, but its tests fail with your later edits to {listing(edited)}."
        return moved(state, attempt, "landed", f"{why} It is fixed once they pass.", wait="unverified")
    if attempt.live:
        why = "The patch has landed, but the check of your tree does not confirm it. It is fixed once its tests pass."
        return moved(state, attempt, "landed", why, wait="unverified")
    why = "The patch passed in a copy, but not in your tree. It is taken back, and judged there."
    return moved(state, attempt, "checking", why, go_live=True, recheck=True, take_back=True)


def patch_undone(state: State, bug: Bug) -> Decision | None:
    """A landed patch has been taken back."""
    for attempt in bug.attempts:
        if attempt.stage == "landed" and not attempt.in_tree and bug.latest_ruling("undo") > attempt.id:
            return moved(state, attempt, "discarded", UNDONE, wait="approval")
    return None


def keep_unproven_out(state: State, bug: Bug) -> Decision | None:
    """A patch that is held, has failed, or whose trial cannot go on is taken out of the person's tree."""
    for attempt in bug.attempts:
        if not attempt.is_unproven_in_tree or attempt.taking_back or attempt.disputed or state.jobs_of(bug):
            continue
        if attempt.stage in ("held", "discarded"):
            why, wait = (attempt.hold.question, attempt.hold.reason) if attempt.hold else ("Its trial is over.", None)
            return moved(state, attempt, attempt.stage, why, wait=wait, take_back=True)
        if attempt.stage == "checking" and (bug.waiting or state.paused):
            return moved(state, attempt, "checking", "Its trial has to wait.", recheck=True, take_back=True)
    return None


def retry_after_save(state: State, bug: Bug) -> Decision | None:
    """A patch that could not be judged on the person's code is tried again when that has changed."""
    attempt = bug.latest
    if not (attempt and awaits_save(attempt) and state.news.tree_changed) or is_decided(state, attempt):
        return None
    return moved(state, attempt, "checking", "Your tree has changed.", merge_first=True, recheck=True)


def awaits_save(attempt: Attempt) -> bool:
    return attempt.stage == "held" and bool(attempt.hold and attempt.hold.reason == "in_progress")


def end_attempt(state: State, bug: Bug) -> Decision | None:
    """A closed bug needs no patch. What it leaves in the tree, mixed with the person's work, is theirs."""
    if not bug.closed:
        return None
    for attempt in bug.attempts:
        if attempt.is_open:
            return moved(state, attempt, "discarded", "The bug is closed.")
        if attempt.is_unproven_in_tree and attempt.disputed and not attempt.taking_back:
            return moved(state, attempt, "discarded", "What is left of the patch in your tree stays.", disown=True)
    return None
