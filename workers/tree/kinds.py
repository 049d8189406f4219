"""Tables that tell a project's own files from what tools write around them."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from pathspec import GitIgnoreSpec

SOURCE_SUFFIXES = (
    *(".py", ".pyw", ".pyx", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    *(".go", ".rs", ".java", ".kt", ".scala", ".groovy", ".rb", ".php", ".cs", ".swift", ".c", ".cc", ".cpp", ".h"),
)
CACHES = {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".benchmarks", ".nyc_output"),
    *("htmlcov", "playwright-report", "blob-report", "allure-results", "allure-report", "test-reports"),
    *("test-results", "surefire-reports", "mochawesome-report", ".ipynb_checkpoints"),
}
# Tools fill these with code, so code in them is no sign of anybody's edit.
TOOL_FOLDERS = {
    *(".tox", ".nox", ".eggs", ".cache", ".gradle", ".kotlin", ".next", ".nuxt", ".svelte-kit", ".angular", ".astro"),
    *(".vite", ".vitest", ".turbo", ".parcel-cache", ".swc", ".jest-cache", ".pnpm-store", ".terraform", ".idea"),
    *(".hg", ".svn", ".jj", ".direnv", ".pixi", ".wrangler"),
}
BUILT_IF_IGNORED = {"build", "_build", "dist", "out", "target", "site", "storybook-static", ".output", ".yarn"}
SCRATCH_IF_IGNORED = {"tmp", ".tmp", "temp", ".temp", "scratch", "worktrees", ".worktrees"}
# A folder of this name is build output if one of these manifests is beside it.
BUILT_BESIDE = {
    "target": {"Cargo.toml", "pom.xml", "build.sbt"},
    "build": {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
    "dist": {"package.json", "pyproject.toml"},
}
# A folder called "coverage" may be a product's package. With one of these in it, it is a report.
COVERAGE_FILES = {
    "lcov.info",
    "lcov-report",
    "clover.xml",
    "coverage-final.json",
    "coverage-summary.json",
    ".tmp",
    "tmp",
}

# Files that runners and editors leave behind. Vim writes `4913` to see whether it may write in a folder.
_LITTER = re.compile(
    r"\.coverage(\..*)?|\.DS_Store|\.eslintcache|\.testmondata.*|\.dmypy\.json|\.#.*|\..*\.sw[a-p]|4913|nohup\.out"
    r"|\.[0-9a-f]{32}\.tmp|\.aider\.(chat|input|llm|tags)\..*|lcov\.info|cover(age)?\.(out|json|lcov)|\.report\.json"
    r"|vite\w*\.config\.\w+\.timestamp-.*"
)
_LITTER_ENDINGS = (
    *("~", ".log", ".pid", ".prof", ".profraw", ".tsbuildinfo", ".py,cover", "___jb_tmp___", "___jb_old___"),
    *(database + part for database in (".db", ".sqlite", ".sqlite3") for part in ("-wal", "-shm", "-journal")),
)
BUNDLE = re.compile(r"bundle|chunk|\.min\.|hot-update|[.-](?=[a-zA-Z_]*\d)\w{8,}\.js$")
# Ignoring one of these must not hide it: each can change what a runner does.
STEERS_RUNNER = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|mendloop\.toml|\.npmrc|\.mocharc.*"
    r"|(jest|vitest)\..*json|\.babelrc.*|tsconfig.*\.json|\.env(\..*)?|(GNUm|[Mm])akefile|go\.work|\.gitignore"
    r"|.*\.(pth|pyc|sh|snap)"
)
PYTHON_RUNNERS = {"pytest", "_pytest", "pluggy", "xdist", "nose2", "sitecustomize", "usercustomize"}
NODE_RUNNERS = (
    *("jest", "jest-cli", "jest-circus", "jest-runner", "@jest/core", "@jest/expect-utils", "expect", "jest-junit"),
    *("vitest", "@vitest/runner", "@vitest/expect", "mocha", "chai", "ava", "jasmine", "tape", "@playwright/test"),
)

_SERIAL = re.compile(r"[0-9a-f-]{8,}|\d+")
_SAMPLES = re.compile(
    r"(^|/)(_*(fixtures?|test_?data|golden|snapshots|expected)_*|_*(tests?|spec)_*/(.*/)?(data|resources|samples?))/"
)
_REPORT_START = re.compile(
    rb"\s*(<\?xml[^>]*>\s*)?(<!(--|DOCTYPE)[^>]*>\s*)*<(testsuites?|coverage|TestRun|test-run|testng-results)[\s>]"
    rb'|\s*\{\s*"num(Failed|Total)TestSuites"|\{"created": [\d.]+, "duration"|TAP version \d'
)
_WRITTEN_BY_COMMAND = re.compile(
    r"(?:>|\btee(?: -a)? |-(?:junit-?xml|junitfile|html|output-?file[.\w]*|[\w-]*report[\w-]*-(?:file|destination|log)"
    r"|coverprofile|basetemp|alluredir)[= ]|--cov-report[= ]\w+:)\s*[\"']?(?:\./)?([\w.][\w./-]*)",
    re.IGNORECASE,
)


def is_litter(name: str) -> bool:
    """Whether a file of this name is one that test runs and editors write as they go."""
    return name.endswith(_LITTER_ENDINGS) or _LITTER.fullmatch(name) is not None


def is_sample(path: str) -> bool:
    """A log or report in such a folder is somebody's input, not a run's output."""
    return bool(_SAMPLES.search(path))


def is_report(path: str, data: bytes) -> bool:
    return bool(_REPORT_START.match(data, 0, 2000)) and not is_sample(path)


def is_coverage(name: str, contents: Collection[str]) -> bool:
    return name in ("coverage", ".coverage") and not COVERAGE_FILES.isdisjoint(contents)


def written_by(commands: Iterable[str]) -> set[str]:
    """The files and folders that commands say they write."""
    return {path.rstrip("/") for command in commands for path in _WRITTEN_BY_COMMAND.findall(command)}


def series(path: str) -> str:
    """The same for names that differ only by a number or an id, as those that test runs make up do."""
    return _SERIAL.sub("#", path)


def is_virtualenv(contents: Collection[str]) -> bool:
    return "pyvenv.cfg" in contents or "conda-meta" in contents


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/node_modules/" in f"/{path}"


@cache
def globs(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
