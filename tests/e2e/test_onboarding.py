"""`init`, `doctor`, `try-agent` and `schema`, as a person types them."""

import json
import sys
from typing import get_args

import pytest

from mendloop.daemon.cli.agents import SchemaName
from mendloop.daemon.config import Config
from mendloop.daemon.setup.doctor import examine
from mendloop.daemon.setup.schemas import TriageRequest, json_schema
from mendloop.daemon.setup.trial import SAMPLE, try_agent
from mendloop.workers.agents.settings import AgentSettings
from support.programs import mendloop, private_path, write_files, write_program

FIX = "Path('basket.py').write_text('def total(price, count):\\n    return price * count\\n')"


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    folder = private_path(tmp_path / "bin", "redis-server")
    write_program(folder / "python3", "import os, sys\nos.execv(sys.executable, [sys.executable, *sys.argv[1:]])")
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path / "my project", {"test_a.py": "def test_a():\n    assert 1 == 2\n"})


def test_init_then_doctor_needs_no_edit_and_starts_no_agent(root, path):
    write_program(path / "codex", "open('started', 'w')")
    written = mendloop(root, "init", path=path)
    assert written.returncode == 0
    assert "--junitxml=test-results/pytest.xml" in written.stdout and "pass_env" in written.stdout
    examined = mendloop(root, "doctor", path=path)
    assert examined.returncode == 0
    assert "1 tests, 1 failed" in examined.stdout and "codex is at" in examined.stdout
    assert not (root / "started").exists()


def test_init_never_overwrites_and_doctor_names_the_mistake(root, path):
    (root / "mendloop.toml").write_text("chek = 'mine'")
    assert mendloop(root, "init", path=path).returncode == 1
    assert (root / "mendloop.toml").read_text() == "chek = 'mine'"
    examined = mendloop(root, "doctor", "--json", path=path)
    assert examined.returncode == 2
    assert "did you mean 'check'" in json.loads(examined.stdout)["findings"][0]["detail"]


def test_init_refuses_an_unknown_agent(root, path):
    refused = mendloop(root, "init", "--agent", "codx", path=path)
    assert refused.returncode == 2 and "did you mean 'codex'" in refused.stderr
    assert not (root / "mendloop.toml").exists()


@pytest.mark.parametrize(
    "config, state, words",
    [
        ({}, "fail", "no check is set"),
        ({"check": "no-such-runner"}, "fail", "not found"),
        ({"check": "true {report}"}, "fail", "wrote no report"),
        ({"check": "echo '<testsuite tests=\"0\"/>' > {report}"}, "fail", "no tests"),
        ({"check": "sleep 30", "check_timeout_seconds": 0.1}, "fail", "timed out"),
        ({"phase": [{"id": "1", "check": "true"}]}, "warn", "left no report"),
        ({"check": "echo '<testsuite><testcase name=\"a\"/></testsuite>' > {report}; exit 2"}, "warn", "exited 2"),
        ({"repair": {"agent": "aider"}}, "fail", "uv tool install"),
        ({"repair": {"command": "X=1 python3 gone.py"}}, "fail", "gone.py does not exist"),
        ({"notify": {"command": "./gone"}}, "fail", "./gone is not found"),
        ({"watch": ["test_a.py"]}, "fail", "not a folder"),
    ],
)
def test_doctor_finds(root, config, state, words):
    findings = examine(root, Config.model_validate(config))
    assert [finding.state for finding in findings if words in finding.detail + finding.mend] == [state]


def test_doctor_tries_the_configured_redis(root):
    findings = examine(root, Config.model_validate({"queue": {"url": f"unix://{root}/absent.sock"}}))
    assert [finding.state for finding in findings if finding.subject == "redis"] == ["fail"]


def agent(root, work, **reply):
    reply = {"status": "fixed", "summary": "Multiplied.", "changed_files": ["basket.py"], **reply}
    (root / "my agent.py").write_text(f"from pathlib import Path\n{work}\nprint({json.dumps(reply)!r})\n")
    return f"{sys.executable} 'my agent.py'"


def test_a_sound_agent_passes_its_trial_and_the_project_is_untouched(root, path):
    tried = mendloop(root, "try-agent", agent(root, FIX), "--json", path=path)
    assert tried.returncode == 0
    assert [finding["state"] for finding in json.loads(tried.stdout)["findings"]] == ["ok"] * 3
    assert {file.name for file in root.iterdir()} == {"my agent.py", "test_a.py"}


@pytest.mark.parametrize(
    "work, reply, breaches",
    [
        ("import os; print('hi', flush=True); os._exit(4)", {}, ["code 4", "not one JSON object"]),
        ("", {"changed_files": "basket.py"}, ["JSON array"]),
        (FIX, {"status": "done"}, ["'done' fails the round"]),
        (FIX, {"changed_files": []}, ["changed_files is empty", "not in changed_files: basket.py"]),
        ("", {}, ["no file changed", "not changed: basket.py"]),
        ("Path('test_basket.py').write_text('')", {"changed_files": ["test_basket.py"]}, ["is protected"]),
    ],
)
def test_each_breach_is_explained(root, work, reply, breaches):
    findings = try_agent(AgentSettings(command=agent(root, work, **reply)), root)
    failed = [finding.detail for finding in findings if finding.state == "fail"]
    assert all(breach in detail for breach, detail in zip(breaches, failed, strict=True))


@pytest.mark.parametrize("name", get_args(SchemaName))
def test_every_schema_is_json(name):
    assert {"properties", "oneOf", "anyOf"} & set(json.loads(json.dumps(json_schema(name))))


@pytest.mark.parametrize(("topic", "name"), [("rules", "close_fixed"), ("signals", "missing_import")])
def test_the_reference_gives_each_meaning(root, path, topic, name):
    meanings = json.loads(mendloop(root, "reference", topic, "--json", path=path).stdout)
    assert f"{name} {meanings[name]}" in " ".join(mendloop(root, "reference", topic, path=path).stdout.split())


def test_the_request_schema_requires_every_field(root, path):
    assert json.loads(mendloop(root, "schema", "repair-request", path=path).stdout)["required"] == list(dict(SAMPLE))


def test_the_triage_request_schema_describes_what_a_triager_gets(root, path):
    files = {"mendloop.toml": "[triage]\ncommand = 'cat > ../request.json'", "r.json": '{"failures": [{"case": "a"}]}'}
    mendloop(write_files(root, files), "triage", "r.json", path=path)
    request = json.loads((root.parent / "request.json").read_text())
    assert TriageRequest.model_validate(request).model_fields_set == set(request)
