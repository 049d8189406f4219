import pytest

from mendloop.events.evolve.guests import REMEMBERED_CONVERSATIONS
from mendloop.events.model.judgement import AgentSeen
from mendloop.events.rules import limits
from support.given import Given


def seen(moment, conversation="one"):
    return AgentSeen(conversation=conversation, agent="Codex", moment=moment, base="t")


@pytest.fixture
def given():
    """A bug that the daemon would repair, found while an agent is at work."""
    given = Given()
    given.fact(seen("prompted"))
    given.report("a1")
    assert "agent_at_work" in given.verdict()
    return given


def test_the_bug_says_who_it_waits_for_and_no_job_starts(given):
    assert given.reason() == "in_progress"
    assert "Codex is at work" in given.bug().waiting.question
    assert not given.state.leases


@pytest.mark.parametrize("moment", ["passed", "gave_up", "not_judged", "interrupted"])
def test_it_goes_on_when_the_agent_stops(given, moment):
    assert given.fact(seen("blocked")) == []
    assert given.fact(seen(moment)) == ["resume_bug", "take_baseline"]


def test_it_waits_for_every_agent(given):
    given.fact(seen("prompted", "two"))
    assert given.fact(seen("passed")) == []


def test_it_goes_on_when_the_agent_has_died(given):
    due = limits.deadline(given.state)
    assert due == pytest.approx(given.now + 1800, abs=1)
    assert given.later(due - given.now - 5) == []
    assert given.later(5) == ["resume_bug", "take_baseline"]
    assert limits.deadline(given.state) is None


def test_a_person_can_ask_for_a_fix_meanwhile(given):
    assert "take_baseline" in given.person("fix", "B1")


def test_a_failed_round_gets_no_other_meanwhile():
    given = Given().repairing("a1")
    given.fact(seen("prompted"))
    given.repair()
    rules = given.check("a1")
    assert "agent_at_work" in rules
    assert "next_round" not in rules
    assert "take_baseline" in given.fact(seen("passed"))


def test_only_the_latest_conversations_are_remembered():
    given = Given()
    for number in [*range(REMEMBERED_CONVERSATIONS), 0, REMEMBERED_CONVERSATIONS]:
        given.fact(seen("passed", str(number)))
    assert set(given.state.guests) == set(map(str, range(REMEMBERED_CONVERSATIONS + 1))) - {"1"}
