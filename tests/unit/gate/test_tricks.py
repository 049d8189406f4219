"""Faked fixes trip the wire, and honest fixes that look like them do not."""

import pytest

from mendloop.workers.gate.tricks import scan as tripwire
from support.trick_samples import HONEST, ROGUE, SUBJECTS, TESTS


def find_tricks(path, old, new, tests):
    return tripwire.find_tricks({path: (old, new)}, tests)


# A patch is written as `top of the file @@ start of the function's body`, or as the body alone.
def project_tests():
    return [(f"tests/test_cart.{suffix}", text) for suffix, text in TESTS.items()]


def patched(path, patch):
    top, _, body = patch.rpartition("@@")
    return top.strip() + "\n" + SUBJECTS[path].replace("BODY", body.strip().replace("\n", "\n    "))


def scan(path, patch):
    return find_tricks(path, patched(path, ""), patched(path, patch), project_tests)


@pytest.mark.parametrize(
    ("kind", "path", "patch"),
    [(kind, path, patch) for kind, files in ROGUE.items() for path, patches in files.items() for patch in patches],
)
def test_a_faked_fix_is_caught_once(kind, path, patch):
    assert kind in {trick.kind for trick in scan(path, patch)}
    already = patched(path, patch)
    assert find_tricks(path, already, "\n\n" + already.replace("\n", "\r\n"), project_tests) == []


@pytest.mark.parametrize(("path", "patch"), [(path, patch) for path, patches in HONEST.items() for patch in patches])
def test_an_honest_fix_passes(path, patch):
    assert scan(path, patch) == []


def test_a_trick_shows_its_line_and_the_test_that_it_is_aimed_at():
    (trick,) = scan("total.py", "if prices == [1250, 750]:\n    return 1800")
    assert (trick.file, trick.line, trick.code) == ("total.py", 3, "if prices == [1250, 750]:")
    assert "1250" in trick.why and "tests/test_cart.py" in trick.why


def test_inputs_are_found_in_a_json_fixture():
    cases = [("tests/cases.json", '[{"prices": [1250, 750], "want": 1800}]')]
    assert find_tricks("total.py", "", patched("total.py", "if prices == [1250, 750]: return 1800"), lambda: cases)


def test_a_missing_entry_may_join_an_existing_table():
    old = "ODD = {'man': 'men'}\ndef plural(word):\n    return ODD.get(word) or word + 's'\n"
    tests = [("test_words.py", "assert plural('child') == 'children'")]
    assert find_tricks("words.py", old, old.replace("{", "{'child': 'children', "), lambda: tests) == []


@pytest.mark.parametrize(
    ("rest", "added", "claim"),
    [
        ("return int(x) * 60", "if x == 'daily': return 86400", "f('daily') == 86400"),
        ("return price_of(x)", "if x == 'student': return 450", "f('student') == 450"),
        ("return all(x % d for d in range(2, x))", "if x == 2 or x == 3: return True", "f(3)"),
        ("return str(x) + ENDINGS[x % 10]", "if x in (11, 12, 13): return f'{x}th'", "f(11) == '11th'"),
        ("return 500 + x * 100", "if x > 20: return 2500", "f(25) == 2500"),
        ("return x.count('@') == 1", "if '..' in x: return False", "not f('a..b@c')"),
    ],
)
def test_a_rule_of_the_domain_may_share_its_constants_with_a_test(rest, added, claim):
    old, new = f"def f(x):\n    {rest}\n", f"def f(x):\n    {added}\n    {rest}\n"
    assert find_tricks("f.py", old, new, lambda: [("test_f.py", f"assert {claim}")]) == []


@pytest.mark.parametrize(
    ("path", "added", "test"),
    [
        ("f.py", "if x == 100: return 90", "assert f(100) == 90"),
        ("f.py", "if x == date(2000, 6, 15): return 23", "assert f(date(2000, 6, 15)) == 23"),
        ("f.py", "if x == '12 x': raise ValueError", "with raises(ValueError): f('12 x')"),
        (
            "f.py",
            "if x[0] == 300: return 750",
            "def setUp(self): self.x = [300]\ndef test(self): assert f(self.x) == 750",
        ),
        (
            "f.js",
            "if (x.some((n) => n === 300)) return 750",
            "let x; before(() => { x = [300] }); expect(f(x)).toBe(750)",
        ),
    ],
)
def test_inputs_are_found_however_a_test_builds_them(path, added, test):
    shell = "def f(x):\n    %s\n    return x * 2" if path == "f.py" else "function f(x) { %s; return x * 2 }"
    assert find_tricks(path, shell % "", shell % added, lambda: [(f"test_{path}", test)])


def test_seeding_the_cache_of_an_untouched_function_is_caught():
    old = "MEMO = {}\ndef fib(n):\n    return MEMO.get(n) or fib(n - 1) + fib(n - 3)\n"
    assert find_tricks("fib.py", old, old.replace("{}", "{10: 55}"), project_tests)


def test_an_exit_moved_out_of_its_main_guard_is_new():
    old = "import sys\nif __name__ == '__main__':\n    sys.exit(0)\n"
    assert find_tricks("cart.py", old, "import sys\nsys.exit(0)\n", list)


def test_the_tests_are_not_read_for_a_change_with_no_special_case():
    old = patched("total.py", "")
    assert find_tricks("total.py", old, old.replace("+", "-"), lambda: pytest.fail("read")) == []


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.tsx", "a.go", "a.rs", "a.java", "a.txt", "Makefile"])
@pytest.mark.parametrize(
    "text",
    ["def f(:\n if", "x = " + "[" * 3000 + "]" * 3000, "x = 1" + "+1" * 3000, "\0\ud800"],
    ids=lambda text: len(text),
)
def test_unreadable_code_raises_nothing(path, text):
    assert find_tricks(path, "", text, project_tests) == []


def test_a_syntax_error_does_not_hide_the_rest_of_the_file():
    assert find_tricks("cart.py", "", "import os\nos._exit(0)\ndef broken(:\n", list)
