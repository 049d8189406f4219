"""aider, for one message. Its chat history tells its own lines ("> ") from ours ("#### ") and the model's."""

import os
import re
from itertools import takewhile
from pathlib import Path

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.environment import variables, withheld
from mendloop.workers.agents.job import Job
from mendloop.workers.agents.own_settings import home, read_settings
from mendloop.workers.agents.routes import PROVIDER_KEYS, other_login_for_model, other_provider
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.system.text import decode

MAX_FILES = 8  # each is sent whole with every message
_TURNED_OFF = (
    "auto-commits dirty-commits gitignore detect-urls suggest-shell-commands check-update analytics "
    "show-model-warnings show-release-notes pretty fancy-input restore-chat-history"
)
# With no model set, the first of these keys that it finds chooses the provider.
_PREFERRED = ("OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
_TOKENS = re.compile(r"([\d.]+)(k?) (?:sent|received)")
_COST = re.compile(r"\$([\d.]+) session")
# An edit is a fenced block under a line that holds only the file's name.
_EDIT = re.compile(r"^(?:\S+\n)?(`{3,}).*?^\1$", re.MULTILINE | re.DOTALL)


def launch(job: Job) -> Launch:
    flags = [
        *(f"--no-{feature}" for feature in _TURNED_OFF.split()),
        "--yes-always",
        "--subtree-only" if _repository(job.root) else "--no-git",  # else it would run `git init`
        f"--message-file={job.prompt_file}",
        f"--chat-history-file={job.folder / 'chat.md'}",
        f"--input-history-file={job.folder / 'input.txt'}",
        *(f"--file={file}" for file in _files(job)),
    ]
    env = {
        "BROWSER": "true",  # --yes-always also says yes to opening web pages
        "GIT_INDEX_FILE": str(job.folder / "index"),  # it stages the files that it creates
        # Where git knows no name, it writes one into the repository's config.
        "GIT_CONFIG_PARAMETERS": "'user.name=mendloop' 'user.email=mendloop@localhost'",
    }
    return Launch(["aider", *flags, *job.options], env)


def read(job: Job) -> Account:
    account = Account()
    history = job.folder / "chat.md"
    if not history.exists():
        return account
    message: list[str] = []
    for line in decode(history.read_bytes()).splitlines():
        if line.startswith("> Applied edit to "):
            account.files.append(str(_base(job) / line.removeprefix("> Applied edit to ").strip()))
        elif line.startswith("> Tokens: "):
            account.tokens += sum(round(float(count) * (1000 if k else 1)) for count, k in _TOKENS.findall(line))
            account.answer, account.error, message = _EDIT.sub("", "\n".join(message)), "", []
        elif line.startswith("> litellm."):
            account.error = line[2:].strip()
        elif not line.startswith((">", "#### ", "# aider chat started")):
            message.append(line)
        if line.startswith(("> Tokens: ", "> Cost: ", "Cost: ")) and (cost := _COST.search(line)):
            account.cost_usd = float(cost[1])
    return account


def diversion(settings: AgentSettings, root: Path) -> str | None:
    given = variables(settings)
    configs = (read_settings(folder / ".aider.conf.yml") for folder in (root, _repository(root) or root, home(given)))
    models = (settings.chosen_model, given.get("AIDER_MODEL"), *(config.get("model") for config in configs))
    if model := next(filter(None, models), None):
        return other_login_for_model(settings, str(model))
    passed_over = takewhile(lambda key: not given.get(key), _PREFERRED)
    return other_provider(sorted(withheld(settings).intersection(passed_over))) or other_login_for_model(settings, None)


def _files(job: Job) -> list[Path]:
    targets = dict.fromkeys((job.root / target).resolve() for target in job.repair.phase_patch_targets)
    return [file for file in targets if file.is_file() and file.is_relative_to(job.root.resolve())][:MAX_FILES]


def _repository(root: Path) -> Path | None:
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)


def _base(job: Job) -> Path:
    """The folder that aider's paths start from."""
    return _repository(job.root) or Path(os.path.commonpath([file.parent for file in _files(job)] or [job.root]))


AGENT = Agent(
    "aider",
    launch,
    read,
    diversion,
    install="uv tool install --python 3.12 aider-chat",
    keys=PROVIDER_KEYS,
    litter=".aider.tags.cache.v*",
    setup_notice="No LLM model was specified and no API keys were provided",
)
