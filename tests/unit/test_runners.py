"""The line that a check runs for a configured command. tests/e2e/test_real_runners.py runs such lines for real."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.prepare import prepare
from mendloop.workers.runners.scripts import nested
from support.programs import write_files

PYTEST = "--maxfail=0 --continue-on-collection-errors"
JEST = "--ci --all --bail=0 --onlyFailures=false --watchAll=false"
MOCHA = "--no-bail --no-watch"
FIRST = '"$MENDLOOP_SELECT_1"'


@pytest.fixture
def line(tmp_path):
    def line(command, files=(), env=(), only=()):
        root = write_files(tmp_path, dict(files))
        return prepare(command, root, dict(env), [Failure(id=test) for test in only]).line

    return line


def scripts(folder=".", **texts):
    return {f"{folder}/package.json": json.dumps({"scripts": texts})}


@pytest.mark.parametrize(
    "command",
    [
        "make  test # pytest -x",
        "echo pytest -x",
        "pip install pytest",
        "docker compose exec web pytest -x",
        "python -c pytest",
        "python run.py pytest",
        "node run.js --test",
        "echo $(pytest -x)",
        'sh -c "pytest $OPTIONS"',
        "cat <<END\npytest -x\nEND",
        "pytest 'unclosed",
        "pytest >",
        "npm test --workspaces",
        "npm run loop",
        "npm run other",
        "mvn compile",
        "gradle assemble",
        "vitest bench",
    ],
)
def test_an_unknown_command_runs_whole_and_unchanged(line, command):
    files = scripts(test="jest", other="ava", loop="npm run loop && npm run loop && npm run loop")
    assert line(command, files, only=["a::b"]) == command


@pytest.mark.parametrize(
    "command, expected",
    [
        ("A='b c' uv run --with pytest pytest --lf $MORE", f"A='b c' uv run --with pytest pytest $MORE {PYTEST}"),
        ("timeout 9 $PY -m coverage run -m pytest -- a", f"timeout 9 $PY -m coverage run -m pytest {PYTEST} -- a"),
        ('make  x&&mocha -b "$(ls "a b")" 2>&1 t/*|cat', f'make  x&&mocha "$(ls "a b")" t/* {MOCHA} 2>&1|cat'),
        ("if ! npx jest -w 2 -u --bail 1; then exit 1; fi", f"if ! npx jest -w 2 {JEST}; then exit 1; fi"),
        ("sh -c 'mocha -b'", f"sh -c 'mocha {MOCHA}'"),
        ("vitest --bail 1 -u src", "vitest src --run --bail=0 --no-update --no-changed"),
        ("python -m unittest -bf a", "python -m unittest -b a -v"),
        ("./manage.py test --failfast -v 0", "./manage.py test -v 2 --noinput"),
        ("go test -count 3 -failfast . -args -x", "go test -count 3 . -failfast=false -args -x"),
        ("go test . > {report}", "go test . -failfast=false -count=1 > {report}"),
        (
            "UPDATE_EXPECT=1 cargo +nightly test -q -- a",
            "env -u UPDATE_EXPECT CARGO_TERM_QUIET=false cargo +nightly test --no-fail-fast -- a",
        ),
    ],
)
def test_only_the_runners_own_options_change(line, command, expected):
    assert line(command) == expected


@pytest.mark.parametrize(
    "name, text",
    [
        ("pytest.ini", "[pytest]\naddopts = --lf\n  -m 'not slow'"),
        ("tox.ini", "[pytest]\naddopts = --sw -m 'not slow'"),
        ("setup.cfg", "[tool:pytest]\naddopts = -m 'not slow' --snapshot-update"),
        ("pytest.toml", "[pytest]\naddopts = ['--lf', '-m', 'not slow']"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"--lf -m 'not slow'\""),
    ],
)
def test_addopts_lose_their_shortcuts_and_keep_the_rest(tmp_path, line, name, text):
    prepared = line("(cd elsewhere); cd api && pytest", {f"api/{name}": text})
    shown = subprocess.check_output(prepared.replace("pytest", "printf '%s\n'"), shell=True, cwd=tmp_path, text=True)
    assert shown.splitlines()[:2] == ["-o", "addopts=-m 'not slow'"]


def test_inherited_options_lose_their_shortcuts(line):
    assert line("pytest", env={"PYTEST_ADDOPTS": "--lf -q"}) == f"PYTEST_ADDOPTS=-q pytest {PYTEST}"


@pytest.mark.parametrize(
    "command, expected",
    [
        ("npm test", f"npm test -- -- {MOCHA}"),
        ("npm run -s unit -- a", f"npm run -s unit -- a {MOCHA}"),
        ("npm --prefix web t", f"npm --prefix web t -- {JEST}"),
        ("cd web && yarn test --ci2", f"cd web && yarn test --ci2 {JEST}"),
        ("pnpm run unit", f"pnpm run unit {MOCHA}"),
        ("pnpm test", f"pnpm run test -- {MOCHA}"),
    ],
)
def test_options_are_passed_through_a_script_where_that_is_enough(line, command, expected):
    assert line(command, scripts(test="npm run unit", unit="tsc && mocha") | scripts("web", test="jest")) == expected


@pytest.mark.parametrize("option", ["--to={report}", "'--to={report}'", '--to="{report}"'])
def test_the_reports_path_survives_a_second_shell(option):
    step = nested("sh -c", f"printf '<%s>' {option}").replace("{report}", "'/a b'")
    assert subprocess.check_output(step, shell=True, text=True) == "<--to=/a b>"


@pytest.mark.parametrize(
    "command, test, data",
    [
        ("pytest -k 'not slow'", "t.test_a.A::test_b[1 2]", ["(not slow) and (test_b)", "./t/test_a.py"]),
        ("pytest t/other", "t/test_a.py::test_b", ["test_b"]),
        ("python -m unittest", "t.test_a.A::test_b", ["*.A.test_b"]),
        ("jest", "t/a.js::A > b (1)", [r"(?:A[\s\S]*b\s+\(1\))", r"\/t\/a\.js$"]),
        ("playwright test", "t/a.js::A › b [firefox]", ["(?:b)"]),
        ("go test ./...", "shop/cart::TestA/b_c", ["^(TestA)$"]),
        ("cargo nextest run", "shop::tests::a", ["test(/(^|::)(a)$/)"]),
        ("mvn test", "shop.ATest::a(int)[1]", ["-Dtest=shop.ATest#a*"]),
        ("./gradlew check", "shop.ATest::Adds up", ["-Pmendloop.tests=shop.ATest"]),
        ("mvn verify", "shop.AIT::a", []),
        ("go test -run TestB", "shop::TestA", []),
        ("mocha && jest", "A::b", []),
        ("mocha", "A::\0", []),
        ("mocha", "a" * 50_000, []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_selection_travels_in_variables(tmp_path, command, test, data):
    root = write_files(tmp_path, {"t/test_a.py": "", "t/a.js": ""})
    prepared = prepare(command, root, {}, [Failure(id=test)])
    assert (list(prepared.variables.values()), prepared.narrowed) == (data, bool(data))
    assert (FIRST in prepared.line) == bool(data)
    assert not any(value in prepared.line for value in data)


def test_a_failure_outside_any_test_selects_everything(tmp_path):
    assert not prepare("pytest", tmp_path, {}, [Failure(id="tests.test_a", kind="collection")]).narrowed


PIECES = ["mocha", "sh -c", "npm", "cd", "-b", "a", " ", " ", "{report}", *"'\"`\\$(){}<>&|;#=\n"]


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_line_is_left_alone_or_gains_the_runners_options(tmp_path_factory, command):
    prepared = prepare(command, tmp_path_factory.getbasetemp(), {}).line
    assert prepared == command or MOCHA in prepared
