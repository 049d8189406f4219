"""A small report of each format, in which `adds` passes and `rounds` passes or fails."""

import json

STACK = "TypeError: prix élevé\n    at round (/ci/src/price.js:7:3)"


def suite(cases, attributes='name="s"'):
    return f'<?xml version="1.0"?>\n<testsuites>\n<testsuite {attributes}>\n{cases}\n</testsuite>\n</testsuites>\n'


def go_events(*events):
    """Each event is (action, package, test, output), of which the last two may be left out."""
    keys = ("Action", "Package", "Test", "Output")
    return "".join(json.dumps({k: v for k, v in zip(keys, event, strict=False) if v}) + "\n" for event in events)


def trx(results, summary='<ResultSummary outcome="Completed"/>'):
    return (
        '<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">\n'
        '<TestDefinitions><UnitTest id="1"><TestMethod className="Shop.Price, Shop, Version=1"/></UnitTest>'
        f"</TestDefinitions>\n<Results>{results}</Results>\n{summary}\n</TestRun>\n"
    )


def samples(*, red):
    status = "failed" if red else "passed"
    error = {"message": "prix élevé", "stack": STACK}
    adds, rounds = {"title": "adds"}, {"title": "rounds", "err": error}
    jest_tests = [{**adds, "status": "passed"}, {**rounds, "status": status, "failureMessages": [STACK] * red}]
    attempt = {"status": "unexpected" if red else "expected", "results": [{"status": status, "error": error}]}
    specs = [{**adds, "tests": [{"status": "expected"}]}, {**rounds, "tests": [attempt]}]
    call = {"outcome": status, "longrepr": STACK}
    pytest_tests = [
        {"nodeid": "t::adds", "outcome": "passed"},
        {"nodeid": "t::rounds", "outcome": status, "call": call},
    ]
    ctrf_tests = [{"name": "adds", "status": "passed"}, {"name": "rounds", "status": status, "trace": STACK}]
    documents = {
        "jest-json": {"numTotalTests": 2, "testResults": [{"name": "a.test.js", "assertionResults": jest_tests}]},
        "mocha-json": {"stats": {}, "passes": [adds] + [rounds] * (not red), "failures": [rounds] * red},
        "playwright-json": {"config": {}, "suites": [{"title": "a.spec.js", "specs": specs}]},
        "pytest-json": {"exitcode": int(red), "summary": {}, "tests": pytest_tests},
        "ctrf": {"results": {"tool": {}, "tests": ctrf_tests}},
        "result-json": {"total": 2, "failures": [{"case": "rounds", "stack": STACK}] * red},
    }
    ending = "fail" if red else "pass"
    diagnostics = "".join(f"  {line}\n" for line in STACK.split("\n"))
    return {
        **{name: json.dumps(document, indent=1, ensure_ascii=False) for name, document in documents.items()},
        "junit": suite(
            f'<testcase name="adds"/>\n<testcase name="rounds">{f"<failure>{STACK}</failure>" * red}</testcase>'
        ),
        "trx": trx(
            '<UnitTestResult testId="1" testName="adds" outcome="Passed"/>\n'
            f'<UnitTestResult testId="1" testName="rounds" outcome="{status.title()}"><Output><ErrorInfo>'
            f"<StackTrace>{STACK}</StackTrace></ErrorInfo></Output></UnitTestResult>"
        ),
        "go-json": go_events(
            ("start", "p"),
            ("pass", "p", "adds"),
            ("output", "p", "rounds", STACK),
            (ending, "p", "rounds"),
            (ending, "p"),
        ),
        "tap": f"TAP version 13\nok 1 - adds\n{'not ' * red}ok 2 - rounds\n{diagnostics * red}1..2\n",
    }
