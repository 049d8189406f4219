"""Go's event stream, TAP and plain logs."""

import pytest

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.model import IncompleteError, NotAReportError
from mendloop.workers.reports.outcome import shows_pass
from mendloop.workers.reports.read import read_output
from support.report_samples import go_events


def test_a_go_rerun_that_passes_is_flaky_but_a_repeat_within_one_run_is_not(read):
    fails, passes = ("fail", "p", "T"), ("pass", "p", "T")
    assert read(go_events(fails, ("fail", "p"), passes, ("pass", "p"))).flaky == ("p::T",)
    assert read(go_events(fails, ("run", "p", "T"), passes, ("fail", "p"))).failed == 1


def test_a_go_timeout_fails_the_running_test(read):
    run = read(go_events(("run", "p", "T"), ("output", "p", "T", "panic: test timed out\n"), ("fail", "p")))
    assert [(failure.id, failure.message) for failure in run.failures] == [("p::T", "panic: test timed out")]


def test_a_go_parent_shares_the_bug_of_its_subtest(read):
    said = ("output", "p", "TestA/x", "    a_test.go:4: got 1, want 2\n")
    run = read(go_events(("run", "p", "TestA"), said, ("fail", "p", "TestA/x"), ("fail", "p", "TestA"), ("fail", "p")))
    assert [len(bug.failures) for bug in group(run)] == [2]


@pytest.mark.parametrize(
    "broken",
    [
        '{"ImportPath":"q [q.test]","Action":"build-output","Output":"q.go:2:1: undefined: x"}\n'
        '{"ImportPath":"q [q.test]","Action":"build-fail"}\n'
        '{"Action":"fail","Package":"q","FailedBuild":"q [q.test]"}\n',
        "# q\nq.go:2:1: undefined: x\nFAIL\tq [build failed]\n",
    ],
)
def test_a_go_build_failure_is_red(read, broken):
    [failure] = read(go_events(("pass", "p", "T"), ("pass", "p")) + broken).failures
    assert (failure.id, failure.kind, failure.file) == ("q", "collection", "q.go")
    assert shows_pass(read(go_events(("pass", "q", "T"), ("pass", "q"))), "q", "collection", None)
    assert not shows_pass(read(go_events(("pass", "q/inner", "T"), ("pass", "q/inner"))), "q", "collection", None)


def test_a_go_build_failure_that_no_package_claims_is_red(read):
    assert read(go_events(("pass", "p", "T"), ("pass", "p")) + '{"ImportPath":"q","Action":"build-fail"}').red


def test_tap_directives(read):
    run = read("1..4\nok 1 - a # SKIP no db\nnot ok 2 - b # todo later\nok 3 - c \\# skip\nok\n")
    assert (run.red, run.skipped, run.passed) == (False, ("a", "b"), ("c \\# skip", "test 4"))


@pytest.mark.parametrize("text", ["1..9\nok 1\nBail out! no db\n", "1..1\nok 1\nok 2\n"])
def test_tap_that_breaks_its_plan_is_red(read, text):
    assert read(text).failures[0].kind == "collection"


def test_tap_that_stops_short_is_incomplete(read):
    with pytest.raises(IncompleteError, match="names 3"):
        read("1..3\nok 1\nok 2\n")


@pytest.mark.parametrize(
    "text",
    [
        "# Subtest: cart\n    ok 1 - a\n    not ok 2 - b\n      ---\n      error: |-\n        boom\n      stack: |-\n"
        "        /ci/cart.js:3:1\n        ok 9\n      ...\n    1..2\nnot ok 1 - cart\n1..1\n",
        "1..1\nnot ok 1 - cart # time=1ms {\n    1..2\n    ok 1 - a # time=1ms\n    not ok 2 - b\n        ---\n"
        '        error:\n            name: "Error"\n            message: "boom"\n        at: "/ci/cart.js:3:1"\n'
        "        ...\n}\n",
    ],
)
def test_tap_subtests(read, project, text):
    project("cart.js")
    run = read("TAP version 13\n" + text)
    assert (run.total, run.passed) == (2, ("cart::a",))
    assert [(f.id, f.message, f.file, f.line) for f in run.failures] == [("cart::b", "boom", "cart.js", 3)]


def test_tape_assertions_are_named_after_their_test(read):
    run = read("TAP version 13\n# a\nok 1 equal\n# b\nnot ok 2 equal\n\n1..2\n# tests 2\n# pass  1\n")
    assert (run.passed, run.failures[0].id) == (("a::equal",), "b::equal")


PYTHON = """Traceback (most recent call last):
  File "/srv/main.py", line 1, in <module>
  File "/srv/app/pay.py", line 7, in f
    g()
KeyError: 5
"""
TRACES = {
    "app/pay.py": (PYTHON, "KeyError: 5"),
    "lib/pay.js": (
        "TypeError: no\n    at x (/a/node_modules/y/i.js:1:1)\n    at file:///a/lib/pay.js:7:2\n",
        "TypeError: no",
    ),
    "pay/pay.go": (
        "panic: nil map\n\ngoroutine 1 [running]:\nmain.f(0x1)\n\t/go/pay/pay.go:7 +0x1d\n",
        "panic: nil map",
    ),
    "src/pay.rs": ("thread 'main' panicked at src/pay.rs:7:5:\nno funds\n", "no funds"),
    "src/main/java/a/Pay.java": (
        "java.lang.RuntimeException: x\n\tat a.Pay.g(Pay.java:2)\nCaused by: a.Oops\n\tat a.Pay.f(Pay.java:7)\n",
        "java.lang.RuntimeException: x",
    ),
    "Shop/Pay.cs": (
        "System.Exception: no\n   at Shop.Pay.F(Int32 n) in C:\\ci\\Shop\\Pay.cs:line 7\n",
        "System.Exception: no",
    ),
}


@pytest.mark.parametrize("file", TRACES)
@pytest.mark.parametrize("prefix", ["", "2026-01-02T03:04:05.678Z [pay] "])
def test_a_log_is_one_failure_at_its_innermost_own_frame(read, project, file, prefix):
    project(file)
    trace, message = TRACES[file]
    text = "".join(f"{prefix}{line}\n" for line in ["listening", *trace.splitlines(), "bye"])
    [failure] = read(text, "crash.log").failures
    assert (failure.kind, failure.message, failure.file, failure.line) == ("command", message, file, 7)


def test_a_logs_id_follows_the_crash_and_not_the_file(read):
    first, again = read(PYTHON, "a.log"), read("pid 77\n" + PYTHON.replace("line 7", "line 9"), "b.txt")
    assert first.failures[0].id == again.failures[0].id != read(PYTHON.replace("Key", "Index"), "a.log").failures[0].id


@pytest.mark.parametrize("text", ["it broke", '{"failures": []}\nthen it broke', '{"level": "error", "msg": "cut'])
def test_any_log_is_red_only_where_logs_count(read, text):
    assert read(text, "a.log").red
    with pytest.raises(NotAReportError):
        read("it broke", "a.log", logs=False)


def test_a_commands_output(tmp_path):
    crash, silent = read_output("make test", 2, PYTHON, tmp_path), read_output("false", 1, "", tmp_path)
    assert (crash.id, crash.kind, crash.error_type, crash.frames[0].function) == (
        "$ make test",
        "command",
        "KeyError",
        "f",
    )
    assert silent.message == "exited with code 1"


def test_logs_differ_by_their_message_and_by_the_rust_test_that_asserted(read):
    said = [("a", "no funds"), ("a", "no stock"), ("a", "assertion failed"), ("b", "assertion failed")]
    logs = [f"thread '{test}' (77) panicked at tests/all.rs:4:5:\n{message}\n" for test, message in said]
    assert len({read(log, "a.log").failures[0].id for log in logs}) == len(logs)


def test_a_go_test_that_never_ends_fails_although_its_package_passes(read):
    started = [("run", "p", name) for name in ("TestExits", "TestGarbled", "BenchmarkSum")]
    run = read(go_events(*started, ("output", "p", "TestGarbled", "x--- PASS: TestGarbled (0.00s)\n"), ("pass", "p")))
    assert ([failure.id for failure in run.failures], run.passed) == (["p::TestExits"], ("p::TestGarbled",))


def test_a_go_package_that_fails_only_in_words_is_red(read):
    assert read(go_events(("pass", "p", "T"), ("output", "p", "", "FAIL\tp\t1.0s\n"), ("pass", "p"))).red


def test_a_go_package_that_never_ends_is_incomplete(read):
    with pytest.raises(IncompleteError, match=r"package token=\[masked\] never"):
        read(go_events(("pass", "p", "T"), ("pass", "p"), ("start", "token=abc123def")))


def test_go_events_in_any_order_of_keys(read):
    assert read('{"Test":"T","Package":"p","Action":"fail"}\n{"Elapsed":0.1,"Package":"p","Action":"fail"}').failed == 1


@pytest.mark.parametrize(
    "text",
    ["    1..3\n    ok 1 - a\nok 1 - cart\n1..1\n", "1..1\nok 1 - cart # time=1ms {\n    1..3\n    ok 1 - a\n}\n"],
)
def test_tap_subtests_short_of_their_plan_fail_their_parent(read, text):
    assert [(f.id, f.message) for f in read(text).failures] == [("cart", "1 subtests ended, and the plan names 3")]


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("t/a.t .. \n1..1\nok 1\nok\nAll tests successful.\n", (1, 0, 0)),
        ("skip 1 Chrome - a\nok 2 Chrome - b\n1..2\n", (2, 0, 1)),
        ("\x1b[32mok 1 - a\x1b[0m\n\x1b[31mnot ok\x1b[0m 2 - b\n1..2\n", (2, 1, 0)),
        ("ok 1 - empty\n  ---\n  type: 'suite'\n  ...\n1..1\n", (0, 0, 0)),
    ],
    ids=["prove", "testem", "colours", "empty suite"],
)
def test_tap_dialects(read, text, counts):
    run = read(text)
    assert (run.total, run.failed, run.skipped_count, run.red) == (*counts, bool(counts[1]))


def test_namesakes_are_numbered_and_pass_only_together(read):
    assert read("1..2\nok 1 - a\nok 2 - a\n").passed == ("a", "a (same name, 2)")
    for namesake in ("not ok 2 - a", "ok 2 - a # SKIP"):
        assert not shows_pass(read(f"1..2\nok 1 - a\n{namesake}\n"), "a", "test", None)
