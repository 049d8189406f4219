"""mini-swe-agent. It works through a shell alone, so it has no account of the files that it changed."""

import os

import orjson
import yaml

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job
from mendloop.workers.agents.routes import PROVIDER_KEYS, other_login_for_model


def launch(job: Job) -> Launch:
    # A file, because a long prompt would not fit in an argument.
    task = job.folder / "task.yaml"
    task.write_text(yaml.safe_dump({"run": {"task": job.prompt_file.read_text("utf-8")}}))
    configs = ["--config", os.environ.get("MSWEA_MINI_CONFIG_PATH", "mini.yaml"), "--config", str(task)]
    env = {
        "MSWEA_CONFIGURED": "true",  # else it starts with an interview
        "MSWEA_COST_TRACKING": "ignore_errors",  # else it refuses a model whose price it does not know
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "4",  # else a spent quota takes minutes to show
    }
    output = f"--output={job.folder / 'trajectory.json'}"
    return Launch(["mini", "--yolo", "--exit-immediately", *configs, output, *job.options], env)


def read(job: Job) -> Account:
    try:
        trajectory = orjson.loads((job.folder / "trajectory.json").read_bytes())
    except (FileNotFoundError, orjson.JSONDecodeError):  # it did not get as far as a first step, or died writing
        return Account()
    account = Account(cost_usd=trajectory["info"]["model_stats"]["instance_cost"])
    for message in trajectory["messages"]:
        match message:
            case {"extra": {"response": {"usage": {"total_tokens": int(tokens)}}}}:
                account.tokens += tokens
        match message:
            case {"role": "assistant", "content": str(text)}:
                account.answer, account.model_answered = text, True
            case {"role": "exit", "content": text, "extra": {"exit_status": "Submitted"}}:
                account.answer += f"\n{text}"
            case {"role": "exit", "content": text, "extra": {"exit_status": status}}:
                account.error = text if status in text else f"{status}: {text}"
    return account


AGENT = Agent(
    "mini",
    launch,
    read,
    lambda settings, _: other_login_for_model(settings, settings.chosen_model),
    install="uv tool install mini-swe-agent",
    keys=PROVIDER_KEYS,
    setup_notice="No default model set",
)
