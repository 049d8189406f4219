"""The folders that a workspace treats apart: build caches, installed packages, and those that it leaves out."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mendloop.workers.system.layout import HOME_NAME
from mendloop.workers.tree import kinds

# Tools rebuild these. They are not copied, and a workspace keeps its own.
BUILD_CACHES = {
    *(".mypy_cache", ".ruff_cache", ".tox", ".nox", ".cache", ".gradle", ".kotlin", ".next", ".angular", ".vite"),
    *(".vite-temp", ".vitest", ".turbo", ".parcel-cache", ".swc", ".jest-cache", ".pnpm-store"),
}
# These are not copied either, and a workspace does not keep them: one run's must not steer the next.
NOT_COPIED = {"__pycache__", ".pytest_cache", ".git", ".hg", ".svn", ".jj", ".idea", ".worktrees", HOME_NAME}


def is_build_cache(name: str, siblings: Collection[str]) -> bool:
    return name in BUILD_CACHES or (name in ("target", "build") and not kinds.BUILT_BESIDE[name].isdisjoint(siblings))


def is_install(folder: Path) -> bool:
    """A virtualenv or node_modules, or a link to one."""
    if folder.name == "node_modules":
        return folder.is_dir()
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")  # noqa: PTH110 (quicker)


def signature(folder: Path) -> str:
    """Changes when a file in the folder does, other than the caches that runs leave there."""
    count = total = 0
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    count, total = count + 1, total + entry.stat(follow_symlinks=False).st_ctime_ns
                elif entry.name not in ("__pycache__", ".tmp") and entry.name not in BUILD_CACHES:
                    pending.append(entry.path)
    return f"{count}:{total}"
