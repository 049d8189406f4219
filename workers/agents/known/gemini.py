"""Gemini CLI, headless with JSON lines."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from mendloop.workers.agents.check_script import SCRIPT
from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.environment import variables
from mendloop.workers.agents.job import Job
from mendloop.workers.agents.own_settings import home, read_settings
from mendloop.workers.agents.routes import GOOGLE_KEYS, Route, other_login
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.system.layout import HOME_NAME

ROUTES = (
    Route("Vertex AI", ("GOOGLE_GENAI_USE_VERTEXAI", "selectedType"), ("GOOGLE_API_KEY", *GOOGLE_KEYS)),
    Route("a gateway", ("GOOGLE_GEMINI_BASE_URL",), ("GEMINI_API_KEY",)),
)
_POLICY_FILE = f"{HOME_NAME}/gemini-policy.toml"  # relative, because --policy splits a path at commas
# With the lowest priority, so that a rule of the person's own wins.
_RULE = {"toolName": "run_shell_command", "commandPrefix": SCRIPT, "decision": "allow", "priority": 0}


def launch(job: Job) -> Launch:
    (job.root / _POLICY_FILE).write_text(tomlkit.dumps({"rule": [_RULE]}))
    # --policy takes the place of the person's own policies, so those are named again.
    paths = [path for settings in _settings(job.variables, job.root) for path in settings.get("policyPaths") or ()]
    policies = [f"--policy={path}" for path in (*(paths or [_folder(job.variables) / "policies"]), _POLICY_FILE)]
    flags = ["--output-format", "stream-json", "--approval-mode", "auto_edit", *policies]
    return Launch(
        ["gemini", *flags, "--prompt", "Make the repair described above.", *job.options],
        defaults={"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # it edits nothing in a folder that it does not trust
    )


def read(job: Job) -> Account:
    account = Account()
    edits: dict[str, str] = {}
    for event in job.events():
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                account.answer += text
                account.model_answered = True
            case {"type": "tool_use", "tool_id": call, "tool_name": tool, "parameters": dict(parameters)}:
                account.answer, account.model_answered = "", True
                if tool in ("replace", "write_file") and "file_path" in parameters:
                    edits[call] = parameters["file_path"]
            case {"type": "tool_result", "tool_id": call, "status": "success"} if call in edits:
                account.files.append(edits[call])
            case {"type": "result", "status": status}:
                account.tokens = event.get("stats", {}).get("total_tokens", 0)
                if status != "success":
                    account.error = event.get("error", {}).get("message", "Gemini CLI reported an error")
    return account


def diversion(settings: AgentSettings, root: Path) -> str | None:
    for own in _settings(variables(settings), root):
        match own:
            case {"security": {"auth": {"selectedType": "vertex-ai" as chosen}}}:
                return other_login(settings, ROUTES, {"selectedType": chosen})
    return other_login(settings, ROUTES)


def _folder(given: Mapping[str, str]) -> Path:
    return Path(given.get("GEMINI_CLI_HOME") or home(given)) / ".gemini"


def _settings(given: Mapping[str, str], root: Path) -> list[dict[str, Any]]:
    return [read_settings(folder / "settings.json") for folder in (_folder(given), root / ".gemini")]


AGENT = Agent(
    "gemini",
    launch,
    read,
    diversion,
    install="npm install -g @google/gemini-cli",
    keys=("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
    has_login=True,
    setup_notice="Please set an Auth method",
)
