"""When a bug closes without a patch of its own being confirmed, and when it is live again."""

from mendloop.events.model.attempt import Check
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import BugClosed, BugResumed, CloseReason
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import State
from mendloop.events.rules import limits


def _check_of(state: State, bug: Bug) -> Check | None:
    """The check that the latest fact brought, if it can speak for this bug."""
    check = state.news.check
    if not check or bug.closed or check.result.branch != bug.branch or check.request.seq < bug.opened:
        return None
    return check if state.tree_is_the_persons else None


def needs_the_tree(bug: Bug) -> bool:
    """Whether only a check in the person's tree can close the bug.

    A workspace cannot clear a failure that it has never shown, nor confirm a patch.
    """
    return not bug.evidence.fails_in_workspace or any(attempt.live for attempt in bug.attempts) or _has_landed(bug)


def _has_landed(bug: Bug) -> bool:
    return any(attempt.is_fix and not attempt.taking_back for attempt in bug.landed)


def is_being_judged(bug: Bug) -> bool:
    """Whether the bug is left to its attempt's own checks, so that one lucky pass of a flaky test cannot close it."""
    attempt = bug.under_way
    return bool(attempt and not attempt.hold and (attempt.stage == "editing" or attempt.request.passes_needed > 1))


def close_fixed_too(state: State, bug: Bug) -> Decision | None:
    """Another bug that failed its checks until a patch landed, and passes with it, was fixed by that patch."""
    if not state.news.closed or not (check := _check_of(state, bug)) or not check.request.bug:
        return None
    patched = state.bugs[check.request.bug]
    if patched.reason != "fixed" or not (attempt := patched.latest) or not set(check.passed).issuperset(bug.tests):
        return None
    proven_at, because = check.request.at.timestamp(), (attempt.moved_at, check.result.seq)
    if not bug.evidence.failed_on or limits.is_flake(bug):
        reason: CloseReason = "flaky" if limits.is_flake(bug) else "external"
        return BugClosed(bug=bug.id, reason=reason, proven_at=proven_at, because=because)
    if attempt.request.passes_needed < limits.passes_needed(state, bug):
        return BugClosed(bug=bug.id, reason="flaky", proven_at=proven_at, unsteady=True, because=because)
    return BugClosed(bug=bug.id, reason="fixed", fixed_by=patched.id, proven_at=proven_at, because=because)


def close_passed_check(state: State, bug: Bug) -> Decision | None:
    """Tests that pass a check of the person's own code were flaky, or someone else mended them."""
    evidence = bug.evidence
    if evidence.outcome != "passed" or evidence.seq != state.news.seq or not (check := _check_of(state, bug)):
        return None
    if (needs_the_tree(bug) and not check.in_tree) or is_being_judged(bug):
        return None
    reason: CloseReason = "external"
    if _has_landed(bug):
        reason = "fixed"
    elif evidence.failed_on == check.result.tree or limits.is_flake(bug):
        reason = "flaky"
    return BugClosed(
        bug=bug.id,
        reason=reason,
        proven_at=check.request.at.timestamp(),
        unsteady=reason == "flaky" and not limits.is_flake(bug),
        because=(evidence.seq, bug.diagnosis.seq),
    )


def close_removed(state: State, bug: Bug) -> Decision | None:
    """Tests that a check once failed are gone from a green one, and no patch landed since: a person removed them."""
    evidence = bug.evidence
    if evidence.outcome != "absent" or evidence.seq != state.news.seq or not (check := _check_of(state, bug)):
        return None
    if not (check.result.green and evidence.failed_on) or (needs_the_tree(bug) and not check.in_tree):
        return None
    if bug.failure.seq < state.written_at or is_being_judged(bug):
        return None
    return BugClosed(bug=bug.id, reason="external", proven_at=check.request.at.timestamp(), because=(evidence.seq,))


def close_passed_report(state: State, bug: Bug) -> Decision | None:
    """A later report in which the bug's tests pass closes it. One that names no passes does so only with no check."""
    if not _passed_in_report(state, bug) or pass_needs_a_check(state, bug):
        return None
    return BugClosed(bug=bug.id, reason="fixed" if _has_landed(bug) else "external", because=(state.news.seq,))


def _passed_in_report(state: State, bug: Bug) -> bool:
    if bug.closed or not state.news.passed or state.news.check or is_being_judged(bug):
        return False
    return state.tree_is_the_persons and set(state.news.passed).issuperset(bug.tests)


def pass_needs_a_check(state: State, bug: Bug) -> bool:
    """Whether a check must confirm a green report, which names no passes and so may be of other tests.

    No check is asked for if the last one did not have the bug's tests either.
    """
    names_passes = all(sighting.run.names_passes for sighting in state.news.sightings)
    a_check_can_tell = state.check_commands and bug.evidence.outcome != "absent"
    return bool(a_check_can_tell and not names_passes and _passed_in_report(state, bug))


def reopen_bug(state: State, bug: Bug) -> Decision | None:
    """A closed bug is live again when its fix is undone, or when a person asks to fix one that they dismissed."""
    if not bug.closed or bug.id in state.news.closed or any(map(state.owner, bug.tests)):
        return None
    job = state.news.ended
    was_reverted = job and job.type == "revert_requested" and job.bug == bug.id and job.attempts
    fix_is_undone = was_reverted and bug.reason == "fixed" and not bug.landed and not bug.closed.fixed_by
    fix_is_asked_for = bug.consent and bug.consent.seq == state.news.seq
    if fix_is_undone or fix_is_asked_for:
        return BugResumed(bug=bug.id, because=(state.news.seq,))
    return None
