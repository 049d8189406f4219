"""Every known runner, for real. Toolchains that are not installed are skipped.

Each project has two failing tests and one that passes, and is set to take every shortcut that its runner offers.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest

from mendloop.daemon.config import read_config
from mendloop.daemon.setup.proposal import propose
from mendloop.workers.checks.suite import Suite
from mendloop.workers.reports.read import read_report
from support.programs import write_files
from support.saves import run_after_save

pytestmark = pytest.mark.slow

TOOLS = Path(__file__).parents[2] / ".tools"
DEBIAN_MAVEN = Path("/usr/share/maven-repo")
JUNIT = [Path("/usr/share/java/junit4.jar"), Path("/usr/share/java/hamcrest.jar")]

TITLE = 'first: $(touch pwned) "a" it\'s <1+1> [x] {report} 价'
JAVASCRIPT = f"""
describe('a (group)', () => {{
  test({json.dumps(TITLE)}, () => {{ throw new Error('no'); }});
  test('second', () => {{ throw new Error('no'); }});
}});
"""
PYTHON = """
import unittest

class A(unittest.TestCase):
    def test_first(self):
        self.fail()

    def test_second(self):
        self.fail()

    def test_third(self):
        pass
"""
GO = """package a
import "testing"
func TestFirst(t *testing.T) { t.Fail() }
func TestSecond(t *testing.T) { t.Fail() }
func TestThird(*testing.T) {}
"""
CRATE = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    ".cargo/config.toml": "term.quiet = true",
    "src/lib.rs": "mod tests {\n#[test] fn first() { panic!() }\n#[test] fn second() { panic!() }\n}",
    "tests/b.rs": "#[test] fn third() {}",
}
JAVA = {
    "a/src/test/java/shop/ATest.java": """package shop; public class ATest {
        @org.junit.Test public void first() { org.junit.Assert.fail(); }
    }""",
    "a/src/test/java/shop/BTest.java": """package shop; public class BTest {
        @org.junit.Test public void second() { org.junit.Assert.fail(); }
    }""",
    "b/src/test/java/shop/CTest.java": "package shop; public class CTest { @org.junit.Test public void third() {} }",
}
GRADLE = f"""subprojects {{
    apply plugin: 'java'
    dependencies {{ testImplementation files({", ".join(f"'{jar}'" for jar in JUNIT)}) }}
    test {{ failFast = true }}
}}"""


@dataclass
class Project:
    program: str
    command: str  # as a person might have configured it
    files: dict[str, str]
    env: dict[str, str] = field(default_factory=dict)


def node_project(script, options, files=(), imports=""):
    tests = {"test/a.test.js": imports + JAVASCRIPT, "test/b.test.js": imports + "test('third', () => {});"}
    package = {"package.json": json.dumps({"scripts": {"test": script}})}
    return Project("npm", f"npm test -- {options}", package | tests | dict(files))


def pom(name, body=""):
    parent = "<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent>"
    own = "<groupId>shop</groupId><version>1</version><packaging>pom</packaging>" if body else parent
    return f"<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>{own}{body}</project>"


def debian_plugins():
    """The newest of each that Debian's offline repository has."""
    for name in ("compiler", "resources", "surefire"):
        versions = (DEBIAN_MAVEN / f"org/apache/maven/plugins/maven-{name}-plugin").glob("*")
        newest = max((path.name for path in versions), key=lambda v: [*map(int, v.split("."))], default="")
        yield f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{newest}</version></plugin>"


MAVEN = f"""<modules><module>a</module><module>b</module></modules>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
<surefire.skipAfterFailureCount>1</surefire.skipAfterFailureCount></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies>
<build><plugins>{"".join(debian_plugins())}</plugins></build>"""

PROJECTS = {
    "pytest": Project(
        "python",
        "cd . && python -m pytest -xq --lf --junitxml={report} 2>&1",
        {"test_a.py": PYTHON, "pyproject.toml": "[tool.pytest.ini_options]\naddopts = ['--maxfail', '1', '--sw']"},
        {"PYTEST_ADDOPTS": "--last-failed"},
    ),
    "unittest": Project("python", "python -m unittest discover -qf -s tests", {"tests/test_a.py": PYTHON}),
    "django": Project(
        "python",
        ".venv/bin/python manage.py test --failfast",
        {
            "manage.py": "from django.core.management import execute_from_command_line as run\nrun()",
            "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'TEST': {'NAME': 'db'}}}",
            "db": "",  # as a killed run leaves it
            "shop/__init__.py": "",
            "shop/tests.py": PYTHON.replace("import unittest", "import django.test as unittest"),
        },
        {"DJANGO_SETTINGS_MODULE": "settings"},
    ),
    "jest": node_project(
        "jest -w 1 --bail 1 --watch",
        "--json --outputFile={report}",
        {"jest.config.js": "module.exports = { bail: 1, onlyChanged: true, onlyFailures: true }"},
    ),
    "vitest": node_project(
        "vitest watch --globals --bail 1 --changed",
        "--reporter=junit --outputFile={report}",
        {
            "vitest.config.mjs": """export default { test: {
                bail: 1, watch: true, changed: true, reporters: [['junit', { outputFile: 'own.xml' }]]
            } }"""
        },
    ),
    "mocha": node_project(
        "mocha -b",
        "--reporter tap > {report}",
        {".mocharc.json": '{"bail": true, "watch": true, "reporter": "xunit", "reporter-option": ["output=own.xml"]}'},
        "const test = it;\n",
    ),
    "node": node_project(
        "node --test --watch",
        "--test-reporter=junit --test-reporter-destination={report}",
        imports="const { describe, test } = require('node:test');\n",
    ),
    "playwright": node_project(
        "playwright test -x --last-failed",
        "--reporter=json > {report}",
        {"playwright.config.js": "module.exports = { maxFailures: 1, workers: 1, projects: [{ name: 'one' }] }"},
        "const { test } = require('@playwright/test'), { describe } = test;\n",
    ),
    "go": Project(
        "go",
        "go test -json -failfast ./... > {report}",
        {"go.mod": "module a\n", "a_test.go": GO},
        {"GOFLAGS": "-failfast"},
    ),
    "cargo": Project("cargo", "cargo test -q -- --nocapture", CRATE),
    "nextest": Project(
        "cargo-nextest",
        "cargo nextest run -j 1 --max-fail 1; code=$?; cp target/nextest/default/junit.xml {report}; exit $code",
        CRATE | {".config/nextest.toml": "[profile.default]\nfail-fast = true\njunit.path = 'junit.xml'"},
    ),
    "maven": Project(
        "mvn", "mvn -ff test", JAVA | {"pom.xml": pom("all", MAVEN), "a/pom.xml": pom("a"), "b/pom.xml": pom("b")}
    ),
    "gradle": Project(
        "gradle",
        "gradle test --fail-fast --build-cache",
        JAVA
        | {"settings.gradle": "include 'a', 'b'", "build.gradle": GRADLE, "a/build.gradle": "", "b/build.gradle": ""},
    ),
}


@cache
def node_modules():
    if not (TOOLS / "node/node_modules").exists():
        packages = ("vitest", "jest", "mocha", "@playwright/test")
        subprocess.run(["npm", "install", "--prefix", TOOLS / "node", *packages], check=True)
    return TOOLS / "node/node_modules"


@cache
def django():
    if not (TOOLS / "django").exists():
        subprocess.run([sys.executable, "-m", "venv", TOOLS / "django"], check=True)
        subprocess.run([TOOLS / "django/bin/pip", "install", "--quiet", "django"], check=True)
    return TOOLS / "django"


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Writes a project, with the config that `init` proposes for it."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))
    monkeypatch.setenv("GRADLE_USER_HOME", str(TOOLS / "gradle"))
    monkeypatch.setenv("GRADLE_OPTS", "-Dorg.gradle.daemon=false")

    def make(project):
        if not shutil.which(project.program):
            pytest.skip(f"{project.program} is not installed")
        if project.program in ("mvn", "gradle") and not all(jar.exists() for jar in JUNIT):
            pytest.skip("Debian's junit4 is not installed")
        if project.program == "mvn" and "<version></version>" in project.files["pom.xml"]:
            pytest.skip("needs Debian's libsurefire-java and its libmaven-{compiler,resources}-plugin-java")
        root = write_files(tmp_path / "my project", project.files)
        if project.program == "gradle" and Path(shutil.which("gradle")).resolve().is_relative_to("/usr/share"):
            pytest.skip("Debian's Gradle is too old to have fail-fast; conda-forge has a newer one")
        if "package.json" in project.files:
            (root / "node_modules").symlink_to(node_modules())
        if "manage.py" in project.files:
            (root / ".venv").symlink_to(django())
        if "pom.xml" in project.files:
            repository = shutil.copytree(DEBIAN_MAVEN, tmp_path / "m2", copy_function=os.symlink)
            write_files(root, {".mvn/maven.config": f"--offline\n-Dmaven.repo.local={repository}"})
        for name, value in project.env.items():
            monkeypatch.setenv(name, value)
        (root / "mendloop.toml").write_text(propose(root).toml())
        return root

    return make


def check(root, *commands, only=()):
    """The result of each command, or else of each that `init` proposed."""
    config, folder = read_config(root / "mendloop.toml"), root.parent / "a job"
    folder.mkdir(exist_ok=True)
    done = Suite(root, folder, commands or config.check, config.watch, 120, only=only).run()
    print((folder / "output.log").read_text())
    return list(done.runs.values())


def outcomes(run):
    return len(run.failures), len(run.passed)


@pytest.mark.parametrize("name", PROJECTS)
def test_a_configured_command_runs_whole_and_afresh_or_on_one_test(make, name):
    project = PROJECTS[name]
    root = make(project)
    for _ in range(2):  # the first run fills whatever cache the runner has
        (whole,) = check(root, project.command)
        assert outcomes(whole) == (2, 1)
    first = next(failure for failure in whole.failures if "first" in failure.id.lower())
    (narrow,) = check(root, project.command, only=[first])
    assert narrow.failures[0].id == first.id
    assert len(narrow.failures) == (2 if name == "node" else 1)  # Node runs the test's whole group
    assert not set(narrow.passed) & set(whole.passed)
    assert not (root / "pwned").exists()
    gone = first.model_copy(update={"id": re.sub("irst|ATest|group", "other", first.id)})
    (empty,) = check(root, project.command, only=[gone])
    assert empty.red
    assert all(failure.kind != "test" for failure in empty.failures)


@pytest.mark.parametrize("name", [name for name in PROJECTS if name != "cargo"])
def test_the_check_that_init_writes_names_every_test(make, name):
    assert outcomes(check(make(PROJECTS[name]))[0]) == (2, 1)


@pytest.mark.parametrize("name", ["node", "playwright", "go", "nextest"])
def test_a_persons_own_run_leaves_a_report(make, name):
    root = make(PROJECTS[name])
    proposed = propose(root).checks[0]
    subprocess.run(proposed.own_run, shell=True, cwd=root, capture_output=True, check=False)
    assert read_report(root / "test-results" / proposed.report_name, root).red


@pytest.mark.parametrize("script", ["jest", "vitest --globals"])
def test_a_save_runs_the_related_tests_only(make, script, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    load = "require('../src/{}.js')" if script == "jest" else "import '../src/{}.js'"
    files = {"package.json": json.dumps({"scripts": {"test": script}}), ".gitignore": "node_modules\n"}
    for name in ("cart", "mail"):
        files |= {f"src/{name}.js": "", f"test/{name}.test.js": f"{load.format(name)}; test('{name}', () => {{}});"}
    root = make(Project("npm", "", files))
    (ran,) = run_after_save(root, propose(root).checks[0].command, {"src/cart.js": "globalThis.total = 1;"})
    assert ran.endswith("cart")


def test_doctests_run_beside_nextest(make):
    files = CRATE | {"src/lib.rs": "/// ```\n/// assert!(false);\n/// ```\npub fn f() {}"}
    assert [run.red for run in check(make(Project("cargo-nextest", "", files)))] == [False, True]


@pytest.mark.parametrize(
    "settings",
    [
        "outputFile: { junit: 'own.xml' }",
        "reporters: [['junit', { outputFile: 'own.xml' }], ['json', { outputFile: 'own.json' }]]",
    ],
)
def test_vitest_reports_past_a_config_with_its_own_files(make, settings):
    files = {"vitest.config.mjs": f"export default {{ test: {{ {settings} }} }}"}
    (run,) = check(make(node_project("vitest --globals", "", files)))
    assert outcomes(run) == (2, 1)


@pytest.mark.parametrize(
    "script, files",
    [
        ("jest -u", {}),
        ("vitest run --globals -u", {"vitest.config.mjs": "export default { test: { update: true } }"}),
        ("playwright test -u", {"playwright.config.js": "module.exports = { updateSnapshots: 'all' }"}),
    ],
)
def test_a_snapshot_is_compared_and_not_updated(make, script, files, monkeypatch):
    imports = "const { test, expect } = require('@playwright/test');\n" if "playwright" in script else ""
    source = imports + "test('shot', () => { expect(process.env.SHOWN).toMatchSnapshot(); });"
    package = json.dumps({"scripts": {"test": script}})
    root = make(Project("npm", "", {"package.json": package, "a.test.js": source, **files}, {"SHOWN": "old"}))
    subprocess.run(["npm", "test"], cwd=root, capture_output=True, check=True)
    assert not check(root, "npm test")[0].red
    monkeypatch.setenv("SHOWN", "new")
    assert [run.red for run in (*check(root, "npm test"), *check(root))] == [True, True]


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
@pytest.mark.parametrize("unit", ["mocha", "npx mocha --bail"])
def test_a_script_keeps_its_hooks_and_variables(make, manager, unit):
    scripts = {
        "pretest": "echo before >> ran",
        "test": f"echo $npm_package_name $npm_lifecycle_event >> ran && {unit}",
        "posttest": "echo after >> ran",
    }
    files = {"package.json": json.dumps({"name": "shop", "scripts": scripts}), "test/a.js": "it('a', () => {})"}
    root = make(Project(manager, "", files))
    dashes = "--" if manager == "npm" else ""
    (run,) = check(root, f"{manager} test {dashes} --reporter xunit -O output={{report}}")
    assert (outcomes(run), (root / "ran").read_text()) == ((0, 1), "before\nshop test\nafter\n")
