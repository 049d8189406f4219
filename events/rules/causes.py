"""Searching for the change that broke a bug's tests, and what follows from it."""

from mendloop.events.model.bug import Bug
from mendloop.events.model.cause import Cause
from mendloop.events.model.decisions import BugClosed, BugOpened, CauseFound, SearchRequested, VerdictCorrected
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import State
from mendloop.events.phrases import listing
from mendloop.events.rules import leases, limits

SEARCHES = 3  # for one bug, unless a person asks for another
SHOWN_CONFIDENCE = 0.9  # of a verdict that a search has settled


def awaits_cause(state: State, bug: Bug) -> bool:
    """Until its search has ended, no question is asked about a bug and no agent is called."""
    if not state.policy.search or bug.closed or bug.under_way:
        return False
    return (bug.search.running or _was_asked(bug) or _has_news(bug)) and not no_search_because(state, bug)


def no_search_because(state: State, bug: Bug) -> str:
    """Why the bug's cause cannot be searched for now; empty if it can."""
    if bug.closed:
        return "the bug is closed"
    if not state.check_commands or bug.failure.from_log:
        return "no check can run its tests"
    if not state.policy.search:
        return "search.runs is 0"
    if state.paused:
        return "mendloop is paused"
    if state.saves.unparsed and leases.follows_saves(state):
        return f"{listing(state.saves.unparsed)} does not parse yet"
    if bug.under_way:
        return "a round is under way"
    return "its tests run only in your own tree" if leases.only_tree_can_prove(state, bug) else ""


def _was_asked(bug: Bug) -> bool:
    return bug.latest_ruling("explain") > bug.search.seq


def _has_news(bug: Bug) -> bool:
    """Its failure has not been searched yet, or a check has shown what the search did not see."""
    search = bug.search
    if bug.attempts or search.count >= SEARCHES or bug.latest_ruling("intended", "revert"):
        return False
    if not (cause := search.cause):
        return True
    if not cause.shown:
        return bug.evidence.fails_in_workspace and bug.evidence.outcome == "failed" and bug.evidence.seq > search.seq
    return bug.failure.fingerprint not in search.fingerprints or len(bug.tests) > search.tests


def search_cause(state: State) -> Decision | None:
    """Once the verdicts are in, one search looks for the causes of all new bugs, in a workspace."""
    if not state.policy.search or state.tree.operation or state.reads or not state.tree_is_the_persons:
        return None
    if any(job.type == "search_requested" for job in state.leases.values()):
        return None
    if not (lease := leases.lease_workspace(state)):
        return None
    bugs = [bug for bug in state.live_here() if awaits_cause(state, bug) and not state.jobs_of(bug)]
    if not bugs or any(bug.diagnosis.pending for bug in bugs):
        return None
    because = (state.news.seq, *(bug.opened for bug in bugs[: limits.MAX_NAMED]))
    return SearchRequested(bugs=tuple(bug.id for bug in bugs), workspace=lease.workspace, because=because)


def _causes_of(state: State, bug: Bug) -> list[Cause]:
    """The causes that the latest fact brought for the bug's tests, in their order. Empty once it has taken one."""
    found, job = state.news.causes, state.news.ended
    if not (found and job and job.type == "search_requested") or bug.closed or bug.search.seq > state.news.seq:
        return []
    if bug.id not in job.bugs and bug.opened < state.news.seq:
        return []
    return list({id(found[test]): found[test] for test in bug.tests if test in found}.values())


def split_bug(state: State, bug: Bug) -> Decision | None:
    """Tests that another change broke than the bug's first become a bug of their own."""
    if bug.attempts or not state.news.causes:
        return None
    known = [cause for cause in _causes_of(state, bug) if cause.kind != "unknown"]
    others = [cause for cause in known if (cause.kind, cause.key) != (known[0].kind, known[0].key)]
    if not others:
        return None
    other = others[0]
    return BugOpened(
        bug=f"B{len(state.bugs) + 1}",
        kind=bug.kind,
        summary=other.summary or bug.summary,
        tests=tuple(test for test in bug.tests if state.news.causes.get(test) is other),
        failure=bug.failure,
        split_from=bug.id,
        because=(state.news.seq, bug.opened),
    )


def cause_found(state: State, bug: Bug) -> Decision | None:
    """A bug takes the cause that a search has shown for its tests."""
    if not (causes := _causes_of(state, bug)):
        return None
    cause = next((cause for cause in causes if cause.kind != "unknown"), causes[0])
    return CauseFound(bug=bug.id, cause=cause.model_copy(update={"tests": ()}), because=(state.news.seq,))


def follow_leader(state: State, bug: Bug) -> Decision | None:
    """Bugs that the same hunks explain are one. The oldest takes over the others' tests, unless it has a patch open."""
    cause = bug.search.cause
    if bug.closed or not (cause and cause.kind == "change") or bug.attempts or bug.consent:
        return None
    leader = state.bugs[state.by_cause.get(cause.key, bug.id)]
    if leader is bug or leader.closed or leader.branch != bug.branch or leader.search.key != cause.key:
        return None
    if leader.under_way or (leader.latest and leader.latest.is_open):
        return None
    return BugClosed(bug=bug.id, reason="same_cause", same_as=leader.id, because=(bug.search.seq, leader.search.seq))


def cause_settles_verdict(state: State, bug: Bug) -> Decision | None:
    """Whatever the message says, what fails on code that passed is the environment, and what a change broke is not."""
    cause, old = bug.search.cause, bug.diagnosis.assessment
    if bug.closed or not (cause and old) or old.triager == "person":
        return None
    if bug.failure.fingerprint not in bug.search.fingerprints:
        return None
    verdict = old.verdict
    needed = min(state.policy.min_confidence, SHOWN_CONFIDENCE)
    is_unsure = verdict.category == "impl_bug" and verdict.confidence < needed
    if cause.kind == "no_change" and verdict.category != "infra_flake":
        changes: dict[str, object] = {"category": "infra_flake", "affected_units": (), "suspect_files": ()}
    elif cause.kind == "change" and (verdict.category == "infra_flake" or is_unsure):
        changes = {"category": "impl_bug", "suspect_files": tuple(dict.fromkeys(hunk.file for hunk in cause.hunks))}
    else:
        return None
    changes |= {"confidence": SHOWN_CONFIDENCE, "root_cause": cause.why, "l3_question": None, "failure_class": ""}
    assessment = old.model_copy(update={"verdict": verdict.model_copy(update=changes), "triager": "search"})
    return VerdictCorrected(bug=bug.id, assessment=assessment, because=(bug.search.seq, bug.diagnosis.seq))
