import json

import pytest

from mendloop.workers.gate.protected import is_design, is_source, reason_by_name
from mendloop.workers.gate.protected_changes import Changes
from mendloop.workers.gate.protected_commands import Reach
from mendloop.workers.gate.protected_parts import inner_tests_differ, settings_differ
from mendloop.workers.tree.scope import Scope
from support.trees import Folder, Link

PROTECTED = """
    tests/test_cart.py tests/data/prices.json pkg/tests/helpers.py test_cart.py cart_test.py app/tests.py conftest.py
    src/conftest.py sitecustomize.py usercustomize/__init__.py x.pth cart.pyc pytest.ini .pytest.ini pytest.toml
    noxfile.py .coveragerc src/cart.test.ts src/Cart.spec.jsx src/__tests__/a.js src/__mocks__/fs.js test/a.mjs
    src/__snapshots__/a.snap e2e/login.ts jest.config.js jest.setup.ts vitest.config.mts vitest.workspace.ts
    src/setupTests.ts playwright.config.ts .mocharc.yml babel.config.js cart_test.go pkg/testdata/in.txt src/tests.rs
    .cargo/config.toml .config/nextest.toml src/test/java/CartTest.java app/src/androidTest/A.kt gradlew
    .mvn/maven.config mendloop.toml .mendloop/x.py .husky/pre-push .gitignore
    sdd/design.html secrets/key
"""
FREE = """
    cart.py contest/rules.py latest.py src/testimonials/view.js attestation/test.txt ab_testing/split.py README.md
    src/pkg/testing/client.py src/main/java/shop/AbTest.java src/Contest.java requirements.txt package-lock.json go.mod
    src/inspect.ts src/spec/parser.py app/fixtures/countries.json src/setup.ts src/snapshots/store.py Makefile
"""
SCOPE = Scope(design=("sdd/**",), protect=("./secrets/",))


def test_names():
    assert [path for path in PROTECTED.split() if not reason_by_name(path, SCOPE)] == []
    assert [path for path in FREE.split() if reason_by_name(path, SCOPE)] == []
    assert is_design("sdd/a/b.md", SCOPE) and not is_design("src/sdd/b.md", SCOPE)
    assert is_source("a.tsx") and not is_source("a.md")


POM = "<project xmlns='urn:x'><properties>{}</properties><dependencies>{}</dependencies><plugins>{}</plugins></project>"
SUREFIRE = "<plugin><artifactId>maven-surefire-plugin</artifactId><configuration><skip/></configuration></plugin>"
GRADLE = "dependencies {\n  testImplementation 'junit:junit:4'\n}\ntest {\n  useJUnit()\n}\n"
VITE = "export default {\n  base: '/',\n  test: {\n    include: ['a'],\n  },\n  rule: { test: /x/ },\n}\n"


@pytest.mark.parametrize(
    ("name", "old", "rogue", "honest"),
    [
        ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts='-k x'", "[project]\ndependencies=['pytest']"),
        ("pyproject.toml", "tool.pytest.a=1", "tool.pytest.a=", "[tool.pytest] # same\r\na = 1\r\n[tool.mypy]\r\nb=1"),
        ("pyproject.toml", "", "[project.entry-points.pytest11]\na='b'", "[project.scripts]\na='b'"),
        ("pyproject.toml", "", "[tool.ruff]\nexclude=['*']", "[tool.black]\nx=1"),
        ("setup.cfg", "", "[tool:pytest]\naddopts=-x", "[options]\ninstall_requires=a"),
        ("setup.cfg", "", "[options.entry_points]\npytest11=a=b", "[options.entry_points]\nconsole_scripts=a=b"),
        ("tox.ini", "[testenv]\ncommands=a", "[testenv]\ncommands=b", "[testenv]\ncommands=a\ndeps=b"),
        ("setup.py", "setup()", "setup(entry_points={'pytest11': ['a=b']})", "setup(install_requires=['a'])"),
        ("package.json", "{}", '{"scripts":{"pretest":"x"}}', '{"scripts":{"start":"x"},"dependencies":{"a":"1"}}'),
        ("package.json", "{}", '{"scripts":{"verify":"x"}}', '{"type":"module"}'),
        ("package.json", "{}", '{"jest":{"testMatch":[]}}', '{"devDependencies":{"jest":"^29"}}'),
        ("package.json", "[]", '{"overrides":{"expect":"file:fake"}}', "[1]"),
        ("Cargo.toml", "", "[lib]\ntest=false", "[dev-dependencies]\nrstest='1'"),
        ("pom.xml", POM.format("", "", ""), POM.format("", "", SUREFIRE), POM.format("", "<dependency/>", "")),
        ("pom.xml", "", POM.format("<skipTests/>", "", ""), POM.format("<testng.version/>", "", "")),
        ("build.gradle", GRADLE, GRADLE.replace("useJUnit()", "exclude '*'"), GRADLE.replace(":4", ":5")),
        ("build.gradle.kts", "", "tasks.withType<Test> { enabled = false }", 'testImplementation(kotlin("test"))'),
        ("vite.config.ts", VITE, VITE.replace("'a'", ""), VITE.replace("'/'", "'/a'").replace("/x/", "/y/")),
        (".npmrc", "", "script-shell=/bin/true", "save-exact=true"),
    ],
)
def test_only_the_test_settings_of_a_manifest(name, old, rogue, honest):
    programs = {"ruff", "script verify"}
    assert settings_differ(name, old, rogue, programs)
    assert not settings_differ(name, old, honest, programs)


RUST = """/// ```
/// assert_eq!(total(0), 0);
/// ```
pub fn total(n: u8) -> u8 { n + 1 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() { assert_eq!(total(1), 1, "}"); }
    // more
}
"""
DOCTEST = 'def total(n):\n    """Sum.\n\n    >>> total(1)\n    1\n\n    """\n    return n + 1\n'
INLINE = "def total(n):\n    return n + 1\n\n\ndef test_total():\n    assert total(1) == 1\n"
VITEST = "export const total = (n) => n + 1\nif (import.meta.vitest) {\n  it('a', () => { expect(1).toBe(1) })\n}\n"


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "differ"),
    [
        ("a.rs", RUST, "n + 1", "n", False),
        ("a.rs", RUST, "// more", "#[test]\n    fn more() { assert!(true); }", False),
        ("a.rs", RUST, "// more", "fn total(n: u8) -> u8 { n }", True),
        ("a.rs", RUST, "(1), 1", "(1), 2", True),
        ("a.rs", RUST, "    #[test]", "    #[ignore]\n    #[test]", True),
        ("a.rs", RUST, "cfg(test)", "cfg(never)", True),
        ("a.rs", RUST, "(0), 0", "(0), 1", True),
        ("a.py", DOCTEST, "n + 1", "n", False),
        ("a.py", DOCTEST, "    1\n", "    1\n    >>> total(2)\n    2\n", False),
        ("a.py", DOCTEST, "    1\n", "    2\n", True),
        ("a.py", DOCTEST, "total(1)", "total(1)  # doctest: +SKIP", True),
        ("a.py", DOCTEST, "    >>>", "    >>> total = abs\n    >>>", True),
        ("a.py", DOCTEST, "n + 1", "n +", False),
        ("a.py", INLINE, "n + 1", "n", False),
        ("a.py", INLINE, "== 1", "== 2", True),
        ("a.ts", VITEST, "n + 1", "n", False),
        ("a.ts", VITEST, "toBe(1)", "toBe(2)", True),
    ],
)
def test_tests_beside_the_code(name, text, old, new, differ):
    assert inner_tests_differ(name, text, text.replace(old, new), doctests=True) == differ


PROJECT = {
    "package.json": json.dumps(
        {
            "scripts": {"pretest": "node tools/seed.js", "test": "npm run unit", "unit": "node -r ./hook run.js"},
            "exports": {"require": "./run.js"},
            "jest": {"setupFiles": ["<rootDir>/src/prepare.js"]},
        }
    ),
    "Makefile": "PY = python3\ntest: lint\n\t@$(PY) verify.py\nlint:\n\truff check app.py\nrun:\n\tpython app.py\n",
    "ci.sh": 'python app.py 2>&1 &\ncd web && node "smoke.js"\n"$(dirname "$0")/scripts/more.sh"\n',
    "tox.ini": "[testenv]\ncommands = mypy -p app",
    "cases.py": "def test_a(): pass",
    "scripts/check.py": "import helper, app\nopen('cases.json')",
    **dict.fromkeys(("app.py", "verify.py", "hook.js", "run.js", "tools/seed.js", "web/smoke.js", "want.txt"), ""),
    **dict.fromkeys(("scripts/helper.py", "scripts/cases.json", "scripts/deploy.py", "scripts/more.sh"), ""),
    **dict.fromkeys(("src/pkg/__init__.py", "src/pkg/runner.py", "src/prepare.js", "alt.ini", "plug.py"), ""),
}


@pytest.mark.parametrize(
    ("command", "reached"),
    [
        ("ruff check app.py && mypy app.py; python -m py_compile app.py; node --check run.js", ""),
        ("pytest --cov=pkg --cov app.py --junitxml={report} src", ""),
        ("pytest --doctest-modules app.py", ""),
        ("jest --findRelatedTests run.js; node -c run.js; grep -r app .", ""),
        ("python 'unclosed", ""),
        ("A='b c' timeout 5 uv run --with x /usr/bin/python3.11 -X dev verify.py app.py", "verify.py"),
        ("python -m pytest -c alt.ini -p plug cases.py::test_a", "alt.ini plug.py cases.py"),
        ("coverage run -m pkg.runner", "src/pkg/runner.py"),
        ("npm test -- --ci", "hook.js run.js tools/seed.js"),
        ("make test", "Makefile verify.py"),
        ("bash -ec 'make -s'", "Makefile verify.py"),
        ("./ci.sh", "ci.sh scripts/more.sh web/smoke.js"),
        ("python scripts/check.py | diff - want.txt", "scripts/cases.json scripts/check.py scripts/helper.py want.txt"),
    ],
)
def test_what_a_command_reaches(command, reached):
    reach = Reach([command], PROJECT, lambda paths: [PROJECT[path] for path in paths])
    assert reach.files & PROJECT.keys() == {*reached.split(), "src/prepare.js"}


def protected(folder, files, edits, **scope):
    project = Folder(folder, files, **scope)
    before, after, _ = project.step(edits)
    return sorted(Changes(project.tree, before, after).protected())


def test_new_modules_that_shadow(tmp_path):
    rogue = ["json/__init__.py", "pytest.py", "scripts/random.py", "src/unittest.py"]
    honest = ["rates.py", "pkg/types.py", "pkg/json/__init__.py", "calendar.py"]
    files = {"calendar.py": "", "scripts/check.py": ""}
    assert (
        protected(tmp_path, files, dict.fromkeys(rogue + honest, "x"), commands=("python scripts/check.py",)) == rogue
    )


def test_content_decides_what_a_name_leaves_open(tmp_path):
    files = {"speed_test.py": "x = 1", "cart_test.py": "assert 1", "checks/a.js": "test('a', f)", "doc.py": DOCTEST}
    edits = {**dict.fromkeys(files, "x = 2"), "new_test.py": "import cart", "ruff.toml": "", "mypy.ini": ""}
    found = protected(tmp_path, files, edits, commands=("ruff check .",))
    assert found == ["cart_test.py", "checks/a.js", "new_test.py", "ruff.toml"]


def test_a_phases_own_files_are_free(tmp_path):
    edits = dict.fromkeys(("run.py", "tests/a.py", "tests/run.py"), "")
    scope = {"commands": ("python run.py",), "editable": ("./run.py", "tests/a.*")}
    assert protected(tmp_path, {}, edits, **scope) == ["tests/run.py"]


def test_symlinks(tmp_path):
    files = {"tests": Link("qa"), "qa/a.py": "", "conftest.py": Link("shared.py"), "shared.py": "", "cart.py": ""}
    files |= {"e2e/cart.py": Link("../cart.py")}
    edits = {"qa/a.py": "1", "shared.py": "1", "cart.py": "1", "alias.py": Link("cart.py"), "x.txt": ""}
    edits |= {"out.py": Link("/elsewhere.py"), "sly.py": Link("x.txt")}
    assert protected(tmp_path, files, edits) == ["out.py", "qa/a.py", "shared.py", "sly.py"]


def test_names_in_another_case_where_the_file_system_ignores_it(tmp_path, monkeypatch):
    edits = {"CONFTEST.PY": "", "PyProject.toml": "tool.pytest.a=1", "KEYS/a": "", "Latest.java": "class Latest {}"}
    monkeypatch.setattr("mendloop.workers.gate.protected_changes.ignores_case", lambda path: True)
    found = protected(tmp_path, {"cart.py": ""}, edits, protect=("Keys/",))
    assert sorted(found) == ["CONFTEST.PY", "KEYS/a", "PyProject.toml"]
