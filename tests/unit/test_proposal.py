"""What `init` proposes for a project's files."""

import json

import pytest

from mendloop.daemon.config import read_config
from mendloop.daemon.setup.proposal import propose
from mendloop.events.base import InputError
from support.programs import write_files, write_program

pytestmark = pytest.mark.usefixtures("path")

PYTEST = "-m pytest -q --junitxml={report}"
VITEST = "vitest run --reporter=default --reporter=junit --outputFile={report}"
JEST = "--ci --json --outputFile={report}"
MOCHA = "npx --no -- mocha --reporter xunit -O output={report}"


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
        (package(tools=["vitest"]) | {"pnpm-lock.yaml": ""}, f"pnpm exec {VITEST}"),
        (package("vitest watch --coverage --reporter verbose src", ["jest"]), f"npx --no -- {VITEST} src"),
        (package("cross-env TZ=UTC jest --watchAll --bail") | {"yarn.lock": ""}, f"TZ=UTC yarn run jest {JEST}"),
        (
            package("node --experimental-vm-modules node_modules/jest/bin/jest.js"),
            f"node --experimental-vm-modules node_modules/jest/bin/jest.js {JEST}",
        ),
        (package("eslint . && nyc mocha -R spec -r esm 'test/**/*.js' && tsd"), f"{MOCHA} -r esm 'test/**/*.js'"),
        (package("npm run lint && npm run unit -- --exit", unit="mocha a", lint="tsc --noEmit"), f"{MOCHA} a --exit"),
        (package("mocha out", pretest="npm run build", build="make"), f"npm run build && {MOCHA} out"),
        (package("tsc -p . && mocha out"), f"npx --no -- tsc -p . && {MOCHA} out"),
        (
            package("node --import tsx --test test/*.ts"),
            "node --test --test-reporter=junit --test-reporter-destination={report} --import tsx test/*.ts",
        ),
        (package("ava"), "npm test"),
        (package("npm test"), "npm test"),
        ({"go.mod": ""}, "go test -json ./... > {report}"),
        ({"Cargo.toml": ""}, "cargo test --no-fail-fast"),
        ({"pom.xml": "", "mvnw": ""}, "sh mvnw --batch-mode --fail-at-end test"),
        ({"build.gradle.kts": ""}, "gradle cleanTest test --continue --no-build-cache"),
    ],
)
def test_the_check_fits_the_project(config, files, check):
    assert config(files).check == (check,)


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
    assert [runner.check for runner in propose(tmp_path).runners] == [MOCHA]


def test_a_broken_manifest_is_named(config):
    with pytest.raises(InputError, match=r"package\.json: Invalid JSON"):
        config({"package.json": "{,"})
