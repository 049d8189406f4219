"""Decisions: what the rules derived. Each carries its effects, so that `evolve` only copies."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.cause import Cause
from mendloop.events.model.envelope import Decision
from mendloop.events.model.facts import Kind
from mendloop.events.model.policy import Land
from mendloop.events.model.snapshot import Change, Patch
from mendloop.events.model.transitions import Stage
from mendloop.events.model.verdict import Assessment

CloseReason = Literal["fixed", "flaky", "external", "dismissed", "same_cause"]
WaitReason = Literal[
    "approval",
    "ambiguous",
    "low_confidence",
    "environment",
    "unverifiable",
    "unverified",
    "rounds_spent",
    "recurring",
    "agent_blocked",
    "agent_unavailable",
    "protected_change",
    "contested",
    "suspicious_patch",
    "budget",
    "conflict",
    "other_branch",
    "in_progress",
    "your_change",
]
Role = Literal["agent", "architect", "tests", "revert"]
"""`tests`: the agent updates tests to an intended change. `revert`: nobody is called, and the cause is taken back."""
RoundOutcome = Literal["accepted", "refused", "held", "void"]
Purpose = Literal["phase", "save", "baseline", "rerun", "focused", "verify", "new_tests", "control", "confirm"]


class Request(Decision):
    """Asks for a job."""

    tries_left: int = Field(default=4, description="How often it may be asked again if its worker dies")

    @property
    def name(self) -> str:
        """Unique even where a new log has been started beside old job folders."""
        return f"{self.seq}-{self.prev[:8]}"


class LeasedRequest(Request):
    """Asks for a job that leases a workspace, the person's tree, or both, until it ends."""

    tries_left: int = 0
    bug: str | None = None
    attempt: int | None = Field(default=None, description="The seq of the repair_requested that began it")
    workspace: int | None = None
    holds_tree: bool = False


class ReadRequested(Request):
    type: Literal["read_requested"] = "read_requested"
    seen: int
    paths: tuple[str, ...]
    arrived_at: float
    late: bool = False
    branch: str = ""
    trusted: bool = Field(default=True, description="False if an unproven edit may have been in the tree")


class Case(Frozen):
    """One group of a run that is put to triage."""

    fingerprint: str
    bug: str | None = None
    record: bool = Field(default=True, description="False: the bug keeps its verdict, and this is for triage.json")
    exhausted: Literal["rounds_spent", "recurring"] | None = None


class TriageRequested(Request):
    type: Literal["triage_requested"] = "triage_requested"
    blob: str
    cases: tuple[Case, ...]


class CheckRequested(LeasedRequest):
    type: Literal["check_requested"] = "check_requested"
    purpose: Purpose
    phase: str
    commands: tuple[str, ...]
    snapshot: str | None = Field(default=None, description="None: the person's tree as it is when the job starts")
    skipped: tuple[str, ...] = Field(default=(), description="Commands that the agent named and that may not run")
    saved_since: str = Field(default="", description="If saves brought it about: the last snapshot that was tested")
    may_reuse: int | None = Field(default=None, description="A whole check that stands if named tests bear it out")


class SearchRequested(LeasedRequest):
    type: Literal["search_requested"] = "search_requested"
    bugs: tuple[str, ...]


class Baseline(Frozen):
    """A check of an attempt's base, with which its candidate's are compared."""

    seq: int
    runs: dict[str, str] = Field(description="The blob of each command's run")


class RepairRequested(LeasedRequest):
    """Begins an attempt. If it holds the tree, the agent's saves are forwarded there while it works."""

    type: Literal["repair_requested"] = "repair_requested"
    bug: str
    role: Role = "agent"
    round: int
    base: str
    start: str = Field(description="What the agent finds: the base, or the candidate of the round before")
    baseline: Baseline
    targets: tuple[str, ...] = Field(description="The bug's tests that failed at baseline")
    passes_needed: int = 1
    live: bool = Field(default=False, description="Only the person's tree can show whether the patch works")
    land: Land = "auto"
    accepted_by: int | None = Field(default=None, description="The command that asked for this very patch")


class LandRequested(LeasedRequest):
    type: Literal["land_requested"] = "land_requested"
    holds_tree: bool = True
    bug: str
    patch: Patch
    branch: str
    write: Literal["never", "if_unmoved", "always"] = Field(description="Where it does not write, it only merges")


class RevertRequested(LeasedRequest):
    type: Literal["revert_requested"] = "revert_requested"
    holds_tree: bool = True
    bug: str
    changes: tuple[Change, ...] = ()
    attempts: tuple[int, ...] = Field(default=(), description="Those that made the changes")
    interrupted: str = Field(default="", description="Instead of changes: the job whose writes are to be taken back")


class JobDropped(Decision):
    type: Literal["job_dropped"] = "job_dropped"
    job: int
    even_if_started: bool = True


class CheckScheduled(Decision):
    """The phase is to be checked as soon as there is room. Earlier results no longer complete it."""

    type: Literal["check_scheduled"] = "check_scheduled"


class WorkspaceDistrusted(Decision):
    """Until the config changes, phases are checked in the person's tree."""

    type: Literal["workspace_distrusted"] = "workspace_distrusted"
    tests: tuple[str, ...]


class Failure(Frozen):
    """A run in which a bug's tests failed."""

    seq: int
    at: float
    branch: str
    blob: str
    source: str
    fingerprint: str
    total: int | None = Field(default=None, description="The size of a run that names no passes")
    from_log: bool = False


class Recurrence(Frozen):
    previous: str | None = Field(default=None, description="The closed bug that had these tests")
    returns: int = Field(default=0, description="How often they have come back after a fix")
    flips: int = Field(default=0, description="How often they have come back soon after passing without one")


class BugOpened(Decision):
    type: Literal["bug_opened"] = "bug_opened"
    bug: str
    kind: Kind
    summary: str
    tests: tuple[str, ...]
    failure: Failure
    recurrence: Recurrence = Recurrence()
    split_from: str | None = Field(default=None, description="The bug that gives up these tests")


class BugExtended(Decision):
    type: Literal["bug_extended"] = "bug_extended"
    bug: str
    tests: tuple[str, ...]
    failure: Failure


class BugMoved(Decision):
    type: Literal["bug_moved"] = "bug_moved"
    bug: str
    branch: str


class CauseFound(Decision):
    type: Literal["cause_found"] = "cause_found"
    bug: str
    cause: Cause


class VerdictCorrected(Decision):
    type: Literal["verdict_corrected"] = "verdict_corrected"
    bug: str
    assessment: Assessment


class BugEscalated(Decision):
    type: Literal["bug_escalated"] = "bug_escalated"
    bug: str
    reason: WaitReason
    question: str
    keeps_consent: bool = Field(default=False, description="The wait ends by itself, and a person's `fix` outlasts it")


class BugResumed(Decision):
    """A waiting bug can go on, or a closed one is live again."""

    type: Literal["bug_resumed"] = "bug_resumed"
    bug: str


class BugClosed(Decision):
    type: Literal["bug_closed"] = "bug_closed"
    bug: str
    reason: CloseReason
    fixed_by: str | None = Field(default=None, description="The bug whose patch fixed this one too")
    same_as: str | None = Field(default=None, description="The bug with the same cause, which takes over its tests")
    proven_at: float = Field(default=0, description="When the check that closed it began. Older reports are outdated")
    unsteady: bool = Field(default=False, description="Its tests failed and passed on the same code")
    explained: bool = Field(default=False, description="An edit is known to have broken it, so it is not unsteady")


class AttemptDecision(Decision):
    bug: str
    attempt: int
    stage: Stage
    why: str
    wait: WaitReason | None = Field(default=None, description="With `why` as the question")
    patch: Patch | None = Field(default=None, description="The patch at stake from now on")
    take_back: bool = Field(default=False, description="What it has in the person's tree is to be taken out")


class AttemptMoved(AttemptDecision):
    type: Literal["attempt_moved"] = "attempt_moved"
    accepted: bool = Field(default=False, description="By a person, which waives the gate's findings")
    recheck: bool = Field(default=False, description="Its checks so far no longer count")
    merge_first: bool = Field(default=False, description="It is merged with the tree as it is before it is checked")
    go_live: bool = False
    disown: bool = Field(default=False, description="What it has in the person's tree is theirs from now on")


class RoundJudged(AttemptDecision):
    type: Literal["round_judged"] = "round_judged"
    round: int
    outcome: RoundOutcome = Field(description="A void round is not spent")
    not_run: tuple[str, ...] = Field(default=(), description="Tests that an `accept` of this judgement lets go")


class PhaseStarted(Decision):
    type: Literal["phase_started"] = "phase_started"
    phase: str
    check: bool = Field(default=False, description="Whether this schedules its check")


class PhaseCompleted(Decision):
    type: Literal["phase_completed"] = "phase_completed"
    phase: str
    commands: tuple[str, ...]
    snapshot: str
