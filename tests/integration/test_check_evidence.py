"""What counts as a check's evidence, with small shell scripts as runners."""

import json

import pytest

from mendloop.events.model.state import Target
from mendloop.workers.checks.base_rerun import completed_baseline
from mendloop.workers.checks.baseline import UNREACHED, losses
from mendloop.workers.checks.command import run_command
from mendloop.workers.checks.evidence import observe, passed_among
from mendloop.workers.checks.own_reports import hand_over
from mendloop.workers.checks.reuse import may_call_a_server
from mendloop.workers.checks.suite import Suite
from mendloop.workers.reports.read import read_report
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree.snapshots import Tree
from support.programs import write_files

UNITTEST = f"printf 'test_a (m.C) ... ok\\n\\n{'-' * 70}\\nRan 1 test in 0s\\n\\nOK\\n'"


@pytest.fixture
def layout(tmp_path):
    (layout := Layout(tmp_path)).prepare()
    (tmp_path / "results").mkdir()
    return layout


def check(layout, command):
    return run_command(command, root=layout.root, folder=layout.jobs, watch=["results"], timeout_seconds=20)


def tap(*lines):
    return "printf '" + "".join(f"{line}\\n" for line in (f"1..{len(lines)}", *lines)) + "'"


@pytest.mark.parametrize(
    ("command", "passed", "red", "unexplained_exit"),
    [
        (UNITTEST, ("m.C::test_a",), False, False),
        (f"{UNITTEST}; exit 2", ("m.C::test_a",), True, True),
        (f"{UNITTEST}; exit 139", ("m.C::test_a",), True, False),
        (f"{UNITTEST} | head -1", (), True, False),
        (tap("not ok 1 - only printed"), (), False, False),
    ],
)
def test_a_command_with_no_report_is_read_from_its_console(layout, command, passed, red, unexplained_exit):
    run = check(layout, command).result
    assert (run.passed, run.red, run.unexplained_exit) == (passed, red, unexplained_exit)


@pytest.mark.parametrize("persons_turn", [1, 2])
def test_a_report_that_the_person_writes_meanwhile_is_left_to_the_watcher(layout, persons_turn):
    persons = f"[ $(wc -l < runs) -ne {persons_turn} ] || {tap('not ok 1 - theirs')} > results/theirs.tap"
    command = f"echo >> runs; {tap('ok 1 - ours')} > results/ours-$$.tap; {persons}"
    done = check(layout, command)
    assert (done.result.passed, done.result.red) == (("ours",), False)
    assert len(done.reports) == 2 and "results/theirs.tap" not in done.reports
    assert check(layout, command).result.passed == ("ours",)
    assert (layout.root / "runs").read_text().count("\n") == 3, "once its reports are known, a command runs once"


@pytest.mark.parametrize(
    ("base_again", "patched", "lost"),
    [
        (["not ok - a", "ok - b"], ["ok - a", "not ok - b"], (["b"], [])),
        (["not ok - a", "not ok - b"], ["ok - a", "not ok - b"], ([], [])),
        (["not ok - a"], ["ok - a", "not ok - b"], ([f"b {UNREACHED}"], [])),
        (["not ok - a", "ok - greets Bo"], ["ok - a", "ok - greets Cy"], ([], [])),
        (["not ok - a", "ok - greets Al"], ["ok - a", "ok - greets Cy"], ([], ["greets Al"])),
        (["not ok - a"], ["ok - a", "ok - greets Cy"], ([], ["greets Al"])),
    ],
)
def test_the_base_is_run_again_for_what_its_baseline_leaves_open(layout, base_again, patched, lost):
    suite = Suite(layout.root, layout.jobs, ["sh tests.sh > {report}"], (), timeout_seconds=20)

    def run(lines, part=suite):
        (layout.root / "tests.sh").write_text(tap(*lines))
        return part.run()

    baseline = run(["not ok - a", "ok - greets Al"] if "greets" in patched[1] else ["not ok - a"]).runs
    now = run(patched).runs
    completed = completed_baseline(baseline, now, ["a"], suite, lambda part: run(base_again, part))
    assert losses(completed, now, whole=True) == lost


@pytest.mark.parametrize(
    ("red", "green", "closes"),
    [
        ({}, {}, True),
        ({}, {"cases": ["home", "search"]}, False),
        ({}, {"cases": ["home", "delivery"]}, True),
        ({}, {"suite": "browse"}, False),
        ({"suite": "ship"}, {"suite": "ship"}, True),
        ({"suite": "ship"}, {}, False),
        ({"suite": "ship"}, {"cases": ["home", "delivery"]}, True),
        ({"suite": "ship"}, {"suite": "browse", "cases": ["home", "delivery"]}, False),
        ({}, {"cases": 2}, True),
    ],
)
def test_a_green_result_closes_only_the_cases_of_its_suite(layout, red, green, closes):
    def seen(result):
        (file := layout.root / "results/result.json").write_text(json.dumps({"total": 2, **result}))
        return observe(layout, read_report(file, layout.root), "results")

    failed = seen({**red, "failures": [{"case": "delivery"}]})
    target = Target("case: delivery", total=2, source="results")
    later = [seen({**green, "ok": True, "failures": []})]
    assert bool(passed_among(layout, later, [target], {target.test: failed.blob}, is_check=False)) == closes


def test_a_test_passes_only_under_the_command_where_it_failed(layout):
    runs = {"billing": tap("ok 1 - health # SKIP"), "search": tap("ok 1 - health")}
    seen = [observe(layout, check(layout, f"{line} > {{report}}").result, name) for name, line in runs.items()]
    assert passed_among(layout, seen, [Target("health", source="billing")], {}, is_check=True) == ()
    assert passed_among(layout, seen, [Target("health", source="search")], {}, is_check=True) == ("health",)


@pytest.mark.parametrize(("began", "kept"), [(0, "the person's"), (float("inf"), "the check's")])
def test_a_workspaces_report_replaces_only_one_from_before_the_check(tmp_path, began, kept):
    write_files(tmp_path, {"copy/results/a.xml": "the check's", "project/results/a.xml": "the person's"})
    stamps = hand_over(tmp_path / "copy", tmp_path / "project", ["results/a.xml"], began)
    assert (tmp_path / "project/results/a.xml").read_text() == kept
    assert bool(stamps) == (kept == "the check's")


@pytest.mark.parametrize(
    ("host", "is_local"), [("localhost", True), ("127.0.0.1", True), ("[::1]", True), ("example.invalid", False)]
)
def test_a_result_is_not_reused_where_the_tests_name_this_machine(layout, host, is_local):
    tree = Tree(layout.root)

    def may_call(command):
        return may_call_a_server(tree, tree.snapshot(), Suite(layout.root, layout.jobs, [command], (), 20))

    assert may_call(f"pytest --base-url http://{host}:3000") == is_local
    (layout.root / "test_api.py").write_text(f'BASE = "http://{host}:3000"\n')
    assert may_call("pytest") == is_local
