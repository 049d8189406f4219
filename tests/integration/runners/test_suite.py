"""Checks on the real pytest: whole runs whatever the settings say, and runs of some tests only."""

import shlex
import sys

import pytest

from mendloop.workers.checks.suite import Suite
from mendloop.workers.reports.model import Failure
from support.programs import write_files

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q --junitxml={{report}}"
TESTS = """
import pytest

@pytest.mark.parametrize("text", ["$(touch pwned) '{report}"])
def test_bad(text):
    assert not text

def test_good():
    pass

def test_good_too():
    pass
"""
BAD = "tests.test_a::test_bad[$(touch pwned) '{report}]"
GOOD = "tests.test_a::test_good"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def check(*commands, only=(), files=None):
        root = write_files(tmp_path / "project", {"tests/test_a.py": TESTS, **(files or {})})
        return Suite(root, tmp_path, commands, (), 60, only=[Failure(id=test) for test in only]).run().runs

    return check


def test_no_setting_cuts_a_run_short(check):
    files = {"pytest.ini": "[pytest]\naddopts = -x --stepwise", "tests/test_0.py": "import missing"}
    run = check(PYTEST, files=files)[PYTEST]
    assert (run.failed, run.passed) == (2, (GOOD, f"{GOOD}_too"))


def test_only_the_named_test_runs_and_a_command_without_it_is_left_out(check, tmp_path):
    runs = check(PYTEST, f"{PYTEST} other", "true", only=[BAD], files={"other/test_b.py": "def test_b(): pass"})
    assert list(runs) == [PYTEST, "true"]
    assert (runs[PYTEST].total, [failure.id for failure in runs[PYTEST].failures]) == (1, [BAD])
    assert not (tmp_path / "project/pwned").exists()


def test_a_selection_that_misses_its_test_is_no_pass(check):
    run = check(PYTEST, only=["tests.test_a::test_good_t"])[PYTEST]
    assert run.red
    assert "ran none of the selected tests" in run.failures[0].message
