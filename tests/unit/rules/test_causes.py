import pytest

from mendloop.events import status
from mendloop.events.model.cause import Commit
from mendloop.events.model.verdict import Correction
from support.given import Given, cause

COMMIT = Commit(id="abc", subject="Round up", author="dev")


def searched(*causes, verdict=(), **policy):
    given = Given(search=True, **policy)
    given.report(*(test for one in causes for test in one.tests))
    assert given.verdict(*verdict) == ["search_cause"], "the verdict comes first, and no question yet"
    given.search(*causes)
    return given


def test_bugs_with_one_cause_follow_the_first_and_share_its_fate():
    given = searched(cause("a1", "b1", "c1"))
    assert (list(given.state.live), given.bug().tests) == (["B1"], ["a1", "b1", "c1"])
    given.check("a1", "b1", "c1")
    given.repair()
    given.check()
    given.check("a1", "b1", "c1")
    given.land()
    given.check()
    bugs = status.summary(given.state)["bugs"]
    assert [(bug["reason"], bug["same_as"]) for bug in bugs] == [("fixed", None), ("fixed", "B1"), ("fixed", "B1")]
    assert len(given.state.calls) == 1


def test_a_bug_whose_tests_have_two_causes_is_split():
    given = searched(cause("a1", "a3"), cause("a2", key="other"), auto=False)
    given.verdict()
    assert [(bug.tests, bug.search.key, bug.reason) for bug in given.state.bugs.values()] == [
        (["a1", "a3"], "hunks", "approval"),
        (["a2"], "other", "approval"),
    ]


def test_a_later_bug_with_a_known_cause_joins_that():
    given = searched(cause("a1"), auto=False)
    given.report("a1", "b1")
    given.verdict()
    given.search(cause("b1"))
    assert (given.bug("B2").same_as, given.state.jobs) == ("B1", {})


@pytest.mark.parametrize(
    ("kind", "said", "category"),
    [
        ("no_change", ("impl_bug",), "infra_flake"),
        ("change", ("infra_flake",), "impl_bug"),
        ("change", ("impl_bug", 0.3), "impl_bug"),
        ("change", ("spec_ambiguous", 0.9), "spec_ambiguous"),
        ("unknown", ("infra_flake",), "infra_flake"),
    ],
)
def test_the_experiment_outweighs_the_message(kind, said, category):
    verdict = searched(cause("a1", kind=kind), verdict=said).bug().verdict
    assert (verdict.category, verdict.confidence >= 0.8) == (category, True)


def test_a_person_outweighs_the_experiment():
    given = searched(cause("a1", kind="no_change"), auto=False)
    given.person("correct", "B1", correction=Correction(category="impl_bug"))
    assert given.reason() == "approval"


@pytest.mark.parametrize(
    ("found", "reason"),
    [(cause("a1"), "your_change"), (cause("a1", kind="new_test"), "in_progress"), (cause("a1", commit=COMMIT), None)],
)
def test_work_in_progress_is_left_to_its_author_until_they_ask(found, reason):
    given = searched(found, work_in_progress="ask")
    assert (given.reason(), bool(given.state.jobs)) == (reason, not reason)
    if reason:
        given.person("fix", "B1")
    assert given.check("a1") == ["first_round"]


def test_revert_needs_no_agent_no_budget_and_no_review():
    given = searched(cause("a1"), work_in_progress="ask", agent=False, calls_per_hour=0, land="ask")
    given.person("revert", "B1")
    given.check("a1")
    assert given.job("repair").role == "revert"
    given.repair()
    given.check()
    given.check("a1")
    given.land()
    given.check()
    assert (given.reason(), given.state.calls, given.bug().rounds) == ("fixed", [], [])


def test_a_revert_that_fails_calls_no_agent():
    given = searched(cause("a1"), work_in_progress="ask")
    given.person("revert", "B1")
    given.check("a1")
    given.repair()
    given.check(broken=["b1"])
    assert (given.reason(), given.state.jobs) == ("approval", {})


def test_after_intended_one_accept_lands_the_tests_and_lets_removed_ones_go():
    given = searched(cause("a1", "a2"), work_in_progress="ask")
    given.person("intended", "B1")
    given.check("a1", "a2")
    assert given.job("repair").role == "tests"
    given.repair()
    given.check(skipped=["a2"])
    assert given.check("a1", "a2")[0] == "tests_updated"
    assert "no longer run: a2" in given.bug().waiting.question
    given.person("accept", "B1")
    given.land()
    given.land()
    given.check(skipped=["a2"])
    assert given.reason() == "fixed"


def test_pause_ends_a_search_and_resume_starts_it_again():
    given = Given(search=True)
    given.report("a1")
    given.verdict()
    assert given.person("pause") == ["drop_job"]
    assert given.search() == []
    assert given.person("resume") == ["search_cause"]


def test_all_failures_can_be_put_aside_at_once():
    given = searched(cause("a1", kind="unknown"), cause("b1", kind="unknown"), auto=False)
    given.person("dismiss")
    assert [bug.reason for bug in given.state.bugs.values()] == ["dismissed", "dismissed"]
    assert "open_bug" not in given.report("a1", "b1")
