"""Claude Code, in print mode with JSON lines."""

import json

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job

_TOKENS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def launch(job: Job) -> Launch:
    # Rules go in as JSON because --allowedTools would split a command at its commas and brackets.
    rules = {
        "allow": [f"Bash({check})" for check in job.checks],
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
            case {"type": "assistant" | "user", "message": {"content": list(blocks)} as message}:
                if event["type"] == "assistant":
                    account.error = ""
                    usages[message.get("id")] = message.get("usage") or {}
                for block in blocks:
                    match block:
                        case {"name": "Edit" | "MultiEdit" | "Write", "id": call, "input": {"file_path": str(path)}}:
                            edits[call] = path
                        case {"name": "NotebookEdit", "id": call, "input": {"notebook_path": str(path)}}:
                            edits[call] = path
                        case {"type": "tool_result", "tool_use_id": call} if call in edits and not block.get(
                            "is_error"
                        ):
                            account.files.append(edits[call])
            case {"type": "result", "subtype": str(subtype)}:
                account.answer = event.get("result") or ""
                account.cost_usd = event.get("total_cost_usd") or 0
                usages = {"total": event.get("usage") or {}}
                if event.get("is_error") or subtype != "success":
                    account.error = account.error or account.answer or "; ".join(event.get("errors") or [subtype])
    account.tokens = sum(usage.get(kind) or 0 for usage in usages.values() for kind in _TOKENS)
    return account


AGENT = Agent(
    "claude",
    launch,
    read,
    install="npm install -g @anthropic-ai/claude-code",
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    has_login=True,
)
