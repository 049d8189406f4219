import pytest

from mendloop.daemon.config import find_root, load_config
from mendloop.events.base import InputError

CLEAN = 'check = ["pytest -q"]\n[[phase]]\nid = "N1"\ntitle = "告警闭环"\n[repair]\nrounds = 2\n'


def load(root, text, **environment):
    (root / "mendloop.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(root, environment)


def test_the_file_is_optional(tmp_path):
    assert load_config(tmp_path, {}).watch == ("integration/runs", "test-results", "failures")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('["pytest -q"]', '"pytest -q"'),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[repair]\nrouds = 2", "unknown key 'repair.rouds'; did you mean 'repair.rounds'?"),
        ("rounds = 2", "did you mean 'repair.rounds'?"),
        ('[[phase]]\nid = "a"\nchecks = []', "did you mean 'phase.check'?"),
        ("[repair]\nrounds = 0", "repair.rounds: Input should be greater than or equal to 1"),
        ("check = [1]", "check.0: Input should be a valid string"),
        ("check =\u00a0[]", "no-break space"),
        ("check = [", "mendloop.toml: Invalid value"),
        ('watch = ["../other"]', "must be a folder inside the project"),
        ('[[phase]]\nid = "a"\n[[phase]]\nid = "a"', "two phases have the id 'a'"),
        ("#" * 1_000_001, "at most 1,000,000 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert message in str(caught.value) and str(caught.value).startswith("mendloop.toml")


def test_a_bad_queue_url_is_refused_without_repeating_its_password(tmp_path):
    with pytest.raises(InputError, match="MENDLOOP_REDIS_URL") as caught:
        load(tmp_path, "", MENDLOOP_REDIS_URL="http://:hunter2@host")
    assert "hunter2" not in str(caught.value)


def test_the_environment_overrides_the_file(tmp_path):
    switches = {"REPAIR_BRIDGE_COMMAND": "mine", "AUTO_REPAIR_ENABLED": "yes", "AUTO_RERUN_ENABLED": "0"}
    environment = {f"MONITORING_ALERT_{name}": value for name, value in switches.items()}
    repair = load(tmp_path, '[repair]\nagent = "aider"', REDIS_URL="redis://app", **environment).repair
    assert (repair.command, repair.agent, repair.auto, repair.rerun) == ("mine", None, True, False)


def test_a_mode_from_the_environment_is_not_consent(tmp_path):
    assert not load(tmp_path, "", MONITORING_ALERT_ROLLOUT_MODE="repair-bridge").policy().calls_agent


def test_the_project_is_the_nearest_folder_with_a_config(tmp_path, monkeypatch):
    load(tmp_path, "")
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    assert find_root(None) == tmp_path
