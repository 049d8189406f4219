import json
import shlex
import sys

import pytest

from mendloop.workers.checks.command import run_command
from support.triaging import REPORT, SHOP, assess, junit, triage_run, write

IMPORT, FILE = "missing_dependency_or_import", "missing_file_or_artifact"
STUB, WRONG = "missing_implementation", "validation_failure"
RUST = "thread 'sync' panicked at src/lib.rs:9:5:\n"
CHAIN = "\n\nDuring handling of the above exception, another exception occurred:\n\n"

CASES = [
    ("ConnectionRefusedError: [Errno 111] Connection refused", "", "blocker:network"),
    ("ConnectionRefusedError", "", "blocker:network"),
    ('failed on setup with "OSError: [Errno 98] Address already in use"', "", "blocker:port_taken"),
    ("PermissionError: [Errno 13] Permission denied: '/var/cache/shop'", "", "blocker:permission"),
    ("requests.exceptions.HTTPError: 503 Server Error: Service Unavailable", "", "blocker:network"),
    ("TimeoutError: timed out", "/usr/lib/python3.11/socket.py:706: TimeoutError", "blocker:timeout"),
    (
        "shop.StockError: no answer",
        f"E   ConnectionResetError: x{CHAIN}E   shop.StockError: no answer",
        "blocker:network",
    ),
    ("TypeError: fetch failed", "", "blocker:network"),
    ("Error: ENOSPC: no space left on device, write", "", "blocker:disk_full"),
    (
        "java.lang.IllegalStateException: no context",
        "Caused by: java.net.BindException: Address already in use",
        "blocker:port_taken",
    ),
    ("", "db_test.go:12: open: dial tcp 127.0.0.1:5432: connect: connection refused", "blocker:network"),
    ("Failed", "db_test.go:12:\n Error: Received unexpected error:\n dial tcp: connection refused", "blocker:network"),
    (
        "",
        f"{RUST}called `Result::unwrap()` on an `Err` value: Os {{ code: 98, kind: AddrInUse }}",
        "blocker:port_taken",
    ),
    ("Failed: the stock service gave Connection refused", "", "blocker:network"),
    ("AssertionError: no server: [Errno 98] Address already in use\nassert 1 == 0", "", "blocker:port_taken"),
    # Look-alikes.
    ("AssertionError: 'full' != 'x'\n- [Errno 28] No space left on device\n+ full", "", WRONG),
    ("assert 'ok' == 'Connection refused'", "", WRONG),
    ("AssertionError: expected ECONNREFUSED to be retried", "", WRONG),
    ("Failed: DID NOT RAISE <class 'ConnectionRefusedError'>", "", WRONG),
    ("KeyError: 'ECONNREFUSED'", "", WRONG),
    ("ValueError: cannot parse No space left on device", "", WRONG),
    ("shop.CartError: unknown reason 'connection refused'", "", WRONG),
    (
        "ZeroDivisionError: division by zero",
        "    except ConnectionRefusedError:\n>   1 / 0\nE   ZeroDivisionError",
        WRONG,
    ),
    ("KeyError: 'retry'", f"E   ConnectionResetError: x{CHAIN}E   KeyError: 'retry'", WRONG),
    ("ConnectionError: down", "/usr/lib/python3.11/unittest/mock.py:1183: ConnectionError", WRONG),
    ("Error: expect(received).toBe(expected)\nReceived: EADDRINUSE", "", WRONG),
    ("", "retry_test.go:9: Reason() = connection refused, want timeout", WRONG),
    ("", f"{RUST}assertion `left == right` failed\n  left: ConnectionRefused\n right: TimedOut", WRONG),
    ("org.junit.ComparisonFailure: expected:<Connection refused> but was:<>", "", WRONG),
    ("Error: Timeout of 2000ms exceeded.", "", WRONG),
    ("java.lang.OutOfMemoryError: Java heap space", "", WRONG),
    ("", "", WRONG),
    # Classes.
    ("ModuleNotFoundError: No module named 'redis'", "", IMPORT),
    ("Error: Cannot find module './tax'", "", IMPORT),
    ("java.lang.NoClassDefFoundError: shop/Tax", "", IMPORT),
    ("Error: Cannot find module './rates.json'", "", FILE),
    ("FileNotFoundError: [Errno 2] No such file or directory: 'rates.csv'", "", FILE),
    ("", "rates_test.go:8: open testdata/rates.csv: no such file or directory", FILE),
    ("NotImplementedError", "", STUB),
    ("AttributeError: module 'shop.cart' has no attribute 'count'", "", STUB),
    ("NameError: name 'round_up' is not defined", "", STUB),
    ("TypeError: cart.count is not a function", "", STUB),
    ("", f"{RUST}not yet implemented", STUB),
    ("AttributeError: 'NoneType' object has no attribute 'price'", "", WRONG),
]


def judged(assessment):
    verdict = assessment.verdict
    assert assessment.ok and verdict.confidence >= 0.5
    assert (verdict.category == "infra_flake") == verdict.failure_class.startswith("blocker:")
    return verdict.failure_class


@pytest.mark.parametrize(("message", "stack", "expected"), CASES)
def test_environment_or_code(tmp_path, message, stack, expected):
    write(tmp_path, {**SHOP, REPORT: junit(("test_ECONNREFUSED is handled", message, stack))})
    assert judged(assess(tmp_path)) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('Traceback (most recent call last):\n  File "shop/cart.py", line 2, in total\nShopError: no', WRONG),
        ("curl: (7) Failed to connect to localhost port 8000", "blocker:network"),
        ("ok 1 - survives connection refused\nerror: 3 prices differ", WRONG),
        ("warning: connection reset, retrying\nerror: 3 prices differ", WRONG),
        ("sh: 1: vitest: not found", IMPORT),
        ("error[E0432]: unresolved import `crate::tax`\n --> src/lib.rs:1:5\nerror: could not compile `shop`", IMPORT),
        ("# shop\n./cart.go:7:9: undefined: roundUp\nFAIL\tshop [build failed]", STUB),
        ("rates.csv is missing", FILE),
    ],
)
def test_output_of_a_command(tmp_path, output, expected):
    assert judged(assess(write(tmp_path, {**SHOP, "failures/crash.log": output}), "failures/crash.log")) == expected


@pytest.mark.parametrize(
    ("command", "category"),
    [
        ("exit 1", "impl_bug"),
        ("echo the totals differ; exit 1", "impl_bug"),
        ("kill -9 $$ # {report}", "infra_flake"),
        (": > {report}; exit 3", "infra_flake"),
        ("echo No module named pytest; exit 1 # {report}", "impl_bug"),
    ],
)
def test_a_check_that_leaves_no_results(tmp_path, command, category):
    (folder := write(tmp_path, SHOP) / "job").mkdir()
    run = run_command(command, root=tmp_path, folder=folder, watch=(), timeout_seconds=20)
    verdict = triage_run(tmp_path, run.result).assessments[0].verdict
    assert (verdict.category, verdict.confidence >= 0.5, verdict.l3_question is None) == (category, True, True)


def test_a_result_with_no_cases_is_the_runners_failure(tmp_path):
    write(tmp_path, {"runs/7/result.json": json.dumps({"ok": False, "failures": []})})
    assert judged(assess(tmp_path, "runs/7")) == "blocker:runner"


def test_a_refused_connection_after_the_projects_own_crash_is_a_bug(tmp_path):
    crash = "Traceback (most recent call last):\n  File \"shop/cart.py\", line 2, in total\nKeyError: 'port'"
    report = junit(("test_discount", "ConnectionRefusedError: [Errno 111] Connection refused", ""), output=crash)
    assessment = assess(write(tmp_path, {**SHOP, REPORT: report}))
    assert (assessment.verdict.category, assessment.signals[0]) == ("impl_bug", "own_crash")


def checked(root, script):
    (folder := write(root, {**SHOP, "check.py": script}) / "job").mkdir()
    command = f"{shlex.quote(sys.executable)} -S check.py" + (" {report}" if "argv" in script else "")
    run = run_command(command, root=root, folder=folder, watch=(), timeout_seconds=20).result
    return triage_run(root, run).assessments[0]


@pytest.mark.parametrize(
    ("script", "expected"),
    [("exec('input(\"Delete the old database? \")')", "blocker:question"), ("input('Your name? ')", WRONG)],
)
def test_a_question_is_the_environment_unless_the_project_asks_it(tmp_path, script, expected):
    assert judged(checked(tmp_path, script)) == expected


@pytest.mark.parametrize(("signal", "expected"), [("SIGSEGV", WRONG), ("SIGKILL", "blocker:killed")])
def test_a_worker_that_died_is_judged_by_the_console(tmp_path, signal, expected):
    report = junit(("test_discount", "worker 'gw0' crashed while running 'test_discount'", ""))
    script = f"""import faulthandler, os, resource, signal, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
if not os.fork():
    faulthandler.enable()
    os.kill(os.getpid(), signal.{signal})
os.wait()
open(sys.argv[1], "w").write({report!r})
sys.exit(1)
"""
    assessment = checked(tmp_path, script)
    assert judged(assessment) == expected
    assert ("check.py" in assessment.verdict.suspect_files) == (expected == WRONG)


@pytest.mark.parametrize(("errors", "expected"), [(1, "blocker:network"), (0, WRONG)])
def test_a_request_that_a_suite_counts_as_its_error(tmp_path, errors, expected):
    report = f"""<testsuite name="Get cart" failures="1" errors="{errors}">
<system-err>Iteration: 0\nRequestError: Error: connect ECONNREFUSED 127.0.0.1:8000</system-err>
<testcase name="is 200"><failure type="AssertionFailure" message="expected undefined to equal 200"/></testcase>
</testsuite>"""
    assert judged(assess(write(tmp_path, {**SHOP, REPORT: report}))) == expected
