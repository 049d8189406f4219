from typing import get_args

from mendloop.events import status
from mendloop.events.commands import refusal
from mendloop.events.model.facts import BugAction, HumanActed
from support.given import Given


def test_an_agent_may_ask_for_a_cause_and_decide_nothing():
    given = Given(land="ask").proven("a1")
    assert not refusal(given.state, HumanActed(action="accept", bug="B1"))
    assert not refusal(given.state, HumanActed(actor="agent", action="explain", bug="B1"))
    for action, bug in [*((action, "B1") for action in get_args(BugAction)), ("dismiss", None), ("resume", None)]:
        assert "only a person" in refusal(given.state, HumanActed(actor="agent", action=action, bug=bug))


def run_with_base(given, *already_failing):
    given.person(
        "run", policy=given.state.configured.model_copy(update={"auto": True, "already_failing": already_failing})
    )


def test_a_run_with_a_base_opens_bugs_only_for_what_is_new_and_is_never_green_over_the_rest():
    given = Given(auto=False)
    run_with_base(given, "a1", "b1")
    given.check("a1", "a2", "b1")
    given.verdict()
    given.check("a1", "a2", "b1")
    assert [bug.tests for bug in given.state.bugs.values()] == [["a2"]]
    given.repair()
    given.check("a1", "b1")
    given.check("a1", "a2", "b1")
    given.land()
    given.check("a1", "b1")
    assert [bug.reason for bug in given.state.bugs.values()] == ["fixed"]
    assert (status.overall(given.state), given.state.jobs) == ("blocked", {})


def test_a_run_with_a_base_calls_no_agent_for_an_old_bug():
    given = Given(auto=False)
    given.report("a1")
    given.verdict()
    run_with_base(given, "a1")
    given.check("a1")
    assert not given.state.jobs and "fails at the run's base too" in given.bug().waiting.question
