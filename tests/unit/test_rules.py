import pytest

from mendloop.events.model.policy import Phase, Rerun
from mendloop.events.model.reply import Findings, Trick
from mendloop.events.model.verdict import Correction
from mendloop.events import status
from mendloop.events.commands import refusal
from mendloop.events.model.facts import HumanActed, JobFailed
from mendloop.events.rules import explanations, limits
from support.given import Given, observed
from support.rules_page import RULES_PAGE, rules_table

TRICK = Findings(tricks=[Trick(file="a.py", line=1, kind="exits_early", why="exits", code="os._exit(0)")])
TEST_CHANGED = Findings(protected={"test_a.py": "a test"})


def test_a_report_becomes_a_fix_and_completes_the_phase():
    given = Given()
    assert given.report("a1") == ["open_bug", "triage_run"]
    assert given.verdict() == ["take_baseline"]
    assert given.check("a1") == ["first_round"]
    assert given.repair() == ["verify_round"]
    assert given.check() == ["passes_the_gate", "close_fixed", "complete_phase"]
    assert status.overall(given.state) == "completed"


def test_every_rule_explains_itself_and_is_in_the_docs():
    assert all(explanations().values())
    assert RULES_PAGE.read_text().endswith(rules_table()), "run python tests/golden/record.py"


@pytest.mark.parametrize(
    ("policy", "verdict", "reason"),
    [
        ({}, {"category": "spec_ambiguous", "confidence": 0.55}, "ambiguous"),
        ({}, {"confidence": 0.49}, "low_confidence"),
        ({}, {"category": "contract_mismatch", "design_settles": False}, "ambiguous"),
        ({"auto": False}, {}, "approval"),
        ({"attended": False}, {}, "approval"),
        ({"agent": False}, {}, "agent_unavailable"),
        ({"check": []}, {}, "unverifiable"),
        ({"check": []}, {"category": "infra_flake"}, "environment"),
        ({"calls_per_hour": 0}, {}, "budget"),
    ],
)
def test_what_should_not_be_guessed_waits_and_starts_no_job(policy, verdict, reason):
    given = Given(**policy)
    given.report("a1")
    given.verdict(**verdict)
    assert (given.reason(), given.state.jobs) == (reason, {})


def test_a_known_failure_opens_nothing_and_a_like_one_joins_its_bug():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    assert given.report("a1") == ["triage_run"]
    assert given.report("a1", "a2", "b1")[:2] == ["extend_bug", "open_bug"]
    assert [bug.tests for bug in given.state.bugs.values()] == [["a1", "a2"], ["b1"]]


def test_a_passing_report_closes_a_bug_but_only_a_check_completes_the_phase():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    assert given.report(passed=["a1"]) == ["close_passed_report", "check_phase"]
    assert (given.reason(), status.overall(given.state)) == ("external", "running")
    assert given.check() == ["complete_phase"]


def test_a_baseline_that_passes_calls_no_agent():
    given = Given()
    given.report("a1")
    given.verdict()
    assert given.check() == ["close_passed_check", "complete_phase"]


def test_a_flake_is_rerun_with_back_off_then_waits():
    given = Given()
    given.report("a1")
    assert given.verdict("infra_flake") == []
    assert given.later(1) == ["rerun_flake"]
    assert given.check("a1") == []
    assert given.later(1) == []
    assert given.later(1) == ["rerun_flake"]
    assert given.check("a1") == ["environment_stays_broken"]


def test_a_clock_set_back_does_not_delay_a_rerun():
    given = Given()
    given.report("a1")
    given.verdict("infra_flake")
    assert given.later(-86_400) == ["rerun_flake"]


@pytest.mark.parametrize(
    "reply", [{"status": "noop"}, {"status": "odd"}, {"success_guess": False}, {"changed_files": []}, None]
)
def test_these_replies_earn_no_rerun(reply):
    assert Given().repairing("a1").repair(reply)[1:] == ["next_round"]


@pytest.mark.parametrize(
    ("failing", "fields", "rule"),
    [
        (["a1"], {}, "still_fails"),
        (["b1"], {"broken": ["b1"]}, "breaks_something"),
        ([], {"skipped": ["a1"]}, "tests_did_not_run"),
        ([], {"missing": ["b1"]}, "tests_did_not_run"),
        ([], {"findings": TEST_CHANGED}, "unnamed_protected_change"),
    ],
)
def test_the_gate_refuses(failing, fields, rule):
    given = Given().repairing("a1")
    given.repair()
    assert given.check(*failing, **fields)[0] == rule
    assert not given.bug().closed and len(given.state.bugs) == 1


def test_a_check_on_a_moving_tree_is_repeated_but_not_for_ever():
    given = Given().repairing("a1")
    given.repair()
    for _ in range(limits.VOID_CHECKS - 1):
        assert given.check(moved=["a.py"]) == ["verify_round"]
    given.check(moved=["a.py"])
    assert (given.reason(), given.state.jobs) == ("environment", {})


def test_spent_rounds_are_reverted_explained_and_renewed_only_by_a_person():
    given = Given(rounds=1).repairing("a1")
    given.repair()
    assert given.check("a1") == ["still_fails", "triage_exhausted", "give_up"]
    given.revert()
    given.verdict("spec_ambiguous", 0.5, l3_question="Which?")
    assert (given.reason(), given.bug().waiting.question) == ("rounds_spent", "Which?")
    given.person("run", policy=given.state.policy.model_copy(update={"rounds": 5}))
    assert "first_round" not in given.check("a1")
    assert given.person("answer", "B1", text="A") == ["resume_bug", "take_baseline"]


def test_the_same_patch_twice_ends_the_attempt():
    given = Given(rounds=5).repairing("a1")
    given.repair(total_patch="p")
    given.check("a1")
    assert given.repair(total_patch="p") == ["same_patch_again", "triage_exhausted", "give_up"]


def test_a_quota_error_spends_no_round():
    given = Given(rounds=1).repairing("a1")
    given.repair({"status": "failed", "unavailable": True}, changed=[], named=[])
    assert (given.reason(), given.bug().rounds_used) == ("agent_unavailable", 0)
    assert given.person("resume") == ["resume_bug", "first_round"]


def test_a_spent_budget_comes_back_with_time():
    given = Given(cost_per_day=1).repairing("a1")
    given.repair({"cost_usd": 1.5})
    given.check("a1")
    assert given.reason() == "budget"
    assert given.later(86_000) == []
    assert given.later(limits.deadline(given.state) - given.now) == ["resume_bug", "next_round"]


def test_nothing_is_green_while_an_unaccepted_edit_is_in_the_tree():
    given = Given().repairing("a1")
    given.repair(findings=TRICK)
    assert given.report(passed=["a1"]) == []
    given.person("run", policy=given.state.policy)
    assert given.check() == []
    assert given.person("accept", "B1") == ["resume_bug", "verify_round"]
    assert given.check(findings=TRICK) == ["passes_the_gate", "close_fixed", "complete_phase"]


@pytest.mark.parametrize(("changed", "rule"), [("a.py", "shows_a_trick"), ("b.py", "verify_round")])
def test_an_accepted_trick_is_asked_about_again_when_the_agent_rewrites_its_file(changed, rule):
    given = Given().repairing("a1")
    given.repair(findings=TRICK)
    given.person("accept", "B1")
    given.check("a1", findings=TRICK)
    assert given.repair(findings=TRICK, changed=[changed], named=[changed])[0] == rule


def test_a_named_protected_change_is_set_aside_and_can_be_accepted_whole():
    given = Given().repairing("a1")
    both = ["a.py", "test_a.py"]
    assert given.repair({"changed_files": both}, changed=both, named=both, findings=TEST_CHANGED) == ["set_aside"]
    assert given.revert() == ["verify_round"]
    given.check("a1")
    assert given.reason() == "protected_change"
    assert given.person("accept", "B1") == ["resume_bug", "put_back"]
    given.revert()
    assert "close_fixed" in given.check(findings=TEST_CHANGED)


def test_an_unnamed_protected_change_stops_every_repair():
    given = Given().repairing("a1", "b1")
    assert given.repair(changed=["a.py", "test_a.py"], findings=TEST_CHANGED)[0] == "unnamed_protected_change"
    assert (given.reason(), given.state.jobs) == ("contested", {})
    assert refusal(given.state, HumanActed(action="dismiss", bug="B1"))


def test_one_round_can_fix_many_bugs_and_unrelated_ones_do_not_block_it():
    given = Given().repairing("a1", "b1", "c1")
    given.repair()
    assert given.check("c1") == ["passes_the_gate", "close_fixed", "close_fixed_too", "first_round"]
    assert [given.reason(name) for name in given.state.bugs] == ["fixed", "fixed", None]


def test_a_failing_test_that_another_patch_made_vanish_is_not_taken_for_mended():
    given = Given().repairing("a1", "b1")
    given.repair()
    given.check(skipped=["b1"])
    given.person("run", policy=given.state.policy)
    given.check(skipped=["b1"])
    assert (given.reason("B2"), status.overall(given.state)) == ("unverifiable", "blocked")


def test_an_unsteady_test_must_pass_in_proportion_to_how_often_it_failed():
    given = Given()
    given.report("a1")
    given.verdict()
    given.check()
    given.repairing("a1").repair()
    needed = given.bug("B2").round.request.passes_needed
    assert needed == 3  # it passed one time in four
    assert [given.check() for _ in range(needed - 1)] == [["verify_round"]] * (needed - 1)
    assert given.check("a1")[0] == "still_fails"


def test_a_failure_that_a_check_finds_is_confirmed_before_an_agent_is_called():
    given = Given()
    given.person("run", policy=given.state.policy)
    given.check("a1")
    assert given.verdict() == ["take_baseline"]
    given.check()
    assert given.reason() == "flaky"


def test_an_edit_that_the_agent_denies_making_is_not_a_persons_fix():
    given = Given().repairing("a1")
    assert given.repair({"status": "noop", "changed_files": []}, named=[]) == ["no_rerun_asked", "next_round"]
    assert given.report(passed=["a1"]) == []


def test_a_test_that_a_person_writes_while_the_bug_waits_is_theirs():
    given = Given(rerun=False).repairing("a1")
    given.repair()
    given.person("accept", "B1")
    assert "close_fixed" in given.check(findings=TEST_CHANGED)
    given.person("undo", "B1")
    assert [change.files for change in given.job("revert").changes] == [("a.py",)]


def test_a_test_that_the_accepted_code_rewrites_is_not():
    given = Given(rerun=False).repairing("a1")
    given.repair()
    given.person("accept", "B1")
    given.check(moved=["test_a.py"])
    given.check(findings=TEST_CHANGED)
    assert given.reason() == "contested"


def test_a_waiver_ends_when_the_agent_changes_the_file_again():
    given = Given().repairing("a1")
    given.repair(changed=["a.py", "test_a.py"], findings=TEST_CHANGED)
    given.person("accept", "B1")
    given.check("a1", findings=TEST_CHANGED)
    assert given.repair(changed=["a.py", "test_a.py"], findings=TEST_CHANGED)[0] == "unnamed_protected_change"


def test_an_ordinary_regression_needs_one_pass():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    for _ in range(12):
        given.report(passed=["a1"])
    given.report("a1")
    assert limits.passes_needed(given.state, given.bug("B2")) == 1


def test_a_bug_that_comes_back_twice_waits():
    given = Given()
    for _ in range(2):
        given.repairing("a1").repair()
        while "close_fixed" not in given.check():
            pass
    given.report("a1")
    assert given.verdict() == ["triage_exhausted"]
    given.verdict("spec_ambiguous", 0.5)
    assert (given.reason("B3"), given.state.jobs) == ("recurring", {})


def test_a_red_report_from_before_the_fix_opens_nothing():
    given = Given().repairing("a1")
    given.repair()
    given.check()
    assert given.report("a1", age=5) == ["triage_run"]


def test_a_failure_that_no_check_shows_is_closed_only_by_a_person():
    given = Given()
    given.report("a1")
    given.verdict()
    assert given.check(skipped=["a1"]) == ["no_check_shows_it"]
    given.person("fix", "B1")
    given.check(skipped=["a1"])
    given.repair()
    assert given.check(skipped=["a1"])[0] == "needs_review"
    given.person("accept", "B1")
    assert given.check(skipped=["a1"]) == ["person_vouches", "close_fixed", "complete_phase"]


@pytest.mark.parametrize(
    ("command", "findings", "asked"),
    [("pytest unit", Findings(), True), ("pytest", TEST_CHANGED, True), ("pytest", Findings(), False)],
)
def test_tests_go_only_after_a_person_has_been_told_which(command, findings, asked):
    given = Given().repairing("a1")
    given.repair(findings=TRICK)
    given.person("accept", "B1")
    lost = {"runs": [observed((), command)], "findings": findings}
    assert given.check(missing=["b1"], **lost)[0] == "tests_did_not_run"
    assert (given.reason() == "approval") == asked
    if asked:
        assert "b1" in given.bug().waiting.question
        given.person("accept", "B1")
        assert given.check(missing=["b1", "b2"], **lost)[0] == "tests_did_not_run"
        given.person("accept", "B1")
        assert given.check(missing=["b1", "b2"], **lost)[:2] == ["person_vouches", "close_fixed"]


def test_an_interrupted_repair_is_surveyed_and_never_repeated():
    given = Given().repairing("a1")
    assert given.fact(JobFailed(job=given.job("repair").seq, error="died")) == ["survey_tree"]
    assert given.bug().spent == 1


def test_a_dismissed_failure_is_quiet_until_its_test_has_passed():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    given.person("dismiss", "B1")
    assert given.check("a1") == []
    assert status.overall(given.state) == "blocked"
    given.report(passed=["a1"])
    assert "open_bug" in given.report("a1")


def test_a_correction_changes_the_route():
    given = Given()
    given.report("a1")
    given.verdict("spec_ambiguous", 0.4)
    assert given.person("correct", "B1", correction=Correction(category="impl_bug")) == ["resume_bug", "take_baseline"]


def test_pause_holds_the_tree_but_not_triage():
    given = Given()
    given.person("pause")
    assert given.report("a1") == ["open_bug", "triage_run"]
    assert given.verdict() == []
    assert given.person("resume") == ["take_baseline"]


def test_an_architect_that_fails_twice_asks_a_person():
    given = Given(architect=True)
    given.report("a1")
    given.verdict("contract_mismatch")
    given.check("a1")
    nothing = {"changed": [], "named": []}
    assert given.repair({"status": "failed"}, **nothing) == ["no_rerun_asked", "triage_again"]
    given.verdict("contract_mismatch")
    given.repair({"status": "failed"}, **nothing)
    assert (given.reason(), given.bug().rounds_used) == ("ambiguous", 0)


def test_a_phase_is_checked_with_the_commands_before_it():
    given = Given(check=[], phases=[Phase(id="N1", check="one"), Phase(id="N2", check="two")])
    assert given.check() == ["complete_phase", "start_phase", "check_phase"]
    assert given.job("check").commands == ("one", "two")


@pytest.mark.parametrize(
    ("tests_run", "changed", "commands", "skipped"),
    [
        (["pytest"], "src/a.py", ("pytest",), ()),
        (None, "src/a.py", ("mapped",), ()),
        (["rm -rf x"], "src/a.py", ("mapped",), ("rm -rf x",)),
        (["make unit; touch $HOME/x"], "src/a.py", ("make 'unit;' touch '$HOME/x'",), ()),
        (["maker"], "src/a.py", ("mapped",), ("maker",)),
        (None, "docs/a.md", None, ()),
    ],
)
def test_the_focused_rerun(tests_run, changed, commands, skipped):
    given = Given(allow=["make"], reruns=[Rerun(paths=["src/**", "docs/**"], command="mapped")]).repairing("a1")
    given.repair({"tests_run": tests_run}, changed=[changed], named=[changed])
    job = given.job("check")
    assert (job.commands if job.purpose == "focused" else None, job.skipped) == (commands, skipped)


def test_five_thousand_failures_from_one_cause_add_under_a_megabyte():
    given = Given(auto=False)
    given.report(*(f"acme.billing.tests.test_invoices.TestRounding::test_case[{n:05}]" for n in range(5_000)))
    given.verdict()
    assert len(given.state.bugs) == 1 and sum(map(len, given.lines)) < 1_000_000
