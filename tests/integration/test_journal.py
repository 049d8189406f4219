"""The log cut, damaged, removed and contested."""

import shutil

import pytest

from mendloop.daemon.loop.journal import Journal, load
from mendloop.events.base import InputError
from mendloop.events.log import audit
from mendloop.events.model.facts import Configured, HumanActed, ReportSeen
from mendloop.events.model.policy import Policy
from mendloop.events.rules import RULES_VERSION
from mendloop.workers.system.layout import Layout


@pytest.fixture
def layout(tmp_path):
    layout = Layout(tmp_path)
    journal = Journal.open(layout)
    journal.record(Configured(policy=Policy(), rules_version=RULES_VERSION))
    for name in ("one", "two", "trois-é"):
        journal.record(ReportSeen(files={f"test-results/{name}.xml": "1:1"}))
    journal.commit()
    journal.close()
    return layout


def test_a_cut_at_any_byte_of_the_last_lines_loses_only_the_torn_one(layout, monkeypatch):
    # A thousand of each would take seconds, and a log this short is read without its checkpoint.
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr(Journal, "_save_checkpoint", lambda journal, least_events: None)
    whole = layout.log.read_bytes()
    lines = whole.splitlines(keepends=True)
    for size in range(len(b"".join(lines[:-3])), len(whole) + 1):
        layout.log.write_bytes(whole[:size])
        kept = whole[: whole.rindex(b"\n", 0, size) + 1]
        journal = Journal.open(layout)
        journal.commit()
        journal.close()

        assert (journal.torn_tail.read_bytes() if journal.torn_tail else b"") == whole[len(kept) : size]
        # A fact that is whole gets its decision again, to the byte.
        count = kept.count(b"\n")
        assert layout.log.read_bytes() == b"".join(lines[: count + count % 2])
        assert not audit.verify(layout.log).owed


@pytest.mark.parametrize(
    ("damage", "line"),
    [
        (lambda lines: [*lines[:2], lines[2].replace(b"one", b"eno"), *lines[3:]], 3),
        (lambda lines: [*lines[:2], bytes(len(lines[2]) - 1) + b"\n", *lines[3:]], 3),
        (lambda lines: [lines[0], *lines[2:]], 2),
        (lambda lines: [*lines[:3], lines[3][:40], *lines[4:]], 4),
    ],
    ids=["edited", "zeroed", "removed", "torn"],
)
def test_damage_further_up_is_refused_with_the_line_and_advice_that_works(layout, damage, line):
    lines = damage(layout.log.read_bytes().splitlines(keepends=True))
    layout.log.write_bytes(b"".join(lines))
    with pytest.raises(InputError, match=rf"events.ndjson: .*\(line {line}\).*backup.*first {line - 1} lines"):
        Journal.open(layout)
    assert layout.log.read_bytes() == b"".join(lines)

    layout.log.write_bytes(b"".join(lines[: line - 1]))
    assert load(layout).state.seq == line - 1


def test_there_is_one_writer(layout):
    journal = Journal.open(layout)
    assert Journal.open(layout) is None
    journal.close()
    Journal.open(layout).close()


def test_a_removed_log_is_put_back_by_its_writer(layout):
    journal, whole = Journal.open(layout), layout.log.read_bytes()
    shutil.rmtree(layout.home)
    journal.record(HumanActed(action="pause"))
    journal.restore_log()
    journal.commit()
    assert layout.log.read_bytes().startswith(whole)
    assert audit.verify(layout.log).replay.state.paused
    assert Journal.open(layout) is None
    journal.close()


def test_a_writer_that_has_been_replaced_stops(layout):
    first = Journal.open(layout)
    shutil.rmtree(layout.home)
    second = Journal.open(layout)
    with pytest.raises(InputError, match="another mendloop"):
        first.restore_log()
    first.close()
    second.close()
