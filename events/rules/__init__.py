"""The rules: everything that mendloop will ever do, in order of precedence.

`decide` returns the decision of the first rule that has one. The controller appends it, evolves the state and
asks again, until there is none; only then is the next fact recorded. A rule's name in the table is what the log
records, and its docstring is what `mendloop why` prints.

A released table never changes. To change a rule, keep its earlier form beside it, and add a table under a new version.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from mendloop.events.model.bug import Bug
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import State
from mendloop.events.rules import causes, closing, gate, holds, intake, landing, people, phases, saves, work

RULES_VERSION = 2


@dataclass(frozen=True)
class Once:
    """Rules about the project as a whole."""

    rules: Mapping[str, Callable[[State], Decision | None]]


@dataclass(frozen=True)
class EachBug:
    """Rules that are tried on each bug that the latest fact concerns."""

    rules: Mapping[str, Callable[[State, Bug], Decision | None]]

    def bugs(self, state: State) -> Iterable[Bug]:
        return state.concerned()


class EachAttemptedBug(EachBug):
    """Rules about attempts. Most bugs have none, and are passed over."""

    def bugs(self, state: State) -> Iterable[Bug]:
        return (state.bugs[name] for name in state.attempted if name in state.news.bugs)


RULES: tuple[Once | EachBug, ...] = (
    Once(
        {
            "retry_job": intake.retry_job,
            "read_report": intake.read_report,
            "correct_verdict": people.correct_verdict,
            "accept_patch": people.accept_patch,
            "undo_patch": people.undo_patch,
            "start_afresh": people.start_afresh,
            "close_dismissed": people.close_dismissed,
        }
    ),
    # An attempt is judged before anything else is made of its check.
    EachAttemptedBug(
        {
            "check_merged": landing.check_merged,
            "merge_conflicts": landing.merge_conflicts,
            "already_there": landing.already_there,
            "judge_round": gate.judge_round,
            "patch_landed": landing.patch_landed,
            "close_fixed": landing.close_fixed,
            "not_confirmed": landing.not_confirmed,
            "patch_undone": landing.patch_undone,
            "keep_unproven_out": landing.keep_unproven_out,
            "retry_after_save": landing.retry_after_save,
            "end_attempt": landing.end_attempt,
        }
    ),
    EachBug(
        {
            "close_fixed_too": closing.close_fixed_too,
            "close_passed_check": closing.close_passed_check,
            "close_removed": closing.close_removed,
            "close_passed_report": closing.close_passed_report,
            "close_passed_save": saves.close_passed_save,
            "reopen_bug": closing.reopen_bug,
            "follow_branch": intake.follow_branch,
            "split_bug": causes.split_bug,
            "cause_found": causes.cause_found,
            "follow_leader": causes.follow_leader,
            "cause_settles_verdict": causes.cause_settles_verdict,
        }
    ),
    Once(
        {
            "extend_bug": intake.extend_bug,
            "open_bug": intake.open_bug,
            "triage_run": intake.triage_run,
            "distrust_workspace": phases.distrust_workspace,
            "schedule_check": phases.schedule_check,
            "check_at_rest": saves.check_at_rest,
            "complete_phase": phases.complete_phase,
            "start_phase": phases.start_phase,
            "reopen_phase": phases.reopen_phase,
            "drop_job": work.drop_job,
        }
    ),
    EachBug(
        {
            "triage_again": intake.triage_again,
            "triage_exhausted": intake.triage_exhausted,
            "escalate": holds.escalate,
            "resume_bug": holds.resume_bug,
        }
    ),
    # Leases go first to clearing the person's tree, then to an attempt that has begun.
    Once({"recover_tree": work.recover_tree}),
    EachAttemptedBug({"take_back": work.take_back}),
    EachAttemptedBug(
        {
            "merge_patch": work.merge_patch,
            "rerun_focused": work.rerun_focused,
            "verify_round": work.verify_round,
            "verify_new_tests": work.verify_new_tests,
            "check_without_patch": work.check_without_patch,
            "try_in_tree": work.try_in_tree,
            "land_patch": work.land_patch,
            "confirm_in_tree": work.confirm_in_tree,
            "next_round": work.next_round,
        }
    ),
    Once({"check_save": saves.check_save, "check_phase": phases.check_phase, "search_cause": causes.search_cause}),
    EachBug({"first_round": work.first_round}),
    EachBug(
        {
            "check_in_tree": work.check_in_tree,
            "take_baseline": work.take_baseline,
            "rerun_flake": work.rerun_flake,
        }
    ),
    Once({"check_again": phases.check_again}),
)
RULES_BY_VERSION = {RULES_VERSION: RULES}


def decide(state: State) -> Decision | None:
    for group in RULES_BY_VERSION.get(state.rules_version, ()):
        if isinstance(group, Once):
            for name, rule in group.rules.items():
                if decision := rule(state):
                    return _signed(decision, name)
            continue
        for bug in group.bugs(state):
            for name, bug_rule in group.rules.items():
                if decision := bug_rule(state, bug):
                    return _signed(decision, name)
    return None


def _signed(decision: Decision, rule: str) -> Decision:
    """Put the rule's name on its decision, and tidy `because`, in which a rule may leave 0 for no event."""
    because = tuple(sorted(set(filter(None, decision.because))))
    return decision.model_copy(update={"rule": decision.rule or rule, "because": because})


def explanations() -> dict[str, str]:
    """What each rule that can sign a decision stands for, in order of precedence."""
    tables: dict[str, Mapping[str, object]] = {"judge_round": gate.GATE, "escalate": holds.HOLDS}
    found = {}
    for group in RULES:
        for name, rule in group.rules.items():
            for signature, part in tables.get(name, {name: rule}).items():
                found[signature] = " ".join((part.__doc__ or "").split())
    return found
