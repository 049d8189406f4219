"""Which files name a project's dependencies, and how a change to them is installed."""

import hashlib
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mendloop.workers.system.text import decode
from mendloop.workers.tree.disk import Version

_REQUIREMENTS = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.txt$")
LOCK_FILES = {
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "go.sum", "Cargo.lock", "Gemfile.lock", "composer.lock"),
}
_MANIFESTS = {
    *("package.json", "pyproject.toml", "Pipfile", "setup.py", "setup.cfg"),
    *("go.mod", "Cargo.toml", "Gemfile", "composer.json", *LOCK_FILES),
}
_NODE_INSTALLERS = {
    "pnpm-lock.yaml": "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "package.json": "npm install --no-audit --no-fund",
}
_PYTHON_INSTALLERS = {"uv.lock": "uv sync --inexact", "poetry.lock": "poetry install --no-interaction"}
# Poetry installs nothing from a lock file that is behind the manifest. Before version 2, a plain `lock` upgrades all.
_POETRY_LOCK = "(poetry lock --no-update 2>/dev/null || poetry lock)"
_PYTHON_MANIFESTS = {"pyproject.toml", "setup.py", "setup.cfg", *_PYTHON_INSTALLERS}


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in _MANIFESTS or (path.endswith(".txt") and bool(_REQUIREMENTS.search(path)))


def digest(entries: Mapping[str, str], setup: str | None) -> str:
    """Changes with the manifests and lock files of a snapshot."""
    manifests = sorted((path, entry) for path, entry in entries.items() if is_manifest(path))
    return hashlib.sha256(ascii((manifests, setup)).encode()).hexdigest()[:16]


def differ(path: str, old: Version | None, new: Version | None) -> bool:
    """Whether a change to a file changes the dependencies. In a manifest that we can read, only their tables count."""
    if not is_manifest(path):
        return False
    with suppress(ValueError):
        if old and new and path.endswith(("package.json", ".toml")):
            parse = json.loads if path.endswith(".json") else tomllib.loads
            return list(_tables(parse(decode(old.data)))) != list(_tables(parse(decode(new.data))))
    return True


def _tables(value: object) -> Iterator[object]:
    """The tables of a manifest that name dependencies, at any depth."""
    if not isinstance(value, dict):
        return
    for key, inner in sorted(value.items()):
        if re.search("ependenc|overrides|resolutions|sources", key):
            yield key, inner
        else:
            yield from _tables(inner)


def installer(changed: Collection[str], files: Collection[str], environment: Path | None) -> str | None:
    """The command that installs changed manifests. Python's go only into an `environment` of the workspace's own."""
    names, commands = set(map(posixpath.basename, changed)), []
    if not names.isdisjoint({*_NODE_INSTALLERS, "package-lock.json"}):
        commands += [command for lock, command in _NODE_INSTALLERS.items() if lock in files][:1]
    if environment:
        pip = _pip_install(environment)
        requirements = (path for path in changed if _REQUIREMENTS.search(path) and path in files)
        commands += [f"{pip} -r {shlex.quote(f'./{path}')}" for path in requirements]
        if not _PYTHON_MANIFESTS.isdisjoint(changed):
            lock = next((lock for lock in _PYTHON_INSTALLERS if lock in files), None)
            if lock == "poetry.lock" and lock not in changed:
                commands.append(_POETRY_LOCK)
            commands.append(_PYTHON_INSTALLERS[lock] if lock else f"{pip} -e .")
    return " && ".join(commands) or None


def _pip_install(environment: Path) -> str:
    """uv makes virtualenvs that have no pip."""
    python = shlex.quote(str(environment / "bin" / "python"))
    if any(environment.glob("lib/*/site-packages/pip")):
        return f"{python} -m pip install --quiet"
    return f"uv pip install --quiet --python {python}"
