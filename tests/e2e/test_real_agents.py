"""aider and mini-swe-agent from PyPI, against a scripted model, in a network namespace with only loopback."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import model_server
from support.programs import mendloop, private_path, write_files, write_program

pytestmark = pytest.mark.slow

TOOLS = Path(__file__).parents[2] / ".tools"
# With LiteLLM 1.114, mini-swe-agent cannot price a call.
PACKAGES = {"aider": "aider-chat==0.86.2", "mini": "mini-swe-agent==2.4.6 litellm==1.81.10"}
FILES = {
    "shop/basket.py": "def total(price, count):\n    return price + count\n",
    "tests/test_basket.py": "from shop.basket import total\n\n\ndef test_total():\n    assert total(4, 3) == 12\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "notes.txt": "committed\n",
}
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
AIDER_EDITS = """Multiply the price by the count.

shop/basket.py
```python
<<<<<<< SEARCH
    return price + count
=======
    return price * count
>>>>>>> REPLACE
```

shop/units.py
```python
<<<<<<< SEARCH
=======
CURRENCY = "EUR"
>>>>>>> REPLACE
```
"""
REPAIRS = {
    "aider": [{"say": AIDER_EDITS}],
    "mini": [
        {"say": "Editing.", "run": "sed -i 's/+/*/' shop/basket.py && echo 'CURRENCY = \"EUR\"' > shop/units.py"},
        {"say": "Multiply the price by the count.", "run": SUBMIT},
    ],
}


def installed(agent):
    home = TOOLS / PACKAGES[agent].partition("==")[0]
    if not (program := home / "bin" / agent).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        uv = shutil.which("uv")
        install = [uv, "pip", "install", "--python", home] if uv else [home / "bin/pip", "install"]
        subprocess.run([*install, "--quiet", *PACKAGES[agent].split()], check=True)
    return program


class Project:
    def __init__(self, agent, folder):
        self.agent, self.script = agent, folder / "script.json"
        self.root = write_files(folder / "project", FILES)
        self.path = private_path(folder / "bin", installed(agent), "ip", "unshare", "redis-server")
        write_program(
            self.path / "python3", "import os, sys\nos.execv(sys.executable, [sys.executable, *sys.argv[1:]])"
        )
        self.git("init")
        self.git("add", ".")
        self.git("-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-m", "start")
        (self.root / "notes.txt").write_text("not committed yet\n")
        assert mendloop(self.root, "init", path=self.path).returncode == 0

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def git_state(self):
        return self.git("log", "--all"), self.git("ls-files", "--stage"), self.git("config", "--local", "--list")

    def enable(self, key=True):
        config = self.root / "mendloop.toml"
        text = config.read_text().replace('# model = "..."', 'model = "openai/gpt-4o"')
        config.write_text(text.replace("# pass_env", "pass_env") if key else text)

    def run(self, turns):
        """The bug, and the agent's first reply."""
        self.script.write_text(json.dumps(turns))
        isolate = ["unshare", "--net", "--map-root-user", sys.executable, model_server.__file__, self.script]
        env = {
            "OPENAI_API_KEY": "scripted",
            "OPENAI_API_BASE": model_server.URL,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        done = mendloop(self.root, "run", "--mode", "repair-bridge", "--json", path=self.path, env=env, wrapper=isolate)
        assert done.stdout, done.stderr
        events = map(json.loads, (self.root / ".mendloop/events.ndjson").read_text().splitlines())
        return json.loads(done.stdout)["bugs"][0], next(event["reply"] for event in events if event.get("reply"))

    def requests(self):
        record = Path(f"{self.script}.requests")
        return [json.loads(line) for line in record.read_text().splitlines()] if record.exists() else []


@pytest.fixture(params=PACKAGES)
def project(request, tmp_path):
    project = Project(request.param, tmp_path)
    config = project.root / "mendloop.toml"
    config.write_text(config.read_text().replace("ANTHROPIC_API_KEY", "OPENAI_API_KEY"))
    return project


def test_a_whole_repair_leaves_only_the_fix(project):
    project.enable()
    before = project.git_state()
    bug, reply = project.run(REPAIRS[project.agent])
    assert (bug["state"], bug["reason"]) == ("closed", "fixed")
    assert sorted(Path(file).name for file in reply["changed_files"]) == ["basket.py", "units.py"]
    assert reply.get("unattributed", False) == (project.agent == "mini")
    assert reply["summary"] == "Multiply the price by the count."
    assert reply["tokens_used"] > 0 and reply["cost_usd"] > 0
    assert "test_total" in json.dumps(project.requests()[0]["messages"])
    assert project.git_state() == before
    left = {line[3:] for line in project.git("status", "--porcelain").splitlines()}
    assert left == {"mendloop.toml", "notes.txt", "shop/basket.py", "shop/units.py"}


def test_a_repair_without_git(project):
    project.enable()
    shutil.rmtree(project.root / ".git")
    bug, _ = project.run(REPAIRS[project.agent])
    assert bug["reason"] == "fixed"
    assert not any(project.root.rglob(".aider*")) and not (project.root / ".git").exists()


def test_the_model_can_ask_a_person(project):
    project.enable()
    turn = {"say": "BLOCKED: Is the price per item?"} | ({"run": SUBMIT} if project.agent == "mini" else {})
    bug, reply = project.run([turn])
    assert (bug["reason"], reply["summary"]) == ("agent_blocked", "Is the price per item?")


@pytest.mark.parametrize(
    "status, error", [(401, "Incorrect API key provided"), (429, "You exceeded your current quota")]
)
def test_a_refusal_by_the_provider_is_no_failed_repair(project, status, error):
    project.enable()
    bug, reply = project.run([{"status": status, "error": error}])
    assert bug["reason"] == "agent_unavailable"
    assert error in reply["summary"]


def test_a_key_that_is_not_let_through_stays_behind(project):
    project.enable(key=False)
    bug, reply = project.run([{"status": 401, "error": "Missing bearer authentication"}])
    assert bug["reason"] == "agent_unavailable"
    assert "OPENAI_API_KEY" in reply["summary"] and "pass_env" in reply["summary"]
    assert not any("scripted" in (request["key"] or "") for request in project.requests())


def test_an_agent_without_a_model_waits_for_a_person(project):
    bug, _ = project.run(REPAIRS[project.agent])
    assert bug["reason"] == "agent_unavailable"
