"""Logs that were recorded once, and must open and verify for ever."""

import json
import re
from pathlib import Path

import pytest

from mendloop.daemon.config import Config
from mendloop.daemon.loop.journal import Journal
from mendloop.daemon.present.wording import describe
from mendloop.daemon.web.page import export
from mendloop.events import status
from mendloop.events.log.audit import verify
from mendloop.events.log.lines import Position, read
from mendloop.events.log.replay import Replay
from mendloop.events.model.facts import Configured
from mendloop.events.rules import RULES_VERSION, explanations
from mendloop.workers.system.layout import Layout

GOLDEN = Path(__file__).parents[1] / "golden"
LOGS, RELEASED = sorted(GOLDEN.glob("*/*.ndjson")), sorted(GOLDEN.glob("v1/*.ndjson"))


def name(path):
    return path.stem


@pytest.mark.parametrize("path", LOGS, ids=name)
def test_it_verifies_and_ends_in_its_stored_state(path):
    """If this fails, a rule has changed. Keep its earlier form under the old version, and add a new one."""
    assert verify(path).replay.summary() == json.loads(path.with_suffix(".state.json").read_text())


@pytest.mark.parametrize("path", LOGS, ids=name)
def test_each_of_its_events_has_words(path):
    assert all(describe(event).text for event in read(path, Position()))
    assert "B1" in export(path, None)


def test_they_cover_every_rule():
    logs = b"".join(path.read_bytes() for path in GOLDEN.glob(f"v{RULES_VERSION}/*.ndjson"))
    assert set(explanations()) == set(re.findall(r'"rule":"(\w+)"', logs.decode()))


@pytest.mark.parametrize("path", RELEASED, ids=name)
def test_a_released_log_goes_on_from_any_line_with_its_bugs_as_they_were(path, tmp_path):
    lines, layout = path.read_bytes().splitlines(keepends=True), Layout(tmp_path)
    layout.prepare()
    for length in range(1, len(lines) + 1, 3):
        layout.log.unlink(missing_ok=True)
        layout.log.write_bytes(stored := b"".join(lines[:length]))
        before = Replay().catch_up(layout.log)
        for old, bug in zip(before.summary()["bugs"], before.state.bugs.values(), strict=True):
            at_work = {"state"} if old["state"] in ("repairing", "verifying") else set()
            assert {key for key, value in old.items() if status.bug_summary(bug)[key] != value} <= at_work

        journal = Journal.open(layout)
        journal.record(Configured(policy=Config(check=["unit"]).policy(), rules_version=RULES_VERSION))
        journal.commit()
        journal.close()
        assert layout.log.read_bytes().startswith(stored)
        assert verify(layout.log).replay.state == journal.state
        if before.v1_state.unaccepted() and not before.decide():
            assert not journal.state.tree_is_the_persons, "an unaccepted edit was forgotten"
