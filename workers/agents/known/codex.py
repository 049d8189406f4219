"""Codex CLI, through `codex exec` with JSON lines."""

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job


def launch(job: Job) -> Launch:
    flags = ["--json", "--sandbox", "workspace-write", "--ephemeral", "--skip-git-repo-check"]
    return Launch(["codex", "exec", *flags, *job.options, "-"])


def read(job: Job) -> Account:
    account = Account()
    for event in job.events():
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                account.answer = text
            case {"type": "item.completed", "item": {"type": "file_change", "status": "completed", "changes": changes}}:
                account.files += [change["path"] for change in changes]
            case {"type": "turn.completed", "usage": {"input_tokens": int(sent), "output_tokens": int(received)}}:
                account.tokens += sent + received
                account.error = ""  # a dropped connection is reported as an error even when the retry works
            case {"type": "turn.failed", "error": {"message": str(text)}} | {"type": "error", "message": str(text)}:
                account.error = text
    return account


AGENT = Agent(
    "codex",
    launch,
    read,
    install="npm install -g @openai/codex",
    keys=("CODEX_API_KEY", "OPENAI_API_KEY"),
    has_login=True,
)
