"""The [workspace] table of mendloop.toml."""

from pydantic import Field

from mendloop.events.base import Section
from mendloop.events.model.policy import Strings
from mendloop.workers.remote.settings import RemoteSettings


class WorkspaceSettings(Section):
    setup: str | None = Field(default=None, description="Prepares a workspace; run again when the lock files change")
    parallel: int = Field(default=1, ge=1, le=32, description="Checks that may run at once")
    exclude: Strings = Field(default=(), description="Ignored files that the tests do not need, and are not copied")
    live: bool = Field(default=False, description="Run every check in your own tree, without trying a copy first")
    reload_seconds: float = Field(default=2, ge=0, description="What a live dev server needs to pick up a save")
    remote: RemoteSettings | None = None

    @property
    def parallel_on_all_hosts(self) -> int:
        return self.parallel + (self.remote.parallel if self.remote else 0)
