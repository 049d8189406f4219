"""What a triage is asked, and what it answers."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.verdict import Assessment, Correction, PastBug
from mendloop.workers.tree.scope import Scope
from mendloop.workers.triage.settings import TriageSettings


class Subject(Frozen):
    """One bug of a run that needs a verdict."""

    fingerprint: str
    tests: tuple[str, ...] = Field(description="Ids of this bug's failures in the run")
    is_whole: bool = False  # no other test with this fingerprint belongs to the bug
    correction: Correction | None = None
    exhausted: Literal["rounds_spent", "recurring"] | None = None
    tried: tuple[str, ...] = Field(
        default=(), description="When exhausted: what each round or earlier fix did, and its fate"
    )
    refusals: tuple[str, ...] = Field(default=(), description="Why an earlier verdict could not be used")


class Context(Frozen):
    """Everything but the run and the project's files."""

    settings: TriageSettings = TriageSettings()
    design: tuple[str, ...] = ("sdd/**",)
    phase_class: str = Field(
        default="", description="The phase's failure_class, for when nothing more specific is found"
    )
    memory: tuple[PastBug, ...] = ()
    green_snapshot: str | None = Field(default=None, description="The tree at the last green check")
    scope: Scope = Field(
        default=Scope(watch=("integration/runs", "test-results", "failures")),
        description="Says which files are outputs, and so no sign of an edit",
    )
    passthrough: dict[str, str] = Field(default_factory=dict, description="pid, call_id, company_id, resume_token")


class Triaged(Frozen):
    assessments: tuple[Assessment, ...] = Field(description="One for each subject, in order")
    triage_ref: str = Field(description="Project-relative path of the triage.json written for the first subject")
    duration_ms: int
