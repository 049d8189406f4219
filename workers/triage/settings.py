"""The [triage] table of mendloop.toml."""

from typing import Self

from pydantic import Field, model_validator

from mendloop.events.base import Section


class TriageSettings(Section):
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    flake_reruns: int = Field(default=2, ge=0, le=20)
    command: str | None = None
    model: str | None = None
    timeout_seconds: float = Field(default=120, gt=0)
    max_tokens: int = Field(default=100_000, gt=0, description="For one verdict of the model, its retry included")
    only_when_unsure: bool = Field(default=False, description="Keep a built-in verdict that reaches sure_confidence")
    sure_confidence: float = Field(default=0.7, ge=0, le=1)

    @model_validator(mode="after")
    def _one_replacement(self) -> Self:
        if self.command and self.model:
            raise ValueError("set either command or model, not both")
        return self
