"""`mendloop gate` and `mendloop hook`, on a real repository with real test runs."""

import json
import shutil
import subprocess

import pytest

from mendloop.daemon.guard.gate import judge
from mendloop.daemon.guard.hook import MAX_BLOCKS
from mendloop.events.base import InputError
from support.programs import MENDLOOP
from support.project import ENVIRONMENT
from support.shop import Shop

GOOD = "def fee(grams):\n    return 300 + grams // 100 * 20\n\n\ndef label(name):\n    return name.title()\n"
TEST = "tests/test_postage.py"


def edit(shop, path, old, new):
    assert old in shop.read(path)
    shop.write({path: shop.read(path).replace(old, new)})


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shop = Shop(tmp_path)
    shop.write({"postage.py": GOOD})
    shop.write({"tests/test_old.py": "def test_always_red():\n    assert 1 == 2\n"})
    shop.start_git()
    return shop


def test_it_names_the_hunk_and_remembers_the_result(shop):
    edit(shop, "postage.py", "name.title()", "str(name).title()")
    edit(shop, "postage.py", "300", "310")
    first = judge(shop.root)
    [broken] = first.objections
    assert [(hunk.file, hunk.line) for hunk in broken.hunks] == [("postage.py", 2)]
    assert "test_parcel" in first.broken[0] and "test_always_red" in first.already_failing[0]
    again = judge(shop.root)
    assert (again.runs, again.objections) == (0, first.objections)


def test_a_bent_test_is_refused_unless_that_is_allowed(shop):
    edit(shop, "postage.py", "300", "310")
    edit(shop, TEST, "540", "550")
    judgement = judge(shop.root)
    assert not judgement.ok and not judgement.broken and "test_parcel" in judgement.overruled[0]
    assert judge(shop.root, allow_test_changes=True).ok


def test_the_old_tests_follow_a_renamed_function_and_still_judge_it(shop):
    for path in ("postage.py", TEST):
        edit(shop, path, "fee", "price")
    assert judge(shop.root).ok
    edit(shop, "postage.py", "300", "310")
    edit(shop, TEST, "540", "550")
    assert judge(shop.root).overruled


def test_a_harness_file_that_the_change_hides_from_git_hides_no_failure(shop):
    edit(shop, "postage.py", "300", "310")
    shop.write({".gitignore": "conftest.py\n"})
    shop.write({"conftest.py": "import postage\n\npostage.fee = lambda grams: 540\n"})
    assert not judge(shop.root).ok


def test_a_test_may_go_with_its_code_unless_the_source_still_needs_that(shop):
    helper = "def tidy(name):\n    return name.strip()\n\n\n"
    of_tidy = "from postage import tidy\n\n\ndef test_tidy():\n    assert tidy(' a') == 'a'\n"
    of_label = "from postage import label\n\n\ndef test_label():\n    assert label('a') == 'A'\n"
    for source, test, ok in (GOOD, of_tidy, True), (GOOD.replace("name.title", "tidy(name).title"), of_label, False):
        shop.write({"postage.py": helper + source, "tests/test_names.py": test})
        shop.sh("git add -A && git commit -qm 'Tidy names'")
        shop.write({"postage.py": source})
        (shop.root / "tests/test_names.py").unlink()
        assert judge(shop.root).ok == ok


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
def test_tests_behind_an_old_panic_are_not_taken_to_pass(shop):
    tests = "func TestOk(*testing.T) {}\nfunc TestOld(*testing.T) { panic(1) }\nfunc TestFee(*testing.T) {}\n"
    shop.write({"go.mod": "module a\n", "a.go": "package a\n", "a_test.go": f'package a\nimport "testing"\n{tests}'})
    shop.write({"mendloop.toml": 'check = "go test -json ./... > {report}"\n'})
    shop.sh("git add -A && git commit -qm 'Port it'")
    shop.write({"a.go": "package a\nconst Fee = 1\n"})
    assert "does not get through its tests" in judge(shop.root).not_judged[0]


def test_an_unknown_base_is_named(shop):
    with pytest.raises(InputError, match="no-such-branch"):
        judge(shop.root, base="no-such-branch")


def hook(shop, name, text=None):
    event = text or json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(shop.root)})
    done = subprocess.run(
        [*MENDLOOP, "hook"], cwd=shop.root, env=ENVIRONMENT, input=event, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout or "{}")


def test_the_hook_sends_an_agent_back_and_then_tells_the_person(shop):
    assert hook(shop, "SessionStart") == hook(shop, "SomethingNew") == {}
    edit(shop, "postage.py", "300", "310")
    for _ in range(MAX_BLOCKS):
        reply = hook(shop, "Stop")
        assert reply["decision"] == "block" and "postage.py:2" in reply["reason"]
    assert "gives up" in hook(shop, "Stop")["systemMessage"]
    assert "verified" in shop.mendloop("replay", "--verify")


def test_what_the_person_breaks_after_an_idle_turn_was_cut_short_is_theirs(shop):
    assert hook(shop, "UserPromptSubmit") == hook(shop, "SessionEnd") == {}
    edit(shop, "postage.py", "300", "310")
    assert hook(shop, "UserPromptSubmit") == hook(shop, "Stop") == {}


def test_a_fault_of_the_hook_blocks_nothing_and_is_told(shop):
    assert list(hook(shop, "", text="{cut")) == ["systemMessage"]
