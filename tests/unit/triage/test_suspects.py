import os

import pytest

from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.triage.request import Context
from support.triaging import REPORT, assess, junit, shop, write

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


def test_files_whose_names_are_not_utf8_are_passed_over(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    try:
        write(shop(tmp_path), {f"shop/{odd}.py": "X = 1\n", f"{odd}/app.py": "", f"sdd/{odd}.md": "# Prices"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assessment = assess(tmp_path)
    assert assessment.ok and assessment.verdict.suspect_files[0] == "shop/cart.py"
    assert "caf" not in assessment.model_dump_json()
