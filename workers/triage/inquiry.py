"""What every verdict on one run shares, read at most once however many bugs the run has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from mendloop.events.verdict import PastBug
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.triage.memory import find_similar_bug, imported_bugs
from mendloop.workers.triage.ordinary.codebase import Codebase
from mendloop.workers.triage.project.load import load_project
from mendloop.workers.triage.project.model import Project
from mendloop.workers.triage.request import Context, Subject


@dataclass(frozen=True)
class Inquiry:
    root: Path
    run: Run
    context: Context

    @cached_property
    def project(self) -> Project:
        return load_project(self.root, self.context.design)

    @cached_property
    def codebase(self) -> Codebase:
        return Codebase(self.root, self.run, self.context)

    @cached_property
    def history(self) -> tuple[PastBug, ...]:
        return (*self.context.memory, *imported_bugs(self.root))

    @cached_property
    def files_of(self) -> Callable[[str], list[str]]:
        return cache(self.project.files_of)

    @cached_property
    def _failures(self) -> dict[str, Failure]:
        return {failure.id: failure for failure in reversed(self.run.failures)}

    @property
    def run_id(self) -> str:
        return self.run.run_id or Path(self.run.folder or "").name or (self.root / self.report).parent.name

    @property
    def report(self) -> str:
        return next(iter(self.run.sources), "")

    def similar(self, subject: Subject) -> tuple[PastBug, ...]:
        failure = self.failures(subject)[0]
        signatures = (f"{failure.error_type} {failure.message[:200]}", failure.id)
        return find_similar_bug(self.history, *signatures, subject.fingerprint)

    def failures(self, subject: Subject) -> tuple[Failure, ...]:
        """The subject's failures. A red run that lists none stands for one itself."""
        listed = tuple(self._failures[test] for test in subject.tests if test in self._failures)
        return listed or self.run.failures or (Failure(id=self.report or "run", kind="command", source=self.report),)
