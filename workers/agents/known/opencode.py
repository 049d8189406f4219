"""opencode 1.x, through `opencode run` with JSON lines."""

import json

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job


def launch(job: Job) -> Launch:
    # Its default allows every command. The last rule that matches wins.
    permissions = {"edit": "allow", "bash": {"*": "deny", **dict.fromkeys(job.checks, "allow")}}
    return Launch(
        ["opencode", "run", "--format", "json", *job.options], env={"OPENCODE_PERMISSION": json.dumps(permissions)}
    )


def read(job: Job) -> Account:
    account = Account()
    for event in job.events():
        match event:
            case {"type": "text", "part": {"text": str(text)}}:
                account.answer = text
            case {"type": "tool_use", "part": {"tool": tool, "state": {"status": "completed"} as state}}:
                match tool, state:
                    case "edit" | "multiedit" | "write", {"input": {"filePath": str(path)}}:
                        account.files.append(path)
                    case "apply_patch", {"metadata": {"files": list(files)}}:
                        account.files += [
                            file[key] for file in files for key in ("filePath", "movePath") if key in file
                        ]
            case {"type": "step_finish", "part": {"cost": cost, "tokens": dict(tokens)}}:
                account.cost_usd += cost
                account.tokens += sum(tokens.get(kind, 0) for kind in ("input", "output", "reasoning"))
                account.tokens += sum(tokens.get("cache", {}).values())
            case {"type": "error", "error": {"name": str(name)} as error}:
                account.error = f"{name}: {error.get('data', {}).get('message', 'no message')}"
    return account


AGENT = Agent(
    "opencode",
    launch,
    read,
    install="npm install -g opencode-ai",
    keys=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"),
    has_login=True,
)
