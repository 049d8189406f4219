"""Real coding agents from their makers' packages, each in a project of its own and pointed at a scripted model.

They run with an empty home and a clean environment, in a network namespace that has only loopback.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import tomlkit

from support import model_server
from support.programs import mendloop, private_path, run_apart, write_files, write_program

TOOLS = Path(__file__).parents[2] / ".tools"
# With LiteLLM 1.114, mini-swe-agent cannot price a call.
FROM_PYPI = {"aider": "aider-chat==0.86.2", "mini": "mini-swe-agent==2.4.6 litellm==1.81.10"}
FROM_NPM = {"codex": "@openai/codex@0.177.3", "gemini": "@google/gemini-cli@0.72.0", "opencode": "opencode-ai@1.19.5"}
BROKEN = "def total(price, count):\n    return price + count\n"
MENDED = BROKEN.replace("+", "*")
TEST = "from shop.basket import total\n\n\ndef test_total():\n    assert total(4, 3) == 12\n"
FILES = {
    "shop/basket.py": BROKEN,
    "tests/test_basket.py": TEST,
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "notes.txt": "committed\n",
}
KEY = "scripted-key"
MODELS = {"codex": "scripted", "gemini": "gemini-2.5-pro", "opencode": "scripted/small"}
OWN_SETTINGS = {
    "codex": (
        ".codex/config.toml",
        {
            "model_provider": "scripted",
            "model_providers": {
                "scripted": {
                    "name": "scripted",
                    "base_url": model_server.URL,
                    "wire_api": "responses",
                    "env_key": "OPENAI_API_KEY",
                    "request_max_retries": 0,
                    "stream_max_retries": 1,
                }
            },
            "analytics": {"enabled": False},
            "features": {"plugins": False, "apps": False},
        },
    ),
    "gemini": (
        ".gemini/settings.json",
        {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"maxAttempts": 1, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        },
    ),
    "opencode": (
        ".config/opencode/opencode.json",
        {
            "autoupdate": False,
            "provider": {
                "scripted": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": model_server.URL, "apiKey": "{env:OPENAI_API_KEY}"},
                    "models": {"small": {"cost": {"input": 1, "output": 1}}},
                }
            },
        },
    ),
}
VARIABLES = {
    "aider": {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": model_server.URL, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
    "codex": {"OPENAI_API_KEY": KEY},
    "gemini": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": model_server.ORIGIN},
    "opencode": {"OPENAI_API_KEY": KEY, "OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"},
}
VARIABLES["mini"] = VARIABLES["aider"]


def installed(agent):
    if agent in FROM_NPM:
        home = TOOLS / agent
        if not (program := home / "node_modules/.bin" / agent).exists():
            subprocess.run(["npm", "install", "--prefix", home, "--no-audit", "--silent", FROM_NPM[agent]], check=True)
        return program
    home = TOOLS / FROM_PYPI[agent].partition("==")[0]
    if not (program := home / "bin" / agent).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        uv = shutil.which("uv")
        install = [uv, "pip", "install", "--python", home] if uv else [home / "bin/pip", "install"]
        subprocess.run([*install, "--quiet", *FROM_PYPI[agent].split()], check=True)
    return program


def runs(agent, command, say="Running."):
    """The turn in which the model calls this agent's shell tool."""
    tool, name = {"codex": ("exec_command", "cmd"), "gemini": ("run_shell_command", "command")}.get(
        agent, ("bash", "command")
    )
    waits = {"yield_time_ms": 30_000} if agent == "codex" else {}
    return {"say": say, "tool": tool, "arguments": {name: command, **waits}}


def edits(agent, file, old, new, say="Editing."):
    """The turn in which the model replaces one line with this agent's editing tool."""
    if agent == "codex":
        patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch"
        return runs(agent, f"apply_patch <<'END'\n{patch}\nEND", say)
    if agent == "gemini":
        arguments = {"file_path": file, "old_string": old, "new_string": new, "instruction": say}
        return {"say": say, "tool": "replace", "arguments": arguments}
    return {"say": say, "tool": "edit", "arguments": {"filePath": file, "oldString": old, "newString": new}}


class Project:
    def __init__(self, agent, folder, files=FILES):
        self.agent, self.script, self.home = agent, folder / "script.json", folder / "home"
        self.root = write_files(folder / "project", files)
        self.path = private_path(folder / "bin", installed(agent), "node", "ip", "unshare", "redis-server")
        write_program(
            self.path / "python3", "import os, sys\nos.execv(sys.executable, [sys.executable, *sys.argv[1:]])"
        )
        (folder / "tmp").mkdir()  # Codex will not keep its helpers in a home that is under the temporary folder
        self.variables = {**VARIABLES[agent], "TMPDIR": str(folder / "tmp")}
        if agent in OWN_SETTINGS:
            self.set_up_agent()
        self.git("init")
        self.git("add", ".")
        self.git("-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-m", "start")
        (self.root / "notes.txt").write_text("not committed yet\n")
        assert self.mendloop("init").returncode == 0

    def mendloop(self, *arguments, wrapper=()):
        return mendloop(self.root, *arguments, path=self.path, env=self.variables, wrapper=wrapper)

    def run(self, command):
        return run_apart(command, self.root, self.path, self.variables)

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def git_state(self):
        return self.git("log", "--all"), self.git("ls-files", "--stage"), self.git("config", "--local", "--list")

    def changed(self):
        return {line[3:] for line in self.git("status", "--porcelain").splitlines()}

    def set_up_agent(self, **more):
        """Write the person's own settings for the agent."""
        name, settings = OWN_SETTINGS[self.agent]
        dumps = tomlkit.dumps if name.endswith(".toml") else json.dumps
        write_files(self.home, {name: dumps(settings | more)})

    def configure(self, check=None, **repair):
        """Set the model and let the key through, unless `repair` says otherwise. None leaves a key out."""
        file = self.root / "mendloop.toml"
        config = tomlkit.parse(file.read_text())
        if check:
            config["check"] = [check]
        usual = {"model": MODELS.get(self.agent, "openai/gpt-4o"), "pass_env": ["*_API_KEY"], "timeout_seconds": 240}
        config["repair"].update({key: value for key, value in (usual | repair).items() if value is not None})
        file.write_text(tomlkit.dumps(config))

    def beside_model(self, turns):
        """What to put before a command so that it runs beside a model that answers with these turns."""
        self.script.write_text(json.dumps(turns))
        return ["unshare", "--net", "--map-root-user", sys.executable, model_server.__file__, self.script]

    def repair(self, turns):
        """The bug, and the agent's first reply."""
        done = self.mendloop("run", "--mode", "repair-bridge", "--json", wrapper=self.beside_model(turns))
        assert done.stdout, done.stderr
        return json.loads(done.stdout)["bugs"][0], next(event["reply"] for event in self.events() if event.get("reply"))

    def events(self):
        return [json.loads(line) for line in (self.root / ".mendloop/events.ndjson").read_text().splitlines()]

    def requests(self):
        record = Path(f"{self.script}.requests")
        return [json.loads(line) for line in record.read_text().splitlines()] if record.exists() else []
