"""Why a bug waits for a person. The first hold that applies is its reason, and with none it goes on."""

from collections.abc import Callable

from mendloop.events.model.envelope import Decision
from mendloop.events.v1.bug import Bug, Hold
from mendloop.events.v1.decisions import BugEscalated, BugResumed, WaitReason
from mendloop.events.v1.rules import limits
from mendloop.events.v1.state import State


def round_held(state: State, bug: Bug) -> Hold | None:
    """The last round ended in something that a person must rule on."""
    return bug.stop


def rounds_spent(state: State, bug: Bug) -> Hold | None:
    """The bug's rounds are spent. Only `fix` and `answer` renew them."""
    already = bug.waiting and bug.waiting.reason == "rounds_spent" and bug.spent
    if bug.spent >= state.policy.rounds or already:
        judged = bug.rounds[-1].judged
        question = f"{limits.count(bug.spent, 'round')} did not fix this. What should the agent know?"
        return Hold("rounds_spent", question, judged.seq if judged else 0)
    return None


def shelved(state: State, bug: Bug) -> Hold | None:
    """The agent was unavailable, or a person cancelled or undid its work."""
    return bug.shelved


def no_verdict(state: State, bug: Bug) -> Hold | None:
    """Triage could not be run."""
    if not (bug.assessment or bug.overruled):
        return Hold("ambiguous", "Triage could not be run. Is this a bug in the code?", state.news.seq)
    return None


def keeps_returning(state: State, bug: Bug) -> Hold | None:
    """A fixed bug has come back twice, so no new cycle starts by itself."""
    if bug.returns >= limits.RETURNS and not bug.overruled:
        return Hold("recurring", f"This was fixed {bug.returns} times and is back. What keeps undoing it?", bug.opened)
    return None


def spec_is_ambiguous(state: State, bug: Bug) -> Hold | None:
    """The design does not say what the test expects, so nothing is touched."""
    if (verdict := bug.verdict) and verdict.category == "spec_ambiguous" and not bug.overruled:
        return Hold("ambiguous", verdict.l3_question or "Is the test right, or the code?", bug.assessed)
    return None


def confidence_is_low(state: State, bug: Bug) -> Hold | None:
    """The verdict's confidence is under `min_confidence`."""
    if (verdict := bug.verdict) and verdict.confidence < state.policy.min_confidence and not bug.overruled:
        question = f"This may be {verdict.category}, at a confidence of only {verdict.confidence:.2f}. Is it?"
        return Hold("low_confidence", verdict.l3_question or question, bug.assessed)
    return None


def design_is_open(state: State, bug: Bug) -> Hold | None:
    """Contracts disagree, the design does not settle the point, and no architect has patched it."""
    if not (verdict := bug.verdict) or verdict.category != "contract_mismatch" or bug.overruled or bug.design_patched:
        return None
    if bug.architect_failures > 1:
        return Hold("ambiguous", "The architect could not patch the design. Which side is right?", state.news.seq)
    if not (verdict.design_settles or state.policy.architect):
        question = "The contracts disagree, and the design does not settle it. Which side is right?"
        return Hold("ambiguous", verdict.l3_question or question, bug.assessed)
    return None


def environment_stays_broken(state: State, bug: Bug) -> Hold | None:
    """A flake has had its reruns, or there is no command to rerun. An agent is never called for one."""
    if not bug.is_flake:
        return None
    if not state.policy.commands(state.phase):
        return Hold("environment", "The environment failed, and no check command is set. Is it mended?", bug.assessed)
    if bug.reruns >= state.policy.flake_reruns:
        question = "The environment failed, and rerunning did not clear it. Is it mended?"
        return Hold("environment", question, bug.checked_by or bug.assessed)
    return None


def keeps_flipping(state: State, bug: Bug) -> Hold | None:
    """The same tests have failed and passed by turns too often to go on rerunning them."""
    if bug.blips >= limits.BLIPS:
        question = f"These tests have failed and then passed {bug.blips} times in a row. What makes them unsteady?"
        return Hold("environment", question, bug.opened)
    return None


def checks_give_no_result(state: State, bug: Bug) -> Hold | None:
    """Several checks in a row gave no result."""
    return Hold("environment", limits.trouble(state), state.doubt) if limits.troubled(state) else None


def no_check_shows_it(state: State, bug: Bug) -> Hold | None:
    """No check exercises this failure, so a repair could not be proven."""
    if bug.consent or bug.is_flake or bug.unaccepted:
        return None
    if not state.policy.commands(state.phase):
        return Hold("unverifiable", "No check command is set, so a fix could not be proven. Try anyway?", bug.opened)
    # While a check is still to come, it may yet show the failure.
    absent = bug.checked == "absent" and (bug.waiting or not (state.check_is_due or state.tree_job))
    if absent or (bug.from_log and not bug.failed_on and not limits.may_call(state, bug)):
        question = "No check shows this failure, so a fix could not be proven. Try anyway?"
        return Hold("unverifiable", question, bug.checked_by or bug.opened)
    return None


def budget_is_spent(state: State, bug: Bug) -> Hold | None:
    """The agent calls for this hour, or the cost for this day, are used up. The bug goes on when there is room."""
    if _wants_agent(state, bug, "budget") and (spent := limits.budget_spent(state)):
        return Hold("budget", f"{spent}. Wait, or raise it in mendloop.toml.", state.news.seq)
    return None


def no_agent(state: State, bug: Bug) -> Hold | None:
    """A repair is wanted, and no agent is configured."""
    if _wants_agent(state, bug, "agent_unavailable") and not state.policy.agent:
        return Hold("agent_unavailable", "No agent is set. Set `agent` or `command` under [repair].", bug.assessed)
    return None


def _wants_agent(state: State, bug: Bug, reason: WaitReason) -> bool:
    """A bug keeps such a reason after the run that gave consent has ended."""
    return not bug.is_flake and (limits.may_call(state, bug) or bool(bug.waiting and bug.waiting.reason == reason))


def needs_consent(state: State, bug: Bug) -> Hold | None:
    """An agent is called only with consent: `repair.auto`, `fix`, or `run --mode repair-bridge`."""
    if bug.is_flake or limits.may_call(state, bug):
        return None
    if bug.waiting and bug.waiting.reason == "approval":
        return bug.waiting
    alone = "No daemon is running to go on with it. " * (state.policy.auto and not state.policy.attended)
    return Hold("approval", f"{alone}Should the agent repair this?", bug.assessed)


HOLDS: tuple[Callable[[State, Bug], Hold | None], ...] = (
    round_held,
    rounds_spent,
    shelved,
    no_verdict,
    keeps_returning,
    spec_is_ambiguous,
    confidence_is_low,
    design_is_open,
    environment_stays_broken,
    keeps_flipping,
    checks_give_no_result,
    no_check_shows_it,
    budget_is_spent,
    no_agent,
    needs_consent,
)


def first_hold(state: State, bug: Bug) -> tuple[str, Hold] | None:
    if bug.closed or bug.round:
        return None
    for rule in HOLDS:
        if hold := rule(state, bug):
            return rule.__name__, hold
    return None


def is_ready(state: State, bug: Bug) -> bool:
    """Whether the bug is live, between rounds, and held by nothing."""
    busy = bug.closed or bug.round or bug.waiting or bug.triaging or bug.undoing or bug.dismissing
    return not busy and not first_hold(state, bug)


def is_given_up(state: State, bug: Bug) -> bool:
    """Whether the agent's own edits are to be taken back."""
    if not (bug.edit and any(change.named for change in bug.edit.changes)) or bug.round:
        return False
    if bug.dismissing or (bug.rounds[-1].request.role == "architect" and not bug.stop):
        return True
    held = first_hold(state, bug)
    return bool(held and held[1].reason in ("rounds_spent", "agent_blocked"))


def escalate(state: State, bug: Bug) -> Decision | None:
    if bug.triaging or bug.undoing or not (held := first_hold(state, bug)) or is_given_up(state, bug):
        return None
    rule, hold = held
    question = hold.question
    if hold.reason in ("rounds_spent", "recurring") and bug.exhaustion:
        question = bug.exhaustion.verdict.l3_question or question
    if bug.waiting and (bug.waiting.reason, bug.waiting.question) == (hold.reason, question):
        return None
    because = (hold.because, state.news.seq)
    return BugEscalated(bug=bug.id, reason=hold.reason, question=question, rule=rule, because=because)


def resume_bug(state: State, bug: Bug) -> Decision | None:
    """A waiting bug goes on when nothing holds it any more."""
    if bug.waiting and not first_hold(state, bug):
        return BugResumed(bug=bug.id, because=(state.news.seq,))
    return None
