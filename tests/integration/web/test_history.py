"""The audit's shortcuts give what a plain replay gives, on logs with every kind of event."""

import pytest

from mendloop.daemon.web.history import History
from mendloop.daemon.web.log_positions import position_after
from mendloop.daemon.web.page import export
from mendloop.events.base import InputError
from mendloop.events.log.replay import Replay
from mendloop.events.status import summary
from support.simulation.simulator import simulate


@pytest.fixture(scope="module", params=range(3))
def log(request, tmp_path_factory):
    return simulate(request.param, tmp_path_factory.mktemp("storm"))


def test_the_changes_add_up_to_the_state_at_every_seq(log):
    history, replay, bugs, work, phases = History(), Replay(), {}, None, None
    for event, _ in zip(history.follow(log), replay.follow(log), strict=True):
        news, state = history.after(event.seq - 1), summary(replay.state)
        bugs |= {name: values for _, name, *values in news["bugs"]}
        work = news["work"][-1][1:] if news["work"] else work
        assert bugs == {bug["id"]: [bug["state"], bug["reason"], bug["category"]] for bug in state["bugs"]}, event
        phases = news["phases"][-1][1] if news["phases"] else phases
        assert phases == state["phases"]
        assert work == (state["pending_jobs"], state["paused"])


def test_any_seq_is_found_even_before_half_a_line(log, tmp_path):
    (torn := tmp_path / "events.ndjson").write_bytes(log.read_bytes() + b'{"seq":')
    replay = Replay()
    for event in replay.follow(torn):
        assert position_after(torn, event.seq) == replay.position


def test_an_export_stops_at_the_chosen_seq(log):
    document = export(log, 2)
    assert '"seq":2,' in document and '"seq":3,' not in document
    with pytest.raises(InputError, match="the log has seq 1 to"):
        export(log, 10**6)
