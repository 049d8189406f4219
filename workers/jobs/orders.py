"""What each kind of job is given: the decision that asked for it, and what it needs of the config and the state."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from mendloop.events.base import Frozen
from mendloop.events.model.cause import Cause
from mendloop.events.model.decisions import Role
from mendloop.events.model.facts import Kind, Reuse
from mendloop.events.model.snapshot import Change, Patch
from mendloop.events.model.state import SeenRuns
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.cause.settings import SearchSettings
from mendloop.workers.cause.taking_back import Intention
from mendloop.workers.repair.brief import Brief
from mendloop.workers.tree.scope import Scope
from mendloop.workers.triage.request import Context, Subject
from mendloop.workers.workspace.settings import WorkspaceSettings


class ReadOrder(Frozen):
    kind: Literal["read"] = "read"
    paths: tuple[str, ...]
    design: tuple[str, ...] = Field(default=(), description="Names the contracts for recorded calls")


class TriageOrder(Frozen):
    kind: Literal["triage"] = "triage"
    blob: str
    subjects: tuple[Subject, ...]
    bugs: tuple[str | None, ...] = Field(description="For each subject, the bug that gets its verdict")
    context: Context
    cause: Cause | None = Field(default=None, description="Of the first subject, if that is known")


class LeasedOrder(Frozen):
    scope: Scope
    holds_tree: bool = False
    branch: str = Field(default="", description="The bug's")
    written: tuple[str, ...] = Field(default=(), description="Files that test runs are known to write")
    quiet_seconds: float = 0


class Saved(Frozen):
    """For a check that saves brought about. It has low priority, and a half-typed file gives it no result."""

    since: str
    only_affected: bool
    known_failures: tuple[str, ...] = ()


class Crash(Frozen):
    """What an agent's new tests have to show without its fix."""

    blob: str
    fix: Patch


class Earlier(Frozen):
    """A whole check that may stand, if the snapshot and the environment are the same and these tests end alike."""

    reuse: Reuse
    snapshot: str
    environment: str
    runs: dict[str, str]
    tests: tuple[str, ...] = Field(description="Beside those that failed then")


class CheckOrder(LeasedOrder):
    kind: Literal["check"] = "check"
    commands: tuple[str, ...]
    timeout_seconds: float
    ready: str | None = None
    ready_timeout_seconds: float = 30
    settings: WorkspaceSettings = WorkspaceSettings()
    workspace: int | None = Field(description="None: the person's tree itself")
    snapshot: str | None = Field(default=None, description="None: whatever the person's tree holds")
    proven_in: str | None = Field(default=None, description="The environment for which the workspace is proven")
    keeps_reports: bool = Field(default=True, description="Whether reports from a workspace go to the watched folders")
    reload_seconds: float = 0
    whole: bool = True
    baseline: dict[str, str] = Field(default_factory=dict)
    base: str | None = Field(default=None, description="Of the patch under trial, for what the baseline leaves open")
    targets: tuple[str, ...] = ()
    patched: tuple[str, ...] = Field(default=(), description="If given, the targets are tested for blindness to these")
    suspect: Patch | None = Field(default=None, description="If given, it is tried for special cases once it passes")
    install: tuple[str, ...] = Field(default=(), description="Changed files, if the patch changes dependencies")
    landed_as: str | None = Field(default=None, description="The tree as the landing left it")
    saved: Saved | None = None
    crash: Crash | None = None
    earlier: Earlier | None = None


class Sought(Frozen):
    """A bug whose cause is searched for."""

    tests: tuple[str, ...]
    kind: Kind
    blob: str
    suspect_files: tuple[str, ...] = ()
    confirmations: int = Field(description="How often the tests have to repeat themselves with the cause, and without")


class SearchOrder(LeasedOrder):
    kind: Literal["search"] = "search"
    bugs: tuple[Sought, ...]
    commands: tuple[str, ...]
    timeout_seconds: float
    ready: str | None = None
    ready_timeout_seconds: float = 30
    settings: WorkspaceSettings = WorkspaceSettings()
    workspace: int
    budget: SearchSettings = SearchSettings()
    seen: tuple[SeenRuns, ...] = Field(default=(), description="Earlier runs on this branch, the latest first")
    proven: bool = Field(default=False, description="Whether a workspace is known to run its own source")


class RepairOrder(LeasedOrder):
    kind: Literal["repair"] = "repair"
    role: Role
    agent: AgentSettings
    brief: Brief
    settings: WorkspaceSettings
    timeout_seconds: float = Field(description="For the workspace's setup")
    workspace: int
    base: str
    start: str
    targets: tuple[str, ...]
    intentions: tuple[Intention, ...] = ()

    @property
    def forward(self) -> bool:
        return self.holds_tree


class LandOrder(LeasedOrder):
    kind: Literal["land"] = "land"
    patch: Patch
    write: Literal["never", "if_unmoved", "always"]


class RevertOrder(LeasedOrder):
    kind: Literal["revert"] = "revert"
    changes: tuple[Change, ...]
    interrupted: str = ""


Order = Annotated[
    ReadOrder | TriageOrder | CheckOrder | SearchOrder | RepairOrder | LandOrder | RevertOrder,
    Field(discriminator="kind"),
]
ORDER: TypeAdapter[Order] = TypeAdapter(Order, config=ConfigDict(defer_build=True))
