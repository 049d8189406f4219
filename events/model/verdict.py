"""What triage says about a bug, and what it is told about earlier ones."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen

Category = Literal["infra_flake", "spec_ambiguous", "contract_mismatch", "impl_bug"]


class DesignPatch(Frozen):
    target_section: str
    op: str = "update_contract"
    text: str


class Verdict(Frozen):
    """The content of triage.json."""

    run_id: str = ""
    root_cause: str
    category: Category
    affected_units: tuple[str, ...] = ()
    confidence: float = Field(ge=0, le=1)
    proposed_sdd_patch: DesignPatch | None = None
    evidence: tuple[str, ...] = Field(description='`path: quote`, `path:line: quote` or `path: no match for "text"`')
    l3_question: str | None = Field(
        default=None, description="A question, then each option on its own line as `A) ...`"
    )
    failure_class: str = ""
    suspect_files: tuple[str, ...] = ()
    design_settles: bool = Field(
        default=True, description="For contract_mismatch: the design already says which side is right"
    )


class Correction(Frozen):
    """A person's ruling on a verdict. It holds for the next failure with the same fingerprint."""

    category: Category
    affected_units: tuple[str, ...] = ()
    note: str = ""


class PastBug(Frozen):
    """An earlier bug, as memory for triage and for the repair prompt."""

    id: str
    fingerprint: str = ""
    summary: str = ""
    category: Category | None = None
    root_cause: str = ""
    outcome: str = ""
    fix: str = ""
    files: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    correction: Correction | None = None


class Call(Frozen):
    """One hop of the HTTP call chain behind a failure."""

    caller: str
    callee: str
    method: str
    url: str
    status: int | None = None
    error: str = ""
    first_wrong: bool = False


class Assessment(Frozen):
    """A verdict that passed the self-check, with what is needed to audit and show it."""

    verdict: Verdict
    ok: bool = Field(default=True, description="False only for the fallback verdict")
    triager: str = "built-in"
    signals: tuple[str, ...] = Field(default=(), description="The named signals that led to the verdict")
    cited: dict[str, str] = Field(default_factory=dict, description="Digest of each cited file, by path")
    unit_files: tuple[str, ...] = Field(default=(), description="Source files and contracts of the affected units")
    calls: tuple[Call, ...] = ()
    similar: tuple[PastBug, ...] = ()
    tokens_used: int = 0
