"""An attempt: one call of an agent on a base, and what became of its candidate."""

from dataclasses import dataclass, field

from mendloop.events.model.decisions import (
    Baseline,
    CheckRequested,
    Purpose,
    RepairRequested,
    RoundJudged,
    RoundOutcome,
    WaitReason,
)
from mendloop.events.model.facts import CheckFinished, RepairFinished, RevertFinished
from mendloop.events.model.snapshot import Change, Patch
from mendloop.events.model.transitions import Stage


@dataclass(slots=True, frozen=True)
class Hold:
    """Why a bug cannot go on."""

    reason: WaitReason
    question: str
    because: int  # seq of the event that it follows from


@dataclass(slots=True, frozen=True)
class Check:
    request: CheckRequested
    result: CheckFinished
    passed: tuple[str, ...] = ()  # of the tests that the state followed

    @property
    def in_tree(self) -> bool:
        return self.request.workspace is None

    @property
    def ran_at(self) -> float:
        """When the whole suite ran."""
        return self.result.reused.ran_at if self.result.reused else self.result.at.timestamp()

    def as_baseline(self) -> Baseline:
        return Baseline(seq=self.result.seq, runs={run.source: run.blob for run in self.result.runs})


@dataclass(slots=True)
class Attempt:
    request: RepairRequested
    live: bool  # only the person's tree can prove its patch
    baseline: Baseline | None  # None after a merge, until the new base has been checked
    stage: Stage = "editing"
    moved_at: int = 0  # seq of the latest decision about it
    why: str = ""  # what the gate said, and then what became of a proven patch
    result: RepairFinished | None = None
    patch: Patch | None = None
    checks: list[Check] = field(default_factory=list)
    skipped: tuple[str, ...] = ()  # commands that the agent suggested and that may not run
    reproduces: tuple[str, ...] = ()  # the agent's new tests that show the bug's crash without the patch
    judged: RoundJudged | None = None
    hold: Hold | None = None

    accepted_by: int | None = None  # seq of a person's `accept`
    let_go: tuple[str, ...] = ()  # tests that no longer run, which the person's `accept` has waived
    merge_first: bool = False  # it is to be merged with the person's tree before its next check
    merges: int = 0  # how often it has been merged with their later edits
    based_at: int = 0  # seq as of which its base was the person's tree

    in_tree: tuple[Change, ...] = ()  # what it has written in the person's tree
    taking_back: bool = False  # those changes are to be taken out again
    disputed: bool = False  # what is in the tree may be mixed with the person's work, so only they take it back
    reverts: list[RevertFinished] = field(default_factory=list)

    @property
    def id(self) -> int:
        return self.request.seq

    @property
    def outcome(self) -> RoundOutcome | None:
        """How the gate judged it, if it has."""
        return self.judged.outcome if self.judged else None

    @property
    def targets(self) -> tuple[str, ...]:
        """The tests that have to pass. A crash has none until the agent has written one."""
        return self.request.targets or self.reproduces

    @property
    def by_agent(self) -> bool:
        return self.request.role in ("agent", "tests")

    @property
    def is_fix(self) -> bool:
        """Whether it is to make the bug's tests pass, as against the architect's patch to the design."""
        return self.request.role != "architect"

    @property
    def is_open(self) -> bool:
        return self.stage not in ("landed", "discarded")

    @property
    def is_unproven_in_tree(self) -> bool:
        return bool(self.in_tree) and self.stage != "landed"

    def checked(self, purpose: Purpose) -> list[Check]:
        return [check for check in self.checks if check.request.purpose == purpose]
