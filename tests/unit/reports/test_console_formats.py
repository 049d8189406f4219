"""Runners that name their tests only on the console."""

import subprocess
import sys

import pytest

from mendloop.workers.reports.model import IncompleteError, NotAReportError
from mendloop.workers.reports.outcome import shows_pass

CARGO = """\
    Finished `test` profile [unoptimized + debuginfo] target(s) in 6.20s
     Running unittests src/lib.rs (target/debug/deps/till-34dc8fde92737e57)

running 4 tests
test tests::rejects - should panic ... ok
test tests::adds ... FAILED
test tests::slow ... ignored, takes an hour
printed with no line endtest tests::prints ... ok

failures:

---- tests::adds stdout ----
test invented ... ok
test result: ok. 9 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out

thread 'tests::adds' (26894) panicked at till/src/lib.rs:21:9:
assertion `left == right` failed
  left: -1
 right: 3


failures:
    tests::adds

test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.01s

error: test failed, to rerun pass `-p till --lib`
     Running tests/api.rs (target/debug/deps/api-df24a7101a91cfeb)

running 1 test
test health ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

     Running unittests src/main.rs (target/debug/deps/stock-356aeb48564c1dd7)

running 2 tests
test counts ... ok
error: test failed, to rerun pass `-p stock --bin stock`

Caused by:
  process didn't exit successfully: `target/debug/deps/stock-356aeb48564c1dd7` (signal: 6, SIGABRT: process abort signal)
     Running tests/api.rs (target/debug/deps/api-0c411ad246939630)

running 1 test
test health ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

   Doc-tests till

running 2 tests
test till/src/lib.rs - add (line 13) - compile fail ... ok
test till/src/lib.rs - add (line 4) ... ignored

test result: ok. 1 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 1.18s
"""  # noqa: E501
UNITTEST = '''
import doctest, sys, unittest

def double():
    """
    >>> 1 + 1
    2
    """

def load_tests(loader, tests, pattern):
    return unittest.TestSuite([tests, doctest.DocTestSuite()])

class Till(unittest.TestCase):
    def test_described(self):
        """Adds up ... FAIL"""
    def test_prints(self):
        sys.stderr.write("FAIL\\nwith no line end")
    def test_rows(self):
        """Each row."""
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual([n], [1])
    @unittest.skip("later")
    def test_skipped(self): ...
    @unittest.expectedFailure
    def test_known(self):
        self.fail()

class Stock(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise KeyError("db")
    def test_counts(self): ...
'''


def test_cargo_tells_crates_and_examples_apart(read, project):
    project("till/src/lib.rs")
    run = read(CARGO, "cargo.txt")
    adds, aborted = run.failures
    assert (run.format, run.total, run.failed, run.skipped_count) == ("cargo", 9, 1, 2)
    assert run.passed == (
        "till src/lib.rs::tests::rejects",
        "till src/lib.rs::tests::prints",
        "till tests/api.rs::health",
        "stock src/main.rs::counts",
        "stock tests/api.rs::health",
        "till doc::till/src/lib.rs - add (example 2)",
    )
    assert (adds.id, adds.file, adds.line) == ("till src/lib.rs::tests::adds", "till/src/lib.rs", 21)
    assert (aborted.id, aborted.kind) == ("stock src/main.rs::(ended early)", "collection")
    assert "SIGABRT" in aborted.message


def test_an_edit_above_a_doctest_keeps_its_id(read):
    assert read(CARGO.replace("(line 4)", "(line 9)").replace("(line 13)", "(line 18)")) == read(CARGO)


@pytest.mark.parametrize(
    "cut", ["running 2 tests\ntest a ... ok\n", "test_a (m.C.test_a) ... ok\ntest_b (m.C.test_b) ... "]
)
def test_output_that_stops_early_is_incomplete(read, cut):
    with pytest.raises(IncompleteError):
        read(cut)


@pytest.mark.parametrize(
    "other",
    [
        "running 1 test\n.\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n",
        f".\n{'-' * 70}\nRan 1 test in 0.001s\n\nOK\n",
        "Building (release) ... done\n",
    ],
)
def test_output_that_names_no_passes_is_no_report(read, other):
    with pytest.raises(NotAReportError):
        read(other)


def test_what_unittest_really_prints(read, tmp_path):
    (tmp_path / "test_till.py").write_text(UNITTEST)
    (tmp_path / "test_tax.py").write_text("import rates")
    printed = subprocess.run([sys.executable, "-S", "-m", "unittest", "-v"], cwd=tmp_path, capture_output=True).stderr
    run = read(printed)
    assert run.passed == ("test_till.Till::test_described", "test_till.Till::test_prints", "doctest test_till.double")
    assert run.skipped == ("test_till.Till::test_known", "test_till.Till::test_skipped")
    assert {failure.id: (failure.kind, failure.file, failure.error_type) for failure in run.failures} == {
        "(run)::(test_tax)": ("collection", "test_tax.py", "ModuleNotFoundError"),
        "test_till.Stock::(setUpClass)": ("collection", "test_till.py", "KeyError"),
        "test_till.Till::test_rows (n=2)": ("test", "test_till.py", "AssertionError"),
    }
    assert read(printed.replace(b"\n", b"\r\n")) == run


def test_unittest_before_python_3_11_gives_the_same_ids(read):
    summary = f"\n{'-' * 70}\nRan 2 tests in 0.001s\n\n"
    failure = f"\n{'=' * 70}\nFAIL: test_rows (m.C) (n=2)\n{'-' * 70}\nAssertionError: 2 != 1\n"
    red = read(f"test_rows (m.C) ... test_sum (m.C) ... ok\n{failure}{summary}FAILED (failures=1)\n")
    assert (red.passed, red.failures[0].id) == (("m.C::test_sum",), "m.C::test_rows (n=2)")
    assert shows_pass(read(f"test_rows (m.C.test_rows) ... ok\n{summary}OK\n"), red.failures[0].id, "test", None)


def test_the_first_test_may_follow_djangos_unfinished_line(read):
    started = "  Applying sessions.0001_initial...test_fee (shop.tests.Cart.test_fee) ... ok\n"
    run = read(f"{started}\n{'-' * 70}\nRan 1 test in 0.001s\n\nOK\n OK\n")
    assert run.passed == ("shop.tests.Cart::test_fee",)
