"""Codex CLI, through `codex exec` with JSON lines."""

from collections.abc import Mapping
from pathlib import Path

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.environment import variables
from mendloop.workers.agents.job import Job, json_lines
from mendloop.workers.agents.own_settings import home, read_settings
from mendloop.workers.agents.routes import AWS_KEYS, Route, other_login
from mendloop.workers.agents.settings import AgentSettings

ROUTES = (
    Route("a gateway", ("OPENAI_BASE_URL", "openai_base_url", "requires_openai_auth"), ("CODEX_API_KEY",)),
    Route("Amazon Bedrock", ("model_provider",), AWS_KEYS),
)
_SETTINGS = (
    "allow_login_shell=false",  # a profile may replace PATH, and with it the project's environment
    "features.unbounded_connection_retries=false",  # else it waits for a server until the round times out
)


def launch(job: Job) -> Launch:
    flags = ["--json", "--sandbox", "workspace-write", "--skip-git-repo-check"]
    return Launch(["codex", "exec", *flags, *(f"--config={setting}" for setting in _SETTINGS), *job.options, "-"])


def read(job: Job) -> Account:
    account, thread = Account(), ""
    for event in job.events():
        match event:
            case {"type": "thread.started", "thread_id": str(thread_id)}:
                thread = thread_id
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                account.answer = text
            case {"type": "item.completed", "item": {"type": "file_change", "status": "completed", "changes": changes}}:
                account.files += [change["path"] for change in changes]
            case {"type": "turn.completed", "usage": {"input_tokens": int(sent), "output_tokens": int(received)}}:
                account.tokens += sent + received
                account.error = ""  # a dropped connection is reported as an error even when the retry works
            case {"type": "turn.failed", "error": {"message": str(text)}} | {"type": "error", "message": str(text)}:
                account.error = text
        match event:
            case {"item": {"type": "agent_message" | "reasoning" | "command_execution" | "file_change"}}:
                account.model_answered = True
    if thread and not account.tokens:
        account.tokens = _tokens_so_far(job, thread)
    return account


def _tokens_so_far(job: Job, thread: str) -> int:
    """A turn that fails or is stopped states no usage, but the session's own record has it."""
    tokens = 0
    for record in (_folder(job.variables) / "sessions").glob(f"*/*/*/rollout-*-{thread}.jsonl"):
        for entry in json_lines(record):
            match entry:
                case {"payload": {"type": "token_count", "info": {"total_token_usage": {"total_tokens": int(total)}}}}:
                    tokens = total
    return tokens


def diversion(settings: AgentSettings, root: Path) -> str | None:
    """A provider with an `env_key` needs no care: without that key, Codex stops."""
    config = read_settings(_folder(variables(settings)) / "config.toml")
    name = str(config.get("model_provider", "openai"))
    if name == "openai":
        return other_login(settings, ROUTES, {"openai_base_url": str(config.get("openai_base_url", ""))})
    provider = config.get("model_providers", {}).get(name, {})
    own = {
        "requires_openai_auth": str(provider.get("requires_openai_auth", False)),
        "model_provider": str("bedrock" in name),
    }
    return other_login(settings, ROUTES, own)


def _folder(given: Mapping[str, str]) -> Path:
    return Path(given.get("CODEX_HOME") or home(given) / ".codex")


AGENT = Agent(
    "codex",
    launch,
    read,
    diversion,
    install="npm install -g @openai/codex",
    keys=("CODEX_API_KEY",),  # `exec` does not read OPENAI_API_KEY
    has_login=True,
)
