"""Facts: what was observed."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.cause import Cause
from mendloop.events.model.envelope import Fact
from mendloop.events.model.experiment import Experiment
from mendloop.events.model.policy import Policy
from mendloop.events.model.reply import Reply
from mendloop.events.model.snapshot import Change, Patch, Proof, Snapshot
from mendloop.events.model.verdict import Assessment, Correction

Actor = Literal["person", "agent"]
"""Who gave a command. Hooks and MCP count as an agent, and the shell and the HTTP API as a person."""
Kind = Literal["test", "collection", "command"]
"""What failed: a test, the loading of a file or suite, or a command that names no tests."""
BugAction = Literal["fix", "answer", "correct", "accept", "dismiss", "undo", "cancel", "revert", "intended"]
Action = BugAction | Literal["commit", "explain", "pause", "resume", "run", "end_run"]


class Group(Frozen):
    """Failures of one run with one likely cause."""

    fingerprint: str
    kind: Kind = "test"
    summary: str
    tests: tuple[str, ...]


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

    @property
    def unnamed_total(self) -> int | None:
        """How many tests ran, if the report gives only that number and does not name those that passed."""
        return None if self.names_passes else self.total or None


class LogUpgraded(Fact):
    """The first line in format 2 of a log that began in format 1. The state is carried over."""

    type: Literal["log_upgraded"] = "log_upgraded"
    branch: str = Field(default="", description="Format 1 knew no branches, so its bugs belong to this one")


class Configured(Fact):
    type: Literal["configured"] = "configured"
    policy: Policy
    rules_version: int
    digest: str = Field(default="", description="Of the whole config, so that every edit to it is an event")


class TreeSeen(Fact):
    """The person's tree is not what the log last said. It is looked at only when that could change a decision."""

    type: Literal["tree_seen"] = "tree_seen"
    tree: Snapshot
    saved: bool = Field(default=False, description="With `on_save`: files have changed that no program keeps writing")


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


class PassesFound(Fact):
    """Of the tests that the state follows, those that passed in a job's runs. It comes just before the job's outcome.

    The worker cannot say this, because bugs may open while it runs, and a list of all passes would swell the log.
    """

    type: Literal["passes_found"] = "passes_found"
    job: int
    tests: tuple[str, ...]


class Outcome(Fact):
    """The end of a job."""

    job: int = Field(default=0, description="The seq of the decision that asked for it")


class ReportRead(Outcome):
    type: Literal["report_read"] = "report_read"
    run: Observation | None = None
    refused: dict[str, str] = Field(default_factory=dict, description="The cause, by path")


class TriageFinished(Outcome):
    type: Literal["triage_finished"] = "triage_finished"
    assessments: dict[str, Assessment] = Field(default_factory=dict, description="By bug")
    triage_ref: str = ""


class Reuse(Frozen):
    """An earlier whole check of the same snapshot stands, as the tests in question ended as they did then."""

    check: int
    ran_at: float = Field(description="When the whole suite ran, in Unix time")
    tests: int = Field(default=0, description="How many were run again")


class RanTests(Outcome):
    """The end of a job that ran tests, which another host may have done."""

    host: str = Field(default="", description="The other host that ran them. Its green is never a phase's")
    passed_over: tuple[str, ...] = Field(default=(), description="Other hosts that were tried in vain, each with why")


class CheckFinished(RanTests):
    type: Literal["check_finished"] = "check_finished"
    dropped: bool = False
    tree: str = Field(default="", description="The content that was checked. The result belongs to no other")
    branch: str = ""
    runs: tuple[Observation, ...] = Field(default=(), description="One for each command")
    setup_error: str = Field(default="", description="Why the workspace could not be prepared; nothing ran")
    ready: bool = Field(default=True, description="False if the `ready` command failed; no test ran")
    environment: str = Field(default="", description="Digest of the installed packages and search paths")
    proof: Proof | None = Field(default=None, description="If one was made. Where it fails, there are no runs")
    written: tuple[str, ...] = Field(default=(), description="In a workspace: files that the tests wrote")
    moved: tuple[str, ...] = Field(default=(), description="In the person's tree: files that changed meanwhile")
    edited: tuple[str, ...] = Field(default=(), description="In the person's tree: files changed since the landing")
    broken: tuple[str, ...] = Field(default=(), description="Passed at baseline, and now fail")
    missing: tuple[str, ...] = Field(default=(), description="Passed at baseline, and now are skipped or absent")
    blind: bool = Field(default=False, description="The target tests fail alike whatever the workspace's source is")
    experiment: Experiment | None = Field(default=None, description="If the patch could single out a test's input")
    unparsed: tuple[str, ...] = Field(default=(), description="Saved files that do not parse; there are no runs then")
    reproduces: tuple[str, ...] = Field(default=(), description="New tests that show the crash without the patch")
    reused: Reuse | None = Field(default=None, description="If the runs are those of an earlier check")
    reports: dict[str, str] = Field(default_factory=dict, description="What the check left in watched folders")
    seconds: float = Field(default=0, description="Spent in the commands")

    @property
    def green(self) -> bool:
        return bool(self.runs) and not any(run.red for run in self.runs)

    def failing(self) -> set[str]:
        return {test for run in self.runs for group in run.groups for test in group.tests}


class SearchFinished(RanTests):
    type: Literal["search_finished"] = "search_finished"
    causes: tuple[Cause, ...] = Field(default=(), description="Each test is in one. There are none if it was dropped")
    seconds: float = Field(default=0, description="Spent in the commands")


class RepairFinished(Outcome):
    type: Literal["repair_finished"] = "repair_finished"
    called: bool = Field(default=True, description="False if the job was dropped, or the person had left the branch")
    setup_error: str = Field(default="", description="Why the workspace could not be prepared; nobody was called")
    reply: Reply | None = None
    problem: str = Field(default="", description="Why there is no reply")
    whole: Patch | None = Field(default=None, description="All that the agent changed since the base")
    fix: Patch | None = Field(default=None, description="The same without protected files")
    with_tests: Patch | None = Field(default=None, description="The fix and the new tests, if there are any")
    changed: tuple[str, ...] = Field(default=(), description="The files that this round changed")
    patch: str = Field(default="", description="Blob of this round's changes")
    ignored: tuple[str, ...] = Field(default=(), description="Changed, but ignored by git and so left out")
    takes_back_only: bool = Field(default=False, description="The fix does nothing but take back uncommitted lines")
    from_tree: Change | None = Field(default=None, description="What the agent says it wrote in the person's tree")
    taken_back: Change | None = Field(default=None, description="How that, or its forwarded saves, left the tree again")
    left_in_tree: tuple[Change, ...] = Field(default=(), description="What stayed, as it may hold the person's work")
    request: str = Field(default="", description="Blob of what the agent was sent")
    output: str = Field(default="", description="Blob of the end of what it printed")
    seconds: float = Field(default=0, description="Spent in the agent")


class LandFinished(Outcome):
    """At most one field is set. With none, nothing was done: the tree is the base, or on another branch."""

    type: Literal["land_finished"] = "land_finished"
    change: Change | None = Field(default=None, description="What was written")
    merged: Patch | None = Field(default=None, description="The patch on the tree as it is now; nothing was written")
    conflicts: tuple[str, ...] = ()
    already_there: bool = Field(default=False, description="The tree has all of the patch without a landing")


class RevertFinished(Outcome):
    type: Literal["revert_finished"] = "revert_finished"
    safety: str = Field(default="", description="The snapshot taken first")
    after: str = ""
    files: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = Field(default=(), description="If there are any, nothing was changed")
    left_in_tree: tuple[Change, ...] = Field(default=(), description="An interrupted job's writes that had to stay")


class JobFailed(Outcome):
    type: Literal["job_failed"] = "job_failed"
    error: str


class ClockTicked(Fact):
    """Recorded only when a deadline is due."""

    type: Literal["clock_ticked"] = "clock_ticked"


class HumanActed(Fact):
    type: Literal["human_acted"] = "human_acted"
    id: str = Field(default="", description="Names the command, so that it is taken once")
    actor: Actor = "person"
    action: Action
    bug: str | None = None
    text: str = Field(default="", max_length=20_000)
    instead: bool = Field(default=False, description="For `answer`: it replaces the last answer, to the same question")
    correction: Correction | None = None
    policy: Policy | None = Field(default=None, description="For `run`: holds until it ends")
    refused: str = Field(default="", description="Why the command could not apply; it then changes nothing")
