"""Keeping the job folders and the queue in step with the jobs that the log says are pending."""

import time
from collections.abc import Callable, Iterator

from pydantic import ValidationError

from mendloop.daemon.config import Config
from mendloop.daemon.orders import order_for
from mendloop.daemon.queues import Delivery
from mendloop.events.facts import CheckFinished, JobFailed, Outcome, ReportRead
from mendloop.events.log import EVENT
from mendloop.events.state import Job, State
from mendloop.workers.evidence import passed_among
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.layout import Layout, write_atomically

RESEND_SECONDS = 1.0


class Dispatcher:
    def __init__(self, layout: Layout, delivery: Delivery, clock: Callable[[], float] = time.monotonic) -> None:
        self.layout, self.delivery, self._clock = layout, delivery, clock
        self._folders: dict[int, JobFolder] = {}  # of the jobs that this process has sent
        self._finished: list[JobFolder] = []
        self._resent_at = clock()

    def folder(self, job: Job) -> JobFolder:
        return self._folders.get(job.seq) or JobFolder(self.layout.jobs / job.name)

    def outcomes(self, state: State) -> Iterator[Outcome]:
        """Record each before asking for the next. Reads come in the order in which their reports were seen."""
        reads_held = False
        for job in list(state.jobs.values()):
            is_read = job.type == "read_requested"
            if is_read and reads_held:
                continue
            if outcome := self._outcome(job, state):
                # What an interrupted repair left is needed until its survey is done.
                if not (job.type == "repair_requested" and isinstance(outcome, JobFailed)):
                    self._finished.append(self.folder(job))
                if job.type == "survey_requested" and not isinstance(outcome, JobFailed):
                    self._finished.append(JobFolder(self.layout.jobs / job.repair))
                self._folders.pop(job.seq, None)
                yield outcome.model_copy(update={"job": job.seq})
            else:
                reads_held |= is_read

    def _outcome(self, job: Job, state: State) -> Outcome | None:
        folder = self.folder(job)
        match folder.progress():
            case "died":
                return JobFailed(error="its worker died")
            case "missing" if job.seq in self._folders:
                return JobFailed(error="its folder was removed")
            case "done":
                try:
                    return self._result(job, folder, state)
                except (OSError, ValidationError) as error:
                    return JobFailed(error=f"its result cannot be read ({type(error).__name__})")
        return None

    def _result(self, job: Job, folder: JobFolder, state: State) -> Outcome:
        result = EVENT.validate_json(folder.result.read_bytes())
        expected = {"read_requested": "report_read", "survey_requested": "repair_finished"}
        if result.type not in ("job_failed", expected.get(job.type, job.type.replace("requested", "finished"))):
            return JobFailed(error=f"its result is a {result.type}")
        assert isinstance(result, Outcome)
        # Only now is it known which passes matter, since bugs may have opened while the job ran.
        if isinstance(result, ReportRead) and result.run:
            return result.model_copy(update={"passed": passed_among(self.layout, [result.run], state.targets())})
        if isinstance(result, CheckFinished):
            return result.model_copy(update={"passed": passed_among(self.layout, result.runs, state.targets())})
        return result

    def tidy(self) -> None:
        """Call once the outcomes are safely in the log."""
        while self._finished:
            self._finished.pop().remove()

    def send(self, state: State, config: Config) -> None:
        """Call only when the state is safely in the log."""
        jobs = [job for job in state.jobs.values() if job.seq not in self._folders]
        for job in jobs:
            if (folder := self.folder(job)).progress() in ("missing", "unclaimed"):
                write_atomically(folder.order, order_for(job, state, config).model_dump_json().encode())
        self._folders.update({job.seq: self.folder(job) for job in jobs})
        if state.dropped and (folder := self._folders[state.dropped.job]).path.is_dir():
            folder.drop(even_if_started=state.dropped.even_if_started)
        if jobs := jobs or self._lost(state):
            self.delivery.send([(job.name, job.seq == state.tree_job) for job in jobs])

    def _lost(self, state: State) -> list[Job]:
        """Jobs that nobody has claimed and that the queue no longer has."""
        if abs(self._clock() - self._resent_at) < RESEND_SECONDS:
            return []
        self._resent_at = self._clock()
        unclaimed = [job for job in state.jobs.values() if self.folder(job).progress() == "unclaimed"]
        waiting = self.delivery.waiting() if unclaimed else None
        return [] if waiting is None else [job for job in unclaimed if job.name not in waiting]
