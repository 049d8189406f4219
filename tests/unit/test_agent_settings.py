"""The agent's keys in mendloop.toml, and telling an outage from a repair that is about limits or logins."""

import pytest

from mendloop.daemon.config import load_config
from mendloop.events.base import InputError
from mendloop.workers.agents.description import describe
from mendloop.workers.agents.outage import outage
from mendloop.workers.agents.settings import AGENT_NAMES, WITH_PROMPT_COMMAND


@pytest.mark.parametrize(
    "lines, cause",
    [
        ('agent = "aidr"', "did you mean 'aider'"),
        ('agent = "mini-swe-agent"', "did you mean 'mini'"),
        ('agent = "gemini-cli"', "did you mean 'gemini'"),
        ('agent = "zzz"', "choose one of"),
        ('agent = "aider"\ncommand = "x"', "not both"),
        ('agent = "generic"', "prompt_command"),
        ('prompt_command = "x"', "generic"),
        ('args = "--a --b"', "repair.args.*list"),
        ('pass_env = ["KEY=hunter2"]', "only the names"),
    ],
)
def test_a_mistake_is_named(tmp_path, lines, cause):
    (tmp_path / "mendloop.toml").write_text(f"[repair]\n{lines}\n")
    with pytest.raises(InputError, match=cause) as raised:
        load_config(tmp_path, {})
    assert "hunter2" not in str(raised.value)


def test_the_environment_can_replace_a_named_agent(tmp_path):
    (tmp_path / "mendloop.toml").write_text('[repair]\nagent = "generic"\nprompt_command = "x"\nmodel = "m"\n')
    repair = load_config(tmp_path, {"MONITORING_ALERT_REPAIR_BRIDGE_COMMAND": "mine"}).repair
    assert (repair.command, repair.agent) == ("mine", None)


def test_every_name_has_a_description():
    assert all(describe(name).program == ("" if name in WITH_PROMPT_COMMAND else name) for name in AGENT_NAMES)


@pytest.mark.parametrize(
    "words",
    [
        "You've hit your limit · resets 5pm",
        "Claude AI usage limit reached|1760000000",
        "Invalid API key · Please run /login",
        "Traceback (most recent call last):\nopenai.RateLimitError: Error code: 429",
        "Error: 429 Too Many Requests",
        "error: quota exceeded for this month",
        "ERROR: OPENAI_API_KEY is not set",
        "authentication failed: token expired",
    ],
)
def test_an_outage(words):
    assert outage(words, prompt="total(4, 3) gives 7") == words.splitlines()[-1]
    assert outage(words, prompt=f"total(4, 3) gives 7\n## Round 1\nThe agent said: {words}")


@pytest.mark.parametrize(
    "words, prompt",
    [
        ("Could not make the rate limit test pass", ""),
        ("The login handler returns 401 Unauthorized for valid users", ""),
        ("Unauthorized users still reach the page", ""),
        ("AssertionError: expected 429 Too Many Requests", ""),
        ("Rate limit exceeded: still raised on the third call", "test_rate_limit fails"),
        ("401 Unauthorized", "test_login fails"),
        ("It still says: exceeded your current quota", "assert 'exceeded your current quota' not in page"),
        ("Error: 429 rate limited\n" + "retried, and went on\n" * 10, ""),
    ],
)
def test_no_outage(words, prompt):
    assert outage(words, prompt=prompt) is None
