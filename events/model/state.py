"""Everything that replaying the log yields. Only `evolve` changes it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field

from mendloop.events.model.attempt import Attempt, Check
from mendloop.events.model.bug import Bug
from mendloop.events.model.cause import Cause
from mendloop.events.model.decisions import (
    CheckRequested,
    Failure,
    JobDropped,
    LandRequested,
    ReadRequested,
    RepairRequested,
    RevertRequested,
    SearchRequested,
    TriageRequested,
)
from mendloop.events.model.envelope import EPOCH
from mendloop.events.model.facts import (
    Group,
    HumanActed,
    Kind,
    LandFinished,
    Observation,
    PassesFound,
    ReportSeen,
)
from mendloop.events.model.judgement import AgentSeen
from mendloop.events.model.policy import Phase, Policy
from mendloop.events.model.snapshot import Proof, Snapshot
from mendloop.events.model.transitions import PhaseStage

LeasedJob = CheckRequested | SearchRequested | RepairRequested | LandRequested | RevertRequested
Job = Annotated[ReadRequested | TriageRequested | LeasedJob, Field(discriminator="type")]


@dataclass(slots=True, frozen=True)
class Target:
    """A test that the state wants to hear of when it passes, with what is needed to recognise that in a run."""

    test: str
    kind: Kind = "test"
    total: int | None = None
    source: str = ""


@dataclass(slots=True)
class History:
    """A test's latest outcomes, oldest first: F for a failure, P for a pass."""

    target: Target
    outcomes: str = ""
    unsteady: bool = False  # it has been seen to fail and to pass on the same code


@dataclass(slots=True)
class PhaseRecord:
    stage: PhaseStage = "pending"
    commands: tuple[str, ...] = ()  # that it passed
    snapshot: str = ""  # on which it passed


@dataclass(slots=True)
class Trouble:
    """Leased jobs in a row that gave no result."""

    count: int = 0
    cause: str = ""
    seq: int = 0
    in_setup: bool = False


@dataclass(slots=True)
class Saves:
    """With `on_save`: the person's latest save, and how far its tests have come."""

    seq: int = 0  # of the latest
    tested: str = ""  # the last snapshot of the person's on which tests have run
    tested_at: int = 0  # seq of the latest run that a save began
    unparsed: tuple[str, ...] = ()  # saved files that have a syntax error


@dataclass(slots=True)
class Sighting:
    """A run that the latest fact brought."""

    run: Observation
    branch: str
    arrived_at: float | None  # None for mendloop's own checks
    late: bool = False  # the run is known, and only its trace or log is new
    trusted: bool = True  # False if the tree may have held a patch that does not count yet
    triaged: bool = False


@dataclass(slots=True, frozen=True)
class SeenRuns:
    """Runs of the person's code, which tell a search where a test last passed."""

    seq: int
    snapshot: str
    branch: str
    blobs: tuple[str, ...]
    head: str  # as far as it is known
    by_check: bool
    commands: tuple[str, ...] = ()  # of a check


@dataclass(slots=True)
class News:
    """What the latest fact brought. The rules deal with all of it before the next fact is recorded."""

    seq: int = 0
    bugs: dict[str, None] = field(default_factory=dict)  # the only bugs that the rules need to look at
    seen: ReportSeen | None = None
    sightings: list[Sighting] = field(default_factory=list)
    passed: tuple[str, ...] = ()
    command: HumanActed | None = None
    commands_changed: bool = False
    tree_changed: bool = False
    ended: Job | None = None  # the job whose outcome it is
    failed_job: Job | None = None  # until it is asked for again
    error: str = ""
    check: Check | None = None  # if it was a whole one of the person's code
    save: Check | None = None  # if it was of the tests that the latest save affects
    earlier_check: Check | None = None  # of the same snapshot
    causes: dict[str, Cause] = field(default_factory=dict)  # by test
    landing: LandFinished | None = None
    closed: list[str] = field(default_factory=list)


@dataclass(slots=True)
class State:
    seq: int = 0
    at: datetime = EPOCH
    news: News = field(default_factory=News)
    reviewed_at: float = 0  # when the rules last looked at every live bug

    rules_version: int = 0
    config_digest: str = ""
    configured: Policy = field(default_factory=Policy)
    run: Policy | None = None  # while `mendloop run` lasts
    paused: int = 0  # seq of the `pause` that is in force, or 0
    commands: list[str] = field(default_factory=list)  # ids of people's latest commands
    retry_asked: int = 0  # seq of the latest `resume` or change of config
    repairs_asked: int = 0  # seq of the latest `run` that may call the agent
    guests: dict[str, AgentSeen] = field(default_factory=dict)  # the person's own agents, by conversation

    tree: Snapshot = field(default_factory=Snapshot)  # the person's, as last seen
    saves: Saves = field(default_factory=Saves)
    written_at: int = 0  # seq of mendloop's latest write there
    unproven_until: float = 0  # when an unproven edit last left it
    # Jobs that died while they held the tree, and whose writes have yet to be taken back.
    interrupted: list[RepairRequested | LandRequested] = field(default_factory=list)
    written: list[str] = field(default_factory=list)  # files that test runs write

    proof: Proof | None = None
    proof_seq: int = 0
    environment: str = ""
    workspace_distrusted: bool = False

    phase: str = ""
    phases: dict[str, PhaseRecord] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)  # the latest whole check of each recent snapshot
    check_scheduled: int = 0  # a seq, as is the next; a check is due while this is the later one
    check_started: int = 0
    overtaken_checks: int = 0  # checks in a row during which the person's tree changed
    trouble: Trouble = field(default_factory=Trouble)
    green_tree: str | None = None
    green_runs: list[SeenRuns] = field(default_factory=list)  # the latest, oldest first
    red_runs: list[SeenRuns] = field(default_factory=list)

    jobs: dict[int, Job] = field(default_factory=dict)  # the pending ones, by the seq of their request
    reads: int = 0  # how many of them read a report
    leases: dict[int, Annotated[LeasedJob, Field(discriminator="type")]] = field(default_factory=dict)
    dropped: dict[int, JobDropped] = field(default_factory=dict)
    passes: PassesFound | None = None  # for the outcome that comes next

    bugs: dict[str, Bug] = field(default_factory=dict)
    live: dict[str, None] = field(default_factory=dict)  # the bugs that are not closed, as an ordered set
    attempted: dict[str, None] = field(default_factory=dict)  # bugs whose attempts may still need a decision
    by_test: dict[str, str] = field(default_factory=dict)  # the latest bug of each test
    by_fingerprint: dict[str, str] = field(default_factory=dict)
    by_cause: dict[str, str] = field(default_factory=dict)  # by key, the bug that leads the others
    intended: list[str] = field(default_factory=list)  # the latest bugs whose cause a person meant
    corrected: dict[str, str] = field(default_factory=dict)  # by fingerprint, the bug that a person corrected
    muted: dict[str, str] = field(default_factory=dict)  # tests of dismissed bugs, until they pass
    failed_as: dict[str, Target] = field(default_factory=dict)  # one bug's tests may be of several kinds and commands
    history: dict[str, History] = field(default_factory=dict)

    seen: dict[str, str] = field(default_factory=dict)  # size and modification time of each known report, by path
    calls: list[float] = field(default_factory=list)  # when agents were last called
    costs: list[tuple[float, float]] = field(default_factory=list)  # (when, dollars)

    @property
    def now(self) -> float:
        return self.at.timestamp()

    def since(self, moment: float) -> float:
        """Seconds from a moment to now. It is never negative, so setting the clock back does not prolong a wait."""
        return abs(self.now - moment)

    @property
    def policy(self) -> Policy:
        return self.run or self.configured

    @property
    def active_phase(self) -> Phase:
        plan = self.policy.plan
        return next((phase for phase in plan if phase.id == self.phase), plan[-1])

    @property
    def check_commands(self) -> tuple[str, ...]:
        return self.policy.commands(self.active_phase.id)

    @property
    def check(self) -> Check | None:
        """The latest check of the person's tree as it stands."""
        return self.checks.get(self.tree.content)

    @property
    def check_is_due(self) -> bool:
        """A one-off command leaves the phase's check to the next `run` or daemon."""
        return self.check_scheduled > self.check_started and self.policy.attended and bool(self.check_commands)

    def is_completed(self, phase: str) -> bool:
        """The last phase's check includes all the others, and holds only for the snapshot that passed it."""
        record, policy = self.phases.get(phase), self.policy
        if not record or record.stage != "completed" or record.commands != policy.commands(phase):
            return False
        return phase != policy.plan[-1].id or record.snapshot == self.tree.content

    @property
    def is_green(self) -> bool:
        return all(self.is_completed(phase.id) for phase in self.policy.plan)

    def concerned(self) -> Iterator[Bug]:
        return (self.bugs[name] for name in self.news.bugs)

    def live_here(self) -> Iterator[Bug]:
        """The live bugs of the branch that the person is on."""
        return (bug for name in self.live if (bug := self.bugs[name]).branch == self.tree.branch)

    def unproven_in_tree(self) -> list[Attempt]:
        attempts = (attempt for name in self.attempted for attempt in self.bugs[name].attempts)
        return [attempt for attempt in attempts if attempt.is_unproven_in_tree]

    @property
    def tree_is_the_persons(self) -> bool:
        """False while it may hold an agent's edit that is not proven. No run of it then counts for anything."""
        forwarding = any(job.holds_tree and job.type == "repair_requested" for job in self.leases.values())
        return not (forwarding or self.interrupted or self.unproven_in_tree())

    def jobs_of(self, bug: Bug) -> list[LeasedJob]:
        return [job for job in self.leases.values() if job.bug == bug.id]

    def leader(self, bug: Bug) -> Bug:
        """The bug that took over this one's tests because they have the same cause, or else the bug itself."""
        while bug.same_as:
            bug = self.bugs[bug.same_as]
        return bug

    def owner(self, test: str) -> Bug | None:
        """The live bug that has this test."""
        name = self.by_test.get(test)
        return self.bugs[name] if name in self.live else None

    def failure(self, sighting: Sighting, group: Group) -> Failure:
        run = sighting.run
        return Failure(
            seq=self.news.seq,
            at=self.now,
            branch=sighting.branch,
            blob=run.blob,
            source=run.source,
            fingerprint=group.fingerprint,
            total=run.unnamed_total,
            from_log=run.format == "log",
        )

    def targets(self) -> list[Target]:
        """The tests whose passes are recorded in `passes_found`. A run's other passes stay out of the log."""
        targets = {test: history.target for test, history in self.history.items()}
        pairs = [*self.muted.items(), *((test, name) for name in self.live for test in self.bugs[name].tests)]
        for test, name in pairs:
            bug = self.bugs[name]
            targets[test] = self.failed_as.get(test) or Target(test, bug.kind, bug.failure.total, bug.failure.source)
        for name in self.attempted:
            if attempt := self.bugs[name].under_way:
                targets |= {test: Target(test) for test in attempt.reproduces}
        return list(targets.values())
