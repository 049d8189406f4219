import json
import shutil

import pytest

from mendloop.daemon.setup import demo
from support.programs import mendloop, private_path, write_files

SETTINGS_OF_THE_USER = {
    "MENDLOOP_REDIS_URL": "not a URL",
    "MONITORING_ALERT_REPAIR_BRIDGE_COMMAND": "false",
    "MONITORING_ALERT_AUTO_RERUN_ENABLED": "false",
    "MONITORING_ALERT_ROLLOUT_MODE": "repair-loop",
    "SHOP_PORT": "none",
    "http_proxy": "not a URL",
}


def changed_lines(root, file):
    before, after = ((folder / file).read_text().splitlines() for folder in (demo.EXAMPLES / "bookshop", root))
    return [new.strip() for old, new in zip(before, after, strict=True) if old != new]


@pytest.mark.slow
def test_the_story_happens_without_redis_whatever_the_user_has_set(tmp_path):
    root, path = tmp_path / "Zoë's book shop", private_path(tmp_path / "bin")

    shown = mendloop(tmp_path, "demo", "--dir", root.name, path=path, env=SETTINGS_OF_THE_USER)

    assert shown.returncode == 0, shown.stdout + shown.stderr
    assert all(words in shown.stdout for words in ("local pool", "on your behalf", "verified", "book shop"))
    state = json.loads(mendloop(root, "replay", "--verify", "--json", path=path).stdout)
    assert state["verified"] and state["status"] == "completed"
    assert [(bug["category"], bug["reason"], bug["rounds"]) for bug in state["bugs"]] == [
        ("infra_flake", "flaky", 0),
        ("impl_bug", "fixed", 1),
        ("contract_mismatch", "fixed", 1),
        ("spec_ambiguous", "fixed", 1),
        ("impl_bug", "fixed", 0),
    ]
    assert "Your uncommitted edit to units/catalog/code/app.py (line 28) broke it" in shown.stdout
    *harmless, mended = changed_lines(root, "units/catalog/code/app.py")
    assert (len(harmless), mended) == (2, "discount = 2 if copies >= 3 else 0")
    assert changed_lines(root, "units/shop/contract.json") == ['"path": "/stock/{id}",']
    # No file holds this number: it can only have come from the answer.
    assert changed_lines(root, "units/shop/code/app.py") == ["delivery = 0 if subtotal >= 40 else 4"]


def test_a_green_run_without_the_story_is_a_failure(tmp_path, monkeypatch, capfd):
    examples = shutil.copytree(demo.EXAMPLES, tmp_path / "examples")
    (examples / "bookshop/mendloop.toml").write_text('check = ["exit 0"]')
    monkeypatch.setattr(demo, "EXAMPLES", examples)
    monkeypatch.setenv("PATH", str(private_path(tmp_path / "bin")))

    assert not demo.play(tmp_path / "copy")
    assert "The demo went wrong" in capfd.readouterr().err


@pytest.mark.parametrize("target", ["mine", "mine/notes.txt"])
def test_nothing_of_the_user_is_overwritten(tmp_path, target):
    write_files(tmp_path, {"mine/notes.txt": "keep"})

    refused = mendloop(tmp_path, "demo", "--dir", target, path=private_path(tmp_path / "bin"))

    assert refused.returncode == 2 and "new or empty folder" in refused.stderr
    assert [file.read_text() for file in (tmp_path / "mine").iterdir()] == ["keep"]
