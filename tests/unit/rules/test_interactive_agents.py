from mendloop.events.rules.guests import TURN_MINUTES
from support.given import Given


def held():
    given = Given()
    given.agent_is("prompted")
    given.report("a1")
    assert "agent_at_work" in given.verdict()
    assert not given.state.jobs
    return given


def test_the_repair_starts_when_the_persons_agent_has_stopped():
    given = held()
    given.agent_is("gave_up")
    assert "first_round" in given.check("a1")


def test_an_agent_that_died_holds_nothing_up_for_long():
    given = held()
    given.later(TURN_MINUTES * 60 + 1)
    assert "first_round" in given.check("a1")


def test_fix_goes_ahead_at_once():
    given = held()
    given.person("fix", "B1")
    assert "first_round" in given.check("a1")
