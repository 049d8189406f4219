"""opencode 1.x, through `opencode run` with JSON lines."""

import json
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mendloop.workers.agents.description import Account, Agent, CannotStart, Launch
from mendloop.workers.agents.job import Job, last_line
from mendloop.workers.agents.own_settings import home, read_settings
from mendloop.workers.agents.routes import PROVIDER_KEYS, other_login_for_model
from mendloop.workers.system import process

CONFIG_SECONDS = 120
_INLINE = "OPENCODE_CONFIG_CONTENT"  # merged over its config files
_NO_MODEL = (
    "no model is set for opencode, which would then choose by the keys that it is given, "
    'or send the project to a free hosted model. Set repair.model, such as "anthropic/claude-sonnet-4-5".'
)


def launch(job: Job) -> Launch:
    config = _persons_config(job)
    name = job.settings.argument("--agent") or config.get("default_agent") or "build"
    agent = config.get("agent", {}).get(name, {})
    has_model = job.settings.chosen_model or agent.get("model") or config.get("model")
    model = [] if has_model else ["--model", _model_last_picked(job)]
    # The last rule that matches wins, and an agent's rules come after the general ones. A merge leaves a key
    # where it was, so ours are spelt with a wildcard, which makes them new keys at the end.
    permission = {
        "edit*": _edit_rules(config.get("permission", {}), agent.get("permission", {})),
        "bash*": {"*": "deny", **dict.fromkeys(job.allowed_commands, "allow")},
        "tas?": "deny",  # a subagent has rules of its own, and its tokens are not reported
    }
    inline = _persons_inline_config(job)
    inline.setdefault("agent", {}).setdefault(name, {}).setdefault("permission", {}).update(permission)
    inline.setdefault("experimental", {})["continue_loop_on_deny"] = True  # else one refused read ends the run
    flags = ["--format", "json", "--title", "mendloop repair", *model]
    return Launch(["opencode", "run", *flags, *job.options], env={_INLINE: json.dumps(inline)})


def _persons_config(job: Job) -> dict[str, Any]:
    """As opencode merges it from its many places. It may hold keys, so it is kept out of the job's folder."""
    with tempfile.TemporaryDirectory() as folder:
        printed = Path(folder, "config.json")
        ended = process.run(
            ["opencode", "debug", "config"],
            cwd=job.root,
            stdout=printed,
            stderr=job.log,
            env=job.variables,
            timeout_seconds=CONFIG_SECONDS,
            cancelled=job.cancelled,
        )
        config = read_settings(printed)
    if ended.stopped == "cancelled":
        raise job.breach("the agent was cancelled")
    if ended.code or not config:
        raise CannotStart(f"`opencode debug config` failed: {last_line(job.last_words()) or 'it printed no config'}")
    return config


def _persons_inline_config(job: Job) -> dict[str, Any]:
    try:
        return dict(json.loads(job.variables.get(_INLINE) or "{}"))
    except ValueError as error:
        raise CannotStart(f"mendloop adds its rules to {_INLINE}, which must be plain JSON: {error}") from None


def _model_last_picked(job: Job) -> str:
    """Left to itself, opencode passes over this model in silence when its key is missing."""
    state = Path(job.variables.get("XDG_STATE_HOME") or home(job.variables) / ".local/state")
    match read_settings(state / "opencode/model.json"):
        case {"recent": [{"providerID": provider, "modelID": model}, *_]}:
            return f"{provider}/{model}"
    raise CannotStart(_NO_MODEL)


def _edit_rules(*permissions: dict[str, Any]) -> dict[str, str]:
    """The person's own, in their order. Only asking before every edit is dropped, since nobody could answer."""
    rules: dict[str, str] = {}
    for permission in permissions:
        for tool, rule in permission.items():
            if fnmatchcase("edit", tool):
                for files, action in (rule if isinstance(rule, dict) else {"*": rule}).items():
                    rules.pop(files, None)
                    rules[files] = "allow" if (files, action) == ("*", "ask") else action
    return rules


def read(job: Job) -> Account:
    account = Account()
    for event in job.events():
        match event:
            case {"type": "text", "part": {"text": str(text)}}:
                account.answer, account.model_answered = text, True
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
    lambda settings, _: other_login_for_model(settings, settings.chosen_model),
    install="npm install -g opencode-ai",
    keys=PROVIDER_KEYS,
    has_login=True,
)
