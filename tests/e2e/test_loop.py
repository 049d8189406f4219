import json
import signal
import subprocess

import pytest

from support.programs import MENDLOOP
from support.project import ENVIRONMENT, PYTHON, eventually
from support.shop import BROKEN, FIX, Shop

WRONG = "edit('- 5', '- 15')"


def test_the_three_modes_then_the_story_the_audit_and_undo(tmp_path):
    shop = Shop(tmp_path)
    assert shop.json("run", code=1)["bugs"][0]["reason"] == "approval"
    request = shop.json("run", "--mode", "repair-loop", code=1)["repair_request"]
    assert "postage.py" in request["phase_patch_targets"] and not shop.calls()

    state = shop.json("run", "--mode", "repair-bridge", "--summary", "../summary.md")
    assert state.pop("repair_request") is None
    assert not state.pop("already_failing") and not state.pop("patches")
    assert state == shop.json("status") == shop.json("replay")
    assert [(bug["reason"], bug["rounds"]) for bug in state["bugs"]] == [("fixed", 1)]
    assert "+    return 300 + grams // 100 * 20\n" in (tmp_path / "summary.md").read_text()
    assert "-    return 300 + grams // 100 * 20 - 50" in shop.mendloop("show", "b1")
    assert "passes_the_gate, because of" in shop.mendloop("why", "1")
    assert "verified" in shop.mendloop("replay", "--verify")
    assert shop.json("replay", "--at", "2")["bugs"] == []
    assert len(shop.mendloop("log", "--json").splitlines()) == state["seq"]
    shop.write({"strict.toml": "[triage]\nmin_confidence = 1\n"})
    assert "low_confidence" in shop.mendloop("replay", "--policy", "strict.toml")

    way_back = next(line for line in shop.mendloop("undo", "B1").splitlines() if "mendloop restore" in line)
    assert (shop.read("postage.py"), shop.reasons) == (BROKEN, ["approval"])
    shop.mendloop(*way_back.partition("mendloop ")[2].split())
    assert "- 50" not in shop.read("postage.py")


@pytest.mark.slow
def test_an_answer_reaches_the_prompt_and_renews_the_rounds(tmp_path):
    shop = Shop(tmp_path, f"{FIX} if 'no rebate' in prompt else {WRONG}", repair="rounds = 2")
    state = shop.json("run", "--mode", "repair-bridge", code=1)
    (bug,) = state["bugs"]
    assert (state["next_action"], bug["reason"], bug["category"]) == (
        "inspect_rerun_result",
        "rounds_spent",
        "spec_ambiguous",
    )
    assert shop.read("postage.py") == BROKEN and "Changed the fee" in bug["question"]
    assert "+    return 300 + grams // 100 * 20 - 150" in shop.calls()[1]["repair_prompt_context"]["prompt_text"]
    shop.mendloop("answer", "B1", "There is no rebate")
    assert len(shop.calls()) == 2
    assert "fixed" in shop.mendloop("fix", "B1")


def test_a_daemon_repairs_beside_a_test_run_reloads_its_config_and_notifies(tmp_path):
    notify = f"[notify]\ncommand = {json.dumps('cat >> ../notes')}"
    shop = Shop(tmp_path, top=notify, repair="quiet_seconds = 0")
    with shop.up() as said:
        shop.run_tests()
        eventually(lambda: "mendloop fix B1" in said())
        shop.write({"mendloop.toml": "chek = 1"})
        eventually(lambda: "did you mean 'check'? The last good config stays" in said().replace("?.", "?"))
        shop.configure(top=notify, repair="quiet_seconds = 0\nauto = true")
        eventually(lambda: "phase completed" in said())
    notes = [json.loads(line) for line in (tmp_path / "notes").read_text().splitlines()]
    assert [(note["type"], note["reason"]) for note in notes] == [
        ("bug_escalated", "approval"),
        ("bug_closed", "fixed"),
    ]


@pytest.mark.slow
def test_run_lends_its_overrides_to_a_daemon_for_that_run_only(tmp_path):
    shop = Shop(tmp_path, repair="quiet_seconds = 3600")
    shop.write({"mendloop.toml": shop.read("mendloop.toml").replace("agent.py", "missing.py")})
    switches = {"MONITORING_ALERT_REPAIR_BRIDGE_COMMAND": shop.agent, "MONITORING_ALERT_AUTO_REPAIR_ENABLED": "true"}
    with shop.up() as said:
        assert shop.json("run", env=switches)["status"] == "completed"
        shop.write({"postage.py": BROKEN})
        shop.run_tests()
        eventually(lambda: "mendloop fix B2" in said())
    assert len(shop.calls()) == 1


@pytest.mark.slow
def test_a_running_agent_can_be_followed_and_cancelled(tmp_path):
    chatter = "print('thinking, api_key=sk-live-0123456789abcdefghij', file=sys.stderr, flush=True)"
    agent = f"{WRONG}; {chatter}; time.sleep(600)"
    shop = Shop(tmp_path, agent, repair="auto = true\nquiet_seconds = 0")
    with shop.up():
        shop.run_tests()
        eventually(shop.calls)
        assert "0123456789" not in eventually(lambda: shop.mendloop("output"))
        assert "under way" in shop.mendloop("fix", "B1", code=1)
        shop.mendloop("cancel", "B1")
        assert shop.reasons == ["approval"] and "thinking" in shop.mendloop("output", "B1")
        assert "- 150" in shop.mendloop("diff", "B1")
    assert shop.read("postage.py") == BROKEN and len(shop.calls()) == 1


@pytest.mark.slow
def test_dismiss_works_after_ctrl_c_in_the_middle_of_a_repair(tmp_path):
    shop = Shop(tmp_path, f"{WRONG}; time.sleep(600)")
    run = subprocess.Popen([*MENDLOOP, "run", "--mode", "repair-bridge"], cwd=shop.root, env=ENVIRONMENT)
    eventually(shop.calls)
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 130
    shop.mendloop("dismiss", "B1")
    assert (shop.read("postage.py"), shop.reasons, len(shop.calls())) == (BROKEN, ["dismissed"], 1)


@pytest.mark.slow
def test_a_correction_holds_for_the_next_failure_like_it(tmp_path):
    shop = Shop(tmp_path, top="[triage]\nflake_reruns = 0")
    shop.mendloop("run", code=1)
    shop.mendloop("correct", "B1", "infra_flake", "--note", "The tariff server is down on Fridays")
    shop.write({"postage.py": BROKEN.replace(" - 50", "")})
    shop.mendloop("run")
    shop.write({"postage.py": BROKEN})
    bug = shop.json("run", "--mode", "repair-bridge", code=1)["bugs"][1]
    assert (bug["category"], bug["reason"], shop.calls()) == ("infra_flake", "environment", [])


@pytest.mark.slow
def test_the_architect_patches_the_design_before_the_units_are_repaired(tmp_path):
    verdict = {
        "root_cause": "postage.fee subtracts a rebate instead of charging the full tariff",
        "category": "contract_mismatch",
        "affected_units": ["postage"],
        "confidence": 0.9,
        "proposed_sdd_patch": {
            "target_section": "#unit-postage",
            "op": "update_contract",
            "text": "No rebate applies.",
        },
        "evidence": ["sdd/design.md: A rebate applies"],
    }
    (tmp_path / "verdict.json").write_text(json.dumps(verdict))
    shop = Shop(tmp_path, f"edit('A rebate', 'No rebate', 'sdd/design.md') if request['mode'] == 'patch' else {FIX}")
    shop.configure(top=f'[triage]\ncommand = "cat ../verdict.json"\n[architect]\ncommand = {json.dumps(shop.agent)}')
    shop.write({"units.json": '[{"id": "postage", "path": "."}]'})
    shop.write({"sdd/design.md": "# postage\n\nA rebate applies.\n"})
    assert [(bug["reason"], bug["rounds"]) for bug in shop.json("run", "--mode", "repair-bridge")["bugs"]] == [
        ("fixed", 1)
    ]
    architect, agent = shop.calls()
    assert architect["triage"]["proposed_sdd_patch"]["text"] in agent["repair_prompt_context"]["prompt_text"]
    assert "No rebate" in shop.read("sdd/design.md")


def test_bad_input_is_named_and_never_green(tmp_path):
    shop = Shop(tmp_path)
    shop.write({"mendloop.toml": f"check = {json.dumps(f'{PYTHON} -c pass {{report}}')}"})
    shop.write({"test-results/broken.xml": "<testsuite><testcase name='a'></oops></testsuite>"})
    said = shop.mendloop("run", code=1)
    assert "test-results/broken.xml" in said and "wrote no report" in said
    assert "no bug 'B9'" in shop.mendloop("show", "B9", code=2)
    assert "one of mendloop's own jobs" in shop.mendloop("dismiss", "B1", code=2, env={"MENDLOOP_JOB": str(shop.root)})


def test_git_clean_with_no_daemon_running_loses_no_history(tmp_path):
    shop = Shop(tmp_path)
    subprocess.run("git init -q && git add .", shell=True, cwd=shop.root, check=True)
    shop.mendloop("run", code=1)
    subprocess.run(["git", "clean", "-fdx"], cwd=shop.root, check=True)
    assert shop.reasons == ["approval"]
