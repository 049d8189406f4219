"""Any agent that speaks the Agent Client Protocol. `acp_client.py` talks to it, and prints its messages."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.environment import withheld
from mendloop.workers.agents.job import Job
from mendloop.workers.agents.known import generic
from mendloop.workers.agents.routes import PROVIDER_KEYS, other_provider
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.system import process


class Task(BaseModel):
    command: str
    model: str | None  # to be chosen through the protocol
    allowed_commands: list[str]


def launch(job: Job) -> Launch:
    model = None if "{model}" in (job.settings.prompt_command or "") else job.settings.model
    task = Task(command=generic.shell_command(job), model=model, allowed_commands=job.allowed_commands)
    file = job.folder / "acp.json"
    file.write_bytes(task.model_dump_json().encode())
    return Launch([*process.python_module("mendloop.workers.agents.acp_client"), str(file)])


def read(job: Job) -> Account:
    """The protocol need not name every edit, so the files are left to the real diff."""
    account = Account()
    for event in job.events():
        match event:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                _follow(account, update)
            case {"result": {"stopReason": reason} as result}:
                if reason != "end_turn":
                    account.error = f"the agent stopped early: {reason}"
                match result:
                    case {"usage": {"totalTokens": int(total)}}:
                        account.tokens = max(account.tokens, total)
            case {"type": "error", "message": str(text)}:
                account.error = text
    return account


def _follow(account: Account, update: dict[str, Any]) -> None:
    match update:
        case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
            account.answer += text
            account.model_answered = True
        case {"sessionUpdate": "tool_call"}:
            account.answer, account.model_answered = "", True
        case {"sessionUpdate": "token_usage", "usage": {"totalTokens": int(tokens)}}:
            account.tokens += tokens
        case {"sessionUpdate": "usage_update", "cost": {"amount": int(usd) | float(usd), "currency": "USD"}}:
            account.cost_usd = usd


def diversion(settings: AgentSettings, root: Path) -> str | None:
    """Some of these agents choose their provider by the keys that they find."""
    keys = () if settings.chosen_model else sorted(withheld(settings).intersection(PROVIDER_KEYS))
    return generic.diversion(settings, root) or other_provider(keys)


AGENT = Agent("", launch, read, diversion, keys=PROVIDER_KEYS)
