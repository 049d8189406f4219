"""A bug, its rounds, and the edit that they have left in the tree."""

from dataclasses import dataclass, field
from typing import Literal

from mendloop.events.model.reply import Findings
from mendloop.events.model.verdict import Assessment, Correction, Verdict
from mendloop.events.v1.decisions import Change, CloseReason, RepairRequested, RoundJudged, WaitReason
from mendloop.events.v1.facts import CheckFinished, Kind, RepairFinished, RevertFinished

BugState = Literal["open", "triaged", "repairing", "verifying", "waiting", "closed"]


@dataclass(slots=True, frozen=True)
class Hold:
    """Why a bug needs a person."""

    reason: WaitReason
    question: str
    because: int


@dataclass(slots=True)
class Round:
    request: RepairRequested
    result: RepairFinished | None = None
    interrupted: int = 0
    focused: bool = False  # the focused rerun is behind us
    passes: int = 0  # whole checks that have run on this round's edit
    check: CheckFinished | None = None  # the latest one, until the round is judged
    checked: bool = False
    skipped: tuple[str, ...] = ()  # commands that the agent named in vain
    red_runs: tuple[str, ...] = ()  # blobs of that check, for the next prompt
    findings: Findings = field(default_factory=Findings)  # the latest look at the diff
    vouched: int = 0  # seq of a person's `accept`
    judged: RoundJudged | None = None


@dataclass(slots=True)
class Edit:
    """An attempt at a bug: its baseline, and the changes that nobody has accepted yet."""

    first: str  # the snapshot before the first round
    latest: str
    baseline_seq: int
    baseline: dict[str, str]  # the blob of each command's run
    targets: list[str]  # the bug's tests that failed at baseline
    changes: list[Change] = field(default_factory=list)
    aside: Change | None = None  # the revert that took protected changes out
    waived: list[str] = field(default_factory=list)  # findings that a person has accepted
    let_go: tuple[str, ...] = ()  # tests that a person knows to be gone
    before_wait: list[str] | None = None  # the protected changes when the bug began to wait for a person

    def credit_person(self, findings: Findings) -> None:
        """A protected file that first changed while the bug waited, with no agent at work, is a person's edit."""
        if self.before_wait is not None:
            self.waived += [path for path in findings.protected if path not in self.before_wait]
        self.before_wait = None

    def files(self) -> list[str]:
        return sorted({file for change in self.changes for file in change.files})


@dataclass(slots=True)
class Bug:
    id: str
    opened: int
    opened_at: float
    phase: str
    fingerprint: str
    kind: Kind
    summary: str
    tests: list[str]
    from_log: bool = False  # it came as a plain log, which names no test
    previous: str | None = None  # the closed bug that had these tests
    returns: int = 0  # how often they have come back after a fix
    blips: int = 0  # how often they have come back soon after passing a check without one

    # The latest run in which it failed.
    failed: int = 0
    failed_at: float = 0
    blob: str = ""
    source: str = ""
    latest_fingerprint: str = ""
    total: int | None = None

    # What mendloop's own checks say. One that began before `since` says nothing.
    since: int = 0
    checked: Literal["failed", "passed", "absent"] | None = None
    checked_by: int = 0
    failed_on: str = ""  # the snapshot on which a check last saw it fail
    reruns: int = 0

    assessment: Assessment | None = None
    assessed: int = 0
    assessed_fingerprint: str = ""
    exhaustion: Assessment | None = None  # the verdict after spent rounds or recurrence
    exhaustion_asked: bool = False
    triaging: int = 0  # triage jobs whose verdict it awaits
    correction: Correction | None = None
    architect_failures: int = 0
    retriaged: bool = False
    design_patched: bool = False

    rounds: list[Round] = field(default_factory=list)
    spent: int = 0  # rounds since the budget was last renewed
    edit: Edit | None = None
    landed: list[Change] = field(default_factory=list)  # accepted changes, for `undo`
    reverts: list[RevertFinished] = field(default_factory=list)

    # What a person has said; each number is the seq of the command.
    consent: int = 0
    overruled: int = 0
    undoing: int = 0
    undone: int = 0
    dismissing: int = 0
    answers: list[tuple[str, str]] = field(default_factory=list)

    stop: Hold | None = None  # stands until a person rules on this bug
    shelved: Hold | None = None  # stands until then, or until a `run` that may call the agent
    waiting: Hold | None = None
    closed: CloseReason | None = None
    closed_at: float = 0
    proven_at: float = 0  # when the check that closed it began
    fixed_by: str | None = None

    @property
    def round(self) -> Round | None:
        """The round that is under way."""
        return self.rounds[-1] if self.rounds and not self.rounds[-1].judged else None

    @property
    def verdict(self) -> Verdict | None:
        assessment = self.exhaustion or self.assessment
        return assessment.verdict if assessment else None

    @property
    def is_flake(self) -> bool:
        return bool(self.assessment and self.assessment.verdict.category == "infra_flake" and not self.overruled)

    @property
    def contested(self) -> bool:
        return bool(self.stop and self.stop.reason == "contested")

    @property
    def unaccepted(self) -> bool:
        """Whether the tree may hold changes for this bug that nobody has accepted."""
        return bool(self.edit and (self.edit.changes or self.round or self.contested))

    @property
    def spent_rounds(self) -> list[Round]:
        """The repair agent's rounds, without those that it was not available for."""
        return [r for r in self.rounds if r.request.role == "agent" and not (r.judged and r.judged.outcome == "void")]

    @property
    def rounds_used(self) -> int:
        return len(self.spent_rounds)

    @property
    def state(self) -> BugState:
        if self.closed:
            return "closed"
        if self.waiting:
            return "waiting"
        if self.round:
            return "verifying" if self.round.result else "repairing"
        return "triaged" if self.assessment else "open"
