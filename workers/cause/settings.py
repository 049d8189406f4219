"""The [search] table of mendloop.toml."""

from pydantic import Field

from mendloop.events.base import Section


class SearchSettings(Section):
    runs: int = Field(default=40, ge=0, le=1000, description="Starts of the test runner in one search. 0: no search")
    seconds: float = Field(default=300, gt=0, description="For one search")
