"""What `init` proposes for a project's files."""

import json

import pytest

from mendloop.daemon.cli.init import init
from mendloop.daemon.config import read_config
from mendloop.daemon.setup.proposal import propose
from mendloop.events.base import InputError
from support.programs import write_files, write_program

pytestmark = pytest.mark.usefixtures("path")

PYTEST = "-m pytest -q --junitxml={report}"
VITEST = "--reporter=default --reporter=junit --outputFile={report}"
JEST = "--ci --json --outputFile={report}"
MOCHA = "--reporter xunit -O output={report}"
NPX = "npx --no --"
UNITTEST = "import unittest\nclass A(unittest.TestCase): ..."
DJANGO = {"manage.py": "import django", "shop/tests/test_a.py": ""}


@pytest.fixture
def config(tmp_path):
    def config(files, **options):
        root = write_files(tmp_path / "project", files)
        (root / "mendloop.toml").write_text(propose(root, **options).toml())
        return read_config(root / "mendloop.toml")

    return config


def package(test=None, tools=(), **scripts):
    scripts |= {"test": test} if test else {}
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": dict.fromkeys(tools, "1")})}


@pytest.mark.parametrize(
    "files, check",
    [
        ({"tests/unit/test_a.py": ""}, f"python {PYTEST}"),
        ({"pytest.ini": "", ".venv/bin/python": "", "uv.lock": ""}, f".venv/bin/python {PYTEST}"),
        ({"requirements-dev.txt": "pytest", "uv.lock": ""}, f"uv run python {PYTEST}"),
        (
            {"pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]', "uv.lock": ""},
            f"uv run --all-extras python {PYTEST}",
        ),
        ({"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest = '*'"}, f"poetry run python {PYTEST}"),
        ({"tests/__init__.py": "", "tests/test_a.py": UNITTEST}, "python -m unittest discover -v"),
        ({"test_a.py": UNITTEST + "\ndef test_b(): ..."}, f"python {PYTEST}"),
        (DJANGO, "python manage.py test --noinput -v 2"),
        ({"site/manage.py": "import django"}, "python site/manage.py test site --noinput -v 2"),
        (DJANGO | {"requirements/dev.txt": "pytest-django"}, f"python {PYTEST}"),
        (package(tools=["vitest"]) | {"pnpm-lock.yaml": ""}, f"pnpm exec vitest run {VITEST}"),
        (package("vitest watch --reporter verbose src", ["jest"]), f"{NPX} vitest run src {VITEST}"),
        (package("vitest run --bail 1 --outputFile.junit a.xml"), f"{NPX} vitest run {VITEST}"),
        (
            package("vitest") | {"vite.config.ts": "reporters: [['junit', { outputFile: 'a.xml' }]]"},
            f"{NPX} vitest run {VITEST.replace('junit', 'json')}",
        ),
        (package("TZ=UTC jest --watchAll --bail") | {"yarn.lock": ""}, f"TZ=UTC yarn run jest {JEST}"),
        (package("jest -w 2 -u --coverage -b 1"), f"{NPX} jest -w 2 --coverage {JEST}"),
        (package("env A=1 dotenv -e .env.test -- jest"), f"env A=1 {NPX} dotenv -e .env.test -- jest {JEST}"),
        (
            package("node --experimental-vm-modules node_modules/jest/bin/jest.js"),
            f"node --experimental-vm-modules node_modules/jest/bin/jest.js {JEST}",
        ),
        (package("mocha out", pretest="npm run build", build="make"), f"npm run pretest && {NPX} mocha out {MOCHA}"),
        (package("tsc -p . && mkdir -p a && mocha"), f"{NPX} tsc -p . && mkdir -p a && {NPX} mocha {MOCHA}"),
        (
            package("node --import tsx --test test/*.ts"),
            "node --import tsx --test --test-reporter=junit --test-reporter-destination={report} test/*.ts",
        ),
        (package("ava"), "npm test"),
        (package("npm test"), "npm test"),
        ({"go.mod": ""}, "go test -json -count=1 ./... > {report}"),
        ({"Cargo.toml": ""}, "cargo test --no-fail-fast"),
        ({"pom.xml": "", "mvnw": ""}, "sh mvnw --batch-mode --fail-at-end test"),
        ({"build.gradle.kts": ""}, "gradle cleanTest test --continue --no-build-cache"),
    ],
)
def test_the_check_fits_the_project(config, files, check):
    assert config(files).check == (check,)


@pytest.mark.parametrize(
    "files, checks",
    [
        (package("jest && mocha"), [f"{NPX} jest {JEST}", f"{NPX} mocha {MOCHA}"]),
        (package("jest a && jest b"), [f"{NPX} jest a {JEST}", f"{NPX} jest b {JEST}"]),
        (package("jest && node e2e.js", posttest="x"), [f"{NPX} jest {JEST}", "node e2e.js && npm run posttest"]),
        (
            package("eslint . && nyc mocha -R spec -r esm 'test/**/*.js' && tsd"),
            [f"{NPX} nyc mocha -r esm 'test/**/*.js' {MOCHA}", f"{NPX} eslint . && {NPX} tsd"],
        ),
        (
            package("npm run lint && npm run unit -- --exit", unit="mocha a", lint="tsc --noEmit"),
            [f"{NPX} mocha a --exit {MOCHA}", "npm run lint"],
        ),
        (package("jest | tee log"), ["npm test"]),
        (
            {"tests/test_a.py": UNITTEST, "tests/deep/b_test.py": UNITTEST},
            ["python -m unittest discover -v -s tests", "python -m unittest discover -v -s tests/deep -p '*_test.py'"],
        ),
    ],
)
def test_the_checks_leave_no_step_out(config, files, checks):
    assert list(config(files).check) == checks


@pytest.mark.parametrize(
    "files, has_doctests",
    [
        ({"Cargo.toml": "[package]\nname = 'a'", "src/lib.rs": ""}, True),
        ({"Cargo.toml": "[package]\nname = 'a'", "src/main.rs": ""}, False),
        ({"Cargo.toml": "[package]\nname = 'a'\n[lib]\ncrate-type = ['cdylib']", "src/lib.rs": ""}, False),
        ({"Cargo.toml": "[workspace]\nmembers = ['c/*']", "c/a/Cargo.toml": "", "c/a/src/lib.rs": ""}, True),
    ],
)
def test_doctests_get_a_check_beside_nextest(config, files, has_doctests):
    assert ("cargo test --doc --no-fail-fast" in config(files | {".config/nextest.toml": ""}).check) == has_doctests


def test_a_project_with_several_runners(config):
    checks = config({"conftest.py": ""} | package("vitest", ["vitest", "@playwright/test"])).check
    assert [next(name for name in ("pytest", "vitest", "playwright") if name in check) for check in checks] == [
        "pytest",
        "vitest",
        "playwright",
    ]


def test_nothing_recognised_is_still_a_valid_config(config):
    made = config(package('echo "Error: no test specified" && exit 1'))
    assert (made.check, made.repair.agent, made.repair.auto) == ((), None, False)


def test_each_module_has_its_reports_watched(config):
    watch = config({"pom.xml": "", "core/pom.xml": ""}).watch
    assert {"target/surefire-reports", "core/target/surefire-reports", "failures"} <= set(watch)


def test_design_files_are_found_but_not_a_package_of_that_name(config):
    files = ["api/openapi.yaml", "ARCHITECTURE.md", "docs/adr/1.md", "design/tokens.ts", "docs/usage.md"]
    assert config(dict.fromkeys(files, "")).design == ("ARCHITECTURE.md", "docs/adr/**", "api/openapi.yaml")


def test_an_agent_on_path_is_set_with_no_key_let_through(config, path, monkeypatch):
    write_program(path / "aider", "")
    monkeypatch.setenv("OPENAI_API_KEY", "set")
    repair = config({"go.mod": ""}).repair
    assert (repair.agent, repair.auto, repair.model, repair.pass_env) == ("aider", False, None, ())


def test_a_chosen_model_stays_text(config):
    repair = config({"go.mod": ""}, agent="codex", model='a"\nauto = true').repair
    assert (repair.agent, repair.model, repair.auto) == ("codex", 'a"\nauto = true', False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "package.json").write_text(package("mocha")["package.json"] + "\r\n", encoding)
    assert [check.command for check in propose(tmp_path).checks] == [f"{NPX} mocha {MOCHA}"]


def test_a_broken_manifest_is_named(config):
    with pytest.raises(InputError, match=r"package\.json: Invalid JSON"):
        config({"package.json": "{,"})


def test_init_writes_a_config_for_the_generic_agent(tmp_path):
    init(project=tmp_path, agent="generic")
    config = tmp_path / "mendloop.toml"
    assert read_config(config).repair.agent is None
    config.write_text(config.read_text().replace("# agent", "agent").replace("# prompt_command", "prompt_command"))
    assert read_config(config).repair.agent == "generic"
