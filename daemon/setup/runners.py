"""Recognising a project's test runners, and the command that gets a report from each without a plugin."""

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers.runners.known.cargo import CARGO, NEXTEST
from mendloop.workers.runners.known.go import GO
from mendloop.workers.runners.known.gradle import GRADLE
from mendloop.workers.runners.known.maven import MAVEN
from mendloop.workers.runners.known.pytest import PYTEST
from mendloop.workers.runners.known.unittest import DJANGO, UNITTEST
from mendloop.workers.runners.manifests import manifest, table

WATCHED = "test-results"
_VIRTUALENVS = (".venv", "venv", "env")
_PYTHON_MANIFESTS = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile"),
    *("*requirements*.txt", "requirements/*.txt"),
)
_PYTEST_FILES = ("pytest.ini", "pytest.toml", "conftest.py", "test*/conftest.py")
_PYTHON_TESTS = (
    *("test_*.py", "*_test.py", "test*/**/test_*.py", "test*/**/*_test.py"),
    *("*/test_*.py", "*/tests/**/test_*.py", "src/*/tests/**/test_*.py"),
)
_PYTEST_FOR_DJANGO = re.compile(r"pytest[-_]django|^\[(tool[.:])?pytest", re.MULTILINE)
_NEEDS_PYTEST = re.compile(r"\bpytest\b|^(async )?def test|^class Test\w*:", re.MULTILINE)


@dataclass(frozen=True)
class ProposedCheck:
    name: str
    command: str
    report_name: str = ""  # for a person's own runs, in place of {report}
    folders: tuple[str, ...] = ()  # where it leaves its reports, when it cannot be told

    @property
    def own_run(self) -> str | None:
        """How a person runs the tests so that the report lands in a watched folder."""
        if self.report_name:
            return f"mkdir -p {WATCHED} && " + self.command.replace("{report}", f"{WATCHED}/{self.report_name}")
        return self.command if self.folders else None


def python(root: Path) -> Iterator[ProposedCheck]:
    """pytest where the project has it or its tests need it, and otherwise the runner that comes with them."""
    manifests = "\n".join(map(manifest, _matching(root, _PYTHON_MANIFESTS)))
    configured, tests = _matching(root, _PYTEST_FILES), _matching(root, _PYTHON_TESTS)
    managers = [file for file in _matching(root, ("manage.py", "*/manage.py")) if "django" in manifest(file).lower()]
    interpreter = _interpreter(root)
    if managers and not (configured or _PYTEST_FOR_DJANGO.search(manifests)):
        script = managers[0].relative_to(root)
        label = [str(script.parent)] if script.parent.name else []
        yield ProposedCheck(DJANGO.name, f"{interpreter} {shlex.join([str(script), 'test', *label])} --noinput -v 2")
    elif configured or "pytest" in manifests or (tests and _suit_pytest(root, tests)):
        yield ProposedCheck(PYTEST.name, f"{interpreter} -m pytest -q --junitxml={{report}}", "pytest.xml")
    else:
        for options in sorted({_discovery(root, test) for test in tests}):
            yield ProposedCheck(UNITTEST.name, f"{interpreter} -m unittest discover -v {shlex.join(options)}".strip())


def _matching(root: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(root.glob(pattern))]


def _suit_pytest(root: Path, tests: list[Path]) -> bool:
    installed = any((root / folder / "bin/pytest").exists() for folder in _VIRTUALENVS)
    sources = "\n".join(map(manifest, tests))
    return installed or "unittest" not in sources or bool(_NEEDS_PYTEST.search(sources))


def _discovery(root: Path, test: Path) -> tuple[str, ...]:
    """The options with which unittest finds this file: it enters only folders that are packages."""
    start = next(folder for folder in test.parents if folder == root or not (folder / "__init__.py").exists())
    place = () if start == root else ("-s", start.relative_to(root).as_posix())
    return place if test.name.startswith("test") else (*place, "-p", "*_test.py")


def _interpreter(root: Path) -> str:
    """The project's virtualenv, else uv or Poetry if the project uses one, else the Python on PATH."""
    for folder in _VIRTUALENVS:
        if (root / folder / "bin/python").exists():
            return f"{folder}/bin/python"
    project = root / "pyproject.toml"
    if (root / "uv.lock").exists():
        extras = table(project, "project", "optional-dependencies")
        return "uv run --all-extras python" if "pytest" in str(extras) else "uv run python"
    if (root / "poetry.lock").exists() or table(project, "tool", "poetry") is not None:
        return "poetry run python"
    return "python3" if shutil.which("python3") else "python"


def go(root: Path) -> Iterator[ProposedCheck]:
    if (root / "go.mod").is_file():
        yield ProposedCheck(GO.name, "go test -json -count=1 ./... > {report}", "go.json")


def cargo(root: Path) -> Iterator[ProposedCheck]:
    if not (root / "Cargo.toml").is_file():
        return
    if not (shutil.which("cargo-nextest") or (root / ".config/nextest.toml").is_file()):
        yield ProposedCheck(CARGO.name, "cargo test --no-fail-fast")
        return
    # nextest takes the path of its report from a config file only, and both paths must be absolute.
    command = (
        """r=$(cd "$(dirname {report})" && pwd)/$(basename {report}) && c=$(mktemp) && """
        """echo "profile.mendloop.junit.path = '$r'" > "$c" && """
        """cargo nextest run --no-fail-fast --tool-config-file "mendloop:$c" --profile mendloop"""
    )
    yield ProposedCheck(NEXTEST.name, command, "nextest.xml")
    # nextest runs no doctests, and asking for them is an error where there is no library.
    if any(_has_doctests(crate) for crate in _default_crates(root)):
        yield ProposedCheck("doctests", "cargo test --doc --no-fail-fast")


def _default_crates(root: Path) -> list[Path]:
    workspace = table(root / "Cargo.toml", "workspace") or {}
    members = ["."] if table(root / "Cargo.toml", "package") else workspace.get("members", [])
    patterns = (f"{member}/Cargo.toml".lstrip("/") for member in workspace.get("default-members", members))
    return [file.parent for file in _matching(root, tuple(patterns))]


def _has_doctests(crate: Path) -> bool:
    library = table(crate / "Cargo.toml", "lib") or {}
    linkable = {"lib", "rlib", "proc-macro"}.intersection(library.get("crate-type", ["lib"]))
    return bool(linkable and library.get("doctest", True) and (crate / library.get("path", "src/lib.rs")).is_file())


def maven(root: Path) -> Iterator[ProposedCheck]:
    if (root / "pom.xml").is_file():
        command = f"{_wrapper(root, 'mvnw', 'mvn')} --batch-mode --fail-at-end test"
        yield ProposedCheck(MAVEN.name, command, folders=_module_folders(root, "pom.xml", "target/surefire-reports"))


def gradle(root: Path) -> Iterator[ProposedCheck]:
    if any(root.glob("build.gradle*")) or any(root.glob("settings.gradle*")):
        # Tests that are up to date or cached would write no report.
        command = f"{_wrapper(root, 'gradlew', 'gradle')} cleanTest test --continue --no-build-cache"
        yield ProposedCheck(GRADLE.name, command, folders=_module_folders(root, "build.gradle*", "build/test-results"))


def _wrapper(root: Path, script: str, program: str) -> str:
    return f"sh {script}" if (root / script).is_file() else program


def _module_folders(root: Path, build_file: str, reports: str) -> tuple[str, ...]:
    modules = {file.parent for depth in ("*/", "*/*/") for file in root.glob(depth + build_file)}
    return tuple((module / reports).relative_to(root).as_posix() for module in sorted({root, *modules}))
