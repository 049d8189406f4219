"""What each kind of job is given: the decision that asked for it, and what it needs of the config and the state."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from mendloop.events.base import Frozen
from mendloop.events.v1.decisions import Change, Role
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.repair.brief import Brief
from mendloop.workers.tree.scope import Scope
from mendloop.workers.triage.request import Context, Subject


class ReadOrder(Frozen):
    kind: Literal["read"] = "read"
    paths: tuple[str, ...]
    baseline: tuple[str, ...] = ()


class TriageOrder(Frozen):
    kind: Literal["triage"] = "triage"
    blob: str
    subjects: tuple[Subject, ...]
    bugs: tuple[str | None, ...] = Field(description="For each subject, the bug that gets its verdict")
    context: Context


class TreeOrder(Frozen):
    scope: Scope
    written: tuple[str, ...] = Field(default=(), description="Files that test runs are known to write")
    first: str | None = Field(default=None, description="The snapshot that the gate judges from")
    hints: tuple[str, ...] = Field(default=(), description="The target tests")
    own: tuple[str, ...] = Field(default=(), description="Files that the agent named in earlier rounds")
    quiet_seconds: float = 0


class CheckOrder(TreeOrder):
    kind: Literal["check"] = "check"
    commands: tuple[str, ...]
    timeout_seconds: float
    ready: str | None = None
    ready_timeout_seconds: float = 30
    whole: bool = True
    baseline: dict[str, str] = Field(default_factory=dict)
    moved_before: tuple[str, ...] = ()
    edits: dict[str, tuple[str, tuple[str, ...]]] = Field(
        default_factory=dict, description="By waiting bug: its first snapshot and the files of its unaccepted edit"
    )


class RepairOrder(TreeOrder):
    kind: Literal["repair"] = "repair"
    role: Role
    agent: AgentSettings
    brief: Brief
    from_baseline: bool = Field(description="Call no agent unless the tree is still the first snapshot")


class SurveyOrder(TreeOrder):
    kind: Literal["survey"] = "survey"
    role: Role
    repair: str


class RevertOrder(TreeOrder):
    kind: Literal["revert"] = "revert"
    changes: tuple[Change, ...]


Order = Annotated[
    ReadOrder | TriageOrder | CheckOrder | RepairOrder | SurveyOrder | RevertOrder, Field(discriminator="kind")
]
ORDER: TypeAdapter[Order] = TypeAdapter(Order, config=ConfigDict(defer_build=True))
