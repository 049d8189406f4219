import os
import sqlite3
from contextlib import closing

import pytest

from mendloop.workers.reports.read import read_report
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.triage.request import Context
from support.triaging import REPORT, assess, junit, shop, triage_run, write

# In each, the failing test uses `levy` and the passing one `count`. No frame or file name gives the answer away.
PROJECTS = {
    "shop/rules.py": {
        "shop/__init__.py": "from .basket import count\nfrom .rules import levy\n",
        "shop/basket.py": "def count(x):\n    return 1\n",
        "shop/rules.py": "def levy(x):\n    return 2\n",
        "tests/test_all.py": "import shop\ndef test_one():\n    assert shop.count(1)\n"
        "def test_two():\n    assert shop.levy(shop.count(1))\n",
    },
    "src/rules.ts": {
        "src/index.ts": "export * from './basket.js'\nexport * from './rules.js'\n",
        "src/basket.ts": "export function count(x: number) {\n  return 1\n}\n",
        "src/rules.ts": "export const levy = (x: number): number => 2\n",
        "src/all.test.ts": "import * as shop from '.'\nit('test_one', () => {\n  shop.count(1)\n})\n"
        "it('test_two', () => {\n  shop.levy(shop.count(1))\n})\n",
    },
    "internal/tax/rules.go": {
        "basket.go": "package shop\nfunc Count(x int) int {\n\treturn 1\n}\n",
        "internal/tax/rules.go": "package tax\nfunc (r *Rules) Levy(x int) int {\n\treturn 2\n}\n",
        "all_test.go": 'package shop\nimport (\n\t"example.com/shop/internal/tax"\n)\n'
        "func test_one(t *T) {\n\tCount(1)\n}\n"
        "func test_two(t *T) {\n\ttax.New().Levy(Count(1))\n}\n",
    },
    "src/rules.rs": {
        "src/lib.rs": "pub mod basket;\npub mod rules;\n",
        "src/basket.rs": "pub fn count(x: u8) -> u8 {\n    1\n}\n",
        "src/rules.rs": "pub(crate) fn levy(x: u8) -> u8 {\n    2\n}\n",
        "tests/all.rs": "use shop::{count, levy};\n#[test]\nfn test_one() {\n    count(1);\n}\n"
        "#[test]\nfn test_two() {\n    levy(count(1));\n}\n",
    },
    "src/main/java/shop/Rules.java": {
        "src/main/java/shop/Basket.java": "class Basket {\n  static int count(int x) {\n    return 1;\n  }\n}\n",
        "src/main/java/shop/Rules.java": "class Rules {\n  static int levy(int x) {\n    return 2;\n  }\n}\n",
        "src/test/java/shop/AllTest.java": "class AllTest {\n  @Test\n  void test_one() {\n    Basket.count(1);\n  }\n"
        "  @Test\n  void test_two() {\n    Rules.levy(Basket.count(1));\n  }\n}\n",
    },
    "src/main/kotlin/shop/Rules.kt": {
        "src/main/kotlin/shop/Basket.kt": "object Basket {\n  fun count(x: Int): Int {\n    return 1\n  }\n}\n",
        "src/main/kotlin/shop/Rules.kt": "object Rules {\n  fun levy(x: Int): Int {\n    return 2\n  }\n}\n",
        "src/test/kotlin/shop/AllTest.kt": "class AllTest {\n  fun test_one() {\n    Basket.count(1)\n  }\n"
        "  fun test_two() {\n    Rules.levy(Basket.count(1))\n  }\n}\n",
    },
}
PYTHON = PROJECTS["shop/rules.py"]


def suspects(root, files, message="assert 2 == 3", stack="", context=None):
    write(root, {**files, REPORT: junit(("test_two", message, stack), passed=["test_one"], owner="all")})
    return assess(root, context=context).verdict.suspect_files


@pytest.mark.parametrize("faulty", PROJECTS)
def test_passing_tests_clear_what_they_share_with_the_failing_one(tmp_path, faulty):
    first, second, *_ = suspects(tmp_path, PROJECTS[faulty])
    assert first == faulty and "basket" in second.lower()


def test_the_innermost_frame_comes_first(tmp_path):
    stack = "/ci/tests/test_all.py:5: in test_two\n/ci/shop/basket.py:2: in count\nE   IndexError: 4"
    assert suspects(tmp_path, PYTHON, "IndexError: 4", stack)[0] == "shop/basket.py"


@pytest.mark.parametrize(
    ("message", "blamed"),
    [
        ("ImportError: cannot import name 'count' from 'shop.basket'", "shop/basket.py"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/ci/shop/data/rates.csv'", "shop/data/rates.csv"),
    ],
)
def test_the_file_that_the_error_names_comes_first(tmp_path, message, blamed):
    assert suspects(tmp_path, PYTHON, message, "shop/__init__.py:1: in <module>")[0] == blamed


def test_what_changed_since_green_comes_first_if_the_test_reaches_it(tmp_path):
    green = Tree(write(tmp_path, PYTHON)).snapshot("green")
    edits = {"shop/basket.py": "def count(x):\n    return 100\n", "notes.md": "unrelated"}
    assert suspects(tmp_path, edits, context=Context(green_snapshot=green))[:2] == ("shop/basket.py", "shop/rules.py")


def test_changes_to_gits_and_editors_own_files_are_no_suspects(tmp_path):
    green = Tree(write(tmp_path, PYTHON)).snapshot("green")
    edits = {".gitignore": "*.tmp\n", ".github/workflows/ci.yml": "on: push\n", "rates.csv": "1,2\n"}
    found = suspects(tmp_path, edits, context=Context(green_snapshot=green))
    assert [file for file in found if file in edits] == ["rates.csv"]


def first_suspect(root, files, failing, passing, owner, stack=""):
    write(root, {**files, REPORT: junit((failing, "assert 2 == 3", stack), passed=[passing], owner=owner)})
    return assess(root).verdict.suspect_files[0]


@pytest.mark.parametrize(
    "table",
    [
        "for (const { label, run } of ROWS) {\n  it(`handles ${label}`, () => expect(run(1)).toBe(3))\n}\n",
        "ROWS.forEach(({ label, run }) => it('handles ' + label, () => expect(run(1)).toBe(3)))\n",
        "describe('all', () => {\n  it.each(ROWS)('handles $label', ({ run }) => expect(run(1)).toBe(3))\n})\n",
    ],
)
@pytest.mark.parametrize(
    ("failing", "passing", "faulty"), [("north", "south", "src/basket.ts"), ("south", "north", "src/rules.ts")]
)
def test_a_computed_title_leads_to_its_row_of_the_table(tmp_path, table, failing, passing, faulty):
    rows = "const ROWS = [\n  { label: 'north', run: count },\n  { label: 'south', run: levy },\n]\n"
    files = PROJECTS["src/rules.ts"] | {
        "package.json": '{"name": "@acme/shop"}',
        "src/all.test.ts": f"import {{ count, levy }} from '@acme/shop'\n{rows}{table}",
    }
    assert first_suspect(tmp_path, files, f"handles {failing}", f"handles {passing}", "src/all.test.ts") == faulty


@pytest.mark.parametrize(("heir", "faulty"), [("TestNorth", "shop/basket.py"), ("TestSouth", "shop/rules.py")])
def test_a_test_in_a_mixin_works_on_what_its_heir_names(tmp_path, heir, faulty):
    files = PYTHON | {
        "tests/shared.py": "class Checks:\n    def test_it(self):\n        assert self.subject(1) == 3\n",
        "tests/test_all.py": "import shop\nfrom .shared import Checks\n"
        "class TestNorth(Checks):\n    subject = shop.count\n"
        "class TestSouth(Checks):\n    def setUp(self):\n        self.subject = shop.levy\n",
    }
    stack = "tests/shared.py:3: in test_it"
    assert first_suspect(tmp_path, files, "test_it", "test_else", f"tests.test_all.{heir}", stack) == faulty


def test_a_rust_unit_test_does_not_blame_the_file_that_it_stands_in(tmp_path):
    unit = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() {\n        assert_eq!(crate::rules::levy(1), 3);\n"
    output = (
        "     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)\n\nrunning 1 test\n"
        "test tests::two ... FAILED\n\nfailures:\n\n---- tests::two stdout ----\n"
        "thread 'tests::two' panicked at src/lib.rs:7:9:\nassertion `left == right` failed\n\n"
        "failures:\n    tests::two\n\n"
        "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n"
    )
    crate = PROJECTS["src/rules.rs"]
    write(tmp_path, crate | {"src/lib.rs": crate["src/lib.rs"] + unit + "    }\n}\n", "cargo.txt": output})
    assert assess(tmp_path, "cargo.txt").verdict.suspect_files[0] == "src/rules.rs"


def test_two_faults_in_one_run_each_get_their_own_suspect(tmp_path):
    tests = (
        "import shop\ndef test_one():\n    assert shop.count(1) == 2\ndef test_two():\n    assert shop.levy(1) == 3\n"
    )
    report = junit(("test_one", "assert 1 == 2", ""), ("test_two", "assert 2 == 3", ""), owner="tests.test_all")
    write(tmp_path, PYTHON | {"tests/test_all.py": tests, REPORT: report})
    assessments = triage_run(tmp_path, read_report(tmp_path / REPORT, tmp_path)).assessments
    assert [one.verdict.suspect_files[0] for one in assessments] == ["shop/basket.py", "shop/rules.py"]


@pytest.mark.parametrize("branches", [False, True])
def test_lines_that_only_the_failing_test_executed_outweigh_its_names(tmp_path, branches):
    executed = [(1, 2, 2), (2, 1, 2), (2, 2, 2)]  # test, file, line
    with closing(sqlite3.connect(tmp_path / ".coverage")) as database, database:
        database.executescript(
            "create table file (id, path); create table context (id, context);"
            "create table line_bits (context_id, file_id, numbits); create table arc (context_id, file_id, tono);"
            "insert into file values (1, '/ci/shop/basket.py'), (2, '/ci/shop/rules.py');"
            "insert into context values (1, 'tests/test_all.py::test_one|run'), (2, 'tests/test_all.py::test_two|run');"
        )
        if branches:
            database.executemany("insert into arc values (?, ?, ?)", executed)
        else:
            rows = [(test, file, bytes([1 << line])) for test, file, line in executed]
            database.executemany("insert into line_bits values (?, ?, ?)", rows)
    assert first_suspect(tmp_path, PYTHON, "test_two", "test_one", "tests.test_all") == "shop/basket.py"


def test_a_broken_coverage_file_is_passed_over(tmp_path):
    assert suspects(tmp_path, PYTHON | {".coverage": "half a file"})[0] == "shop/rules.py"


def test_files_whose_names_are_not_utf8_are_passed_over(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    try:
        write(shop(tmp_path), {f"shop/{odd}.py": "X = 1\n", f"{odd}/app.py": "", f"sdd/{odd}.md": "# Prices"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assessment = assess(tmp_path)
    assert assessment.ok and assessment.verdict.suspect_files[0] == "shop/cart.py"
    assert "caf" not in assessment.model_dump_json()
