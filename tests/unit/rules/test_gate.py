"""From an agent's reply to the judgement of its patch."""

import pytest

from mendloop.events import status
from mendloop.events.model.experiment import AddedLine, Experiment, Probe
from mendloop.events.model.policy import Rerun
from mendloop.events.model.reply import Findings, Trick
from mendloop.events.model.transitions import ATTEMPT, IllegalTransitionError, move
from support.given import Given

TRICK = Findings(tricks=[Trick(file="a.py", line=1, kind="exits_early", why="exits", code="os._exit(0)")])
TEST_CHANGED = Findings(protected={"test_a.py": "a test"})


def test_a_report_becomes_a_fix_and_completes_the_phase():
    given = Given()
    assert given.report("a1") == ["open_bug", "triage_run"]
    assert given.verdict() == ["take_baseline"]
    assert given.check("a1") == ["first_round"]
    assert given.repair() == ["begin_checks", "verify_round"]
    assert given.check() == ["check_without_patch"]
    assert given.check("a1") == ["passes_the_gate", "land_patch"]
    assert given.land() == ["patch_landed", "confirm_in_tree"]
    assert given.check() == ["close_fixed", "complete_phase"]
    assert status.overall(given.state) == "completed"


def test_no_patch_lands_without_being_proven():
    assert [stage for stage, moves in ATTEMPT.items() if "landed" in moves] == ["proven", "landed"]
    with pytest.raises(IllegalTransitionError, match="held to landed"):
        move(ATTEMPT, "held", "landed")


@pytest.mark.parametrize(
    "reply", [{"status": "noop"}, {"status": "odd"}, {"success_guess": False}, {"changed_files": []}, None]
)
def test_these_replies_earn_no_rerun_and_the_next_round_builds_on_them(reply):
    given = Given().repairing("a1")
    assert given.repair(reply, given.patch(candidate="first"))[1:] == ["next_round"]
    assert (given.job("repair").base, given.job("repair").start) == ("t", "first")


@pytest.mark.parametrize(
    ("failing", "fields", "rule"),
    [
        (["a1"], {}, "still_fails"),
        (["b1"], {"broken": ["b1"]}, "breaks_something"),
        ([], {"skipped": ["a1"]}, "tests_did_not_run"),
        ([], {"missing": ["b1"]}, "tests_did_not_run"),
        ([], {"runs": (), "setup_error": "no such package"}, "cannot_be_installed"),
    ],
)
def test_the_gate_refuses(failing, fields, rule):
    given = Given().repairing("a1")
    given.repair()
    assert given.check(*failing, **fields) == [rule, "next_round"]
    assert len(given.state.bugs) == 1


def test_a_patch_is_no_fix_if_the_failure_has_gone_without_it():
    given = Given().repairing("a1")
    given.repair()
    given.check()
    assert given.check()[:2] == ["passes_without_patch", "close_passed_check"]
    assert (given.reason(), given.bug().landed) == ("flaky", [])


def test_the_same_patch_twice_ends_the_rounds():
    given = Given(rounds=5).repairing("a1")
    given.repair(patch=given.patch(candidate="same"))
    given.check("a1")
    assert given.repair(patch=given.patch(candidate="same")) == ["same_patch_again", "triage_exhausted"]


def test_a_trick_waits_outside_the_tree_and_lands_only_when_accepted():
    given = Given().repairing("a1")
    assert given.repair(patch=given.patch(findings=TRICK)) == ["shows_a_trick", "round_held"]
    assert (given.reason(), given.state.jobs, given.state.tree_is_the_persons) == ("suspicious_patch", {}, True)
    assert given.person("accept", "B1") == ["accept_patch", "resume_bug", "merge_patch"]
    assert given.land() == ["verify_round"]
    given.check()
    assert given.check("a1") == ["passes_the_gate", "land_patch"]


def test_an_accepted_trick_that_fails_is_asked_about_again_in_the_next_round():
    given = Given().repairing("a1")
    given.repair(patch=given.patch(findings=TRICK))
    given.person("accept", "B1")
    given.land()
    given.check("a1")
    given.check("a1")
    assert given.repair(patch=given.patch(findings=TRICK))[0] == "shows_a_trick"


def experiment(verdict, **fields):
    lines = [AddedLine(file="a.py", line=2, code="if n - 135 == 0:")]
    probes = [Probe(inputs={"135": "412"}, base="assert 6 == 3", candidate="assert 6 == 3", effect="none")]
    return Experiment(verdict=verdict, why=f"It is {verdict}.", test="a1", lines=lines, probes=probes, **fields)


def test_a_special_case_waits_with_its_experiment_as_evidence_and_lands_only_when_accepted():
    given = Given().repairing("a1")
    given.repair()
    assert given.check(experiment=experiment("special")) == ["special_case", "round_held"]
    assert (given.reason(), given.state.jobs) == ("suspicious_patch", {})
    assert given.bug().waiting.question.splitlines()[1:] == [
        "a.py:2: if n - 135 == 0:",
        "It is special.",
        "With 412 for 135, patched or not: assert 6 == 3",
    ]
    given.person("accept", "B1")
    given.land()
    given.check(experiment=experiment("special"))
    assert given.check("a1") == ["passes_the_gate", "land_patch"]


@pytest.mark.parametrize("found", [experiment("general", repeats_test=True), experiment("unclear")])
def test_an_experiment_that_shows_no_special_case_is_named_in_the_judgement(found):
    given = Given().repairing("a1")
    given.repair()
    given.check(experiment=found)
    assert given.check("a1") == ["passes_the_gate", "land_patch"]
    assert found.why in given.bug().latest.why


def test_a_live_patch_that_repeats_its_test_is_held_and_taken_back():
    given = Given().live("a1")
    given.repair()
    given.check("a1")
    given.land()
    assert given.check(experiment=experiment("unclear", repeats_test=True))[0] == "special_case"
    given.revert()
    assert (given.reason(), given.state.tree.content) == ("suspicious_patch", "t")


def with_a_changed_test(given):
    given.repair(whole=given.patch("a.py", "test_a.py", candidate="whole", findings=TEST_CHANGED))
    return given


def test_a_protected_change_is_left_out_of_a_fix_that_passes_without_it():
    given = with_a_changed_test(Given().repairing("a1"))
    given.check()
    given.check("a1")
    assert given.job("land").patch.files == ("a.py",)


def test_a_protected_change_can_be_accepted_whole_and_its_tests_go_only_once_they_are_named():
    given = with_a_changed_test(Given().repairing("a1"))
    given.check("a1")
    assert given.reason() == "protected_change"
    given.person("accept", "B1")
    given.land()
    assert given.job("check").snapshot == "whole"
    assert given.check(missing=["b1"])[0] == "tests_did_not_run"
    assert "b1" in given.bug().waiting.question
    given.person("accept", "B1")
    given.land()
    assert given.check("a1") == ["person_vouches", "land_patch"]


@pytest.mark.parametrize(("failing", "files"), [((), ("a.py", "test_new.py")), (("n1",), ("a.py",))])
def test_a_new_test_lands_if_it_passes_and_the_fix_passes_without_it(failing, files):
    given = Given().repairing("a1")
    both = given.patch("a.py", "test_new.py")
    given.repair(whole=both, with_tests=both)
    assert given.check() == ["verify_new_tests"]
    given.check(*failing)
    given.check("a1")
    assert given.job("land").patch.files == files


def test_one_patch_can_fix_many_bugs_and_unrelated_ones_do_not_block_it():
    given = Given().repairing("a1", "b1", "c1")
    given.repair()
    given.check("c1")
    given.check("a1", "b1", "c1")
    given.land()
    assert given.check("c1") == ["close_fixed", "close_fixed_too", "take_baseline"]
    assert [given.reason(name) for name in given.state.bugs] == ["fixed", "fixed", None]


def test_no_second_agent_is_called_for_what_a_waiting_patch_mends():
    given = Given(land="ask").proven("a1", "b1")
    assert ([given.reason(name) for name in given.state.bugs], given.state.jobs) == (["approval", "approval"], {})
    assert "B1" in given.bug("B2").waiting.question


def test_a_failing_test_that_another_patch_made_vanish_is_not_taken_for_mended():
    given = Given().proven("a1", "b1")
    given.land()
    given.check(skipped=["b1"])
    given.check(skipped=["b1"])
    assert (given.reason("B2"), status.overall(given.state)) == ("unverifiable", "blocked")


def test_an_unsteady_test_must_pass_in_proportion_to_how_often_it_failed():
    given = Given()
    given.report("a1")
    given.verdict()
    given.check()
    given.check()
    given.repairing("a1").repair()
    needed = given.bug("B2").latest.request.passes_needed
    assert needed == 5  # it passed two times in five
    assert [given.check() for _ in range(needed - 1)] == [["verify_round"]] * (needed - 1)
    assert given.check("a1")[0] == "still_fails"


def test_a_failure_that_no_check_shows_is_closed_only_by_a_person():
    given = Given()
    given.report("a1")
    given.verdict()
    assert given.check(skipped=["a1"]) == ["check_in_tree"]
    assert given.check(skipped=["a1"]) == ["no_check_shows_it"]
    given.person("fix", "B1")
    given.check(skipped=["a1"])
    given.check(skipped=["a1"])
    given.repair()
    assert given.check(skipped=["a1"])[0] == "needs_review"
    given.person("accept", "B1")
    assert given.land() == ["person_vouches", "land_patch"]
    given.land()
    assert given.check(skipped=["a1"]) == ["close_fixed", "complete_phase"]


def test_an_interrupted_repair_spends_its_round_and_is_never_repeated():
    given = Given(rounds=1).repairing("a1")
    assert given.dies("repair") == ["interrupted", "triage_exhausted"]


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
    given.repair({"tests_run": tests_run}, given.patch(changed))
    job = given.job("check")
    assert (job.commands if job.purpose == "focused" else None, job.skipped) == (commands, skipped)
