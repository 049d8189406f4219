import pytest

from mendloop.workers.checks.baseline import losses
from mendloop.workers.reports.model import Failure, Run


def run(*passed, failing=()):
    failures = tuple(Failure(id=test, message="wrong", source="r.xml") for test in failing)
    total = len(passed) + len(failures)
    return Run(format="junit", sources=("r.xml",), red=bool(failing), total=total, failures=failures, passed=passed)


@pytest.mark.parametrize(
    ("now", "broken", "missing"),
    [
        ({"pytest -q": run("a", "b", "c")}, [], []),
        ({"pytest -q": run("a", "c")}, [], ["b"]),
        ({"pytest -q": run("a", "c", failing=["b"])}, ["b"], []),
        ({"pytest -v": run("a", "b", "c")}, [], []),
        ({"pytest one": run("a", "c"), "pytest two": run("b")}, [], []),
        ({"pytest -k 'not b'": run("a", "c")}, [], ["b"]),
        ({"pytest -v": run("a", "c", failing=["b"])}, ["b"], []),
    ],
)
def test_tests_are_compared_by_name_whichever_command_runs_them(now, broken, missing):
    assert losses({"pytest -q": run("a", "b", failing=["c"])}, now, whole=True) == (broken, missing)


@pytest.mark.parametrize(("whole", "missing"), [(True, ["$ make lint"]), (False, [])])
def test_a_command_that_names_no_tests_is_missed_only_by_the_whole_check(whole, missing):
    silent = Run(format="command", sources=("make lint",), red=False, total=0)
    assert losses({"make lint": silent}, {"pytest": run("a")}, whole=whole) == ([], missing)
