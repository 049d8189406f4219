from xml.sax.saxutils import quoteattr

import pytest

from mendloop.workers.reports.grouping import MAX_GROUPS, group
from support.report_samples import suite


@pytest.fixture
def bugs(read):
    def of(*messages, names=None, stack=""):
        cases = (
            f'<testcase name="{name}"><failure message={quoteattr(message)}>{stack}</failure></testcase>'
            for name, message in zip(names or (f"test_{n}" for n in range(len(messages))), messages, strict=True)
        )
        return group(read(suite("".join(cases))))

    return of


@pytest.mark.parametrize(
    "messages",
    [
        ("Error: connect ECONNREFUSED 127.0.0.1:5001", "Error: connect ECONNREFUSED ::1:61234"),
        ("TimeoutError: 1.5s at 2026-01-02T03:04:05Z", "TimeoutError: 300ms at 2026-11-12T13:14:15.678+01:00"),
        ("OSError: /tmp/pytest-3/ab_c/x is locked", "OSError: /var/folders/zz/T/tmpq/y is locked"),
        (
            "Error: no order 3f2b8a1e-aaaa-4bbb-8ccc-abcdefabcdef",
            "Error: no order abcdefab-1111-4222-8333-123456789012",
        ),
        ("Error: Cart at 0x7f3a2c is closed", "Error: Cart at 0xdeadbeef is closed"),
        ("Error: cannot load /ci/build/src/a.js", "Error: cannot load C:\\Users\\x\\src\\a.js"),
        ("assert 1 == 2\n +  where 1 = add(1, 1)", "assert 0 == 9\n +  where 0 = add(4, 5)"),
    ],
)
def test_one_cause(bugs, messages):
    assert len(bugs(*messages)) == 1


@pytest.mark.parametrize(
    "messages",
    [
        ("assert False", "assert False"),
        ("assert Decimal('1') == Decimal('2')", "assert Decimal('1') == Decimal('2')"),
        ("expected:<1> but was:<2>", "expected:<1> but was:<2>"),
        ("Error: expect(locator).toBeVisible()", "Error: expect(locator).toBeVisible()"),
        ("assert 1 == 2\n +  where 1 = len([1])", "assert 1 == 2\n +  where 1 = len([1])"),
        ("expected status 200, got 404", "expected status 200, got 401"),
        ("ModuleNotFoundError: No module named 'a'", "ModuleNotFoundError: No module named 'b'"),
    ],
)
def test_two_causes(bugs, messages):
    assert len(bugs(*messages)) == 2


def test_parameters_of_one_test_and_tests_of_one_line_are_one_bug(bugs):
    assert len(bugs("assert 1 == 2", "assert 'a' == 'b'", names=["t[1]", "t[a]"])) == 1
    assert len(bugs("expected 1 to be 2", "expected 3 to be 4", stack="at /ci/a.test.js:3:1")) == 1


def test_a_fingerprint_outlives_an_edit_and_a_change_of_machine(bugs, project):
    project("src/pay.js")
    [here] = bugs("TypeError: no", stack="at pay (/home/a/src/pay.js:3:1)")
    [there] = bugs("TypeError: no", stack="at pay (D:\\ci\\src\\pay.js:8:1)")
    [elsewhere] = bugs("TypeError: no", stack="at refund (D:\\ci\\src\\pay.js:8:1)")
    assert here.fingerprint == there.fingerprint != elsewhere.fingerprint


def test_one_server_error_is_one_bug_whatever_was_expected(read):
    failures = [
        {"case": str(n), "message": f"expected status {n}, got 502", "got": {"status": 502}} for n in (200, 404)
    ]
    assert len(group(read({"failures": failures}))) == 1


def test_the_largest_comes_first_and_the_tail_is_one_group(bugs):
    found = bugs(*["assert False"] * 150, *["Error: disk full"] * 3)
    assert (len(found), found[0].summary) == (MAX_GROUPS, "Error: disk full")
    assert sum(len(bug.failures) for bug in found) == 153


@pytest.mark.parametrize(
    ("pairs", "count"),
    [
        ([("2 days", "2 day"), ("9 hours ago", "9 hour ago")], 1),
        ([("from a", "  from a"), ("where b", "    where b")], 1),
        ([("2 days", "2 day"), ("1 day", "1 days")], 2),
        ([("total 1", "total 10"), ("count 2", "count 20")], 2),
        ([("paid: true", "paid: false"), ("sent: true", "sent: false")], 2),
    ],
)
def test_diffs_that_show_the_same_slip_are_one_bug(bugs, pairs, count):
    assert len(bugs(*(f"assert {got!r} == {right!r}\n  - {right}\n  + {got}" for right, got in pairs))) == count
