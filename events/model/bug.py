"""A bug: failures with one likely cause, and all that is known and has been tried about them."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from mendloop.events.model.attempt import Attempt
from mendloop.events.model.cause import Cause
from mendloop.events.model.decisions import CloseReason, Failure, Recurrence, WaitReason
from mendloop.events.model.facts import Action, Kind
from mendloop.events.model.question import Option, Question
from mendloop.events.model.verdict import Assessment, Correction, Verdict

BugState = Literal["open", "triaged", "repairing", "verifying", "waiting", "closed"]
RENEWALS: tuple[Action, ...] = ("fix", "answer", "revert", "intended")
"""The commands with which a person starts a bug afresh."""


@dataclass(slots=True, frozen=True)
class Active:
    tag: Literal["active"] = "active"


@dataclass(slots=True, frozen=True)
class Waiting:
    reason: WaitReason
    question: str
    seq: int
    tag: Literal["waiting"] = "waiting"


@dataclass(slots=True, frozen=True)
class Closed:
    reason: CloseReason
    at: float
    proven_at: float = 0
    fixed_by: str | None = None
    same_as: str | None = None
    tag: Literal["closed"] = "closed"


Status = Annotated[Active | Waiting | Closed, Field(discriminator="tag")]


@dataclass(slots=True)
class Evidence:
    """What mendloop's own checks of the person's code say about a bug."""

    since: int = 0  # a check that began earlier is no baseline
    outcome: Literal["failed", "passed", "absent"] | None = None
    seq: int = 0  # of the check with that outcome
    snapshot: str = ""
    in_tree: bool = False
    failed_on: str = ""  # the snapshot on which a check last saw it fail
    fails_in_workspace: bool = False
    fails_on_save: bool = False
    missed_on: str = ""  # the snapshot on which a workspace last did not show it
    reruns: int = 0  # checks since its verdict, which count against `flake_reruns`


@dataclass(slots=True)
class Diagnosis:
    """What triage, or a person, has said about a bug."""

    assessment: Assessment | None = None
    seq: int = 0  # of the event that brought the assessment
    fingerprint: str = ""  # of the failure that was last put to triage
    asked_at: int = 0  # seq of the latest request for triage
    pending: int = 0  # triage jobs whose verdict it awaits
    exhaustion: Assessment | None = None  # the verdict after spent rounds or recurrence
    exhaustion_asked: bool = False
    correction: Correction | None = None


@dataclass(slots=True)
class Search:
    """The search for the change that broke a bug's tests."""

    cause: Cause | None = None
    seq: int = 0  # of the decision that named it
    running: bool = False
    count: int = 0  # searches that have ended with a cause, even an unknown one
    fingerprints: tuple[str, ...] = ()  # of the failures that it explains
    tests: int = 0  # how many the bug had then

    @property
    def key(self) -> str:
        return self.cause.key if self.cause else ""


@dataclass(slots=True, frozen=True)
class Ruling:
    """A person's command, with the wait that it answered."""

    seq: int
    action: Action
    text: str = ""
    answered: Waiting | None = None
    replaced: bool = False  # by a later answer to the same question

    @property
    def option(self) -> Option | None:
        """The lettered option that an answer picks, if any."""
        if self.action != "answer" or not self.answered:
            return None
        return Question.parse(self.answered.question).picked_by(self.text)

    @property
    def blames_environment(self) -> bool:
        return bool((option := self.option) and option.blames_environment)


@dataclass(slots=True)
class Bug:
    id: str
    opened: int  # a seq
    opened_at: float
    phase: str
    branch: str
    fingerprint: str
    kind: Kind
    summary: str
    tests: list[str]
    failure: Failure  # the latest
    recurrence: Recurrence
    status: Status = field(default_factory=Active)
    evidence: Evidence = field(default_factory=Evidence)
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    search: Search = field(default_factory=Search)
    attempts: list[Attempt] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)
    consent: Ruling | None = None  # a `fix`, `revert` or `intended` that still stands

    @property
    def waiting(self) -> Waiting | None:
        return self.status if self.status.tag == "waiting" else None

    @property
    def closed(self) -> Closed | None:
        return self.status if self.status.tag == "closed" else None

    @property
    def reason(self) -> WaitReason | CloseReason | None:
        return None if self.status.tag == "active" else self.status.reason

    @property
    def verdict(self) -> Verdict | None:
        assessment = self.diagnosis.exhaustion or self.diagnosis.assessment
        return assessment.verdict if assessment else None

    @property
    def same_as(self) -> str | None:
        return self.closed.same_as if self.closed else None

    @property
    def is_intended(self) -> bool:
        """Whether a person has said that the change which broke its tests was meant."""
        return self.latest_ruling("intended") > self.latest_ruling("revert")

    @property
    def answers(self) -> list[Ruling]:
        with_text = (ruling for ruling in self.rulings if ruling.action in ("answer", "fix", "intended"))
        return [ruling for ruling in with_text if ruling.text and not ruling.replaced]

    @property
    def last_answer(self) -> Ruling | None:
        """The answer that `answer --instead` replaces. Saying that the environment is mended does not count as one."""
        for ruling in reversed(self.answers):
            if ruling.action != "intended" and not (ruling.answered and ruling.answered.reason == "environment"):
                return ruling
        return None

    def latest_ruling(self, *actions: Action) -> int:
        """The seq of the latest such command, or 0."""
        return next((ruling.seq for ruling in reversed(self.rulings) if ruling.action in actions), 0)

    def attempt(self, seq: int | None) -> Attempt:
        for attempt in self.attempts:
            if attempt.id == seq:
                return attempt
        raise LookupError(f"{self.id} has no attempt {seq}")

    @property
    def latest(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def under_way(self) -> Attempt | None:
        """The attempt that has steps left. A landed fix has its confirmation left, unless a person starts afresh."""
        if self.closed or not (attempt := self.latest):
            return None
        if attempt.stage == "landed":
            return attempt if attempt.is_fix and attempt.moved_at > self.latest_ruling(*RENEWALS) else None
        return attempt if attempt.stage in ("editing", "checking", "proven") else None

    @property
    def landed(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.stage == "landed"]

    @property
    def rounds(self) -> list[Attempt]:
        """The repair agent's attempts, without those for which it was not called or not available."""
        return [attempt for attempt in self.attempts if attempt.by_agent and attempt.outcome != "void"]

    @property
    def state(self) -> BugState:
        if self.status.tag != "active":
            return self.status.tag
        if attempt := self.under_way:
            return "verifying" if attempt.result else "repairing"
        return "triaged" if self.diagnosis.assessment else "open"
