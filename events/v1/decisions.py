"""Decisions: what the rules derived."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.envelope import Decision

CloseReason = Literal["fixed", "flaky", "external", "dismissed"]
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
]
Role = Literal["agent", "architect"]


class Change(Frozen):
    """What happened to some files between two snapshots."""

    before: str
    after: str
    files: tuple[str, ...]
    named: bool = Field(default=True, description="False: it may be a person's, so only `undo` takes it back")
    disputed: bool = Field(default=False, description="The agent left it out of its account. Once accepted, it stays")
    seq: int = Field(default=0, description="The fact that recorded it, which orders the changes of different bugs")
    without: tuple["Change", ...] = Field(default=(), description="Beneath it, and since withdrawn. They stay out")


class Request(Decision):
    """Asks for a job."""

    tries_left: int = Field(default=4, description="How often it may be asked again if its worker dies")

    @property
    def name(self) -> str:
        """Unique even where a new log has been started beside old job folders."""
        return f"{self.seq}-{self.prev[:8]}"


class TreeRequest(Request):
    """Asks for a job that holds the working tree. One runs at a time."""

    bug: str | None = None


class ReadRequested(Request):
    type: Literal["read_requested"] = "read_requested"
    seen: int
    paths: tuple[str, ...]
    arrived_at: float
    late: bool = False
    baseline: tuple[str, ...] = Field(default=(), description="Blobs of the baseline of a repair that is under way")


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


class CheckRequested(TreeRequest):
    type: Literal["check_requested"] = "check_requested"
    tries_left: int = 0
    purpose: Literal["phase", "baseline", "rerun", "focused", "verify"]
    phase: str
    commands: tuple[str, ...]
    skipped: tuple[str, ...] = Field(default=(), description="Commands that the agent named and that may not run")


class RepairRequested(TreeRequest):
    type: Literal["repair_requested"] = "repair_requested"
    tries_left: int = 0
    bug: str
    role: Role = "agent"
    round: int
    passes_needed: int = 1


class SurveyRequested(TreeRequest):
    """Finds out what an interrupted repair left in the tree. Its outcome is that repair's `repair_finished`."""

    type: Literal["survey_requested"] = "survey_requested"
    bug: str
    repair: str


class RevertRequested(TreeRequest):
    type: Literal["revert_requested"] = "revert_requested"
    bug: str
    purpose: Literal["set_aside", "put_back", "give_up", "undo"]
    changes: tuple[Change, ...]


class JobDropped(Decision):
    type: Literal["job_dropped"] = "job_dropped"
    job: int
    even_if_started: bool = True


class BugOpened(Decision):
    type: Literal["bug_opened"] = "bug_opened"
    bug: str
    blob: str
    fingerprint: str = Field(description="The bug's tests are those of this group that no other bug has")
    summary: str
    first_test: str = ""


class BugExtended(Decision):
    type: Literal["bug_extended"] = "bug_extended"
    bug: str
    blob: str
    fingerprint: str


class BugEscalated(Decision):
    type: Literal["bug_escalated"] = "bug_escalated"
    bug: str
    reason: WaitReason
    question: str


class BugResumed(Decision):
    """A waiting bug can go on, or a closed one is live again."""

    type: Literal["bug_resumed"] = "bug_resumed"
    bug: str


class BugClosed(Decision):
    type: Literal["bug_closed"] = "bug_closed"
    bug: str
    reason: CloseReason
    fixed_by: str | None = Field(default=None, description="The bug whose round fixed this one too")


class RoundJudged(Decision):
    type: Literal["round_judged"] = "round_judged"
    bug: str
    round: int
    outcome: Literal["accepted", "refused", "held", "void"] = Field(description="A void round is not spent")
    why: str
    wait: WaitReason | None = None
    disputed: Change | None = Field(default=None, description="Unnamed changes that a person must rule on")
    not_run: tuple[str, ...] = Field(default=(), description="Tests that an `accept` of this judgement lets go")


class PhaseStarted(Decision):
    type: Literal["phase_started"] = "phase_started"
    phase: str


class PhaseCompleted(Decision):
    type: Literal["phase_completed"] = "phase_completed"
    phase: str
