"""Telling a quota or login error from a failed repair, in an agent's own last words."""

import re

MAX_LINES = 8
MAX_LINE_CHARS = 400

# What providers and agents say about an account.
_ACCOUNT = re.compile(
    r"you(?:['’]ve| have) (?:hit|reached|exceeded|exhausted) your (?:[\w-]+ ){0,3}(?:limit|quota|capacity)"
    r"|exceeded your current quota|usage limit (?:reached|exceeded)|credit balance is too low"
    r"|insufficient[_ ](?:quota|credits)|rate_limit_error|overloaded_error|authentication_error"
    r"|incorrect api key provided|invalid x-api-key|api key not valid|oauth token (?:has )?(?:expired|been revoked)"
    r"|please run [`'\"]?(?:/login|\w+ (?:auth )?login)"
    r"|(?:litellm|openai|anthropic)\.(?:\w+\.)*(?:RateLimit|Authentication|PermissionDenied)Error",
    re.IGNORECASE,
)
# What any service might say, by topic. It counts only as the subject of a line, after labels like "API error: 429".
_LABELS = r"^\W*(?:(?:[\w.]*error|fatal|failed|api|http|llm|model|provider|status|code|\d+)\W+){0,6}"
_END = r"(?=\s*(?:$|[^\w\s]|(?:for|on|by|please|try|retry)\b))"
_TOPICS = {
    r"rate.?limit|throttl|quota|too many requests": (
        r"rate[-_ ]?limit(?:ed|error| exceeded| reached)|too many requests|resource[_ ]exhausted"
        r"|quota (?:exceeded|exhausted)|out of (?:quota|credits)"
    ),
    r"log(?:ged)?.?in\b|authenticat|unauthori[sz]ed|api.?key": (
        r"unauthori[sz]ed|not (?:logged|signed) in|(?:authentication|login) ?(?:failed|required|error|expired)"
        r"|(?:invalid|missing|no) api[-_ ]key|\w+_api_key (?:is )?(?:not set|missing)"
    ),
}
# An error that is known to come from the agent's program, not from the project, need only touch the subject.
_PROVIDER = re.compile(
    r"\b(?:40[1-48]|429|5\d\d)\b|quota|rate.?limit|usage limit|hit your|credit|billing|overloaded|api.?key|auth(?!or\b)"
    r"|\blog(?:ged)? ?in\b|credential|permission.?denied|connection|NotFoundError|provider not provided"
    r"|fetch failed|timed out|disconnected|cannot connect|error sending request|high demand|server.error|unavailable",
    re.IGNORECASE,
)


def provider_refused(error: str) -> bool:
    """Whether an agent's own error means that no model would serve it."""
    return bool(_PROVIDER.search(error))


def outage(last_words: str, *, prompt: str) -> str | None:
    """The line that reports a quota or login error, unless the prompt shows that it may be about the bug."""
    bug = prompt.partition("## Round ")[0].casefold()  # an earlier round may have ended in this same outage
    phrases = [phrase for topic, phrase in _TOPICS.items() if not re.search(topic, bug)]
    lines = [line.strip()[:MAX_LINE_CHARS] for line in last_words.splitlines() if line.strip()]
    for line in reversed(lines[-MAX_LINES:]):
        if (found := _ACCOUNT.search(line)) and found[0].casefold() not in bug:
            return line
        if any(re.search(f"{_LABELS}(?:{phrase}){_END}", line, re.IGNORECASE) for phrase in phrases):
            return line
    return None
