from hashlib import sha256

import orjson
import pytest

from mendloop.events.log.audit import compare, verify
from mendloop.events.log.lines import DamagedLogError
from mendloop.events.log.replay import Replay, resume
from mendloop.events.log.story import story
from mendloop.events.rules import RULES_VERSION
from support.given import Given


@pytest.fixture
def given():
    given = Given().repairing("a1")
    given.repair()
    given.check("a1")
    given.repair()
    given.check()
    given.check("a1")
    given.land()
    given.check()
    given.later(1)
    return given


@pytest.fixture
def log(given, tmp_path):
    (tmp_path / "log").write_bytes(b"".join(given.lines))
    return tmp_path / "log"


def events_of(log):
    return [orjson.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


def rechain(log, events):
    """Write the events as a forger would, with every seq and hash made right again."""
    lines, head = [], ""
    for seq, event in enumerate(events, 1):
        lines.append(orjson.dumps(event | {"seq": seq, "prev": head}))
        head = sha256(lines[-1]).hexdigest()
    log.write_bytes(b"\n".join(lines) + b"\n")


def first_bad_seq(log):
    with pytest.raises(DamagedLogError) as caught:
        verify(log)
    return caught.value.seq


def decisions(events):
    return [index for index, event in enumerate(events) if "rule" in event]


def test_an_honest_log_verifies_even_when_rechained(log):
    rechain(log, events_of(log))
    assert verify(log).derived == len(decisions(events_of(log)))


def test_an_edited_fact_breaks_the_chain_at_its_own_seq(log):
    seq = next(event["seq"] for event in events_of(log) if event["type"] == "triage_finished")
    log.write_bytes(log.read_bytes().replace(b"a cause", b"another"))
    assert first_bad_seq(log) == seq


@pytest.mark.parametrize(
    "forge",
    [
        lambda events, i: events[i].update(because=[1, 2, 3]),
        lambda events, i: events[i].update(rule="made_up"),
        lambda events, i: events[i].update(at="2020-01-01T00:00:00Z"),
        lambda events, i: events.pop(i),
        lambda events, i: events.insert(i, events.pop(i + 1)),
        lambda events, i: events.insert(i, events[i] | {"type": "bug_closed", "bug": "B1", "reason": "dismissed"}),
    ],
)
def test_every_forged_decision_is_found_though_the_chain_was_recomputed(log, forge):
    honest = log.read_bytes()
    for index in decisions(events_of(log)):
        events = events_of(log)
        forge(events, index)
        rechain(log, events)
        assert first_bad_seq(log) == index + 1
        log.write_bytes(honest)


def test_an_unknown_version_of_the_rules_does_not_verify(log):
    events = events_of(log)
    rechain(log, [*events, events[0] | {"rules_version": RULES_VERSION + 1}])
    with pytest.raises(DamagedLogError, match="does not know version"):
        verify(log)


@pytest.mark.parametrize("older", [{"v": 1, "rules_version": 1}, {"rules_version": 1}])
def test_a_version_that_goes_backwards_does_not_verify(log, older):
    events = events_of(log)
    rechain(log, [*events, events[0] | older])
    with pytest.raises(DamagedLogError, match="goes back"):
        verify(log)


def test_a_newer_format_asks_for_an_upgrade(log):
    rechain(log, [event | {"v": 99} for event in events_of(log)])
    with pytest.raises(DamagedLogError, match="upgrade"):
        Replay().catch_up(log)


def test_another_policy_is_told_where_it_differs(log):
    assert list(compare(log, {"min_confidence": 0.5})) == []
    first = next(compare(log, {"min_confidence": 0.9}))
    assert (first.recorded.rule, first.instead.reason) == ("take_baseline", "low_confidence")


def test_a_checkpoint_at_any_seq_gives_the_same_state(given, log, tmp_path):
    for seq in range(len(given.lines)):
        (tmp_path / "checkpoint").write_bytes(Replay().catch_up(log, seq).checkpoint())
        assert resume(log, tmp_path / "checkpoint").state == given.state


def test_a_checkpoint_that_was_edited_or_is_of_another_log_is_ignored(given, log, tmp_path):
    other = tmp_path / "other"
    other.write_bytes(b"".join(Given(rounds=9).lines))
    for checkpoint in (
        Replay().catch_up(log).checkpoint().replace(b"fixed", b"flaky"),
        Replay().catch_up(other).checkpoint(),
    ):
        (tmp_path / "checkpoint").write_bytes(checkpoint)
        assert resume(log, tmp_path / "checkpoint").state == given.state


def test_a_story_runs_from_the_report_to_the_close_and_names_only_what_it_holds(log):
    events = story(log, "B1")
    assert (events[0].type, events[-1].type) == ("report_seen", "bug_closed")
    assert {seq for event in events for seq in getattr(event, "because", ())} <= {event.seq for event in events}
