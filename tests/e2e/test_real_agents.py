"""Real agents repair a bug, or meet an outage, against a scripted model."""

import json
import shutil
from pathlib import Path

import pytest

from support.model_server import TOKENS
from support.programs import write_files
from support.real_agents import FROM_NPM, FROM_PYPI, KEY, MENDED, OWN_SETTINGS, Project, edits, runs

pytestmark = pytest.mark.slow
from_pypi = pytest.mark.parametrize("agent", FROM_PYPI)
from_npm = pytest.mark.parametrize("agent", FROM_NPM)

SUMMARY = "Multiply the price by the count."
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
AIDER_EDITS = f"""{SUMMARY}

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
        runs("mini", "sed -i 's/+/*/' shop/basket.py && echo 'CURRENCY = \"EUR\"' > shop/units.py"),
        runs("mini", SUBMIT, SUMMARY),
    ],
}
# Agents refuse each of &&, a comma, > and 2>&1 in a command, even one that is allowed word for word.
AWKWARD_CHECK = "echo one,two > /dev/null && python3 -m pytest -q --junitxml={report} 2>&1"
CHECK = "./.mendloop/check 1"


@pytest.fixture
def project(agent, tmp_path):
    return Project(agent, tmp_path)


def mends(agent):
    return edits(agent, "shop/basket.py", "    return price + count", "    return price * count")


def last_request(project):
    return json.dumps(project.requests()[-1])


@from_pypi
def test_a_whole_repair_leaves_only_the_fix(project, agent):
    project.configure()
    before = project.git_state()
    bug, reply = project.repair(REPAIRS[agent])
    assert (bug["state"], bug["reason"]) == ("closed", "fixed")
    assert sorted(Path(file).name for file in reply["changed_files"]) == ["basket.py", "units.py"]
    assert reply.get("unattributed", False) == (agent == "mini")
    assert reply["summary"] == SUMMARY
    assert reply["tokens_used"] > 0 and reply["cost_usd"] > 0
    assert "test_total" in json.dumps(project.requests()[0]["messages"])
    assert project.git_state() == before
    assert project.changed() == {"mendloop.toml", "notes.txt", "shop/basket.py", "shop/units.py"}


@from_pypi
def test_a_repair_without_git(project, agent):
    project.configure()
    shutil.rmtree(project.root / ".git")
    bug, _ = project.repair(REPAIRS[agent])
    assert bug["reason"] == "fixed"
    assert not any(project.root.rglob(".aider*")) and not (project.root / ".git").exists()


@from_pypi
def test_the_model_can_ask_a_person(project, agent):
    project.configure()
    question = "BLOCKED: Is the price per item?"
    bug, reply = project.repair([runs(agent, SUBMIT, question) if agent == "mini" else {"say": question}])
    assert (bug["reason"], reply["summary"]) == ("agent_blocked", "Is the price per item?")


@from_pypi
@pytest.mark.parametrize(
    "status, error", [(401, "Incorrect API key provided"), (429, "You exceeded your current quota")]
)
def test_a_refusal_by_the_provider_is_no_failed_repair(project, status, error):
    project.configure()
    bug, reply = project.repair([{"status": status, "error": error}])
    assert bug["reason"] == "agent_unavailable"
    assert error in reply["summary"]


@pytest.mark.parametrize("agent", [*FROM_PYPI, *FROM_NPM])
def test_a_key_that_is_not_let_through_stays_behind(project):
    project.configure(pass_env=None)
    bug, reply = project.repair([{"status": 401, "error": "Missing bearer authentication"}])
    assert bug["reason"] == "agent_unavailable"
    assert "_API_KEY" in reply["summary"] and "pass_env" in reply["summary"]
    assert not any(KEY in (request["key"] or "") for request in project.requests())


@pytest.mark.parametrize("agent", [*FROM_PYPI, "opencode"])
def test_an_agent_without_a_model_waits_for_a_person(project):
    project.configure(model=None, pass_env=None)
    bug, _ = project.repair([{"say": "Hello."}])
    assert bug["reason"] == "agent_unavailable" and not project.requests()


@from_npm
def test_an_agent_mends_the_code_and_runs_the_check(project, agent):
    project.configure(check=AWKWARD_CHECK)
    write_files(project.home, {".bash_profile": "PATH=/nowhere\n"})
    before = project.git_state()
    bug, reply = project.repair([mends(agent), runs(agent, CHECK), {"say": SUMMARY}])
    assert (bug["state"], bug["reason"]) == ("closed", "fixed")
    assert (reply["summary"], reply["tokens_used"]) == (SUMMARY, 3 * TOKENS)
    assert [Path(file).name for file in reply["changed_files"]] == ["basket.py"] and not reply.get("unattributed")
    assert "1 passed" in last_request(project) and CHECK in json.dumps(project.requests()[0])
    assert project.git_state() == before
    assert project.changed() == {"mendloop.toml", "notes.txt", "shop/basket.py"}


@pytest.mark.parametrize(
    "agent, status, error",
    [
        ("codex", 500, "Oops"),
        ("codex", 404, "No model of that name"),
        ("gemini", 503, "Come back later"),
        ("gemini", 404, "No model of that name"),
        ("opencode", 404, "No model of that name"),
    ],
)
def test_an_error_before_any_answer_spends_no_round(project, status, error):
    project.configure()
    bug, reply = project.repair([{"status": status, "error": error}])
    assert (bug["reason"], reply["unavailable"]) == ("agent_unavailable", True)
    assert project.requests() and "timed out" not in reply["summary"]


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_a_server_that_is_down_spends_no_round(project, agent):
    closed = "http://127.0.0.1:8090"
    project.variables["GOOGLE_GEMINI_BASE_URL"] = closed
    if agent == "codex":
        provider = OWN_SETTINGS[agent][1]["model_providers"]["scripted"]
        project.set_up_agent(model_providers={"scripted": provider | {"base_url": closed}})
    project.configure()
    bug, reply = project.repair([{"say": "Hello."}])
    assert bug["reason"] == "agent_unavailable" and "timed out" not in reply["summary"]


@pytest.mark.parametrize("agent", ["codex"])
def test_codex_keeps_the_path_and_counts_the_tokens_of_a_turn_that_fails(project, agent):
    project.configure()
    write_files(project.home, {".bash_profile": "PATH=/nowhere\n"})
    bug, reply = project.repair([runs(agent, "python3 -c 'print(111 * 111)'"), {"status": 500, "error": "Oops"}])
    assert (bug["reason"], reply["tokens_used"]) == ("agent_unavailable", TOKENS)
    assert "12321" in last_request(project)


@pytest.mark.parametrize("agent", ["gemini"])
def test_gemini_keeps_the_persons_policies_and_runs_nothing_else(project, agent):
    rule = '[[rule]]\ntoolName = "replace"\nargsPattern = "notes"\ndecision = "deny"\npriority = 100\n'
    write_files(project.home, {".gemini/policies/mine.toml": rule})
    project.configure()
    refused = [edits(agent, "notes.txt", "not committed yet", "mine"), runs(agent, f"{CHECK}; mkdir ran")]
    bug, _ = project.repair([*refused, runs(agent, "sed -i s/not/now/ notes.txt"), mends(agent), {"say": SUMMARY}])
    assert bug["reason"] == "fixed"
    assert (project.root / "notes.txt").read_text() == "not committed yet\n"
    assert "1 failed" not in json.dumps(project.requests()[-1]["contents"][1:])


@pytest.mark.parametrize("agent", ["opencode"])
def test_opencode_keeps_the_persons_denials_but_not_their_allowances(project, agent):
    permission = {"edit": {"*": "ask", "*notes.txt": "deny"}, "bash": {"*": "ask", "sed *": "allow"}}
    project.set_up_agent(permission=permission, model="scripted/small")
    project.configure(model=None)
    refused = [
        edits(agent, "notes.txt", "not committed yet", "mine"),
        runs(agent, "sed -i s/not/now/ notes.txt"),
        {"say": "Reading.", "tool": "read", "arguments": {"filePath": str(project.script)}},
    ]
    bug, _ = project.repair([*refused, mends(agent), {"say": SUMMARY}])
    assert bug["reason"] == "fixed"
    assert (project.root / "notes.txt").read_text() == "not committed yet\n"
    assert "task" not in [tool["function"]["name"] for tool in project.requests()[0]["tools"]]


@pytest.mark.parametrize(
    "agent, command", [("gemini", "gemini --acp --skip-trust --model {model}"), ("opencode", "opencode acp")]
)
def test_a_repair_over_the_agent_client_protocol(project, agent, command):
    if agent == "opencode":
        project.set_up_agent(permission={"edit": "ask", "bash": "ask"}, agent={"title": {"disable": True}})
    project.configure(check=AWKWARD_CHECK, agent="acp", prompt_command=command)
    bug, reply = project.repair([mends(agent), runs(agent, CHECK), {"say": SUMMARY}])
    assert (bug["reason"], reply["summary"]) == ("fixed", SUMMARY)
    assert reply["tokens_used"] and "1 passed" in last_request(project)
    assert (project.root / "shop/basket.py").read_text() == MENDED
