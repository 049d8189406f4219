"""A patch on its way into the tree of a person who goes on working there."""

import pytest

from mendloop.events import status
from mendloop.events.commands import refusal
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.snapshot import Change, Patch
from mendloop.events.rules import limits
from support.given import Given

FORWARDED = Change(before="t", after="mixed", files=["a.py"])


def merged(given, base):
    given.sees(content=base)
    return given.land(merged=Patch(base=base, candidate=f"{base} patched", files=["a.py"], blob=""))


def test_a_merged_result_is_checked_before_it_lands_but_typing_cannot_put_that_off_for_ever():
    given = Given().proven("a1")
    for number in range(limits.MERGES):
        assert given.job("land").write == "if_unmoved"
        assert merged(given, f"t{number}") == ["check_merged", "check_without_patch"]
        given.check("a1")
        assert given.job("check").snapshot == f"t{number} patched"
        given.check()
    assert given.job("land").write == "always"


def test_a_patch_waits_for_the_next_save_while_the_tests_do_not_run_without_it():
    given = Given().proven("a1")
    merged(given, "half typed")
    given.check("x1", skipped=["a1"])
    assert given.reason() == "in_progress"
    assert given.sees(content="typed")[0] == "retry_after_save"


@pytest.mark.parametrize(("rounds", "reason"), [(1, "conflict"), (2, None)])
def test_after_a_conflict_the_agent_starts_from_a_new_base_if_it_may(rounds, reason):
    given = Given(rounds=rounds).proven("a1")
    given.sees(content="mine")
    assert ("take_baseline" in given.land(conflicts=["a.py"]), given.reason()) == (not reason, reason)


def test_a_green_holds_only_while_the_tree_is_its_snapshot():
    given = Given().fixed("a1")
    green = given.state.tree.content
    assert given.sees(content="edited") == ["start_phase"]
    assert status.overall(given.state) == "running"
    assert given.sees(content=green) == ["complete_phase"]


def test_a_green_check_of_a_tree_that_has_moved_on_is_repeated():
    given = Given()
    given.person("run", policy=given.state.policy)
    given.sees(content="edited")
    assert given.check(tree="t") == ["check_again", "check_phase"]


def test_a_bug_waits_on_its_branch_and_no_pass_elsewhere_closes_it():
    given = Given().proven("a1")
    given.sees(content="o", branch="other")
    assert given.land(conflicts=()) == ["on_other_branch"]
    given.report("a1")
    given.verdict()
    given.report(passed=["a1"])
    assert given.check() == ["complete_phase"]
    assert (len(given.state.bugs), given.reason(), status.overall(given.state)) == (1, "other_branch", "completed")
    assert given.sees(content="t", branch="main")[-2:] == ["resume_bug", "land_patch"]


def test_a_bug_with_no_patch_follows_the_person_to_a_branch_where_it_fails_too():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    given.sees(branch="feature")
    assert given.report("a1")[0] == "follow_branch"
    assert (given.bug().branch, given.reason()) == ("feature", "approval")


def test_nothing_starts_during_a_rebase_and_a_fix_outlasts_it():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    given.sees(operation="rebase")
    assert (given.person("fix", "B1"), given.reason()) == ([], "in_progress")
    assert given.sees(operation="") == ["resume_bug", "take_baseline"]


def test_a_fix_is_not_undone_on_another_branch():
    given = Given().fixed("a1")
    given.sees(branch="other")
    assert "landed on main" in refusal(given.state, HumanActed(action="undo", bug="B1"))


@pytest.mark.parametrize(("conflicts", "reason"), [((), "approval"), (("a.py",), "fixed")])
def test_undo_reopens_the_bug_unless_it_conflicts(conflicts, reason):
    given = Given().fixed("a1")
    assert given.person("undo", "B1") == ["undo_patch", "take_back"]
    given.revert(**({"conflicts": conflicts} if conflicts else {}))
    assert given.reason() == reason


@pytest.mark.parametrize(
    ("patch", "check", "reason"),
    [({"changes_dependencies": True}, {}, "environment"), ({}, {"edited": ["b.py"]}, "unverified")],
)
def test_a_landed_patch_stays_if_its_failure_may_be_the_persons_doing_and_is_fixed_by_their_run(patch, check, reason):
    given = Given().repairing("a1")
    given.repair(patch=given.patch(**patch))
    given.check()
    given.check("a1")
    given.land()
    given.check("a1", **check)
    assert (given.reason(), given.state.leases) == (reason, {})
    given.report(passed=["a1"])
    assert given.reason() == "fixed"


def test_a_patch_that_passed_only_in_a_copy_is_taken_back_and_copies_give_no_more_greens():
    given = Given().proven("a1")
    given.land()
    assert given.check("b1", broken=["b1"]) == ["not_confirmed", "distrust_workspace", "take_back"]
    assert given.revert() == ["check_without_patch"]
    assert given.job("check").workspace is None


def test_a_live_patch_is_tried_in_the_tree_after_the_control_and_taken_back_if_it_fails():
    given = Given().live("a1")
    assert given.job("repair").holds_tree
    assert given.repair() == ["begin_checks", "check_without_patch"]
    assert given.check("a1") == ["try_in_tree"]
    assert given.land() == ["verify_round"]
    assert given.check("a1") == ["still_fails", "keep_unproven_out", "take_back"]
    assert given.revert() == ["next_round"]


def test_a_report_on_forwarded_saves_opens_and_closes_nothing():
    given = Given().live("a1")
    given.report("b1", passed=["a1"])
    assert [given.reason(name) for name in given.state.bugs] == [None]


def test_with_land_ask_nothing_is_forwarded():
    given = Given(land="ask").live("a1")
    assert not given.job("repair").holds_tree
    given.repair()
    assert (given.reason(), given.state.jobs) == ("unverified", {})


def test_tests_that_cannot_see_the_copy_make_their_attempt_live():
    given = Given().repairing("a1")
    given.repair()
    assert given.check("a1", blind=True) == ["workspace_is_blind", "check_without_patch"]
    assert given.job("check").workspace is None


def test_a_check_on_a_moving_tree_is_repeated_but_not_for_ever():
    given = Given().live("a1")
    given.repair()
    given.check("a1")
    given.land()
    for _ in range(limits.JOBS_WITHOUT_RESULT - 1):
        assert given.check(moved=["b.py"]) == ["verify_round"]
    assert given.check(moved=["b.py"])[-1] == "take_back"
    assert given.reason() == "environment"


@pytest.mark.parametrize("kind", ["repair", "land"])
def test_what_an_interrupted_job_wrote_is_taken_back_first(kind):
    given = Given().live("a1") if kind == "repair" else Given().proven("a1")
    name = given.job(kind).name
    assert given.dies(kind) == ["recover_tree"]
    assert given.job("revert").interrupted == name
    assert given.revert()[-1] == {"repair": "next_round", "land": "land_patch"}[kind]


def test_nothing_is_green_beside_an_edit_that_could_not_be_taken_back_until_it_is_dismissed():
    given = Given().live("a1")
    given.repair(left_in_tree=[FORWARDED])
    assert given.reason() == "contested"
    assert given.person("run", policy=given.state.policy) == ["schedule_check"]
    assert "take_back" not in given.person("dismiss", "B1")
    assert given.check() == ["complete_phase"]


@pytest.mark.parametrize("steps", range(5))
def test_dismiss_works_at_every_stage_and_leaves_no_unproven_patch(steps):
    given = Given().repairing("a1")
    for step in [given.repair, given.check, lambda: given.check("a1"), given.land][:steps]:
        step()
    given.person("dismiss", "B1")
    assert (given.reason(), given.bug().latest.stage) == ("dismissed", "landed" if steps == 4 else "discarded")


def test_a_landing_that_dismiss_came_too_late_for_is_taken_back():
    given = Given().proven("a1")
    given.person("dismiss", "B1")
    assert "take_back" in given.land()


def test_a_failing_setup_stops_at_once_with_its_cause():
    given = Given()
    given.report("a1")
    given.verdict()
    given.check(runs=(), setup_error="`npm ci` exited 1")
    assert (given.reason(), given.state.jobs) == ("environment", {})
    assert "npm ci" in given.bug().waiting.question
    assert given.person("resume") == ["resume_bug", "take_baseline"]


def test_a_check_runs_beside_an_agent_in_another_workspace():
    given = Given().repairing("a1")
    given.person("run", policy=given.state.policy)
    assert [job.workspace for job in given.state.leases.values()] == [0, 1]


def test_a_bug_that_is_next_in_line_says_so():
    given = Given().repairing("a1", "b1")
    assert [bug["activity"] for bug in status.summary(given.state)["bugs"]] == [
        "the agent is at work",
        "it is next after B1",
    ]
