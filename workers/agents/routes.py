"""Withholding a key must never change where a request goes, or whose login goes with it.

An agent that lacks a key does not always stop. It may send its saved login to the gateway that the key was meant for,
use another cloud account, or pick another provider. Such an agent is not started, and the person is told why.
"""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mendloop.workers.agents.environment import variables, withheld
from mendloop.workers.agents.settings import AgentSettings


@dataclass(frozen=True)
class Route:
    """A way to a model, other than the agent's login with its maker."""

    name: str
    chosen_by: tuple[str, ...]  # variables, of which one is enough
    keys: tuple[str, ...]  # in the order that the agent prefers them; * is a wildcard


AWS_KEYS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_*")
GOOGLE_KEYS = ("GOOGLE_APPLICATION_CREDENTIALS",)
PROVIDER_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY")
_CLOUDS = {
    "bedrock": Route("Amazon Bedrock", ("model",), AWS_KEYS),
    "vertex": Route("Vertex AI", ("model",), GOOGLE_KEYS),
}


def other_login(settings: AgentSettings, routes: Iterable[Route], own: Mapping[str, str] | None = None) -> str | None:
    """Why a route that is in use would get the wrong login. `own` has the variables of the agent's settings files."""
    given, hidden = {**variables(settings), **(own or {})}, withheld(settings)
    for route in routes:
        chosen_by = [name for name in route.chosen_by if given.get(name, "").lower() not in ("", "0", "false")]
        if chosen_by and (keys := _preferred_but_withheld(route, given, hidden)):
            return (
                f"the agent is set up for {route.name} by {chosen_by[0]}, but is not given {', '.join(keys)}. "
                "It could send another login there, so it is not started. List the key in repair.pass_env."
            )
    return None


def _preferred_but_withheld(route: Route, given: Mapping[str, str], hidden: set[str]) -> list[str]:
    for key in route.keys:
        if given.get(key):
            break
        if names := fnmatch.filter(hidden, key):
            return sorted(names)
    return []


def other_login_for_model(settings: AgentSettings, model: str | None) -> str | None:
    """For agents that serve many providers, and spell a model `provider/name`."""
    provider, slash, _ = (model or "").partition("/")
    keys = [re.sub(r"\W", "_", provider).upper() + "_API_KEY"] if slash else PROVIDER_KEYS
    clouds = [route for word, route in _CLOUDS.items() if word in provider]
    return other_login(settings, [*map(_gateway, keys), *clouds], {"model": provider})


def _gateway(key: str) -> Route:
    provider = key.removesuffix("_API_KEY")
    return Route("a gateway", (f"{provider}_BASE_URL", f"{provider}_API_BASE"), (key,))


def other_provider(keys: Iterable[str]) -> str | None:
    """For an agent that has been told no model, and would choose one without these keys."""
    if names := ", ".join(keys):
        return (
            f"no model is set, and without {names} the agent could choose another provider, so it is not started. "
            "Set repair.model, or list the key in repair.pass_env."
        )
    return None
