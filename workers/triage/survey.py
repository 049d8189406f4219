"""The project as it is at one moment. Triages that share a survey walk the project once between them."""

import posixpath
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from mendloop.workers.contracts.api import Api
from mendloop.workers.contracts.discovery import contracts_of
from mendloop.workers.triage.project.files import SOURCE_SUFFIXES, walk
from mendloop.workers.triage.project.load import load_project
from mendloop.workers.triage.project.model import Project


class Survey:
    def __init__(self, root: Path, design: Sequence[str]) -> None:
        self.root, self._design = root.resolve(), design
        self.files_of = cache(lambda unit: self.project.files_of(unit))

    @cached_property
    def project(self) -> Project:
        return load_project(self.root, self._design)

    @cached_property
    def contracts(self) -> list[Api]:
        return contracts_of(self.root, self._design)[0]

    @cached_property
    def sources(self) -> list[str]:
        return [file for file in walk(self.root, ".") if posixpath.splitext(file)[1] in SOURCE_SUFFIXES]
