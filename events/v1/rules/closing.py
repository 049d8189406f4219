"""When a bug is closed, and when it is live again."""

from mendloop.events.model.envelope import Decision
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.decisions import BugClosed, BugResumed
from mendloop.events.v1.rules import limits
from mendloop.events.v1.state import State


def close_fixed(state: State, bug: Bug) -> Decision | None:
    """A round that the gate accepted closes its bug as fixed."""
    if state.news.accepted == bug.id and not bug.closed and (judged := bug.rounds[-1].judged):
        return BugClosed(bug=bug.id, reason="fixed", because=(judged.seq,))
    return None


def close_fixed_too(state: State, bug: Bug) -> Decision | None:
    """Another bug that failed its checks until an accepted round, and passes now, was fixed by that round."""
    cure = state.news.accepted
    if not (cure and _passed_check(state, bug) and bug.failed_on) or bug.is_flake:
        return None
    accepted = state.bugs[cure].rounds[-1]
    if accepted.judged and accepted.passes >= limits.passes_needed(state, bug):
        return BugClosed(bug=bug.id, reason="fixed", fixed_by=cure, because=(accepted.judged.seq, bug.checked_by))
    return None


def close_passed_check(state: State, bug: Bug) -> Decision | None:
    """Tests that pass a check with no agent's edit in the tree were flaky, or someone else mended them."""
    if not _passed_check(state, bug) or not state.check:
        return None
    flaky = bug.is_flake or bug.failed_on == state.check.result.tree or bool(state.news.accepted and bug.failed_on)
    return BugClosed(bug=bug.id, reason="flaky" if flaky else "external", because=(bug.checked_by, bug.assessed))


def close_removed(state: State, bug: Bug) -> Decision | None:
    """Tests that a check once failed are gone from a green one, and no agent was involved: a person removed them."""
    check = state.fresh_check
    if not check or not check.result.green or bug.closed or bug.checked_by != check.result.seq:
        return None
    if bug.failed_on and not bug.rounds and bug.failed >= state.accepted:
        return BugClosed(bug=bug.id, reason="external", because=(bug.checked_by,))
    return None


def _passed_check(state: State, bug: Bug) -> bool:
    return not bug.closed and bug.checked == "passed" and bug.checked_by == state.news.seq and bool(state.fresh_check)


def close_passed_report(state: State, bug: Bug) -> Decision | None:
    """A later report in which the bug's tests pass closes it, unless an unaccepted edit is in the tree."""
    if bug.closed or not state.news.passed or state.unaccepted() or not set(state.news.passed).issuperset(bug.tests):
        return None
    return BugClosed(bug=bug.id, reason="external", because=(state.news.seq,))


def close_dismissed(state: State, bug: Bug) -> Decision | None:
    """A person dismissed the bug. The same failure opens no other until its tests have passed."""
    if bug.dismissing and not bug.closed and not bug.unaccepted:
        return BugClosed(bug=bug.id, reason="dismissed", because=(bug.dismissing,))
    return None


def reopen_bug(state: State, bug: Bug) -> Decision | None:
    """A closed bug is live again when its fix is undone, or when a person asks to fix one that they dismissed."""
    if bug.closed and state.news.seq in (bug.undone, bug.consent) and not any(map(state.owner, bug.tests)):
        return BugResumed(bug=bug.id, because=(state.news.seq,))
    return None
