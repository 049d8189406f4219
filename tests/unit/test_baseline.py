import pytest

from mendloop.workers.checks.baseline import UNREACHED, losses, under_known_ids
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.reports.tally import merge

ONE, TWO, THREE = (f"t::key[{digit * 8}-0000-4000-8000-000000000000]" for digit in "abc")


def run(*passed, failing=(), unloaded=(), command=False, **fields):
    kinds = {"test": failing, "collection": unloaded, "command": ["$ test"] if command else []}
    failures = tuple(Failure(id=test, kind=kind) for kind, tests in kinds.items() for test in tests)
    total = len(passed) + len(failing)
    return Run(format="junit", sources=(), red=bool(failures), total=total, failures=failures, passed=passed, **fields)


def compare(before, now, targets=()):
    return losses({"test": before}, {"test": now}, whole=True, targets=targets)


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


def test_namesakes_under_two_commands_are_two_tests():
    before = {"billing": run(failing=["a", "health"]), "search": run("health")}
    now = {"billing": run("a", failing=["health"]), "search": run(failing=["health"])}
    assert losses(before, now, whole=True) == (["health"], [])
    assert losses(before, now | {"search": run("health")}, whole=True) == ([], [])


def test_a_target_that_is_gone_is_not_vouched_for_by_its_namesake():
    before = {"billing": run("a", failing=["health"]), "search": run(failing=["health"])}
    now = {"billing": run("a"), "search": run("health")}
    assert losses(before, now, whole=True, targets=["health"]) == ([], ["health"])


def test_namesakes_in_two_reports_of_one_command_are_counted():
    before = merge([run(failing=["a", "health"]), run("health")])
    assert compare(before, merge([run("a", failing=["health"]), run("health")])) == ([], [])
    assert compare(before, merge([run("a", failing=["health"]), run(failing=["health"])])) == (["health"], [])
    assert compare(merge([run("health"), run("health")]), run("health")) == ([], ["health"])


@pytest.mark.parametrize(
    ("before", "now", "lost"),
    [
        (run(ONE, failing=["a"]), run(TWO, "a"), ([], [])),
        (run(failing=["a", ONE]), run("a", failing=[TWO]), ([], [])),
        (run(ONE, failing=["a"]), run("a", failing=[TWO]), ([TWO], [])),
        (run(ONE, TWO, failing=["a"]), run("a", TWO), ([], [ONE])),
        (run("t::sum[1800]", failing=["a"]), run("a", "t::sum[1900]"), ([], ["t::sum[1800]"])),
    ],
)
def test_ids_that_change_in_each_run(before, now, lost):
    assert compare(before, now) == lost


def test_a_target_whose_id_changes_must_still_run():
    assert compare(run(TWO, failing=[ONE]), run(TWO, THREE), [ONE]) == ([], [])
    assert compare(run(TWO, failing=[ONE]), run(TWO), [ONE]) == ([], [ONE])
    assert [failure.id for failure in under_known_ids(run(failing=[TWO, "a"]), [ONE]).failures] == [ONE, "a"]
    assert [failure.id for failure in under_known_ids(run(ONE, failing=[TWO]), [ONE]).failures] == [TWO]


@pytest.mark.parametrize(
    ("before", "now", "broken"),
    [
        (run("m.C::t", failing=["a"]), run("a", failing=["m.C::t (n=2)"]), ["m.C::t (n=2)"]),
        (run(failing=["m.C::t (n=1)"]), run(failing=["m.C::t (n=2)"]), ["m.C::t (n=2)"]),
        (run(failing=["m.C::t"]), run(failing=["m.C::t (n=2)"]), []),
        (run(failing=["p::T", "a"]), run("a", failing=["p::T", "p::T/sub"]), []),
    ],
)
def test_subtests(before, now, broken):
    assert compare(before, now) == (broken, [])


@pytest.mark.parametrize(
    ("before", "is_blamed"),
    [
        (run(failing=["m::a"]), True),
        (run(failing=["m::a"], skipped=("n::b",)), True),
        (run(failing=["m::a"], unloaded=["(run)::(bailed out)"]), True),
        (run("k::c", unloaded=["m"]), True),
        (run("k::c", unloaded=["n"]), False),
        (run("k::c", unloaded=["(run)::(n.test.js)"]), False),
        (run(unloaded=["m"]), False),
        (run(command=True), False),
    ],
)
def test_a_failure_that_the_base_never_reached_counts_unless_it_could_not_load(before, is_blamed):
    broken = [f"n::b {UNREACHED}"] if is_blamed else []
    assert compare(before, run("m::a", "k::c", failing=["n::b"])) == (broken, [])


@pytest.mark.parametrize(
    ("before", "unexplained_exit", "broken"),
    [(run(failing=["a"]), True, []), (run(failing=["a"]), False, ["$ test"]), (run("a"), True, ["$ test"])],
)
def test_an_exit_code_that_no_test_explains_is_blamed_only_if_it_was_zero(before, unexplained_exit, broken):
    assert compare(before, run("a", command=True, unexplained_exit=unexplained_exit)) == (broken, [])


@pytest.mark.parametrize(
    ("target", "kind"),
    [("$ /tmp/shop/check", "command"), ("/tmp/a.js", "collection"), ("m.C::t (at=10:00:00)", "test")],
)
def test_a_target_that_is_never_listed_as_passed_is_not_missed(target, kind):
    before = Run(format="junit", sources=(), red=True, failures=(Failure(id=target, kind=kind),))
    assert compare(before, run("m.C::t"), [target]) == ([], [])
