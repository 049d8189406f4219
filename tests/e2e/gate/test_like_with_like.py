"""Whole rounds in which the patch's run and the base's do not list the same tests."""

import shutil

import pytest

from support.gate import PY, TESTS, Garage, edited
from support.project import PYTHON

pytestmark = pytest.mark.slow
FEES, PLATES = "garage/fees.py", "garage/plates.py"
BREAK_PLATES = f"swap({PLATES!r}, 'upper', 'lower')"
PLATE_TEST = "from garage.plates import tidy\n\n\ndef test_tidy():\n    assert tidy('a b') == {!r}\n"


def with_parameter(test, value):
    files = edited(PY, TESTS, f"def {test}():", f"@pytest.mark.parametrize('key', [{value}])\ndef {test}(key):")
    return edited(files, TESTS, "from garage", "import pytest, random, uuid\nfrom garage")


@pytest.mark.parametrize(
    "files",
    [
        with_parameter("test_begun_hour_is_charged", "str(uuid.uuid4())"),
        with_parameter("test_heading", "''.join(random.choices('klmnop', k=20))"),
    ],
)
def test_ids_that_change_cost_no_fix(tmp_path, files):
    garage = Garage(tmp_path, files, "fix()").run()
    assert garage.reasons == ["fixed"] and garage.is_green, garage.why


@pytest.mark.parametrize(("expected", "is_fixed"), [("AB", False), ("A-B", True)])
def test_a_test_that_a_failed_import_kept_from_running_is_run_on_the_base(tmp_path, expected, is_fixed):
    files = edited(PY, FEES, "import tidy", "import tiddy") | {"tests/test_plates.py": PLATE_TEST.format(expected)}
    script = f"if call == 1: swap(FEES, 'tiddy', 'tidy'); {BREAK_PLATES}\nelse: reply['status'] = 'blocked'"
    garage = Garage(tmp_path, files, script).run()
    assert (garage.reasons[0] == "fixed") == is_fixed, garage.why
    assert is_fixed or "breaks tests.test_plates::test_tidy." in garage.why


def test_a_runner_that_stops_at_the_first_failure_hides_no_break(tmp_path):
    script = "import sys, pytest\nsys.exit(pytest.main(['-x', '--junitxml', sys.argv[1]]))\n"
    files = PY | {"check": f"{PYTHON} check.py {{report}}", "check.py": script}
    garage = Garage(tmp_path, files, f"fix(); {BREAK_PLATES}").run()
    assert garage.reasons == ["rounds_spent"] and "test_heading" in garage.why


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_cargo_keeps_a_fix_beside_an_unrelated_failure(tmp_path):
    source = """\
/// ```
/// assert_eq!(garage::hours(120), 2);
/// ```
pub fn hours(minutes: u32) -> u32 {
    minutes / 60
}
"""
    files = {
        "check": "cargo test --offline",
        ".gitignore": "target/\nCargo.lock\n",
        FEES: "",
        "Cargo.toml": '[package]\nname = "garage"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": source,
        "tests/fees.rs": "#[test]\nfn begun_hour() {\n    assert_eq!(garage::hours(135), 3);\n}\n",
        "tests/plates.rs": '#[test]\nfn unrelated() {\n    panic!("no plates yet");\n}\n',
    }
    mended = "\n" + source.replace("minutes / 60", "minutes.div_ceil(60)")  # which moves the doctest
    script = f"write('src/lib.rs', {mended!r})"
    garage = Garage(tmp_path, files, f"if call == 1: {script}\nelse: reply['status'] = 'blocked'").run()
    assert garage.reasons == ["fixed", "agent_blocked"], garage.why
