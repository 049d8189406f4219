import pytest

from mendloop.workers.reports.model import ReportError
from mendloop.workers.reports.outcome import shows_pass
from support.report_samples import suite


def counts(run):
    return run.total, run.failed, run.skipped_count, run.flaky_count


def jest(file, *tests, **fields):
    return {"numTotalTests": 0, "testResults": [{"name": file, "assertionResults": list(tests), **fields}]}


def test_jest_statuses(read):
    tests = [{"title": status, "status": status} for status in ("todo", "pending", "skipped", "unheard of")]
    assert counts(read(jest("a.js", *tests, {"title": "t", "status": "passed", "invocations": 2}))) == (5, 1, 3, 1)


def test_a_file_that_did_not_load_clears_only_when_its_own_tests_run(read, project):
    project("src/a.test.js", "src/b.test.js")
    message = "  ● Test suite failed to run\n\n    Cannot find module 'x'\n\n      at f (src/a.test.js:1:1)"
    [failure] = read(jest("C:\\ci\\src\\a.test.js", status="failed", message=message)).failures
    assert (failure.id, failure.kind, failure.message) == ("src/a.test.js", "collection", "Cannot find module 'x'")
    passes = {"title": "t", "status": "passed"}
    assert shows_pass(read(jest("/app/src/a.test.js", passes)), failure.id, "collection", None)
    assert not shows_pass(read(jest("/app/src/b.test.js", passes)), failure.id, "collection", None)


@pytest.mark.parametrize(
    "report",
    [
        {**jest("a.js", {"title": "t", "status": "passed"}), "success": False},
        {**jest("a.js"), "wasInterrupted": True},
        {**jest("a.js"), "numFailedTests": 1},
        {"stats": {}, "passes": [], "failures": [{"title": '"before all" hook', "err": {"message": "no db"}}]},
        {"stats": {"failures": 1}, "passes": [], "failures": []},
        {"config": {}, "suites": [], "errors": [{"message": "global setup failed"}]},
        {"exitcode": 2, "summary": {}, "tests": []},
        {"exitcode": 1, "summary": {}, "collectors": [{"nodeid": "test_a.py", "outcome": "failed"}]},
        {"results": {"summary": {"failed": 1}, "tests": []}},
        {"ok": False, "failures": []},
        {"total": 5, "passed": 2, "failures": []},
    ],
)
def test_red_with_no_failed_case(read, report):
    run = read(report)
    assert (run.red, run.failed, [failure.kind for failure in run.failures]) == (True, 0, ["collection"])


def test_mocha_retries_and_pending(read):
    report = {"stats": {}, "failures": [], "passes": [{"title": "a", "currentRetry": 1}], "pending": [{"title": "b"}]}
    assert counts(read(report)) == (2, 0, 1, 1)


def test_playwright_expectations_retries_and_interruptions(read):
    tests = [
        {"projectName": "a", "status": "expected", "expectedStatus": "failed"},
        {"projectName": "b", "status": "unexpected", "expectedStatus": "failed", "results": [{"status": "passed"}]},
        {"projectName": "c", "status": "flaky"},
        {"projectName": "d", "status": "skipped", "results": [{"status": "interrupted"}]},
    ]
    inner = {"title": "cart", "specs": [{"title": "t", "tests": tests}]}
    run = read({"config": {}, "suites": [{"title": "a.ts", "suites": [inner]}]})
    assert counts(run) == (4, 2, 1, 1)
    assert (run.failures[0].id, run.failures[0].message) == ("a.ts::cart › t [b]", "ended as passed, expected failed")


def test_pytest_json_outcomes(read):
    tests = [{"nodeid": f"a.py::{outcome}", "outcome": outcome} for outcome in ("xfailed", "xpassed", "rerun")]
    tests.append({"nodeid": "a.py::t", "outcome": "error", "teardown": {"outcome": "failed", "longrepr": "E   boom"}})
    run = read({"exitcode": 1, "summary": {}, "tests": tests})
    assert (counts(run), run.failures[0].message) == ((4, 1, 1, 1), "boom")


def test_ctrf_statuses(read):
    tests = [{"name": "a", "status": "other"}, {"name": "b", "status": "passed", "retries": 2, "suite": ["x", "y"]}]
    run = read({"results": {"tool": {}, "tests": tests}})
    assert (counts(run), run.flaky) == ((2, 0, 1, 1), ("x > y::b",))


def test_result_json_as_people_write_it(read):
    entry = {"case": "pay", "step": "2", "involves": "a, b", "expect": {"status": "201"}, "got": {"password": "x"}}
    run = read({"ok": "false", "total": "3", "failures": [entry]}, "runs/r1/result.json")
    assert (run.run_id, run.folder, run.total, run.names_passes) == ("r1", "runs/r1", 3, False)
    assert run.failures[0].detail == {
        "case": "pay",
        "step": 2,
        "involves": ["a", "b"],
        "expected": {"status": 201},
        "got": {"password": "[masked]"},
    }


@pytest.mark.parametrize(("report", "cause"), [({"ok": True}, "failures"), ({"total": "x", "failures": []}, "total")])
def test_a_wrong_result_json_is_refused_with_the_cause(read, report, cause):
    with pytest.raises(ReportError, match=cause):
        read(report, "result.json")


@pytest.mark.parametrize(
    ("later", "earlier_total", "passes"),
    [
        ({"total": 3}, 3, True),
        ({"total": 3, "passed": 2, "failures": [{"case": "other"}]}, 3, True),
        ({"total": 3, "failures": [{"case": "pay"}]}, 3, False),
        ({"total": 2, "ok": True}, 3, False),
        ({"total": 3, "passed": 1, "ok": True}, 3, False),
        ({"total": 3, "ok": False}, 3, False),
        ({"total": 0, "ok": True}, None, False),
        ({"total": 3}, None, False),
        ({}, 3, False),
        ({"ok": True}, None, True),
    ],
)
def test_when_a_result_json_shows_a_pass(read, later, earlier_total, passes):
    [failure] = read({"failures": [{"case": "pay"}]}).failures
    assert shows_pass(read({"failures": [], **later}), failure.id, "test", earlier_total) is passes


def test_result_json_and_junit_do_not_vouch_for_each_other(read):
    [case] = read({"failures": [{"case": "pay"}]}).failures
    assert not shows_pass(read(suite('<testcase name="pay"/>', "")), case.id, "test", None)
    assert not shows_pass(read({"ok": True, "total": 9, "failures": []}), "pay", "test", None)
    assert not shows_pass(read({"ok": True, "total": 9, "failures": []}), "(run)::(plan)", "collection", None)
