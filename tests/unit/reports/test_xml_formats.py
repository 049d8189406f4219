import subprocess
import sys

import pytest

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.model import IncompleteError, ReportError
from mendloop.workers.reports.outcome import shows_pass
from mendloop.workers.reports.read import read_report
from support.report_samples import suite, trx


def case(body="", attributes='classname="c" name="t"'):
    return f"<testcase {attributes}>{body}</testcase>"


@pytest.mark.parametrize(
    ("cases", "failed_skipped_flaky"),
    [
        (case("<skipped/><failure/><error/>"), (1, 0, 0)),
        (case("<failure/><rerunFailure/>"), (1, 0, 0)),
        (case("<flakyError/><flakyFailure/>"), (0, 0, 1)),
        (case('<skipped type="todo"/><failure/>'), (0, 1, 0)),
        (case("", 'name="t" status="disabled"'), (0, 1, 0)),
        (case("", 'name="t" status="run" result="skipped"'), (0, 1, 0)),
        (case("", 'name="t" status="fail" time="1,507.4"'), (1, 0, 0)),
        (case('<skipped message="Unable to find executable"/>', 'name="t" status="notrun"'), (1, 0, 0)),
        (case('<skipped message="SKIP_RETURN_CODE=77"/>', 'name="t" status="notrun"'), (0, 1, 0)),
        (f"<testsuite><testsuite>{case('<error/>', '')}</testsuite></testsuite>", (1, 0, 0)),
    ],
)
def test_a_case_counts_once_whatever_the_summary_says(read, cases, failed_skipped_flaky):
    run = read(suite(cases, 'tests="9" skipped="9"'))
    assert (run.total, run.failed, run.skipped_count, run.flaky_count) == (1, *failed_skipped_flaky)
    assert run.red == bool(run.failed)


@pytest.mark.parametrize("report", [suite("", 'failures="1"'), suite(case(), 'errors="1"'), suite("<error>no</error>")])
def test_a_suite_is_red_with_no_failed_case(read, report):
    run = read(report)
    assert (run.red, run.failed, run.failures[0].kind) == (True, 0, "collection")


def test_a_summary_that_counts_retried_attempts_is_not_red(read):
    assert not read(suite(case("<flakyFailure/>"), 'failures="1"')).red


def test_no_tests_prove_nothing(read):
    run = read("<testsuites/>")
    assert (run.red, run.total) == (False, 0)
    assert not shows_pass(run, "(run)::(unlisted failures)", "collection", None)


@pytest.mark.parametrize("twin", ["<failure/>", "<skipped/>"])
def test_a_passing_twin_does_not_vouch_for_its_namesake(read, twin):
    assert read(suite(case() + case(twin) + case())).passed == ()


def test_pytest_retries_count_once(read):
    run = read(suite(case() * 2 + case("", 'name="u"') + case("<failure/>", 'name="u"'), 'name="pytest"'))
    assert (run.total, run.failed, run.flaky) == (2, 1, ("c::t",))


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "#x1B"])
def test_colour_codes_and_control_characters_go(read, escape):
    run = read(suite(case(f"<failure>{escape}[31mwanted{escape}[0m\x08 2&#0;</failure>")))
    assert run.failures[0].message == "wanted 2"


def test_the_cause_is_taken_from_the_output_when_the_failure_is_silent(read):
    output = "<system-out>starting\nshelf.c:41: error: wanted 2\nbye</system-out>"
    [failure] = read(suite(case('<error message="exited with error code 1"/>') + output)).failures
    assert (failure.message, failure.file, failure.line) == ("shelf.c:41: error: wanted 2", "shelf.c", 41)


def test_playwright_projects_have_ids_of_their_own(read):
    suites = (
        f"""<testsuite name="a.spec.ts" hostname="{host}">{case("", 'classname="a.spec.ts" name="t"')}</testsuite>"""
        for host in ("chromium", "webkit")
    )
    run = read(f'<testsuites id="">{"".join(suites)}</testsuites>')
    assert run.passed == ("a.spec.ts::t [chromium]", "a.spec.ts::t [webkit]")


@pytest.mark.parametrize(
    ("title", "broken", "mended"),
    [
        ("a.B", 'classname="a.B" name="initializationError"', 'classname="a.B" name="t"'),
        ("a.B", 'classname="a.B" name=""', 'classname="a.B$Inner" name="t"'),
        ("a.test.ts", 'classname="a.test.ts" name="a.test.ts"', 'classname="a.test.ts" name="t"'),
        ("cart", 'classname="cart" name="&quot;before all&quot; hook"', 'classname="cart" name="t"'),
        ("a.test.js", 'classname="Test suite failed to run" name="a.test.js"', 'classname="x" name="x"'),
    ],
)
def test_a_failure_around_the_tests_clears_when_they_run(read, title, broken, mended):
    [failure] = read(suite(case("<error/>", broken), f'name="{title}"')).failures
    assert failure.kind == "collection"
    assert shows_pass(read(suite(case("", mended))), failure.id, failure.kind, None)
    assert not shows_pass(read(suite(case("<skipped/>", mended))), failure.id, failure.kind, None)


def test_a_vitest_block_with_a_failed_hook_is_no_test(read):
    cases = case("<skipped/>", 'classname="a.ts" name="db > t"') + case("<failure/>", 'classname="a.ts" name="db"')
    assert [(f.id, f.kind) for f in read(suite(cases, 'name="a.ts"')).failures] == [("a.ts::(db)", "collection")]


def test_entities_are_never_expanded(read, tmp_path):
    (tmp_path / "note").write_text("private")
    doctype = f'<!DOCTYPE testsuite [<!ENTITY x SYSTEM "{tmp_path}/note">]>\n'
    with pytest.raises(ReportError, match="entities"):
        read(f"{doctype}<testsuite>{case('<failure>&x;</failure>')}</testsuite>")


def test_malformed_xml_is_refused_with_its_line(read):
    with pytest.raises(ReportError, match="malformed XML at line 4") as caught:
        read(suite(case("<failure>a & b</failure>")))
    assert not isinstance(caught.value, IncompleteError)


def test_trx_counts_data_rows_and_names_the_class(read):
    rows = "".join(f'<UnitTestResult testId="1" testName="t ({o})" outcome="{o}"/>' for o in ("Timeout", "NotExecuted"))
    run = read(
        trx(
            f'<UnitTestResult testId="1" testName="t" outcome="Failed">'
            f"<InnerResults>{rows}</InnerResults></UnitTestResult>"
        )
    )
    assert (run.total, run.skipped_count, [f.id for f in run.failures]) == (2, 1, ["Shop.Price::t (Timeout)"])


def test_a_dead_test_host_is_red(read):
    info = '<RunInfos><RunInfo outcome="Error"><Text>Test host process crashed</Text></RunInfo></RunInfos>'
    run = read(
        trx(
            '<UnitTestResult testName="t" outcome="Passed"/>', f'<ResultSummary outcome="Failed">{info}</ResultSummary>'
        )
    )
    assert [failure.message for failure in run.failures] == ["Test host process crashed"]


def test_what_pytest_really_writes(tmp_path):
    (tmp_path / "shop.py").write_text("def price(name):\n    return {}[name]\n")
    (tmp_path / "test_broken.py").write_text("import not_installed\n")
    (tmp_path / "test_shop.py").write_text(
        "from shop import price\ndef test_tea(): price('tea')\ndef test_jam(): price('jam')\n"
        "def test_one(): assert 1 == 2\ndef test_two(): assert 1 == 2\n"
    )
    options = ["--junitxml=out.xml", "--continue-on-collection-errors", "--color=yes"]
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, check=False)
    bugs = group(read_report(tmp_path / "out.xml", tmp_path))
    assert [(bug.kind, bug.summary, len(bug.failures), bug.failures[0].file) for bug in bugs] == [
        ("collection", "ModuleNotFoundError: No module named 'not_installed'", 1, "test_broken.py"),
        ("test", "KeyError: 'tea'", 2, "shop.py"),
        ("test", "assert 1 == 2", 1, "test_shop.py"),
        ("test", "assert 1 == 2", 1, "test_shop.py"),
    ]
    assert [frame.function for frame in bugs[1].failures[0].frames] == ["price", "test_tea"]


def node_report(cases, failed=0):
    return f"<testsuites>{cases}<!-- fail {failed} --><!-- duration_ms 3.1 --></testsuites>"


def test_nodes_namesakes_are_told_apart(read):
    run = read(node_report('<testcase name="a" classname="test"/>' * 2))
    assert (run.red, run.passed) == (False, ("a", "a (same name, 2)"))


def test_a_node_test_that_fails_after_its_subtests_passed_is_red(read):
    assert read(node_report('<testsuite name="parent"><testcase name="a" classname="test"/></testsuite>', 1)).red


def test_nodes_message_keeps_its_lines(read):
    said = "Error [ERR_TEST_FAILURE]: a\nb {\n  cause: TypeError: a\n  b\n      at f (/ci/a.js:1:2)\n}\n\t\t"
    [failure] = read(node_report(f'<testcase failure="ab"><failure message="ab">{said}</failure></testcase>')).failures
    assert (failure.message, failure.error_type, failure.line) == ("TypeError: a\nb", "TypeError", 1)


def test_a_failure_deep_inside_a_case_counts(read):
    assert read(suite('<testcase name="a"><failures><failure message="no"/></failures></testcase>')).failed == 1


def test_a_traceback_in_place_of_a_message(read):
    trace = "Traceback (most recent call last):&#10;  File &quot;a.py&quot;, line 1, in f&#10;KeyError: 5"
    assert read(suite(f'<testcase><failure message="{trace}"/></testcase>')).failures[0].message == "KeyError: 5"


def test_trx_counters_that_admit_a_failure_are_red(read):
    assert read(trx("", '<ResultSummary outcome="Completed"><Counters timeout="1"/></ResultSummary>')).red


def test_a_failed_xunit_cleanup_is_no_test(read):
    run = read(trx('<UnitTestResult testName="[Test Class Cleanup Failure (Shop.Price)]" outcome="Failed"/>'))
    assert run.failures[0].kind == "collection"


def test_an_interrupted_pytest_run_is_incomplete(read):
    unfinished = '<testcase time="0.000"/>'
    with pytest.raises(IncompleteError, match="interrupted"):
        read(suite(f'<testcase classname="t" name="a"/>{unfinished}', 'name="pytest"'))
    run = read(suite(f'<testcase classname="t" name="a"><failure/></testcase>{unfinished}', 'name="pytest"'))
    assert (run.total, [failure.id for failure in run.failures]) == (1, ["t::a", "(run)::(interrupted)"])


@pytest.mark.parametrize(
    ("failed", "later", "passes"),
    [
        ("m.C::t (n=3)", '<testcase classname="m.C" name="t"/>', True),
        ("m.C::t [big] (n=3)", '<testcase classname="m.C" name="t (n=4)"><failure/></testcase>', True),
        ("m.C::t (n=3)", '<testcase classname="m.C" name="t"><skipped/></testcase>', False),
        ("m.C::t (n=3)", '<testcase classname="m.C" name="t"><error/></testcase>', False),
        ("m.C::t (n=3)", '<testcase classname="m.C" name="other"/>', False),
        ("m.C::t (slowly)", '<testcase classname="m.C" name="t"/>', False),
        ("a.spec.js::t [firefox]", '<testcase classname="a.spec.js" name="t"/>', False),
    ],
)
def test_a_subtest_that_is_listed_only_while_it_fails(read, failed, later, passes):
    assert shows_pass(read(suite(later)), failed, "test", None) is passes
