"""The environment that an agent starts in."""

import os
import re
from fnmatch import fnmatchcase

from mendloop.workers.agents.settings import AgentSettings

_SECRET = re.compile(r"(?:(?:^|_)(?:API)?KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(?:_|$)", re.IGNORECASE)
_GIT_SETTING = re.compile(r"GIT_CONFIG_KEY_\d+")  # a setting's name; git dies if GIT_CONFIG_COUNT promises one in vain


def withheld(settings: AgentSettings) -> set[str]:
    """An inherited key can move a subscriber onto paid use, so a named agent gets secrets only by consent."""
    if settings.command:
        return set()
    return {name for name, value in os.environ.items() if value and _is_secret(name) and not _is_passed(name, settings)}


def _is_secret(name: str) -> bool:
    return bool(_SECRET.search(name)) and not _GIT_SETTING.fullmatch(name)


def _is_passed(name: str, settings: AgentSettings) -> bool:
    return name in settings.env or any(fnmatchcase(name, pattern) for pattern in settings.pass_env)


def inherited(settings: AgentSettings) -> dict[str, str]:
    hidden = withheld(settings) | {"MENDLOOP_REDIS_URL"}
    return {name: value for name, value in os.environ.items() if name not in hidden}


def variables(settings: AgentSettings) -> dict[str, str]:
    """What the agent inherits, and what the person has set for it."""
    return inherited(settings) | settings.env
