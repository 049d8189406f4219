"""The rules: everything that mendloop will ever do, in order of precedence.

`decide` returns the decision of the first rule that has one. The controller appends it, evolves the state and
asks again, until there is none; only then is the next fact recorded. Each rule's docstring is what `mendloop why`
prints for it.

Any change to what a rule decides needs a new RULES_VERSION: the golden logs fail otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mendloop.events.model.envelope import Decision
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.rules import closing, gate, holds, intake, phases, work
from mendloop.events.v1.state import State

RULES_VERSION = 1

Rule = Callable[[State], Decision | None]
BugRule = Callable[[State, Bug], Decision | None]


@dataclass(frozen=True)
class EachBug:
    """Rules that are tried on each bug that the latest fact concerns."""

    rules: tuple[BugRule, ...]


RULES: tuple[Rule | EachBug, ...] = (
    intake.retry_job,
    intake.read_report,
    # A round is judged before anything else is made of its check.
    EachBug((gate.judge_round,)),
    EachBug(
        (
            closing.close_fixed,
            closing.close_fixed_too,
            closing.close_passed_check,
            closing.close_removed,
            closing.close_passed_report,
            closing.close_dismissed,
            closing.reopen_bug,
        )
    ),
    intake.extend_bug,
    intake.open_bug,
    intake.triage_run,
    phases.complete_phase,
    phases.start_phase,
    phases.reopen_phase,
    work.drop_job,
    EachBug((intake.triage_again, intake.triage_exhausted, holds.escalate, holds.resume_bug)),
    # The tree serves one job at a time, and an attempt that has begun comes first.
    EachBug((work.survey_tree, work.set_aside, work.put_back, work.rerun_focused, work.verify_round)),
    EachBug((work.undo_edits, work.give_up, work.next_round)),
    phases.check_phase,
    EachBug((work.first_round, work.take_baseline, work.rerun_flake)),
)


def decide(state: State) -> Decision | None:
    if not state.rules_version:
        return None
    for entry in RULES:
        if isinstance(entry, EachBug):
            for bug in state.stirred():
                for rule in entry.rules:
                    if decision := rule(state, bug):
                        return _signed(decision, rule.__name__)
        elif decision := entry(state):
            return _signed(decision, entry.__name__)
    return None


def _signed(decision: Decision, rule: str) -> Decision:
    because = tuple(sorted(set(filter(None, decision.because))))
    return decision.model_copy(update={"rule": decision.rule or rule, "because": because})


def explanations() -> dict[str, str]:
    """What each rule that can sign a decision stands for, in order of precedence."""
    tables: dict[object, tuple[Callable[..., object], ...]] = {gate.judge_round: gate.GATE, holds.escalate: holds.HOLDS}
    rules = (rule for entry in RULES for rule in (entry.rules if isinstance(entry, EachBug) else (entry,)))
    return {
        part.__name__: " ".join((part.__doc__ or "").split()) for rule in rules for part in tables.get(rule, (rule,))
    }
