"""The environment that an agent starts in."""

import os
import re
from fnmatch import fnmatchcase

from mendloop.workers.agents.settings import AgentSettings

_SECRET = re.compile(r"(?:^|_)(?:(?:API)?KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(?:_|$)", re.IGNORECASE)


def withheld(settings: AgentSettings) -> set[str]:
    """An inherited key can move a subscriber onto paid use, so a named agent gets secrets only by consent."""
    secrets = set() if settings.command else set(filter(_SECRET.search, os.environ))
    allowed = {name for name in secrets if any(fnmatchcase(name, pattern) for pattern in settings.pass_env)}
    return secrets - allowed | {"MENDLOOP_REDIS_URL"}


def inherited(settings: AgentSettings) -> dict[str, str]:
    hidden = withheld(settings)
    return {name: value for name, value in os.environ.items() if name not in hidden}
