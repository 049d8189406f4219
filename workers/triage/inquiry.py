"""What every verdict on one run shares, read at most once however many bugs the run has."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mendloop.events.model.verdict import PastBug
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.triage.memory import find_similar_bug, imported_bugs
from mendloop.workers.triage.ordinary.codebase import Codebase
from mendloop.workers.triage.project.model import Project
from mendloop.workers.triage.request import Context, Subject
from mendloop.workers.triage.survey import Survey


@dataclass(frozen=True)
class Inquiry:
    survey: Survey
    run: Run
    context: Context

    @property
    def root(self) -> Path:
        return self.survey.root

    @property
    def project(self) -> Project:
        return self.survey.project

    @cached_property
    def codebase(self) -> Codebase:
        return Codebase(self.survey, self.run, self.context)

    @cached_property
    def history(self) -> tuple[PastBug, ...]:
        return (*self.context.memory, *imported_bugs(self.root))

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
        """The subject's failures, else all the run's. For a red run that lists none, one is made up from the report."""
        listed = tuple(self._failures[test] for test in subject.tests if test in self._failures)
        return listed or self.run.failures or (Failure(id=self.report or "run", kind="command", source=self.report),)
