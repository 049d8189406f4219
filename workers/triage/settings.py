"""The [triage] table of mendloop.toml."""

from pydantic import Field

from mendloop.events.base import Section


class TriageSettings(Section):
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    flake_reruns: int = Field(default=2, ge=0, le=20)
    command: str | None = None
    model: str | None = None
    timeout_seconds: float = Field(default=120, gt=0)
