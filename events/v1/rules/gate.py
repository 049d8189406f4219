"""The gate: the first of these tests that has something to say judges the round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from mendloop.events.model.envelope import Decision
from mendloop.events.model.reply import ASKS_FOR_RERUN, Reply
from mendloop.events.v1.bug import Bug, Edit, Round
from mendloop.events.v1.decisions import Change, RoundJudged, WaitReason
from mendloop.events.v1.facts import RepairFinished
from mendloop.events.v1.rules import limits
from mendloop.events.v1.rules.limits import listing
from mendloop.events.v1.state import State

_NO_REPLY = Reply(status="", summary="", changed_files=())


@dataclass(frozen=True)
class Trial:
    """A round whose agent has finished."""

    state: State
    bug: Bug
    round: Round
    edit: Edit
    result: RepairFinished

    @classmethod
    def of(cls, state: State, bug: Bug) -> "Trial | None":
        if (current := bug.round) and bug.edit and (current.result or current.vouched or bug.stop):
            return cls(state, bug, current, bug.edit, current.result or RepairFinished())
        return None

    @property
    def reply(self) -> Reply:
        return self.result.reply or _NO_REPLY

    @property
    def protected(self) -> list[str]:
        return [path for path in self.round.findings.protected if path not in self.edit.waived]

    @property
    def to_set_aside(self) -> list[str]:
        """Protected changes that the agent named."""
        owned = not (self.round.checked or self.round.vouched or self.edit.aside or self.reply.unattributed)
        return [path for path in self.protected if owned and path in self.result.named]

    @property
    def proven(self) -> bool:
        return self.round.passes >= self.round.request.passes_needed and self.round.check is not None

    @property
    def not_run(self) -> list[str]:
        """The target tests, and those that passed at baseline, that the whole check skipped or no longer has."""
        if not (check := self.round.check) or not self.round.passes:
            return []
        passed = set(check.passed)
        return [*(test for test in self.edit.targets if test not in passed), *check.missing]

    def judge(
        self,
        outcome: Literal["accepted", "refused", "held", "void"],
        why: str,
        wait: WaitReason | None = None,
        disputed: list[str] | None = None,
    ) -> RoundJudged:
        check = self.round.check
        before, after = (self.edit.latest, check.tree) if check else (self.result.before, self.result.after)
        known = set(self.edit.files())
        files = tuple(path for path in disputed or () if path not in known or not (check or path in self.result.named))
        unowned = Change(before=before, after=after, files=files, named=False, disputed=True, seq=self.state.news.seq)
        return RoundJudged(
            bug=self.bug.id,
            round=self.round.request.round,
            outcome=outcome,
            why=why,
            wait=wait,
            disputed=unowned if files else None,
            because=(self.result.seq, self.edit.baseline_seq, check.seq if check else 0, self.round.vouched),
        )

    def refuse(self, why: str) -> RoundJudged:
        if self.edit.aside:
            aside = f"The agent's change to {listing(self.edit.aside.files)} is protected and was set aside."
            return self.judge("held", f"{aside} Without it: {why} Should the whole patch go in?", "protected_change")
        return self.judge("refused", why)


def tree_in_doubt(trial: Trial) -> RoundJudged | None:
    """A change could not be set aside or put back, or what an interrupted agent left is unknown."""
    return trial.judge("held", trial.bug.stop.question, "contested") if trial.bug.stop else None


def work_vanished(trial: Trial) -> RoundJudged | None:
    """Uncommitted work disappeared during the round."""
    if (files := list(trial.result.vanished)) and not trial.round.vouched:
        why = f"Uncommitted work vanished from {listing(files)}. To bring it back: mendloop undo {trial.bug.id}"
        return trial.judge("held", why, "contested", sorted({*files, *trial.protected}))
    return None


def unnamed_protected_change(trial: Trial) -> RoundJudged | None:
    """A protected file changed and the agent did not own up to it, so the change may be a person's."""
    if files := [path for path in trial.protected if path not in trial.to_set_aside]:
        reasons = [f"{path} ({trial.round.findings.protected[path]})" for path in files]
        why = f"Protected files changed, and the agent did not name them: {listing(reasons)}. Should the change stay?"
        return trial.judge("held", why, "contested", files)
    return None


def shows_a_trick(trial: Trial) -> RoundJudged | None:
    """The patch has code that passes tests without being right."""
    if tricks := [trick for trick in trial.round.findings.tricks if trick.name not in trial.edit.waived]:
        lines = "".join(f"\n{trick.file}:{trick.line}: {trick.code.strip()}  <- {trick.why}" for trick in tricks[:5])
        files = sorted({trick.file for trick in tricks})
        return trial.judge("held", f"The patch looks like a trick. Is it sound?{lines}", "suspicious_patch", files)
    return None


def agent_unavailable(trial: Trial) -> RoundJudged | None:
    """A quota or login error spends no round."""
    if trial.reply.unavailable:
        return trial.judge("void", f"The agent is unavailable: {trial.reply.summary}", "agent_unavailable")
    return None


def no_valid_reply(trial: Trial) -> RoundJudged | None:
    """Without a valid reply the round fails, and its diff stays in the tree as an unaccepted edit."""
    return None if trial.result.reply else trial.refuse(f"No valid reply: {trial.result.problem}")


def agent_blocked(trial: Trial) -> RoundJudged | None:
    """The agent asks for a person."""
    if trial.reply.status == "blocked" and trial.round.request.role == "agent":
        return trial.judge("held", f"The agent is blocked: {trial.reply.summary}", "agent_blocked")
    return None


def no_rerun_asked(trial: Trial) -> RoundJudged | None:
    """The reply's status, `success_guess` or empty `changed_files` says that there is nothing to prove."""
    reply = trial.reply
    if reply.status not in ASKS_FOR_RERUN:
        return trial.refuse(f"The agent's status is {reply.status[:40]!r}, not applied, success or fixed.")
    if reply.success_guess is False:
        return trial.refuse("The agent does not think that its change works (success_guess is false).")
    return None if reply.changed_files else trial.refuse("The agent named no changed file.")


def nothing_changed(trial: Trial) -> RoundJudged | None:
    """The real diff is empty."""
    if not trial.result.total_patch or not trial.edit.changes:
        return trial.refuse("Nothing else changed." if trial.edit.aside else "Nothing in the tree changed.")
    return None


def same_patch_again(trial: Trial) -> RoundJudged | None:
    """A patch that has already failed its rerun ends the attempt early."""
    for earlier in trial.bug.rounds[-trial.bug.spent : -1] if trial.bug.spent else ():
        if earlier.checked and earlier.result and earlier.result.total_patch == trial.result.total_patch:
            why = f"This is the patch of round {earlier.request.round} again, which failed."
            return trial.judge("refused", why, "rounds_spent")
    return None


def rerun_is_off(trial: Trial) -> RoundJudged | None:
    """With `repair.rerun` off, a person's `accept` starts the rerun."""
    if not trial.state.policy.rerun and not trial.round.checked and trial.round.request.role == "agent":
        return trial.judge("held", "The patch is in place, and reruns are off. Should it be checked?", "unverified")
    return None


def design_patched(trial: Trial) -> RoundJudged | None:
    """The architect changed design documents and nothing else. The units are repaired next."""
    if trial.round.request.role == "architect":
        return trial.judge("accepted", f"The design was patched: {listing(trial.edit.files())}.")
    return None


def no_check_result(trial: Trial) -> RoundJudged | None:
    """The round's checks keep ending without a result."""
    return trial.judge("held", limits.trouble(trial.state), "environment") if limits.troubled(trial.state) else None


def still_fails(trial: Trial) -> RoundJudged | None:
    """A target test failed."""
    failing = trial.round.check.failing() if trial.round.check else set()
    if tests := [test for test in trial.edit.targets if test in failing]:
        again = f" on rerun {trial.round.passes}" if trial.round.passes > 1 else ""
        return trial.refuse(f"Still failing{again}: {listing(tests)}.")
    return None


def breaks_something(trial: Trial) -> RoundJudged | None:
    """Something that passed at baseline now fails."""
    tests = trial.round.check.broken if trial.round.check else ()
    return trial.refuse(f"The patch breaks {listing(tests)}.") if tests else None


def tests_did_not_run(trial: Trial) -> RoundJudged | None:
    """A target test, or one that passed at baseline, was skipped or is missing. Only a person can let it go."""
    check, tests = trial.round.check, trial.not_run
    if not check or set(tests) <= set(trial.edit.let_go):
        return None
    other_check = set(trial.edit.baseline).difference(run.source for run in check.runs)
    if not (trial.round.vouched and check.green and (other_check or trial.round.findings.protected)):
        return trial.refuse(f"Skipped or missing: {listing(tests)}.")
    why = f"The tests or the check changed, and these no longer run: {listing(tests)}. Should they go?"
    return trial.judge("held", why, "approval").model_copy(update={"not_run": tuple(tests)})


def needs_review(trial: Trial) -> RoundJudged | None:
    """The rerun passed, but the agent asks for a review, or no check exercises the failure."""
    if not trial.proven or trial.round.vouched:
        return None
    if not trial.edit.targets:
        return trial.judge("held", "No check shows this failure, so only you can tell. Is it fixed?", "unverifiable")
    if trial.reply.requires_human_review:
        return trial.judge("held", "The patch passes, and the agent asks for a review. Is it right?", "approval")
    return None


def person_vouches(trial: Trial) -> RoundJudged | None:
    """No check exercises the failure, or a person let some tests go; nothing breaks, and they accepted the patch."""
    if not trial.proven or (trial.edit.targets and not trial.not_run):
        return None
    gone = f" No longer run: {listing(trial.not_run)}." if trial.not_run else ""
    return trial.judge("accepted", f"Nothing that passed has broken, and a person accepted the patch.{gone}")


def passes_the_gate(trial: Trial) -> RoundJudged | None:
    """Each target test ran and passed in the whole check, and nothing that passed at baseline was lost."""
    if not trial.proven:
        return None
    times = f" {trial.round.passes} times in a row" if trial.round.passes > 1 else ""
    aside = f" Set aside as protected: {listing(trial.edit.aside.files)}." if trial.edit.aside else ""
    targets = "The failing test" if len(trial.edit.targets) == 1 else f"All {len(trial.edit.targets):,} failing tests"
    return trial.judge("accepted", f"{targets} passed{times}, and nothing else broke.{aside}")


Test = Callable[[Trial], RoundJudged | None]
_TREE: tuple[Test, ...] = (tree_in_doubt, work_vanished, unnamed_protected_change)
# A person's `accept` overrules these.
_REPLY: tuple[Test, ...] = (
    agent_unavailable,
    no_valid_reply,
    agent_blocked,
    no_rerun_asked,
    nothing_changed,
    same_patch_again,
    rerun_is_off,
)
_RERUN: tuple[Test, ...] = (
    design_patched,
    no_check_result,
    still_fails,
    breaks_something,
    tests_did_not_run,
    needs_review,
    person_vouches,
    passes_the_gate,
)


GATE: tuple[Test, ...] = (*_TREE, shows_a_trick, *_REPLY, *_RERUN)


def judge_round(state: State, bug: Bug) -> Decision | None:
    job = state.jobs.get(state.tree_job)
    if not (trial := Trial.of(state, bug)) or getattr(job, "bug", None) == bug.id:
        return None
    for test in GATE:
        if test is shows_a_trick and (trial.to_set_aside or (trial.round.vouched and trial.edit.aside)):
            return None  # the rest is judged once the protected change is out, or back in
        if not (trial.round.vouched and test in _REPLY) and (judged := test(trial)):
            return judged.model_copy(update={"rule": test.__name__})
    return None
