"""An agent's reply in repair-bridge/v1, and what mendloop found in the tree afterwards."""

from pydantic import ConfigDict, Field, JsonValue, StrictBool

from mendloop.events.base import Frozen

ASKS_FOR_RERUN = ("applied", "success", "fixed")


class Reply(Frozen):
    """One JSON object on the agent's stdout. Unknown fields are kept."""

    model_config = ConfigDict(extra="allow")

    status: str = Field(description="applied, success or fixed ask for a rerun; blocked asks for a person")
    summary: str
    changed_files: tuple[str, ...]
    protocol_version: str | None = None
    notes: tuple[str, ...] | None = None
    success_guess: StrictBool | None = None
    tests_run: tuple[str, ...] | None = None
    applied_patches: JsonValue = None
    skipped_files: JsonValue = None
    risk_notes: JsonValue = None
    confidence_score: float | None = None
    requires_human_review: StrictBool | None = None
    suggested_next_tests: tuple[str, ...] | None = None
    unattributed: StrictBool = Field(
        default=False, description="changed_files is the real diff, not the agent's own account"
    )
    unavailable: StrictBool = Field(
        default=False, description="A quota or login error stopped the agent; summary says which"
    )
    tokens_used: int | None = Field(default=None, ge=0, lt=2**53)
    cost_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class Trick(Frozen):
    """Added code that passes tests without being right."""

    file: str
    line: int
    kind: str
    why: str
    code: str

    @property
    def name(self) -> str:
        """The same wherever in the file the line moves to."""
        return f"{self.file}: {self.kind}: {self.code}"


class Findings(Frozen):
    """What the gate objects to in a diff."""

    protected: dict[str, str] = Field(default_factory=dict, description="Why each changed path is protected")
    tricks: tuple[Trick, ...] = ()

    def names(self, outside: tuple[str, ...] = ()) -> list[str]:
        """Of the findings in all files but these."""
        files = {path: path for path in self.protected} | {trick.name: trick.file for trick in self.tricks}
        return [name for name, file in files.items() if file not in outside]
