"""A cache of a review's runs and proofs.

An entry holds for one environment, and for an hour only, because not all that affects a run can be seen.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.tree import kinds
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.stamps import Stamp
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings

LASTS_SECONDS = 3_600
# A shell sets these afresh for each command, and so does mendloop for each of its children.
_VOLATILE_VARIABLES = re.compile(r"_|PWD|OLDPWD|SHLVL|LINES|COLUMNS|MENDLOOP_CHILD_\w+|PYTEST_CURRENT_TEST")
T = TypeVar("T")


class Memory:
    def __init__(
        self, project: Surroundings, scope: Scope, settings: WorkspaceSettings, *, afresh: bool = False
    ) -> None:
        self._folder = Layout(project.root).store / "reviews"
        variables = sorted(item for item in os.environ.items() if not _VOLATILE_VARIABLES.fullmatch(item[0]))
        around = sorted(_ignored_inputs(project, scope)), sorted(project.siblings.files.items())
        self._environment = ascii((project.environment, settings, variables, around))
        self._since = time.time() - (0 if afresh else LASTS_SECONDS)
        self._kept: set[str] = set()

    def recall(self, kind: type[T], about: object) -> T | None:
        file = self._folder / self._name(kind, about)
        with suppress(FileNotFoundError, ValidationError):
            if file.name in self._kept or self._since < file.stat().st_mtime <= time.time():
                return TypeAdapter(kind).validate_json(file.read_bytes())
        return None

    def keep(self, kind: type[T], about: object, value: T) -> None:
        self._kept.add(name := self._name(kind, about))
        write_atomically(self._folder / name, TypeAdapter(kind).dump_json(value))

    def prune(self) -> None:
        for file in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - LASTS_SECONDS:
                    file.unlink()

    def _name(self, kind: type, about: object) -> str:
        return hashlib.sha256(ascii((kind.__name__, about, self._environment)).encode()).hexdigest()


def _ignored_inputs(project: Surroundings, scope: Scope) -> Iterator[tuple[str, Stamp]]:
    """The files that a copy gets beside its snapshot, without those that test runs and editors leave behind."""
    outputs = tuple(f"{folder}/" for folder in (*scope.watch, *kinds.written_by(scope.commands)))
    for path, stamp in project.extras.items():
        *folders, name = path.split("/")
        if not (kinds.is_litter(name) or f"{path}/".startswith(outputs) or kinds.CACHES.intersection(folders)):
            yield path, stamp
