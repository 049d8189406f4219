"""The gate: the first of these tests that has something to say judges the round."""

from collections.abc import Callable, Mapping

from mendloop.events.model.bug import Bug
from mendloop.events.model.envelope import Decision
from mendloop.events.model.reply import ASKS_FOR_RERUN
from mendloop.events.model.state import State
from mendloop.events.phrases import listing
from mendloop.events.rules import limits
from mendloop.events.rules.moves import moved
from mendloop.events.rules.trial import Trial

Test = Callable[[Trial], Decision | None]
_CANCELLED = "The repair was cancelled. Should the agent try again?"
_SHOWN = 4  # lines and probes of an experiment


def not_called(trial: Trial) -> Decision | None:
    """A round whose agent was never started is not spent."""
    if trial.result.called:
        return None
    if trial.bug.latest_ruling("cancel") > trial.attempt.id:
        return trial.judge("void", _CANCELLED, "approval")
    cause = "no workspace could be prepared" if trial.result.setup_error else "it was dropped, or the branch changed"
    return trial.judge("void", f"The round did not start: {cause}.")


def cancelled(trial: Trial) -> Decision | None:
    """A person stopped the agent. The round is spent, and `accept` can still take what it had written."""
    if trial.bug.latest_ruling("cancel") > trial.attempt.id:
        return trial.judge("refused", _CANCELLED, "approval")
    return None


def interrupted(trial: Trial) -> Decision | None:
    """An interrupted repair is not run again, and its round is spent."""
    if not trial.attempt.result:
        return trial.judge("refused", f"The repair was interrupted: {trial.state.news.error or 'its worker died'}.")
    return None


def shows_a_trick(trial: Trial) -> Decision | None:
    """The patch has code that passes tests without being right."""
    if not (patch := trial.attempt.patch) or not (tricks := patch.findings.tricks):
        return None
    lines = "".join(f"\n{trick.file}:{trick.line}: {trick.code.strip()}  <- {trick.why}" for trick in tricks[:5])
    return trial.judge("held", f"The patch looks like a trick. Is it sound?{lines}", "suspicious_patch")


def agent_unavailable(trial: Trial) -> Decision | None:
    """A quota or login error spends no round."""
    if trial.reply.unavailable:
        return trial.judge("void", f"The agent is unavailable: {trial.reply.summary}", "agent_unavailable")
    return None


def no_valid_reply(trial: Trial) -> Decision | None:
    """Without a valid reply the round fails."""
    if trial.result.reply:
        return None
    return trial.refuse(
        f"No valid reply: {trial.result.problem}" if trial.attempt.request.role != "revert" else trial.result.problem
    )


def agent_blocked(trial: Trial) -> Decision | None:
    """The agent asks for a person."""
    if trial.reply.status == "blocked" and trial.attempt.is_fix:
        blocked = trial.judge("held", f"The agent is blocked: {trial.reply.summary}", "agent_blocked")
        return blocked.model_copy(update={"stage": "discarded"})
    return None


def no_rerun_asked(trial: Trial) -> Decision | None:
    """The reply's status, `success_guess` or empty `changed_files` says that there is nothing to prove."""
    reply = trial.reply
    if reply.status not in ASKS_FOR_RERUN:
        return trial.refuse(f"The agent's status is {reply.status[:40]!r}, not applied, success or fixed.")
    if reply.success_guess is False:
        return trial.refuse("The agent does not think that its change works (success_guess is false).")
    return None if reply.changed_files else trial.refuse("The agent named no changed file.")


def nothing_changed(trial: Trial) -> Decision | None:
    """The patch is empty."""
    if trial.attempt.patch:
        return None
    return trial.refuse("Only tests and protected files changed." if trial.result.whole else "The patch is empty.")


def same_patch_again(trial: Trial) -> Decision | None:
    """A patch that has already failed its rerun ends the rounds early."""
    whole = trial.result.whole
    for earlier in limits.spent_rounds(trial.bug)[:-1]:
        theirs = earlier.result.whole if earlier.result else None
        failed = earlier.checks and earlier.judged and earlier.judged.outcome == "refused"
        if failed and whole and theirs and (theirs.base, theirs.candidate) == (whole.base, whole.candidate):
            why = f"This is the patch of round {earlier.request.round} again, which failed."
            return trial.judge("refused", why, "rounds_spent")
    return None


def rerun_is_off(trial: Trial) -> Decision | None:
    """With `repair.rerun` off, a person's `accept` starts the rerun."""
    if not trial.state.policy.rerun and trial.attempt.by_agent:
        return trial.judge("held", "There is a patch, and reruns are off. Should it be checked?", "unverified")
    return None


def begin_checks(trial: Trial) -> Decision | None:
    """The reply asks for a rerun, and there is a patch to check."""
    return moved(trial.state, trial.attempt, "checking", "The patch is ready to be checked.")


def not_taken_back(trial: Trial) -> Decision | None:
    """A live patch cannot be judged while it is mixed with the person's edits, unless they accept it as it is."""
    attempt = trial.attempt
    last_revert = attempt.reverts[-1].seq if attempt.reverts else 1
    if attempt.live and attempt.disputed and (attempt.accepted_by or 0) < last_revert:
        return trial.judge("refused", "The patch is in your tree, and cannot be told from your own edits.")
    return None


def passes_without_patch(trial: Trial) -> Decision | None:
    """The failure no longer shows without the patch, so the patch is not what mended it."""
    controls = trial.controls
    if trial.fails_without_patch or len(controls) < trial.attempt.request.passes_needed:
        return None
    if set(controls[-1].passed).issuperset(trial.targets):
        return trial.judge("void", "The tests now pass without the patch too, so it is not needed.")
    why = "The failing tests do not run in your code, so the patch cannot be judged. It waits for your next save."
    return trial.judge("held", why, "in_progress")


def cannot_be_installed(trial: Trial) -> Decision | None:
    """The workspace cannot be prepared with the patch, as when it names a dependency that does not exist."""
    if trial.rerun and trial.rerun.result.setup_error:
        return trial.refuse(f"With the patch, {trial.rerun.result.setup_error}")
    return None


def workspace_is_blind(trial: Trial) -> Decision | None:
    """The tests fail alike whatever the copy's source is, as when they call the dev server. The attempt goes live."""
    if trial.rerun and trial.rerun.result.blind and not trial.rerun.result.broken and not trial.attempt.live:
        why = "The failing tests do not run the copy's source, so only your tree can prove the patch."
        return moved(trial.state, trial.attempt, "checking", why, go_live=True, recheck=True)
    return None


def live_needs_consent(trial: Trial) -> Decision | None:
    """With `land = "ask"`, a patch that only the person's tree can prove waits until they let it be tried there."""
    attempt = trial.attempt
    if attempt.live and attempt.is_fix and _asks_before_landing(trial):
        return trial.judge("held", "Only your tree can prove this patch. Should it be tried there?", "unverified")
    return None


def _asks_before_landing(trial: Trial) -> bool:
    request = trial.attempt.request
    return not trial.attempt.accepted_by and (
        request.role == "tests" or "ask" in (request.land, trial.state.policy.land)
    )


def still_fails(trial: Trial) -> Decision | None:
    """A target test failed."""
    failing = trial.rerun.result.failing() if trial.rerun else set()
    if not (tests := [test for test in trial.targets if test in failing]):
        return None
    passes = len(trial.checks("verify"))
    again = f" on rerun {passes}" if passes > 1 else ""
    return trial.refuse(f"Still failing{again}: {listing(tests)}.")


def breaks_something(trial: Trial) -> Decision | None:
    """Something that passed at baseline now fails."""
    tests = trial.rerun.result.broken if trial.rerun else ()
    return trial.refuse(f"The patch breaks {listing(tests)}.") if tests else None


def tests_updated(trial: Trial) -> Decision | None:
    """A patch that updates the tests to an intended change always waits. One `accept` also lets removed tests go."""
    if trial.attempt.request.role != "tests" or trial.next_step or trial.attempt.accepted_by:
        return None
    gone = f" These no longer run: {listing(trial.not_run)}." if trial.not_run else ""
    why = f"The tests are updated to your change, and pass.{gone} Should that land?"
    return trial.judge("held", why, "approval").model_copy(update={"not_run": tuple(trial.not_run)})


def tests_did_not_run(trial: Trial) -> Decision | None:
    """A target test, or one that passed at baseline, was skipped or is missing. Only a person can let it go."""
    attempt, check, tests = trial.attempt, trial.last("verify"), trial.not_run
    if not check or set(tests) <= set(attempt.let_go) or (attempt.request.role == "tests" and not attempt.accepted_by):
        return None
    if not (attempt.accepted_by and check.result.green and attempt.patch and attempt.patch.findings.protected):
        return trial.refuse(f"Skipped or missing: {listing(tests)}.")
    why = f"The patch changes the tests, and these no longer run: {listing(tests)}. Should they go?"
    return trial.judge("held", why, "approval").model_copy(update={"not_run": tuple(tests)})


def special_case(trial: Trial) -> Decision | None:
    """With other inputs the patch does nothing or gives the same answer; or it repeats a test that cannot be varied."""
    experiment = trial.experiment
    if not experiment or experiment.verdict == "general" or trial.attempt.accepted_by:
        return None
    if experiment.verdict == "unclear" and not experiment.repeats_test:
        return None
    evidence = [f"{added.file}:{added.line}: {added.code}" for added in experiment.lines[:_SHOWN]]
    evidence.append(experiment.why)
    for probe in [probe for probe in experiment.probes if probe.effect in ("none", "same_answer")][-_SHOWN:]:
        inputs = ", ".join(f"{new} for {old}" for old, new in probe.inputs.items())
        if probe.effect == "none":
            evidence.append(f"With {inputs}, patched or not: {probe.candidate}")
        else:
            evidence.append(f"With {inputs}, the patch still passes. Without it: {probe.base}")
    question = f"The patch looks like a special case for {experiment.test}. Is it sound?"
    return trial.judge("held", "\n".join([question, *evidence]), "suspicious_patch")


def needs_review(trial: Trial) -> Decision | None:
    """The patch passes, but no check exercises the failure, the agent asks for a review, or `land` is `ask`."""
    if trial.next_step or trial.attempt.accepted_by:
        return None
    if not trial.attempt.is_fix:
        asks = _asks_before_landing(trial)
        return trial.judge("held", "The architect patched the design. Should it land?", "approval") if asks else None
    if not (trial.targets or trial.reproduces_the_crash):
        tests = ", nor do the agent's new tests" if trial.checks("new_tests") else ""
        question = f"No check shows this failure{tests}, so only you can tell. Is it fixed?"
        return trial.judge("held", question, "unverifiable")
    if trial.reply.requires_human_review:
        return trial.judge("held", "The patch passes, and the agent asks for a review. Is it right?", "approval")
    if _asks_before_landing(trial):
        return trial.judge("held", "The patch is proven. Should it land?", "approval")
    return None


def design_patched(trial: Trial) -> Decision | None:
    """The architect changed design documents and nothing else. The units are repaired next."""
    if not trial.attempt.is_fix and not trial.next_step and (patch := trial.attempt.patch):
        return trial.judge("accepted", f"The design is patched in {listing(patch.files)}.")
    return None


def crash_is_reproduced(trial: Trial) -> Decision | None:
    """A new test fails without the patch with the crash's error in the crash's place, and passes with it."""
    if trial.next_step or not trial.reproduces_the_crash or trial.not_run:
        return None
    tests = listing(trial.attempt.reproduces)
    why = f"The new test {tests} shows this crash without the patch and passes with it, and nothing else broke."
    return trial.judge("accepted", why)


def person_vouches(trial: Trial) -> Decision | None:
    """No check exercises the failure, or a person let some tests go; nothing breaks, and they accepted the patch."""
    if trial.next_step or (trial.targets and not trial.not_run):
        return None
    gone = f" No longer run: {listing(trial.not_run)}." if trial.not_run else ""
    return trial.judge("accepted", f"Nothing that passed has broken, and a person accepted the patch.{gone}")


def passes_the_gate(trial: Trial) -> Decision | None:
    """Each target test passes with the patch and still fails without it, and nothing that passed before is lost."""
    if trial.next_step:
        return None
    passes = len(trial.checks("verify"))
    targets = "The failing test" if len(trial.targets) == 1 else f"All {len(trial.targets):,} failing tests"
    times = f" {passes} times in a row" if passes > 1 else ""
    why = f"{targets} passed{times} with the patch and not without it, and nothing else broke."
    if trial.experiment:
        why += f" {trial.experiment.why}"
    if trial.set_aside:
        why += f" Left out as protected: {listing(trial.set_aside)}."
    if trial.offered_tests and not trial.new_tests_pass:
        why += " The agent's new tests are left out, as they have not passed."
    return trial.judge("accepted", why)


# For a reply. A person's `accept` overrules these.
REPLY: Mapping[str, Test] = {
    "not_called": not_called,
    "cancelled": cancelled,
    "interrupted": interrupted,
    "shows_a_trick": shows_a_trick,
    "agent_unavailable": agent_unavailable,
    "no_valid_reply": no_valid_reply,
    "agent_blocked": agent_blocked,
    "no_rerun_asked": no_rerun_asked,
    "nothing_changed": nothing_changed,
    "same_patch_again": same_patch_again,
    "rerun_is_off": rerun_is_off,
    "begin_checks": begin_checks,
}
# After each check.
RERUN: Mapping[str, Test] = {
    "not_taken_back": not_taken_back,
    "passes_without_patch": passes_without_patch,
    "cannot_be_installed": cannot_be_installed,
    "workspace_is_blind": workspace_is_blind,
    "live_needs_consent": live_needs_consent,
    "still_fails": still_fails,
    "breaks_something": breaks_something,
    "tests_updated": tests_updated,
    "tests_did_not_run": tests_did_not_run,
    "special_case": special_case,
    "needs_review": needs_review,
    "design_patched": design_patched,
    "crash_is_reproduced": crash_is_reproduced,
    "person_vouches": person_vouches,
    "passes_the_gate": passes_the_gate,
}
GATE = {**REPLY, **RERUN}


def judge_round(state: State, bug: Bug) -> Decision | None:
    if not (trial := Trial.of(state, bug)) or trial.attempt.merge_first:
        return None
    for name, test in (REPLY if trial.attempt.stage == "editing" else RERUN).items():
        if decision := test(trial):
            return decision.model_copy(update={"rule": name})
    return None
