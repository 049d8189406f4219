"""Telling a quota or login error from a failed repair, in an agent's own last words."""

import re

MAX_LINES = 8
MAX_LINE_CHARS = 400

# What providers and agents say about an account. These count anywhere in a line.
_ACCOUNT = re.compile(
    r"you(?:['’]ve| have) (?:hit|reached|exceeded|exhausted) your (?:[\w-]+ ){0,3}(?:limit|quota|capacity)"
    r"|exceeded your current quota|usage limit (?:reached|exceeded)|credit balance is too low"
    r"|insufficient[_ ](?:quota|credits)|rate_limit_error|overloaded_error|authentication_error"
    r"|(?:incorrect|invalid|missing|no) (?:x-)?api[-_ ]key(?: provided| found| was|[.:]? please| ·)|api key not valid"
    r"|(?:please|to) run [`'\"]?(?:/login|\w+ (?:auth )?login)|oauth token (?:has )?(?:expired|been revoked)"
    r"|(?:litellm|openai|anthropic)\.(?:\w+\.)*(?:RateLimit|Authentication|PermissionDenied)Error",
    re.IGNORECASE,
)
# What any service might say. These count only as the subject of a line, after labels such as "API error: 429".
_SUBJECT = re.compile(
    r"^\W*(?:(?:[\w.]*error|fatal|failed|api|http|llm|model|provider|status|code|\d+)\W+){0,6}"
    r"(rate[-_ ]?limit(?:ed|error| exceeded| reached)|too many requests|resource[_ ]exhausted"
    r"|quota (?:exceeded|exhausted)|out of (?:quota|credits)|unauthori[sz]ed|not (?:logged|signed) in"
    r"|(?:authentication|login) ?(?:failed|required|error|expired)|(?:invalid|missing|no) api[-_ ]key"
    r"|\w+_api_key (?:is )?(?:not set|missing))(?=\s*(?:$|[^\w\s]|(?:for|on|by|please|try|retry)\b))",
    re.IGNORECASE,
)
# An error that is known to come from the agent's program, not from the project, needs only to name the subject.
_PROVIDER = re.compile(
    r"\b(?:40[123]|429|529)\b|quota|rate.?limit|usage limit|hit your|credit|billing|overloaded|api.?key|auth(?!or\b)"
    r"|\blog(?:ged)? ?in\b|credential|permission.?denied|connection|NotFoundError|provider not provided|no default model",
    re.IGNORECASE,
)


def provider_refused(error: str) -> bool:
    """Whether an agent's own error means that no model would serve it."""
    return bool(_PROVIDER.search(error))


def outage(last_words: str, *, prompt: str) -> str | None:
    """The line that reports a quota or login error. A phrase that the prompt holds too is about the bug instead."""
    lines = [line.strip()[:MAX_LINE_CHARS] for line in last_words.splitlines() if line.strip()]
    for line in reversed(lines[-MAX_LINES:]):
        for pattern in (_ACCOUNT, _SUBJECT):
            if (found := pattern.search(line)) and found[pattern.groups].casefold() not in prompt.casefold():
                return line
    return None
