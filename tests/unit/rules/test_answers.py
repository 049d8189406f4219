"""An answer does what its option says, and can be changed."""

import pytest

from mendloop.events.commands import refusal
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.question import Question
from mendloop.events.model.verdict import Correction
from mendloop.workers.triage.rulings import question
from support.given import Given

WHAT_FAILED = question("What failed?")


def asked():
    given = Given()
    given.report("a1")
    given.verdict("spec_ambiguous", 0.5, l3_question=WHAT_FAILED)
    return given


def reruns_until_it_waits(given):
    """Returns every rule that decided something on the way."""
    rules = []
    while not given.bug().waiting:
        rules += given.later(120)
        rules += given.check("a1")
    return rules


def spends_its_rounds(given):
    given.repair()
    given.check("a1")
    given.verdict("spec_ambiguous", 0.5, l3_question="Which?")


def is_blocked(given):
    given.repair({"status": "blocked"})


@pytest.mark.parametrize("ending", [spends_its_rounds, is_blocked])
def test_a_bug_corrected_to_the_environment_is_rerun_whatever_the_agent_left(ending):
    given = Given(rounds=1).repairing("a1")
    ending(given)
    assert "resume_bug" in given.person("correct", "B1", correction=Correction(category="infra_flake"))
    assert "rerun_flake" in reruns_until_it_waits(given)
    rules = given.person("fix", "B1") + reruns_until_it_waits(given)
    assert "rerun_flake" in rules
    assert (given.reason(), len(given.bug().attempts)) == ("environment", 1)


@pytest.mark.parametrize("answer", ["C", "c)", "C) The environment failed", "the environment failed."])
def test_the_answer_that_the_environment_failed_calls_no_agent(answer):
    given = asked()
    assert given.person("answer", "B1", text=answer)[0] == "correct_verdict"
    assert "rerun_flake" in reruns_until_it_waits(given)
    assert (given.reason(), given.bug().attempts) == ("environment", [])


def test_a_changed_answer_replaces_the_first_and_what_followed_from_it():
    given = asked()
    assert refusal(given.state, HumanActed(action="answer", bug="B1", text="A", instead=True))
    given.person("answer", "B1", text="C")
    reruns_until_it_waits(given)
    given.person("answer", "B1", text="It is mended")
    reruns_until_it_waits(given)
    assert given.person("answer", "B1", text="A", instead=True) == ["correct_verdict", "resume_bug", "take_baseline"]
    assert [answer.text for answer in given.bug().answers] == ["It is mended", "A"]
    assert given.bug().last_answer.answered.question == WHAT_FAILED
    assert given.bug().diagnosis.correction.category == "impl_bug"
    assert "first_round" in given.check("a1")


def test_an_answer_changed_to_the_environment_stops_the_repair():
    given = asked()
    given.person("answer", "B1", text="A")
    given.person("answer", "B1", text="C", instead=True)
    given.check("a1")
    reruns_until_it_waits(given)
    assert (given.reason(), given.bug().attempts) == ("environment", [])


def test_an_option_runs_to_the_next_one_or_to_a_blank_line():
    parsed = Question.parse("Which?\r\nA) Round up,\r\n   as the test does\r\n\r\nB) Round\ndown\n\nI changed nothing.")
    assert [str(option) for option in parsed.options] == ["A) Round up, as the test does", "B) Round down"]
    assert parsed.prompt.split() == ["Which?", "I", "changed", "nothing."]
    assert parsed.picked_by("a") is parsed.options[0]
    assert parsed.picked_by("A bit of both") is None
