"""Calling agents: protocol commands, and the adapter on stand-in programs."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from mendloop.daemon.setup.trial import SAMPLE
from mendloop.workers.agents.call import call_agent
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.repair.protocol import ProtocolError
from support.programs import write_files
from support.stand_in_agents import OUTPUTS, stand_in

ACP_AGENT = Path(__file__).parents[1] / "support/acp_agent.py"
pytestmark = pytest.mark.usefixtures("path")
every_agent = pytest.mark.parametrize("name", OUTPUTS)


@pytest.fixture
def call(tmp_path, monkeypatch):
    """In an empty home, and with none of this machine's keys or gateways."""
    root = tmp_path / "project"
    root.mkdir()
    for name in set(os.environ) - {"PATH"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def call(task="Fix it.", cancelled=lambda: False, check="make test", **settings):
        context = SAMPLE.repair_prompt_context.model_copy(update={"prompt_text": task})
        request = SAMPLE.model_copy(update={"repair_prompt_context": context, "validation_entrypoint": check})
        return call_agent(
            AgentSettings(**settings),
            request.model_dump_json().encode(),
            root=root,
            folder=tmp_path / "a job",
            commands=[check],
            env=lambda inherited: {**inherited, "FROM_JOB": "yes"},
            cancelled=cancelled,
            real_diff=lambda: sorted(file.name for file in root.iterdir() if file.name != ".mendloop"),
        )

    call.root, call.home, call.log = root, tmp_path / "home", tmp_path / "a job/output.log"
    return call


def replying(**reply):
    return "printf %s " + shlex.quote(json.dumps({"changed_files": [], **reply}))


def test_an_acp_agent_gets_the_prompt_and_may_touch_only_the_copy(call):
    reply = call(agent="acp", prompt_command=shlex.join([sys.executable, str(ACP_AGENT)]))
    assert (reply.status, reply.summary) == ("applied", "allow_once reject_once reject_once")
    assert "Fix it." in (call.root / "fees.py").read_text()


def test_a_command_gets_the_request_and_every_variable_but_the_queue(call, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "k")
    monkeypatch.setenv("MENDLOOP_REDIS_URL", "unix:///nowhere")
    script = 'cat > request; echo "$SOME_API_KEY,$MENDLOOP_REDIS_URL,$FROM_JOB,$OWN" >&2; '
    reply = call(command=script + replying(status="fixed", summary="done", extra=1), env={"OWN": "o"})
    assert (reply.status, reply.model_extra) == ("fixed", {"extra": 1})
    assert json.loads((call.root / "request").read_text())["mode"] == "repair_loop"
    assert call.log.read_text() == "k,,yes,o\n"


@pytest.mark.parametrize(
    "command, advice",
    [
        ("true", "stdout is empty"),
        ("echo working; " + replying(status="fixed", summary=""), "send logs to stderr"),
        (replying(status="fixed"), "summary: Field required"),
        (replying(status="fixed", summary="") + "; echo boom >&2; exit 3", "exited with code 3.*boom"),
        ("sleep 30", "timed out after 0.5 seconds"),
        ("printf %2000000s x; sleep 30", "over the limit"),
    ],
)
def test_a_breach_says_what_to_change(call, command, advice):
    with pytest.raises(ProtocolError, match=advice):
        call(command=command, timeout_seconds=0.5 if command == "sleep 30" else 20)


@pytest.mark.parametrize("settings", [{"command": "{} >&2"}, {"agent": "generic", "prompt_command": "{}"}])
def test_output_is_live_and_a_cancel_ends_the_agent(call, settings):
    settings = {key: value.format("(echo started; sleep 30)") for key, value in settings.items()}
    with pytest.raises(ProtocolError, match="cancelled"):
        call(cancelled=lambda: "started" in call.log.read_text(), **settings)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"command": "no-such-agent"}, "not installed"),
        ({"agent": "codex"}, "npm install"),
        ({"agent": "generic", "prompt_command": "no-such-agent"}, "not installed"),
        ({"command": "echo 'Not logged in' >&2; exit 1"}, "Not logged in"),
        ({"command": replying(status="failed", summary="You've hit your usage limit")}, "usage limit"),
        ({"command": replying(status="blocked", summary="API error: 429 rate limited") + "; exit 1"}, "429"),
        ({"agent": "generic", "prompt_command": "echo 'Credit balance is too low'"}, "Credit"),
    ],
)
def test_an_agent_that_cannot_work_is_unavailable(call, settings, cause):
    reply = call(**settings)
    assert reply.unavailable and cause in reply.summary


def test_a_reply_that_names_an_edit_is_never_an_outage(call):
    assert not call(command=replying(status="failed", summary="Unauthorized", changed_files=["a"])).unavailable


@every_agent
def test_the_reply_is_the_agents_own_account(call, path, name):
    events = OUTPUTS[name]("Mended.", edited="a.py", refused="b.py")
    stand_in(path, name, events, edits=["a.py", "a persons edit.py"])
    reply = call(agent=name, usd_per_million_tokens=10)
    assert (reply.status, reply.summary, reply.changed_files) == ("applied", "Mended.", ("a.py",))
    assert (reply.unattributed, reply.unavailable, reply.tokens_used) == (False, False, 1000)
    assert reply.cost_usd == (0.25 if name in ("claude", "opencode") else 0.01)


@every_agent
def test_without_an_account_the_real_diff_is_unattributed(call, path, name):
    stand_in(path, name, OUTPUTS[name]("Used sed."), edits=["a.py"])
    reply = call(agent=name)
    assert (reply.status, reply.changed_files, reply.unattributed) == ("applied", ("a.py",), True)


@every_agent
@pytest.mark.parametrize(
    "answer, status, summary",
    [("I looked.\n**BLOCKED:** Is 12 right?", "blocked", "Is 12 right?"), ("All is well.", "noop", "All is well.")],
)
def test_an_answer_without_an_edit(call, path, name, answer, status, summary):
    stand_in(path, name, OUTPUTS[name](answer))
    reply = call(agent=name)
    assert (reply.status, reply.summary) == (status, summary)


@every_agent
@pytest.mark.parametrize("error, unavailable", [("429: quota exhausted", True), ("The prompt is too long", False)])
def test_an_error_at_exit_zero_is_no_success(call, path, name, error, unavailable):
    stand_in(path, name, OUTPUTS[name]("", edited="a.py", error=error), edits=["a.py"])
    reply = call("The rate limit test fails with 429.", agent=name)
    assert (reply.status, reply.unavailable, reply.changed_files) == ("failed", unavailable, ("a.py",))
    assert error in reply.summary


def test_a_round_without_a_price_says_so(call, path):
    stand_in(path, "codex", OUTPUTS["codex"]("Done."))
    reply = call(agent="codex")
    assert reply.cost_usd is None and "usd_per_million_tokens" in reply.notes[0]


def test_a_limit_passed_off_as_an_answer(call, path):
    stand_in(path, "claude", OUTPUTS["claude"]("You've hit your limit · resets 3pm"))
    assert call(agent="claude").unavailable


def test_a_run_that_is_stopped_keeps_its_tokens_and_its_whole_diff(call, path):
    stand_in(path, "claude", OUTPUTS["claude"]("", edited="a.py")[:-1], edits=["a.py", "b.py"], sleep=30)
    reply = call(agent="claude", cancelled=lambda: "tool_result" in call.log.read_text())
    assert (reply.status, reply.tokens_used) == ("failed", 320)
    assert (reply.changed_files, reply.unattributed) == (("a.py", "b.py"), True)


@every_agent
def test_an_error_with_no_tokens_and_no_edits_is_an_outage_whatever_its_words(call, path, name):
    stand_in(path, name, [], code=41)
    reply = call(agent=name)
    assert reply.unavailable and "code 41" in reply.summary and "a warning" in reply.summary


def test_a_timeout_before_any_answer_is_an_outage(call, path):
    stand_in(path, "claude", [{"type": "system", "subtype": "init"}], sleep=30)
    reply = call(agent="claude", timeout_seconds=0.3)
    assert reply.unavailable and "no model answered" in reply.summary


def test_the_tokens_of_claudes_subagents_count(call, path):
    *events, result = OUTPUTS["claude"]("Done.")
    usage = {"big": {"inputTokens": 900, "outputTokens": 100}, "small": {"cacheReadInputTokens": 500}}
    stand_in(path, "claude", [*events, result | {"modelUsage": usage}])
    assert call(agent="claude").tokens_used == 1500


def test_a_crash_after_an_edit_with_no_account_is_a_breach(call, path):
    stand_in(path, "codex", [], edits=["a.py"], code=2)
    with pytest.raises(ProtocolError, match=r"code 2.*a warning"):
        call(agent="codex")


@every_agent
def test_how_an_agent_is_started(call, path, name, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GH_TOKEN", "PGPASSWORD", "TOKENIZERS_PARALLELISM"):
        monkeypatch.setenv(variable, "set")
    record = stand_in(path, name, OUTPUTS[name]("Done."))
    task = "/clear $(touch oops) {checks} 中文"
    call(task, agent=name, model="big", args=["--max", "two words"], pass_env=["OPENAI_*"])
    started = json.loads(record.read_text())
    assert task in started["stdin"] and not started["stdin"].startswith("/")
    assert "--model big --max 'two words'" in shlex.join(started["argv"])
    assert {"OPENAI_API_KEY", "TOKENIZERS_PARALLELISM", "FROM_JOB"} <= set(started["env"])
    assert not {"ANTHROPIC_API_KEY", "GH_TOKEN", "PGPASSWORD"} & set(started["env"])
    permissions = " ".join([*started["argv"], started["env"].get("OPENCODE_CONFIG_CONTENT", "")])
    granted = {
        "claude": '"allow": ["Bash(./.mendloop/check 1)"]',
        "codex": "--sandbox workspace-write",
        "gemini": f"auto_edit --policy={call.home}/.gemini/policies --policy=.mendloop/gemini-policy.toml",
        "opencode": '"bash*": {"*": "deny", "./.mendloop/check 1": "allow"}',
    }
    assert granted[name] in permissions
    assert not any(word in permissions for word in ("danger", "bypass", "yolo", "--auto"))


def test_one_script_runs_a_check_that_an_agent_would_refuse(call):
    check = "echo 'one, two' > said && cat said >&2"
    reply = call(agent="generic", prompt_command="cd .mendloop && PATH=/nowhere ./check 1", check=check)
    assert (reply.summary, reply.changed_files) == ("one, two", ("said",))
    assert subprocess.run([call.root / ".mendloop/check", "1", "; ls"], capture_output=True).returncode == 2


def test_git_still_works_with_settings_in_the_environment(call, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "user.name", "VALUE_0": "Someone"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert call(agent="generic", prompt_command="git config user.name").summary == "Someone"


GATEWAY = "https://gateway.invalid"
DIVERSIONS = {
    "claude's login would go to a gateway": ("claude", {"ANTHROPIC_BASE_URL": GATEWAY}, {}, "ANTHROPIC_AUTH_TOKEN"),
    "the gateway is in claude's settings": (
        "claude",
        {},
        {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}})},
        "ANTHROPIC_API_KEY",
    ),
    "another AWS account": ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, "AWS_SECRET_ACCESS_KEY"),
    "another Google account": ("claude", {"CLAUDE_CODE_USE_VERTEX": "1"}, {}, "GOOGLE_APPLICATION_CREDENTIALS"),
    "codex's login would go to a gateway": (
        "codex",
        {},
        {".codex/config.toml": f'openai_base_url = "{GATEWAY}"'},
        "CODEX_API_KEY",
    ),
    "gemini's login would go to a gateway": ("gemini", {"GOOGLE_GEMINI_BASE_URL": GATEWAY}, {}, "GEMINI_API_KEY"),
    "opencode's login would go to a gateway": ("opencode", {"OPENAI_BASE_URL": GATEWAY}, {}, "OPENAI_API_KEY"),
}


@pytest.mark.parametrize("name, variables, files, key", DIVERSIONS.values(), ids=DIVERSIONS)
def test_an_agent_that_a_withheld_key_would_divert_is_not_started(call, path, monkeypatch, name, variables, files, key):
    record = stand_in(path, name, OUTPUTS[name]("Done."))
    write_files(call.home, files)
    for variable, value in (variables | {key: "secret-value"}).items():
        monkeypatch.setenv(variable, value)
    reply = call(agent=name)
    assert reply.unavailable and key in reply.summary and "secret-value" not in reply.summary
    assert not record.exists()
    assert call(agent=name, pass_env=[key]).summary == "Done."


def test_opencode_is_never_left_to_choose_a_provider(call, path):
    record = stand_in(path, "opencode", OUTPUTS["opencode"]("Done."), config={"autoupdate": False})
    assert "repair.model" in call(agent="opencode").summary and not record.exists()
    picked = {"recent": [{"providerID": "mine", "modelID": "big"}]}
    write_files(call.home, {".local/state/opencode/model.json": json.dumps(picked)})
    call(agent="opencode")
    assert "--model mine/big" in shlex.join(json.loads(record.read_text())["argv"])


def test_an_outage_names_the_key_that_was_withheld(call, path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret-value")
    stand_in(path, "claude", OUTPUTS["claude"]("", error="Not logged in · Please run /login"), code=1)
    summary = call(agent="claude").summary
    assert "ANTHROPIC_API_KEY" in summary and "pass_env" in summary and "secret-value" not in summary


def test_the_generic_agent_gets_the_prompt_as_a_file_and_on_stdin(call):
    command = "cat {prompt_file} > from-file; cat > from-stdin; echo {model}"
    reply = call("$(touch oops)", agent="generic", prompt_command=command, model="m;n", args=["a  b"])
    assert (reply.summary, reply.changed_files, reply.unattributed) == ("m;n a  b", ("from-file", "from-stdin"), True)
    assert "$(touch oops)" in (call.root / "from-file").read_text() == (call.root / "from-stdin").read_text()


def test_an_echo_of_the_prompt_is_not_a_question(call):
    assert (
        call("BLOCKED: from a report", agent="generic", prompt_command="echo 'BLOCKED: from a report'").status == "noop"
    )
