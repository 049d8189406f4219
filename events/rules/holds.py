"""Why a bug waits. The first hold that applies is its reason, and with none it goes on."""

from collections.abc import Callable, Mapping

from mendloop.events.model.attempt import Hold
from mendloop.events.model.bug import Bug
from mendloop.events.model.cause import Cause
from mendloop.events.model.decisions import BugEscalated, BugResumed, WaitReason
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import State
from mendloop.events.phrases import count, listing
from mendloop.events.rules import guests, leases, limits, saves
from mendloop.events.rules.causes import awaits_cause

ENDS_BY_ITSELF: tuple[WaitReason, ...] = ("budget", "other_branch", "in_progress")


def left_in_tree(state: State, bug: Bug) -> Hold | None:
    """An unproven edit is in the person's tree and may be mixed with their work, so only they can take it back."""
    for attempt in bug.attempts:
        if attempt.stage == "discarded" and attempt.in_tree and attempt.disputed and not attempt.taking_back:
            files = listing(sorted({file for change in attempt.in_tree for file in change.files}))
            question = f"An unproven edit to {files} is in your tree, perhaps with your own. Should it stay?"
            return Hold("contested", f"{question} With `dismiss` it counts as yours.", attempt.moved_at)
    return None


def on_other_branch(state: State, bug: Bug) -> Hold | None:
    """The person is on another branch. The bug goes on when they return."""
    if bug.branch == state.tree.branch:
        return None
    question = f"This is a bug of {_branch(bug.branch)}, and goes on when you are back there."
    if bug.failure.branch == state.tree.branch:
        question += " It fails here too: `fix` drops its patch, and repairs it here."
    return Hold("other_branch", question, state.news.seq)


def _branch(name: str) -> str:
    return {"HEAD": "a detached HEAD", "": "the tree without git"}.get(name, f"the branch {name}")


def git_is_busy(state: State, bug: Bug) -> Hold | None:
    """No agent is called and nothing lands during a merge, a rebase or the like."""
    if operation := state.tree.operation:
        return Hold("in_progress", f"A {operation} is under way. The bug goes on when it has ended.", state.news.seq)
    return None


def round_held(state: State, bug: Bug) -> Hold | None:
    """The last round ended in something that a person must rule on."""
    if not (attempt := bug.latest) or not (hold := attempt.hold) or hold.because < limits.renewed_at(bug):
        return None
    if attempt.stage == "discarded" and limits.is_ruled_a_flake(bug) and hold.because < bug.diagnosis.seq:
        return None
    if attempt.stage == "discarded" and hold.reason in ("approval", "agent_unavailable"):
        lifted_at = state.repairs_asked
        if hold.reason == "agent_unavailable":
            lifted_at = max(lifted_at, state.retry_asked)
        return hold if hold.because > lifted_at else None
    return hold


def another_edit_in_tree(state: State, bug: Bug) -> Hold | None:
    """While another bug's unproven edit is in the person's tree, no result can be trusted."""
    for attempt in state.unproven_in_tree():
        if (other := attempt.request.bug) != bug.id and attempt.stage in ("held", "discarded") and attempt.disputed:
            return Hold("in_progress", f"An unproven edit for {other} is in your tree. Settle that first.", attempt.id)
    return None


def jobs_give_no_result(state: State, bug: Bug) -> Hold | None:
    """No workspace could be prepared, or several jobs in a row gave no result."""
    return Hold("environment", limits.trouble(state), state.trouble.seq) if limits.troubled(state) else None


def rounds_spent(state: State, bug: Bug) -> Hold | None:
    """The bug's rounds are spent. Only `fix`, `answer`, `revert` and `intended` renew them."""
    if not bug.attempts or limits.is_ruled_a_flake(bug):
        return None
    spent = limits.spent_rounds(bug)
    if spent and (len(spent) >= state.policy.rounds or bug.reason == "rounds_spent"):
        question = f"{count(len(spent), 'round')} did not fix this. What should the agent know?"
        return Hold("rounds_spent", question, spent[-1].moved_at)
    return None


def no_verdict(state: State, bug: Bug) -> Hold | None:
    """Triage could not be run."""
    if not (bug.diagnosis.assessment or limits.overruled_at(bug)):
        return Hold("ambiguous", "Triage could not be run. Is this a bug in the code?", state.news.seq)
    return None


def keeps_returning(state: State, bug: Bug) -> Hold | None:
    """A fixed bug has come back twice, so no new cycle starts by itself."""
    returns = bug.recurrence.returns
    if returns >= limits.RETURNS and not (limits.overruled_at(bug) or limits.is_ruled_a_flake(bug)):
        return Hold("recurring", f"This was fixed {returns} times and is back. What keeps undoing it?", bug.opened)
    return None


def spec_is_ambiguous(state: State, bug: Bug) -> Hold | None:
    """The design does not say what the test expects, so nothing is touched."""
    if (verdict := bug.verdict) and verdict.category == "spec_ambiguous" and not limits.overruled_at(bug):
        return Hold("ambiguous", verdict.l3_question or "Is the test right, or the code?", bug.diagnosis.seq)
    return None


def confidence_is_low(state: State, bug: Bug) -> Hold | None:
    """The verdict's confidence is under `min_confidence`."""
    if (verdict := bug.verdict) and verdict.confidence < state.policy.min_confidence and not limits.overruled_at(bug):
        question = f"This may be {verdict.category}, at a confidence of only {verdict.confidence:.2f}. Is it?"
        return Hold("low_confidence", verdict.l3_question or question, bug.diagnosis.seq)
    return None


def design_is_open(state: State, bug: Bug) -> Hold | None:
    """Contracts disagree, the design does not settle the point, and no architect has patched it."""
    if not (verdict := bug.verdict) or verdict.category != "contract_mismatch":
        return None
    if limits.overruled_at(bug) or limits.design_is_patched(bug):
        return None
    if len(limits.architect_failures(bug)) > 1:
        return Hold("ambiguous", "The architect could not patch the design. Which side is right?", state.news.seq)
    if not (verdict.design_settles or state.policy.architect):
        question = "The contracts disagree, and the design does not settle it. Which side is right?"
        return Hold("ambiguous", verdict.l3_question or question, bug.diagnosis.seq)
    return None


def environment_stays_broken(state: State, bug: Bug) -> Hold | None:
    """A flake has had its reruns, or there is no command to rerun. An agent is never called for one."""
    if not limits.is_flake(bug):
        return None
    if not state.check_commands:
        question = "The environment failed, and no check command is set. Is it mended?"
        return Hold("environment", question, bug.diagnosis.seq)
    if bug.evidence.reruns >= state.policy.flake_reruns and not awaits_check_in_tree(state, bug):
        question = "The environment failed, and rerunning did not clear it. Is it mended?"
        return Hold("environment", question, bug.evidence.seq or bug.diagnosis.seq)
    return None


def keeps_flipping(state: State, bug: Bug) -> Hold | None:
    """The same tests have failed and passed by turns too often to go on rerunning them."""
    if (flips := bug.recurrence.flips) >= limits.FLIPS and not limits.renewed_at(bug):
        question = f"These tests have failed and then passed {flips} times in a row. What makes them unsteady?"
        return Hold("environment", question, bug.opened)
    return None


def awaits_check_in_tree(state: State, bug: Bug) -> bool:
    """A workspace did not show the failure, and never has. The person's tree may."""
    evidence = bug.evidence
    missed = evidence.outcome in ("passed", "absent") and not evidence.in_tree
    return missed and not evidence.fails_in_workspace and not bug.failure.from_log and bool(state.check_commands)


def not_ready(state: State, bug: Bug) -> Hold | None:
    """The bug's tests could not be run, because the `ready` command failed."""
    check = state.checks.get(bug.evidence.snapshot)
    if bug.evidence.outcome and check and not check.result.ready and not limits.is_flake(bug):
        return Hold("environment", "The `ready` command fails, so no test can run. Is that mended?", check.result.seq)
    return None


def no_check_shows_it(state: State, bug: Bug) -> Hold | None:
    """No check exercises this failure, so a repair could not be proven. For a crash, the agent can write a test."""
    if bug.consent or limits.is_flake(bug):
        return None
    if not state.check_commands:
        return Hold("unverifiable", "No check command is set, so a fix could not be proven. Try anyway?", bug.opened)
    # While a check is still to come, it may yet show the failure.
    check_to_come = state.check_is_due or leases.checks_the_tree(state) or awaits_check_in_tree(state, bug)
    absent = bug.evidence.outcome == "absent" and (bug.reason == "unverifiable" or not check_to_come)
    if absent and not bug.failure.from_log:
        question = "No check shows this failure, so a fix could not be proven. Try anyway?"
        return Hold("unverifiable", question, bug.evidence.seq or bug.opened)
    return None


def a_waiting_patch_mends_it(state: State, bug: Bug) -> Hold | None:
    """Another bug's patch waits for a person and has passed this bug's tests too, so no second agent is called."""
    if bug.consent:
        return None
    for name in state.attempted:
        other = state.bugs[name]
        if other is bug or other.branch != bug.branch or not (attempt := other.latest) or attempt.stage != "held":
            continue
        passed = {test for check in attempt.checked("verify") for test in check.passed}
        if bug.evidence.failed_on and passed.issuperset(bug.tests):
            question = f"The patch that waits for {name} mends this too. Settle that first, or ask for another."
            return Hold("approval", question, attempt.moved_at)
    return None


def new_test(state: State, bug: Bug) -> Hold | None:
    """With `work_in_progress = "ask"`, a test that has never passed is left to its author."""
    if (cause := _work_in_progress(state, bug)) and cause.kind == "new_test":
        return Hold("in_progress", f"{cause.why} It is left to you, unless you ask for a `fix`.", bug.search.seq)
    return None


def your_change(state: State, bug: Bug) -> Hold | None:
    """With `work_in_progress = "ask"`, a person says what they meant by an uncommitted change that broke tests."""
    if (cause := _work_in_progress(state, bug)) and cause.is_uncommitted_change:
        question = f"{cause.why} Should the agent `fix` it, should mendloop `revert` it, or was it `intended`?"
        return Hold("your_change", question, bug.search.seq)
    return None


def _work_in_progress(state: State, bug: Bug) -> Cause | None:
    """The bug's cause, if the config leaves unfinished work to the person and they have not asked for a repair."""
    was_asked_for = bug.consent or bug.rounds or limits.renewed_at(bug)
    asks = state.policy.work_in_progress == "ask" and not was_asked_for and not limits.is_flake(bug)
    return bug.search.cause if asks else None


def agent_at_work(state: State, bug: Bug) -> Hold | None:
    """While a person's own agent is at work, the daemon calls no other by itself. `fix` and `run` still do."""
    is_unasked = state.policy.calls_agent and not (bug.consent or state.run or limits.is_flake(bug))
    if not (is_unasked and (guest := guests.at_work(state))):
        return None
    until = f"until it stops, and at most {guests.TURN_MINUTES} minutes from its last prompt"
    return Hold("in_progress", f"{guest.agent} is at work, so this waits {until}. `fix` goes ahead now.", guest.seq)


def budget_is_spent(state: State, bug: Bug) -> Hold | None:
    """The agent calls for this hour, or the cost for this day, are used up. The bug goes on when there is room."""
    if _wants_agent(state, bug, "budget") and (spent := limits.budget_spent(state)):
        return Hold("budget", f"{spent}. Wait, or raise it in mendloop.toml.", state.news.seq)
    return None


def no_agent(state: State, bug: Bug) -> Hold | None:
    """A repair is wanted, and no agent is configured."""
    if _wants_agent(state, bug, "agent_unavailable") and not state.policy.agent:
        return Hold("agent_unavailable", "No agent is set. Set `agent` or `command` under [repair].", bug.diagnosis.seq)
    return None


def _wants_agent(state: State, bug: Bug, reason: WaitReason) -> bool:
    """Whether the agent would be called. A bug that waits for this reason goes on waiting once a `run` has ended."""
    if limits.is_flake(bug) or limits.is_reverting(bug):
        return False
    return limits.may_call(state, bug) or bug.reason == reason


def needs_consent(state: State, bug: Bug) -> Hold | None:
    """An agent is called only with consent: `repair.auto`, `fix`, or `run --mode repair-bridge`."""
    if limits.is_flake(bug) or limits.may_call(state, bug):
        return None
    question = f"Should the agent {'write a test for this, and repair it' if bug.failure.from_log else 'repair this'}?"
    if limits.fails_at_base(state, bug):
        return Hold("approval", f"This fails at the run's base too. {question}", state.news.seq)
    if (waiting := bug.waiting) and waiting.question.endswith(question):
        return Hold("approval", waiting.question, waiting.seq)
    if state.policy.auto and not state.policy.attended:
        question = f"No daemon is running to go on with it. {question}"
    return Hold("approval", question, bug.diagnosis.seq)


Holds = Mapping[str, Callable[[State, Bug], Hold | None]]
# These hold up an attempt too.
AT_ANY_TIME: Holds = {
    "left_in_tree": left_in_tree,
    "on_other_branch": on_other_branch,
    "git_is_busy": git_is_busy,
    "round_held": round_held,
    "another_edit_in_tree": another_edit_in_tree,
    "jobs_give_no_result": jobs_give_no_result,
}
BEFORE_A_ROUND: Holds = {
    "rounds_spent": rounds_spent,
    "new_test": new_test,
    "your_change": your_change,
    "no_verdict": no_verdict,
    "keeps_returning": keeps_returning,
    "spec_is_ambiguous": spec_is_ambiguous,
    "confidence_is_low": confidence_is_low,
    "design_is_open": design_is_open,
    "environment_stays_broken": environment_stays_broken,
    "keeps_flipping": keeps_flipping,
    "not_ready": not_ready,
    "no_check_shows_it": no_check_shows_it,
    "a_waiting_patch_mends_it": a_waiting_patch_mends_it,
    "agent_at_work": agent_at_work,
    "budget_is_spent": budget_is_spent,
    "no_agent": no_agent,
    "needs_consent": needs_consent,
    "does_not_parse": saves.does_not_parse,
}
HOLDS: Holds = {**AT_ANY_TIME, **BEFORE_A_ROUND}


def first_hold(state: State, bug: Bug) -> tuple[str, Hold] | None:
    """The first hold that applies, with the name of its rule."""
    if bug.closed:
        return None
    holds = AT_ANY_TIME if bug.under_way or awaits_cause(state, bug) else HOLDS
    for name, rule in holds.items():
        if hold := rule(state, bug):
            return name, hold
    return None


def is_ready(state: State, bug: Bug) -> bool:
    """Whether the bug is active, has no job running, and is held by nothing."""
    if bug.status.tag != "active" or state.jobs_of(bug) or any(attempt.taking_back for attempt in bug.attempts):
        return False
    if not bug.under_way and (bug.diagnosis.pending or awaits_cause(state, bug)):
        return False
    return not first_hold(state, bug)


def escalate(state: State, bug: Bug) -> Decision | None:
    """A bug that is held waits. The decision carries the name of the hold's rule, and not this one's."""
    if (bug.diagnosis.pending and not bug.under_way) or not (held := first_hold(state, bug)):
        return None
    if bug.under_way and state.jobs_of(bug):
        return None  # the job ends first
    rule, hold = held
    question = hold.question
    if hold.reason in ("rounds_spent", "recurring") and (exhaustion := bug.diagnosis.exhaustion):
        question = exhaustion.verdict.l3_question or question
    if bug.waiting and (bug.waiting.reason, bug.waiting.question) == (hold.reason, question):
        return None
    return BugEscalated(
        bug=bug.id,
        reason=hold.reason,
        question=question,
        keeps_consent=hold.reason in ENDS_BY_ITSELF,
        rule=rule,
        because=(hold.because, state.news.seq),
    )


def resume_bug(state: State, bug: Bug) -> Decision | None:
    """A waiting bug goes on when nothing holds it any more."""
    if bug.waiting and not first_hold(state, bug):
        return BugResumed(bug=bug.id, because=(state.news.seq,))
    return None
