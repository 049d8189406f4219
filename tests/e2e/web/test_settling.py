"""Settling bugs on the page: causes, proofs, agents at work, and what is being typed."""

import json

import pytest
from playwright.sync_api import expect

from support.gate import PY, TESTS, Garage, edited
from support.programs import write_files
from support.served import Served, card, drop

FEES = "garage/fees.py"
WEB = "web.port = 0\nphase = [{id = 'fees'}]"  # a declared phase is checked at once
SEARCHING = f"{WEB}\nsearch.runs = 40"
MENDED = edited(PY, FEES, "minutes // 60", "-(-minutes // 60)")
ASKS_ALWAYS = "[triage]\nmin_confidence = 1\n[web]\nport = 0\n"


def garage_with_failure(tmp_path, script, files=PY, repair="", settings=WEB):
    garage = Garage(tmp_path, files, script, settings=settings, repair=f"quiet_seconds = 0\n{repair}")
    return garage, Served(garage.root)


def test_a_guilty_hunk_is_shown_with_its_three_answers_and_reverted(page, tmp_path):
    settings = f"{SEARCHING}\non_save = true"
    garage, served = garage_with_failure(tmp_path, "", MENDED, "work_in_progress = 'ask'", settings)
    with served:
        page.goto(served.address)
        expect(page.get_by_role("status").first).to_have_text("all green")
        expect(page.get_by_title("Your branch")).to_have_text("main")
        expect(page.locator("aside")).to_contain_text("Your savesReports inintegration/runstest-results")

        garage.write({FEES: MENDED[FEES].replace("275", "300")})

        expect(card(page, "your change").locator(".added")).to_contain_text("hourly_cents=300")
        expect(page.get_by_role("article")).to_have_count(1)
        expect(page.locator(".card button:visible")).to_contain_text(["Fix", "Revert", "Intended"])
        page.get_by_role("button", name="Revert").click()
        expect(page.get_by_role("status").first).to_have_text("all green")
        assert garage.read(FEES) == MENDED[FEES]


def test_two_rounds_land_as_one_proven_patch_which_is_then_committed(page, tmp_path):
    script = "top('import math') if call == 1 else swap(FEES, HOURS, 'math.ceil(minutes / 60)')"
    garage, served = garage_with_failure(tmp_path, script, repair="auto = true\nland = 'ask'")
    with served:
        page.goto(served.address)
        page.get_by_role("button", name="Accept patch").click()
        landed = card(page, "fixed")
        expect(landed.locator(".added")).to_contain_text(["import math", "math.ceil"])
        landed.get_by_text("The runs and experiments").click()
        expect(landed.locator(".proof")).to_contain_text("running the whole check with the patch in a copy: green")

        landed.get_by_role("link", name="Evidence").click()
        expect(card(page, "Round 2").locator(".added")).to_contain_text(["import math", "math.ceil"])
        page.get_by_role("button", name="Commit").click()
        expect(page.get_by_role("button", name="Commit")).to_have_count(0)
        assert garage.sh("git status --porcelain; git log -1 --format=%s") == "Mended the fee\n"

        for flags, patches in [(), False], [("--patches",), True]:
            served.mendloop("replay", "--html", tmp_path / f"{patches}.html", *flags)
            page.goto(f"{(tmp_path / f'{patches}.html').as_uri()}#audit?q=merging")
            expect(page.locator(".timeline")).to_contain_text("merging the patch")
            expect(page.get_by_text("The patches are left out")).to_have_count(int(not patches))
            assert ("math.ceil(minutes" in page.locator(".timeline").text_content()) == patches


@pytest.mark.slow
def test_an_accepted_patch_that_fails_is_explained_and_an_experiment_is_shown(page, tmp_path):
    script = "body('if minutes == 135: return 825')"
    garage, served = garage_with_failure(tmp_path, script, repair="auto = true\nrounds = 1")
    with served:
        page.goto(served.address)
        expect(page.locator(".question")).to_contain_text("Is it sound?")
        expect(page.locator(".question")).not_to_contain_text("patched or not")
        expect(card(page, "B1")).to_contain_text("patched or not")
        page.get_by_text("The runs and experiments").click()
        expect(page.locator(".proof td").filter(has_text="The patch changes nothing").first).to_be_visible()

        garage.write({TESTS: PY[TESTS].replace("fee(135) == 825", "fee(140) == 825")})
        page.get_by_role("button", name="Accept patch").click()
        expect(card(page, "B1")).to_contain_text("The patch that you accepted has not landed")


@pytest.mark.slow
def test_each_agent_has_its_output_and_its_stop(page, tmp_path):
    script = """
print("line\\n" * 200, "agent at work", file=sys.stderr, flush=True)
sh(f"until [ -e {script}.more ]; do sleep 0.05; done")
print("line\\n" * 200, "still at work", file=sys.stderr, flush=True)
sh("sleep 100")
"""
    garage, served = garage_with_failure(tmp_path, script, MENDED, "auto = true\nparallel = 2", SEARCHING)
    garage.write({FEES: PY[FEES], "garage/plates.py": PY["garage/plates.py"].replace("upper", "lower")})
    with served:
        page.goto(served.address)
        first, second = (page.get_by_label(f"Live output: The agent, on {bug}") for bug in ("B1", "B2"))
        expect(first).to_contain_text("agent ")
        expect(second).to_contain_text("agent ")
        page.get_by_role("link", name="Bugs").click()
        page.go_back()
        first.select_text()

        (tmp_path / "script.py.more").touch()
        expect(first).to_contain_text("still at work")
        expect(second).to_contain_text("still at work")
        assert "agent " in page.evaluate("String(getSelection())")
        assert second.evaluate("output => output.scrollHeight - output.scrollTop - output.clientHeight") < 2

        page.locator("section").filter(has=first).get_by_role("button", name="Stop the agent").click()
        expect(first).to_have_count(0)
        expect(second).to_be_visible()


def test_a_draft_outlasts_a_new_report_and_a_visit_to_the_bug_and_goes_with_fix(page, tmp_path):
    with Served(write_files(tmp_path / "shop", {"mendloop.toml": ASKS_ALWAYS})) as served:
        page.goto(served.address)
        drop(served, "test_discount", "assert 1100 == 900")
        field = page.get_by_label("In your own words")
        field.fill("Take")

        drop(served, "test_discount", "KeyError: 'percent_off'")
        expect(card(page, "B1")).to_contain_text("percent_off")
        page.keyboard.type(" 1/2 off")
        expect(field).to_have_value("Take 1/2 off")

        page.get_by_role("link", name="Evidence").click()
        expect(field).to_have_value("Take 1/2 off")
        page.go_back()
        page.get_by_role("button", name="Fix").click()
        assert served.until(lambda: served.get("/api/bugs/B1")["answers"]) == ["Take 1/2 off"]


def test_an_option_of_two_lines_is_whole_and_an_answer_can_be_changed(page, tmp_path):
    question = "Which hours count?\nA) Every begun hour,\n   however short\nB) Whole hours"
    script = f"reply.update(status='blocked', summary={json.dumps(question)})"
    _, served = garage_with_failure(tmp_path, script, repair="auto = true")
    with served:
        page.goto(served.address)
        page.get_by_role("button", name="Every begun hour, however short").click()
        assert served.until(lambda: served.get("/api/bugs/B1")["answers"]) == ["A) Every begun hour, however short"]

        page.goto(f"{served.address}#bug/B1")
        page.get_by_text("Change your answer").click()
        page.locator("details").get_by_role("button", name="Whole hours").click()
        served.until(lambda: served.get("/api/bugs/B1")["answers"] == ["B) Whole hours"])


@pytest.mark.slow
def test_a_rerun_for_the_environment_calls_no_agent(page, tmp_path):
    garage, served = garage_with_failure(tmp_path, "top('')", repair="rounds = 1")
    with served:
        page.goto(served.address)
        page.get_by_role("button", name="Fix").click()
        spent = card(page, "rounds spent")
        spent.get_by_role("button", name="Correct…").click()
        spent.get_by_label("The right category").select_option("infra_flake")
        spent.get_by_role("button", name="Save correction").click()
        page.get_by_role("button", name="Rerun").click()

        served.until(
            lambda: served.state.bugs["B1"].latest_ruling("fix") > served.events("verdict_corrected")[0]["seq"]
        )
        served.until(lambda: served.state.bugs["B1"].waiting and not served.state.jobs)
        assert (garage.calls, garage.sh("git status --porcelain")) == (1, "")
