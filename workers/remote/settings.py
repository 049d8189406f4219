"""The [workspace.remote] table of mendloop.toml."""

from pydantic import Field

from mendloop.events.base import Section
from mendloop.events.model.policy import Strings

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"


class RemoteSettings(Section):
    name: str = Field(pattern=NAME_PATTERN, description="Workers join with `mendloop worker --for NAME`")
    parallel: int = Field(default=1, ge=1, le=32, description="Checks and searches at once on other hosts")
    files: Strings = Field(default=(), description="Ignored files that may leave this machine")
