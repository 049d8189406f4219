"""Recognising a project's test runners, and the command that gets a report from each without a plugin."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers.system.text import decode

MAX_MANIFEST_BYTES = 1_000_000
WATCHED = "test-results"


@dataclass(frozen=True)
class Runner:
    name: str
    check: str
    report_name: str = ""  # for a person's own runs, in place of {report}
    folders: tuple[str, ...] = ()  # where it leaves its reports, when it cannot be told

    @property
    def own_run(self) -> str | None:
        """How a person runs the tests so that the report lands in a watched folder."""
        if self.report_name:
            return f"mkdir -p {WATCHED} && " + self.check.replace("{report}", f"{WATCHED}/{self.report_name}")
        return self.check if self.folders else None


def manifest(path: Path) -> str:
    """The text of a project file, or nothing."""
    return decode(path.read_bytes()) if path.is_file() and path.stat().st_size <= MAX_MANIFEST_BYTES else ""


def pytest(root: Path) -> Iterator[Runner]:
    names = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements*.txt")
    tests = ("pytest.ini", "pytest.toml", "conftest.py", "test*/conftest.py", "test_*.py", "*_test.py")
    deeper = ("test*/**/test_*.py", "test*/**/*_test.py", "*/test_*.py", "*/tests/test_*.py")
    mentioned = any("pytest" in manifest(file) for name in names for file in root.glob(name))
    if mentioned or any(any(root.glob(pattern)) for pattern in (*tests, *deeper)):
        yield Runner("pytest", f"{_python(root)} -m pytest -q --junitxml={{report}}", "pytest.xml")


def _python(root: Path) -> str:
    for folder in (".venv", "venv", "env"):
        if (root / folder / "bin/python").exists():
            return f"{folder}/bin/python"
    project = manifest(root / "pyproject.toml")
    if (root / "uv.lock").exists():
        extras = re.search(r"^\[project\.optional-dependencies\](.*?)(?=^\[|\Z)", project, re.MULTILINE | re.DOTALL)
        return "uv run --all-extras python" if extras and "pytest" in extras[1] else "uv run python"
    if (root / "poetry.lock").exists() or "[tool.poetry" in project:
        return "poetry run python"
    return "python3" if shutil.which("python3") else "python"


def go(root: Path) -> Iterator[Runner]:
    if (root / "go.mod").is_file():
        yield Runner("go test", "go test -json ./... > {report}", "go.json")


def cargo(root: Path) -> Iterator[Runner]:
    if not (root / "Cargo.toml").is_file():
        return
    if shutil.which("cargo-nextest") or (root / ".config/nextest.toml").is_file():
        # nextest takes the path of its report from a config file only, and both paths must be absolute.
        check = (
            """r=$(cd "$(dirname {report})" && pwd)/$(basename {report}) && c=$(mktemp) && """
            """echo "profile.mendloop.junit.path = '$r'" > "$c" && """
            """cargo nextest run --no-fail-fast --tool-config-file "mendloop:$c" --profile mendloop"""
        )
        yield Runner("cargo nextest", check, "nextest.xml")
    else:
        yield Runner("cargo test", "cargo test --no-fail-fast")


def maven(root: Path) -> Iterator[Runner]:
    if (root / "pom.xml").is_file():
        folders = _module_folders(root, "pom.xml", "target/surefire-reports")
        yield Runner("Maven", f"{_wrapper(root, 'mvnw', 'mvn')} --batch-mode --fail-at-end test", folders=folders)


def gradle(root: Path) -> Iterator[Runner]:
    if any(root.glob("build.gradle*")) or any(root.glob("settings.gradle*")):
        # Tests that are up to date or cached would write no report.
        check = f"{_wrapper(root, 'gradlew', 'gradle')} cleanTest test --continue --no-build-cache"
        yield Runner("Gradle", check, folders=_module_folders(root, "build.gradle*", "build/test-results"))


def _wrapper(root: Path, script: str, program: str) -> str:
    return f"sh {script}" if (root / script).is_file() else program


def _module_folders(root: Path, build_file: str, reports: str) -> tuple[str, ...]:
    modules = {file.parent for depth in ("*/", "*/*/") for file in root.glob(depth + build_file)}
    return tuple((module / reports).relative_to(root).as_posix() for module in sorted({root, *modules}))
