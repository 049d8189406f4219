"""How far an attempt has come in its checks, and which step is next."""

from dataclasses import dataclass
from typing import Literal

from mendloop.events.model.attempt import Attempt, Check
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import Purpose, RoundJudged, RoundOutcome, WaitReason
from mendloop.events.model.experiment import Experiment
from mendloop.events.model.facts import RepairFinished
from mendloop.events.model.reply import Reply
from mendloop.events.model.snapshot import Patch
from mendloop.events.model.state import State
from mendloop.events.model.transitions import Stage
from mendloop.events.phrases import listing
from mendloop.events.rules.focus import focused_commands

Step = Literal["merge", "try_in_tree", "focused", "verify", "new_tests", "control"]
_NO_REPLY = Reply(status="", summary="", changed_files=())
_STAGES: dict[RoundOutcome, Stage] = {"accepted": "proven", "held": "held", "refused": "discarded", "void": "discarded"}


@dataclass(frozen=True)
class Trial:
    """An attempt that is being edited or checked, and has no job running."""

    state: State
    bug: Bug
    attempt: Attempt

    @classmethod
    def of(cls, state: State, bug: Bug) -> "Trial | None":
        attempt = bug.under_way
        if not attempt or attempt.stage not in ("editing", "checking") or attempt.taking_back:
            return None
        busy = any(attempt.id in (job.seq, job.attempt) for job in (*state.leases.values(), *state.interrupted))
        return None if busy else cls(state, bug, attempt)

    @property
    def result(self) -> RepairFinished:
        return self.attempt.result or RepairFinished()

    @property
    def reply(self) -> Reply:
        return self.result.reply or _NO_REPLY

    @property
    def targets(self) -> tuple[str, ...]:
        return self.attempt.request.targets

    def checks(self, purpose: Purpose) -> list[Check]:
        """Those that count: the tree held still, and the commands are still the phase's."""
        whole = self.state.check_commands
        found = (check for check in self.attempt.checked(purpose) if not check.result.moved)
        return [check for check in found if purpose == "focused" or check.request.commands == whole]

    def last(self, purpose: Purpose) -> Check | None:
        return found[-1] if (found := self.checks(purpose)) else None

    @property
    def rerun(self) -> Check | None:
        """The latest check of the patch."""
        return self.last("verify") or self.last("focused")

    @property
    def experiment(self) -> Experiment | None:
        return next((check.result.experiment for check in self.checks("verify") if check.result.experiment), None)

    @property
    def controls(self) -> list[Check]:
        return [check for check in self.checks("control") if not check.result.setup_error]

    @property
    def fails_without_patch(self) -> bool:
        if not self.targets:
            return True
        return any(not control.result.failing().isdisjoint(self.targets) for control in self.controls)

    @property
    def focus(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The commands of the focused rerun, and those that the agent suggested and that may not run."""
        files = list(self.attempt.patch.files) if self.attempt.patch else []
        return focused_commands(self.state.policy, self.reply, files)

    @property
    def _is_overtaken(self) -> bool:
        """Whether another patch has landed since its base, so that it is merged before its first check.

        A patch with new tests is not, because after a merge the fix could no longer be checked without them.
        """
        attempt = self.attempt
        is_untried = not (attempt.checks or attempt.in_tree or attempt.live or self.offered_tests)
        return is_untried and self.state.written_at > attempt.based_at

    @property
    def next_step(self) -> Step | None:
        """None once all is done. A live patch is checked in the person's tree, so there the control comes first."""
        attempt = self.attempt
        if attempt.merge_first or self._is_overtaken:
            return "merge"
        if not attempt.is_fix:
            return None
        if attempt.live and not attempt.in_tree:
            return "try_in_tree" if self.controls and self.fails_without_patch else "control"
        other_commands = attempt.baseline and tuple(attempt.baseline.runs) != self.state.check_commands
        if not attempt.live and not self.controls and (not attempt.baseline or other_commands):
            return "control"
        if not (self.rerun or attempt.accepted_by or attempt.merges) and self.focus[0]:
            return "focused"
        if len(self.checks("verify")) < attempt.request.passes_needed:
            return "verify"
        if self.offered_tests and not self.checks("new_tests") and not attempt.live:
            return "new_tests"
        return None if attempt.live or self.fails_without_patch else "control"

    @property
    def offered_tests(self) -> Patch | None:
        """The patch together with the agent's new tests, as long as the attempt's patch is the fix without them."""
        return self.result.with_tests if self.attempt.patch == self.result.fix else None

    @property
    def new_tests_pass(self) -> bool:
        verified, check = self.last("verify"), self.last("new_tests")
        if not (verified and check) or check.result.setup_error or check.result.broken or check.result.missing:
            return False
        return check.result.failing() <= verified.result.failing()

    @property
    def reproduces_the_crash(self) -> bool:
        """A new test that lands with the patch passes with it, and fails without it as the server did."""
        if self.offered_tests:
            return bool(self.attempt.reproduces) and self.new_tests_pass
        check = self.last("verify")
        return bool(self.attempt.reproduces and check and set(check.passed).issuperset(self.attempt.reproduces))

    @property
    def not_run(self) -> list[str]:
        """The target tests, and those that passed at baseline, that the whole check skipped or no longer has."""
        if not (check := self.last("verify")):
            return []
        passed = set(check.passed)
        return [*(test for test in self.targets if test not in passed), *check.result.missing]

    @property
    def set_aside(self) -> list[str]:
        """The protected files that the agent changed, other than by adding tests."""
        whole, kept = self.result.whole, self.result.with_tests or self.result.fix
        if not whole or self.attempt.accepted_by:
            return []
        return [path for path in whole.files if not kept or path not in kept.files]

    def judge(
        self, outcome: RoundOutcome, why: str, wait: WaitReason | None = None, patch: Patch | None = None
    ) -> RoundJudged:
        attempt = self.attempt
        if not patch and (self.new_tests_pass or (outcome == "held" and not self.checks("new_tests"))):
            patch = self.offered_tests
        checks = (check.result.seq for check in attempt.checks)
        return RoundJudged(
            bug=self.bug.id,
            attempt=attempt.id,
            round=attempt.request.round,
            stage=_STAGES[outcome],
            outcome=outcome,
            why=why,
            wait=wait,
            patch=patch,
            because=(self.state.news.seq, self.result.seq, attempt.request.baseline.seq, *checks),
        )

    def refuse(self, why: str) -> RoundJudged:
        """Refuse the round. If protected changes were left out of the patch, ask a person about the whole instead."""
        whole = self.result.whole
        if self.attempt.request.role == "revert":
            return self.judge("refused", f"Your change was not taken back. {why} Should the agent mend it?", "approval")
        if self.attempt.request.role == "tests" and self.result.ignored:
            why += f" Left out, as only tests may change: {listing(self.result.ignored)}."
        elif self.result.ignored:
            why += f" Left out, as git ignores it: {listing(self.result.ignored)}."
        if not (whole and self.set_aside):
            return self.judge("refused", why)
        aside = listing([f"{path} ({whole.findings.protected.get(path)})" for path in self.set_aside])
        question = f"The agent's change to {aside} is protected. Without it: {why} Should the whole patch go in?"
        return self.judge("held", question, "protected_change", whole)
