"""Claude Code, in print mode with JSON lines."""

import json
from pathlib import Path

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.environment import variables
from mendloop.workers.agents.job import Job
from mendloop.workers.agents.own_settings import home, read_settings
from mendloop.workers.agents.routes import AWS_KEYS, GOOGLE_KEYS, Route, other_login
from mendloop.workers.agents.settings import AgentSettings

ROUTES = (
    Route("Amazon Bedrock", ("CLAUDE_CODE_USE_BEDROCK",), AWS_KEYS),
    Route("Vertex AI", ("CLAUDE_CODE_USE_VERTEX",), GOOGLE_KEYS),
    Route("Microsoft Foundry", ("CLAUDE_CODE_USE_FOUNDRY",), ("ANTHROPIC_FOUNDRY_API_KEY", "AZURE_CLIENT_*")),
    Route(
        "a gateway", ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    ),
)
_MESSAGE_TOKENS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
_BARE = " (If claude is logged in, it ran in bare mode, which reads no login. Let ANTHROPIC_API_KEY through.)"


def launch(job: Job) -> Launch:
    rules = {
        "allow": [f"Bash({command})" for command in job.allowed_commands],
        "deny": [f"Bash(git {verb}:*)" for verb in ("add", "commit", "push", "stash", "reset", "checkout", "clean")],
    }
    output = ["--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    permissions = ["--permission-mode", "acceptEdits", "--settings", json.dumps({"permissions": rules})]
    return Launch(["claude", "--print", *output, *permissions, *job.options])


def read(job: Job) -> Account:
    account = Account()
    edits: dict[str, str] = {}
    usages: dict[str, dict[str, int]] = {}  # by message, which comes once for each of its blocks
    for event in job.events():
        match event:
            case {"type": "assistant", "error": str(kind), "message": {"content": [{"text": str(text)}, *_]}}:
                account.error = f"{kind}: {text}"
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass  # the program's own words, which the result repeats
            case {"type": "assistant" | "user", "message": {"content": list(blocks)} as message}:
                if event["type"] == "assistant":
                    account.error, account.model_answered = "", True
                    usages[message.get("id")] = message.get("usage") or {}
                for block in blocks:
                    match block:
                        case {"name": "Edit" | "MultiEdit" | "Write", "id": call, "input": {"file_path": str(path)}}:
                            edits[call] = path
                        case {"name": "NotebookEdit", "id": call, "input": {"notebook_path": str(path)}}:
                            edits[call] = path
                        case {"type": "tool_result", "tool_use_id": call} if call in edits:
                            if not block.get("is_error"):
                                account.files.append(edits[call])
            case {"type": "result", "subtype": str(subtype)}:
                account.answer = event.get("result") or ""
                account.cost_usd = event.get("total_cost_usd") or 0
                usages = event.get("modelUsage") or {"total": event.get("usage") or {}}  # the first has subagents too
                if event.get("is_error") or subtype != "success":
                    account.error = account.error or account.answer or "; ".join(event.get("errors") or [subtype])
    kinds = (*_MESSAGE_TOKENS, *_MODEL_TOKENS)
    account.tokens = sum(usage.get(kind) or 0 for usage in usages.values() for kind in kinds)
    if "Not logged in" in account.error:
        account.error += _BARE
    return account


def diversion(settings: AgentSettings, root: Path) -> str | None:
    given = variables(settings)
    personal = Path(given.get("CLAUDE_CONFIG_DIR") or home(given) / ".claude")
    own: dict[str, str] = {}
    for file in (personal / "settings.json", root / ".claude/settings.json", root / ".claude/settings.local.json"):
        if isinstance(env := read_settings(file).get("env"), dict):
            own |= {name: str(value) for name, value in env.items()}
    return other_login(settings, ROUTES, own)


AGENT = Agent(
    "claude",
    launch,
    read,
    diversion,
    install="npm install -g @anthropic-ai/claude-code",
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    has_login=True,
)
