"""Which paths an agent may not change, judged by their names."""

import re

from mendloop.workers.tree.kinds import SOURCE_SUFFIXES, globs
from mendloop.workers.tree.scope import Scope

TEST = "a test, or a file that tests use"
FIXTURE = "a fixture, mock or snapshot of tests"
INLINE_TESTS = "the tests inside it changed"
_JS = r"[cm]?[jt]sx?"
_TEST_FILE = re.compile(
    rf"(^|/)(test_[^/]*\.py|[^/]*_tests?\.(py|go|rs|{_JS})|tests?\.(py|rs|{_JS})|test-[^/]*\.{_JS}"
    rf"|[^/]*[.-](test|spec|cy|e2e|test-d)\.{_JS}|[^/]*\.(feature|bats))$"
)
_JVM_TEST = re.compile(r"(^|/)(Test[A-Z]\w*|\w*[a-z0-9](Tests?|TestCase|IT))\.(java|kt|scala|groovy)$")
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests?__|e2e|cypress|testdata|test[_-](data|utils|helpers|support|fixtures)"
    r"|(unit|integration|functional|acceptance|e2e|smoke)[_-]?tests?|tests?[_-](unit|integration|e2e)"
    r"|src/(\w+Test|testFixtures|it))/|^(specs?|testing|features/steps|integration/(cases|scenarios))/"
)
_SETTINGS_SUFFIXES = (".ini", ".cfg", ".toml", ".pth", ".snap", ".sh")
_RULES = {
    "mendloop's own configuration or state": r"^mendloop\.toml$|^\.mendloop/",
    "a git hook": r"(^|/)(\.githooks|\.husky)/|(^|/)(\.pre-commit-config\.yaml|lefthook\.ya?ml)$",
    "decides which files git sees": r"(^|/)\.gitignore$",
    "loaded by pytest before any test": r"(^|/)conftest\.py$",
    "runs when Python starts": r"(^|/)(site|user)customize(\.\w+$|/)|\.pth$",
    "bytecode, which runs without its source": r"\.pyc$",
    FIXTURE: (
        r"(^|/)(__(mocks|snapshots|fixtures|image_snapshots)__|[^/]*-snapshots)/|\.(snap|ambr|golden)$"
        r"|\.approved\.\w+$|^(fixtures|golden|snapshots|cassettes)/"
    ),
    "the test runner's configuration": (
        r"(^|/)(\.?pytest\.(ini|toml)|tox\.toml|noxfile\.py|\.coveragerc|(unittest|nose2)\.cfg|\.env\.test[^/]*"
        r"|(jest|vitest|playwright|cypress|karma|ava|wdio|babel)([.-][\w.-]+)?\.(conf|config|workspace|projects)\.[\w.]+"
        r"|(jest|vitest|tests?)[.-]?(setup|preset)[\w.-]*|(setup[-_]?[Tt]ests?|global-?([Ss]etup|[Tt]eardown))\.\w+"
        r"|jest-[\w-]+\.json|\.mocharc[^/]*|mocha\.opts|jasmine\.json|\.(taprc|nycrc|c8rc|babelrc)[^/]*"
        r"|tsconfig\.(test|spec)\.json|\.cargo/config(\.toml)?|nextest\.toml|junit-platform\.properties|testng\.xml"
        r"|\.mvn/[^/]+|(mvnw|gradlew)(\.\w+)?|\.pnp\.c?js|\.pnpmfile\.cjs|bunfig\.toml)$"
    ),
}


def is_source(path: str) -> bool:
    return path.endswith(SOURCE_SUFFIXES)


def steers_a_run(path: str) -> bool:
    """Code and settings. No test run is taken to be the author of these."""
    name = path.rpartition("/")[2]
    return is_source(path) or name.endswith(_SETTINGS_SUFFIXES) or "config" in name or name.startswith((".", "package"))


def is_design(path: str, scope: Scope) -> bool:
    return globs(scope.design).match_file(path)


def is_editable(path: str, scope: Scope) -> bool:
    return path in scope.editable or globs(tuple(f"/{p.removeprefix('./')}" for p in scope.editable)).match_file(path)


def is_test(path: str) -> bool:
    if "src/main/" in path:
        return False
    return bool(_TEST_FILE.search(path) or _JVM_TEST.search(path) or _TEST_FOLDER.search(path))


def reason_by_name(path: str, scope: Scope) -> str | None:
    """Why the whole of a file is protected, whatever is in it."""
    if globs(scope.protect).match_file(path):
        return "listed in repair.protect"
    if is_design(path, scope):
        return "a design document"
    for reason, pattern in _RULES.items():
        if re.search(pattern, path):
            return reason
    return TEST if is_test(path) else None


def updates_tests(path: str, protected_as: str | None) -> bool:
    """Whether a change is one that an agent may make when it brings the tests up to date."""
    return protected_as in (TEST, FIXTURE, INLINE_TESTS) or (path.endswith("conftest.py") and is_test(path))
