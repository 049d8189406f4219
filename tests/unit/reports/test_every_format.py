"""What holds for all formats alike."""

import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.model import IncompleteError, ReportError
from mendloop.workers.reports.outcome import shows_pass
from support.report_samples import samples

RED, GREEN = samples(red=True), samples(red=False)
each_format = pytest.mark.parametrize("name", RED)
seeded = settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))


@each_format
def test_a_failure_is_located_and_its_later_pass_is_seen(read, project, name):
    project("src/price.js")
    run = read(RED[name])
    [failure] = run.failures
    assert (run.format, run.red, run.total, run.failed) == (name, True, 2, 1)
    assert (failure.file, failure.line, failure.error_type) == ("src/price.js", 7, "TypeError")
    assert "prix élevé" in failure.message
    assert not shows_pass(run, failure.id, failure.kind, 2)
    assert shows_pass(read(GREEN[name]), failure.id, failure.kind, 2)


@each_format
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f'\n> shop@1.0 test\n{{ debug: true }}\n{{"level": 30}}\n{text}\n',
        lambda text: f"{text}\nDone in 2s <ok> & out\n",
    ],
)
def test_how_it_was_saved_changes_nothing(read, name, saved):
    assert read(saved(RED[name])) == read(RED[name])


@each_format
def test_no_cut_counts_as_a_pass(read, name):
    whole = GREEN[name].rstrip().encode()
    for length in {*range(0, len(whole), 7), *range(len(whole) - 30, len(whole))}:
        with pytest.raises(ReportError):
            read(whole[:length])


@each_format
def test_a_report_cut_in_half_is_incomplete(read, name):
    with pytest.raises(IncompleteError):
        read(GREEN[name][: len(GREEN[name]) * 2 // 3])


@each_format
@seeded
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 20), st.binary(max_size=6)), min_size=1, max_size=4))
def test_corrupt_bytes_are_read_or_refused(read, name, edits):
    data = RED[name].encode()
    for where, length, replacement in edits:
        at = int(where * len(data))
        data = data[:at] + replacement + data[at + length :]
    with contextlib.suppress(ReportError):
        run = read(data)
        assert run.red == bool(group(run))
        assert json.loads(run.model_dump_json())["red"] == run.red


def _slots(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from _slots(item)


@pytest.mark.parametrize("name", [name for name in RED if RED[name].startswith("{\n")])
@pytest.mark.parametrize("wrong", [None, 1e999, "\ud800", [[]], {"a": 1}, True])
def test_a_field_of_the_wrong_type_is_read_or_refused(read, name, wrong):
    document = json.loads(RED[name])
    for holder, key in list(_slots(document)):
        right, holder[key] = holder[key], wrong
        with contextlib.suppress(ReportError):
            run = read(document)
            assert json.loads(run.model_dump_json())["red"] == bool(group(run))
        holder[key] = right


@pytest.mark.parametrize("quoted", ["tap", "jest-json", "go-json"])
def test_a_green_report_quoted_in_a_red_one_does_not_win(read, quoted):
    noisy = "npm test\n" + RED["junit"].replace("</failure>", f"\n{GREEN[quoted]}</failure>")
    assert (read(noisy).format, read(noisy).red) == ("junit", True)


@pytest.mark.parametrize("name", ["junit", "jest-json", "tap"])
def test_a_red_report_appended_to_a_green_one_is_red(read, name):
    assert read(f"{GREEN[name]}\n{RED[name]}").red
