import pytest

from mendloop.events import status
from mendloop.events.model.policy import Phase
from mendloop.events.model.verdict import Correction
from mendloop.events.rules import explanations, limits
from support.given import Given


def test_every_rule_explains_itself():
    assert all(explanations().values())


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
    assert given.report(passed=["a1"]) == ["close_passed_report", "schedule_check", "check_phase"]
    assert (given.reason(), status.overall(given.state)) == ("external", "running")
    assert given.check() == ["complete_phase"]


@pytest.mark.parametrize(("failing", "reason"), [(["a1"], "approval"), ([], "external")])
def test_a_green_report_that_names_no_passes_is_confirmed_by_a_check(failing, reason):
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    assert given.report(passed=["a1"], names_passes=False) == ["schedule_check", "check_phase"]
    while given.state.leases:
        given.check(*failing)
    assert given.reason() == reason


def test_with_no_check_such_a_report_is_all_the_evidence_there_is():
    given = Given(check=[])
    given.report("a1")
    given.verdict()
    assert "close_passed_report" in given.report(passed=["a1"], names_passes=False)


def test_no_agent_is_called_while_the_ready_command_fails_even_on_request():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    given.person("fix", "B1")
    while given.state.leases:
        given.check("$ pytest", skipped=["a1"], ready=False)
    assert (given.reason(), given.state.calls) == ("environment", [])


def test_a_ready_command_that_fails_is_not_held_against_a_patch():
    given = Given().repairing("a1")
    given.repair()
    assert given.check("$ pytest", skipped=["a1"], ready=False) == ["verify_round"]


def test_a_baseline_that_passes_calls_no_agent():
    given = Given()
    given.report("a1")
    given.verdict()
    assert given.check() == ["check_in_tree"], "a copy cannot clear a failure that it has never shown"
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


def test_spent_rounds_are_reverted_explained_and_renewed_only_by_a_person():
    given = Given(rounds=1).repairing("a1")
    given.repair()
    assert given.check("a1") == ["still_fails", "triage_exhausted"]
    given.verdict("spec_ambiguous", 0.5, l3_question="Which?")
    assert (given.reason(), given.bug().waiting.question) == ("rounds_spent", "Which?")
    given.person("run", policy=given.state.policy.model_copy(update={"rounds": 5}))
    assert "first_round" not in given.check("a1")
    assert given.person("answer", "B1", text="A") == ["resume_bug", "take_baseline"]


def test_a_quota_error_spends_no_round():
    given = Given(rounds=1).repairing("a1")
    given.repair({"status": "failed", "unavailable": True})
    assert (given.reason(), given.bug().rounds) == ("agent_unavailable", [])
    assert given.person("resume") == ["resume_bug", "take_baseline"]


def test_a_spent_budget_comes_back_with_time():
    given = Given(cost_per_day=1).repairing("a1")
    given.repair({"cost_usd": 1.5})
    given.check("a1")
    assert given.reason() == "budget"
    assert given.later(86_000) == []
    assert given.later(limits.deadline(given.state) - given.now) == ["resume_bug", "take_baseline"]


def test_a_failure_that_a_check_finds_is_confirmed_before_an_agent_is_called():
    given = Given()
    given.person("run", policy=given.state.policy)
    given.check("a1")
    assert given.verdict() == ["take_baseline"]
    given.check()
    assert given.reason() == "flaky"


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
        while "verify_round" in given.check():
            pass
        given.check("a1")
        given.land()
        assert "close_fixed" in given.check()
    given.report("a1")
    assert given.verdict() == ["triage_exhausted"]
    given.verdict("spec_ambiguous", 0.5)
    assert (given.reason("B3"), given.state.jobs) == ("recurring", {})


def test_a_red_report_from_before_the_fix_opens_nothing():
    given = Given().fixed("a1")
    assert given.report("a1", age=5) == ["triage_run"]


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
    assert given.person("correct", "B1", correction=Correction(category="impl_bug"))[1:] == [
        "resume_bug",
        "take_baseline",
    ]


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
    nothing = {"whole": None, "fix": None}
    assert given.repair({"status": "failed"}, **nothing) == ["no_rerun_asked", "triage_again"]
    given.verdict("contract_mismatch")
    given.check("a1")
    given.repair({"status": "failed"}, **nothing)
    assert (given.reason(), given.bug().rounds) == ("ambiguous", [])


def test_a_phase_is_checked_with_the_commands_before_it():
    given = Given(check=[], phases=[Phase(id="N1", check="one"), Phase(id="N2", check="two")])
    assert given.check() == ["complete_phase", "start_phase", "check_phase"]
    assert given.job("check").commands == ("one", "two")


def test_five_thousand_failures_from_one_cause_add_under_a_megabyte():
    given = Given(auto=False)
    given.report(*(f"acme.billing.tests.test_invoices.TestRounding::test_case[{n:05}]" for n in range(5_000)))
    given.verdict()
    assert len(given.state.bugs) == 1 and sum(map(len, given.lines)) < 1_000_000
