"""Everything that replaying the log yields. Only `evolve` changes it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field

from mendloop.events.model.envelope import EPOCH
from mendloop.events.model.policy import Phase, Policy
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.decisions import (
    CheckRequested,
    JobDropped,
    ReadRequested,
    RepairRequested,
    RevertRequested,
    SurveyRequested,
    TriageRequested,
)
from mendloop.events.v1.facts import CheckFinished, Group, Kind, Observation, ReportSeen

TreeJob = CheckRequested | RepairRequested | SurveyRequested | RevertRequested
Job = Annotated[ReadRequested | TriageRequested | TreeJob, Field(discriminator="type")]


@dataclass(slots=True, frozen=True)
class Target:
    """A test whose passing we look for, with what is needed to tell."""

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
class Check:
    """The latest whole check, for as long as nothing is known to have changed the tree."""

    request: CheckRequested
    result: CheckFinished


@dataclass(slots=True)
class Sighting:
    """A run that the latest fact brought."""

    run: Observation
    arrived_at: float | None  # None for mendloop's own checks
    late: bool = False
    triaged: bool = False
    claimed: int = 0  # groups before this one have been dealt with


@dataclass(slots=True)
class News:
    """What the latest fact brought. The rules deal with all of it before the next fact is recorded."""

    seq: int = 0
    bugs: dict[str, None] = field(default_factory=dict)  # the only bugs that the rules need to look at
    seen: ReportSeen | None = None
    sightings: list[Sighting] = field(default_factory=list)
    passed: tuple[str, ...] = ()  # in a watched report
    failed_job: Job | None = None
    accepted: str | None = None  # the bug whose round was accepted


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
    paused: int = 0
    commands: list[str] = field(default_factory=list)  # ids of people's latest commands

    phase: str = ""
    completed: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the commands that each one passed
    check: Check | None = None
    doubt: int = 0  # seq of what calls for a new check of the phase
    trouble: int = 0  # checks in a row that gave no result
    trouble_cause: str = ""
    moved: tuple[str, ...] = ()
    written: list[str] = field(default_factory=list)
    accepted: int = 0  # seq of the check on which a round was last accepted
    green_tree: str | None = None

    jobs: dict[int, Job] = field(default_factory=dict)
    reads: int = 0
    tree_job: int = 0
    dropped: JobDropped | None = None

    bugs: dict[str, Bug] = field(default_factory=dict)
    live: dict[str, None] = field(default_factory=dict)
    editing: dict[str, None] = field(default_factory=dict)  # bugs with an Edit
    by_test: dict[str, str] = field(default_factory=dict)  # the latest bug of each test
    by_fingerprint: dict[str, str] = field(default_factory=dict)
    corrected: dict[str, str] = field(default_factory=dict)  # by fingerprint, the bug that a person corrected
    muted: dict[str, str] = field(default_factory=dict)  # tests of dismissed bugs, until they pass
    history: dict[str, History] = field(default_factory=dict)

    seen: dict[str, str] = field(default_factory=dict)
    calls: list[float] = field(default_factory=list)  # when agents were called in the last hour
    costs: list[tuple[float, float]] = field(default_factory=list)  # (when, dollars) in the last day

    @property
    def now(self) -> float:
        return self.at.timestamp()

    def since(self, moment: float) -> float:
        """Seconds from a moment to now. A clock that was set back makes nothing wait for the gap."""
        return abs(self.now - moment)

    @property
    def policy(self) -> Policy:
        return self.run or self.configured

    @property
    def active_phase(self) -> Phase:
        plan = self.policy.plan
        return next((phase for phase in plan if phase.id == self.phase), plan[-1])

    def is_completed(self, phase: str) -> bool:
        return phase in self.completed and self.completed[phase] == self.policy.commands(phase)

    @property
    def fresh_check(self) -> Check | None:
        """The check that the latest fact brought, if the tree holds no unaccepted edit."""
        return self.check if self.check and self.check.result.seq == self.news.seq and not self.unaccepted() else None

    @property
    def check_is_due(self) -> bool:
        """A one-off command leaves the phase's check to the next `run` or daemon."""
        return bool(self.doubt and self.policy.attended and self.policy.commands(self.active_phase.id))

    def stirred(self) -> Iterator[Bug]:
        return (self.bugs[name] for name in self.news.bugs)

    def unaccepted(self) -> list[Bug]:
        return [bug for name in self.editing if (bug := self.bugs[name]).unaccepted]

    def is_in_question(self, path: str) -> bool:
        """Whether an unaccepted edit has changed this protected file."""
        return any(path in bug.rounds[-1].findings.protected for bug in self.unaccepted())

    def owner(self, test: str) -> Bug | None:
        """The live bug that has this test."""
        name = self.by_test.get(test)
        return self.bugs[name] if name in self.live else None

    def unclaimed(self, sighting: Sighting, group: Group) -> list[str]:
        """The group's tests whose failure is news: not a live bug's, not dismissed, not older than their cure."""
        tests = []
        for test in group.tests:
            if (name := self.by_test.get(test)) and name in self.bugs:
                bug = self.bugs[name]
                dismissed = test in self.muted and group.fingerprint in (bug.fingerprint, bug.latest_fingerprint)
                outdated = sighting.arrived_at is not None and sighting.arrived_at < bug.proven_at <= self.now
                if not bug.closed or dismissed or outdated:
                    continue
            tests.append(test)
        return tests

    def targets(self) -> list[Target]:
        """The tests whose passing would be news. A run's other passes stay out of the log."""
        targets = {test: history.target for test, history in self.history.items()}
        pairs = [*self.muted.items(), *((test, name) for name in self.live for test in self.bugs[name].tests)]
        for test, name in pairs:
            bug = self.bugs[name]
            targets[test] = Target(test, bug.kind, bug.total, bug.source)
        return list(targets.values())
