"""Facts: what was observed."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.envelope import Fact
from mendloop.events.model.policy import Policy
from mendloop.events.model.reply import Findings, Reply
from mendloop.events.model.verdict import Assessment, Correction

Kind = Literal["test", "collection", "command"]
Action = Literal["fix", "answer", "correct", "accept", "dismiss", "undo", "cancel", "pause", "resume", "run", "end_run"]


class Group(Frozen):
    """Failures of one run with one likely cause."""

    fingerprint: str
    kind: Kind = "test"
    summary: str
    tests: tuple[str, ...]
    covered: bool = Field(default=False, description="Seen during a repair, in tests that its check will run again")


class Observation(Frozen):
    """One run, as far as the rules need it. The rest is in the blob."""

    blob: str
    source: str = Field(description="The report's path, or the command of a check")
    folder: str | None = Field(default=None, description="The run folder, for a result.json")
    format: str = ""
    red: bool
    total: int = 0
    failed: int = 0
    names_passes: bool = True
    groups: tuple[Group, ...] = ()
    flaky: tuple[str, ...] = ()


class Configured(Fact):
    type: Literal["configured"] = "configured"
    policy: Policy
    rules_version: int
    digest: str = Field(default="", description="Of the whole config, so that every edit to it is an event")


class ReportSeen(Fact):
    type: Literal["report_seen"] = "report_seen"
    files: dict[str, str] = Field(description="Size and modification time, by path")
    folder: str | None = Field(default=None, description="The run folder, for a result.json")
    arrived_at: float = Field(default=0, description="When the newest file was put in place, in Unix time")
    late: bool = Field(default=False, description="Only the trace or the log of a known run is new")


class ReportsGone(Fact):
    """These files no longer exist, so they need not be remembered."""

    type: Literal["reports_gone"] = "reports_gone"
    paths: tuple[str, ...]


class Outcome(Fact):
    """The end of a job."""

    job: int = Field(default=0, description="The seq of the decision that asked for it")


class ReportRead(Outcome):
    type: Literal["report_read"] = "report_read"
    run: Observation | None = None
    refused: dict[str, str] = Field(default_factory=dict, description="The cause, by path")
    passed: tuple[str, ...] = Field(default=(), description="Of the tests that the state follows, those that passed")


class TriageFinished(Outcome):
    type: Literal["triage_finished"] = "triage_finished"
    assessments: dict[str, Assessment] = Field(default_factory=dict, description="By bug")
    triage_ref: str = ""


class CheckFinished(Outcome):
    type: Literal["check_finished"] = "check_finished"
    dropped: bool = False
    tree: str = Field(default="", description="The snapshot that was checked")
    runs: tuple[Observation, ...] = Field(default=(), description="One for each command")
    passed: tuple[str, ...] = Field(default=(), description="Of the tests that the state follows, those that passed")
    moved: tuple[str, ...] = Field(default=(), description="Files that changed meanwhile, which voids the check")
    written: tuple[str, ...] = Field(default=(), description="Files found to be written by the tests themselves")
    broken: tuple[str, ...] = Field(default=(), description="Passed at baseline, and now fail")
    missing: tuple[str, ...] = Field(default=(), description="Passed at baseline, and now are skipped or absent")
    findings: Findings = Field(default=Findings(), description="In the diff from before the bug's first round")
    edits_gone: tuple[str, ...] = Field(default=(), description="Bugs whose unaccepted edit someone has removed")
    reports: dict[str, str] = Field(default_factory=dict, description="What the check wrote into watched folders")
    seconds: float = Field(default=0, description="Spent in the commands")

    @property
    def green(self) -> bool:
        return bool(self.runs) and not any(run.red for run in self.runs)

    def failing(self) -> set[str]:
        return {test for run in self.runs for group in run.groups for test in group.tests}


class RepairFinished(Outcome):
    type: Literal["repair_finished"] = "repair_finished"
    called: bool = Field(default=True, description="False if the job was dropped or the tree had left the baseline")
    before: str = ""
    after: str = ""
    changed: tuple[str, ...] = Field(default=(), description="The real diff of this round")
    named: tuple[str, ...] = Field(default=(), description="The part of it that the agent owned up to")
    reply: Reply | None = None
    problem: str = Field(default="", description="Why there is no reply")
    findings: Findings = Field(default=Findings(), description="In the diff from before the bug's first round")
    vanished: tuple[str, ...] = Field(default=(), description="Files whose uncommitted work disappeared")
    total_patch: str = Field(default="", description="Blob of all rounds' changes together; empty if there are none")
    patch: str = Field(default="", description="Blob of this round's changes")
    request: str = Field(default="", description="Blob of what the agent was sent")
    output: str = Field(default="", description="Blob of the end of what it printed")
    seconds: float = Field(default=0, description="Spent in the agent")


class RevertFinished(Outcome):
    type: Literal["revert_finished"] = "revert_finished"
    safety: str = Field(default="", description="The snapshot taken first")
    after: str = ""
    files: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = Field(default=(), description="If there are any, nothing was changed")
    patch: str = Field(default="", description="Blob of what was taken out")


class JobFailed(Outcome):
    type: Literal["job_failed"] = "job_failed"
    error: str


class ClockTicked(Fact):
    """Recorded only when a deadline is due."""

    type: Literal["clock_ticked"] = "clock_ticked"


class HumanActed(Fact):
    type: Literal["human_acted"] = "human_acted"
    id: str = Field(default="", description="Names the command, so that it is taken once")
    action: Action
    bug: str | None = None
    text: str = Field(default="", max_length=20_000)
    correction: Correction | None = None
    policy: Policy | None = Field(default=None, description="For `run`: holds until it ends")
    refused: str = Field(default="", description="Why the command could not apply; it then changes nothing")
