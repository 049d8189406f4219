"""Any shell command that takes a prompt and edits files."""

import re
import shlex
from pathlib import Path

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job
from mendloop.workers.agents.known import claude, codex, gemini
from mendloop.workers.agents.routes import other_login, other_login_for_model
from mendloop.workers.agents.settings import AgentSettings

MAX_ANSWER_LINES = 8


def shell_command(job: Job) -> str:
    values = {"prompt_file": str(job.prompt_file), "model": job.settings.model or ""}
    template = (job.settings.prompt_command or "").strip()
    command = re.sub(r"\{(prompt_file|model)\}", lambda found: shlex.quote(values[found[1]]), template)
    return f"{command} {shlex.join(job.settings.args)}".strip()


def read(job: Job) -> Account:
    """It states no tokens, so their absence shows no outage."""
    return Account(answer="\n".join(job.last_words().splitlines()[-MAX_ANSWER_LINES:]), model_answered=True)


def diversion(settings: AgentSettings, root: Path) -> str | None:
    """The command may start any of the known agents."""
    routes = (*claude.ROUTES, *codex.ROUTES, *gemini.ROUTES)
    return other_login(settings, routes) or other_login_for_model(settings, settings.chosen_model)


AGENT = Agent("", lambda job: Launch(shell_command(job)), read, diversion)
