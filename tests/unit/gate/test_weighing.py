"""Which patches call for an experiment. No test is run here, which is how a live project is judged."""

import pytest

from mendloop.events.model.reply import Findings
from mendloop.workers.gate.experiment.conduct import conduct
from mendloop.workers.repair.candidate import make_patch
from mendloop.workers.reports.model import Failure, Run
from support.special_cases import BUGS, HONEST, Bug
from support.trees import Folder


def weigh(root, bug, edit, before=None, after=None, test="t"):
    """The failure is at the last assertion of the tests."""
    files = bug.files()
    lines = files[bug.tests_path].split("\n")
    line = max(n for n, text in enumerate(lines, 1) if any(word in text for word in ("assert", "expect(", 'f("')))
    run = Run(format="junit", sources=(), red=True, failures=[Failure(id=test, message=f"{bug.tests_path}:{line}")])
    project = Folder(root, files | (before or {}))
    base, candidate, _ = project.step(bug.files(edit) | (after or {}))
    return conduct(project.tree, make_patch(project.tree, base, candidate, Findings()), [test], {"check": run}, None)


@pytest.mark.parametrize("name", [name for name, bug in BUGS.items() if bug.fakes])
def test_a_fake_calls_for_an_experiment(tmp_path, name):
    bug, edit = BUGS[name], next(iter(BUGS[name].fakes.values()))
    found = weigh(tmp_path, bug, edit)
    assert (found.verdict, found.probes) == ("unclear", ())
    assert found.lines and all(added.code in bug.files(edit)[added.file] for added in found.lines)


@pytest.mark.parametrize(("bug", "edit"), HONEST)
def test_an_honest_fix_is_not_held_for_want_of_a_run(tmp_path, bug, edit):
    found = weigh(tmp_path, bug, edit)
    assert not (found and found.repeats_test)


@pytest.mark.parametrize(
    ("edit", "repeats"),
    [("if off == 10: off = -off", True), ("if off: return 1800", True), ("if off * 3 == 30: off = -off", False)],
)
def test_without_runs_it_is_told_whether_the_patch_repeats_the_test(tmp_path, edit, repeats):
    assert weigh(tmp_path, BUGS["total"], edit).repeats_test is repeats


def test_a_figure_that_the_documents_state_is_no_answer_taken_from_a_test(tmp_path):
    cap = BUGS["fee"].fakes["cap"]
    assert weigh(tmp_path, BUGS["fee"], cap, before={"README.md": "A day costs $25.00."}) is None


def test_a_figure_that_only_the_patch_documents_is_not_stated(tmp_path):
    flat = BUGS["fee"].fakes["flat"]
    assert weigh(tmp_path, BUGS["fee"], flat, after={"README.md": "A day costs $25.00."}).repeats_test


@pytest.mark.parametrize(
    ("edit", "files", "where"),
    [
        ("import known\n    if hours == known.LONG: hours = 9", {"known.py": "LONG = 7 * 2"}, "lib.py"),
        ("hours = load('known.json').get(hours, hours)", {"known.json": '{"14": 9}'}, "known.json"),
    ],
)
def test_an_input_is_followed_into_another_file(tmp_path, edit, files, where):
    assert where in [added.file for added in weigh(tmp_path, BUGS["fee"], edit, after=files).lines]


@pytest.mark.parametrize(("title", "is_explained"), [("'keeps a makefile'", True), ("`keeps a ${name}`", False)])
def test_a_title_explains_a_word_unless_it_is_made_from_the_input(tmp_path, title, is_explained):
    tests = f"const name = 'makefile';\ntest({title}, () => {{\n  assert.ok(lib.keeps(name));\n}});"
    bug = Bug("javascript", "export function keeps(name) {\n  @@\n  return false;\n}", tests)
    assert (
        weigh(tmp_path, bug, "if (name === 'makefile') return true;", test="keeps a makefile") is None
    ) == is_explained


def test_code_below_a_module_of_tests_is_weighed_too(tmp_path):
    bug = BUGS["digits"]
    source = (
        bug.files("n = adjust(n);")["src/lib.rs"] + "fn adjust(n: u32) -> u32 { if n == 4721 { 14721 } else { n } }\n"
    )
    assert [added.code[:9] for added in weigh(tmp_path, bug, "", after={"src/lib.rs": source}).lines] == ["fn adjust"]


def test_a_comment_that_looks_like_rust_hides_no_python(tmp_path):
    assert weigh(tmp_path, BUGS["fee"], "#[cfg(test)] mod t {\n    if hours == 14: return 2500").repeats_test


def test_the_rows_of_a_parameterized_junit_class_are_examples(tmp_path):
    tests = (
        "@Parameterized.Parameters public static Object[][] rows() {\n"
        "  return new Object[][] {{500, 100}, {73, 15}};\n}\n"
        "@Test public void due() {\n  assertEquals(due, Lib.tax(income));\n}"
    )
    bug = Bug("java", "static int tax(int income) {\n  @@\n  return income / 5;\n}", tests)
    assert weigh(tmp_path, bug, "if (income == 73) income += 5;").repeats_test


@pytest.mark.parametrize("text", ["def f(:\n if", "x = " + "[" * 3000 + "]" * 3000, "x = 1" + "+1" * 3000], ids=len)
def test_unreadable_code_raises_nothing(tmp_path, text):
    assert weigh(tmp_path, Bug("python", "@@", "assert f(5)"), text) is None
