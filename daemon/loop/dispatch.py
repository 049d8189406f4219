"""Keeping the job folders and the queue in step with the jobs that the log says are pending."""

import shutil
import time
from collections.abc import Callable, Iterator

from pydantic import ValidationError

from mendloop.daemon.config import Config
from mendloop.daemon.loop.orders import order_for
from mendloop.daemon.queue.delivery import Delivery
from mendloop.events.log.lines import EVENT
from mendloop.events.model.facts import CheckFinished, JobFailed, Outcome, ReportRead
from mendloop.events.model.state import Job, State
from mendloop.workers.checks.evidence import passed_among
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system.layout import Layout, write_atomically

RESEND_SECONDS = 1.0
# A read or triage is given up after this many looks, about a second apart, that find no new heartbeat. Looks are
# counted instead of time, so that a worker is not blamed while the machine sleeps.
SILENT_LOOKS = 15
_LITTLE_ROOM_BYTES = 100_000


class Dispatcher:
    def __init__(self, layout: Layout, delivery: Delivery, clock: Callable[[], float] = time.monotonic) -> None:
        self.layout, self.delivery, self._clock = layout, delivery, clock
        self._folders: dict[int, JobFolder] = {}  # of the jobs that this process has sent
        self._finished: list[JobFolder] = []
        self._resent_at = clock()
        self._silence: dict[int, tuple[int, int]] = {}  # by job, its last heartbeat and how often it was seen

    def folder(self, job: Job) -> JobFolder:
        return self._folders.get(job.seq) or JobFolder(self.layout.jobs / job.name)

    def outcomes(self, state: State) -> Iterator[Outcome]:
        """The outcomes of the jobs that have ended. Those of reads come in the order in which the reports were seen.

        The caller must record each before asking for the next.
        """
        reads_held = False
        for job in list(state.jobs.values()):
            is_read = job.type == "read_requested"
            if is_read and reads_held:
                continue
            if outcome := self._outcome(job):
                yield outcome.model_copy(update={"job": job.seq})
                self._finished.append(self.folder(job))
                self._folders.pop(job.seq, None)
            elif is_read:
                reads_held = True

    def _outcome(self, job: Job) -> Outcome | None:
        folder = self.folder(job)
        match folder.progress():
            case "died":
                return JobFailed(error="its worker died")
            case "missing" if job.seq in self._folders:
                return JobFailed(error="its folder was removed")
            case "running" | "unclaimed" if self._silence.get(job.seq, (0, 0))[1] > SILENT_LOOKS:
                return JobFailed(error="its worker is frozen, stuck or cut off")
            case "done":
                try:
                    return self._result(job, folder)
                except (OSError, ValidationError) as error:
                    return JobFailed(error=f"its result cannot be read ({type(error).__name__})")
        return None

    def _result(self, job: Job, folder: JobFolder) -> Outcome:
        result = EVENT.validate_json(folder.result.read_bytes())
        expected = "report_read" if job.type == "read_requested" else job.type.replace("requested", "finished")
        if not isinstance(result, Outcome) or result.type not in ("job_failed", expected):
            return JobFailed(error=f"its result is a {result.type}")
        return result

    def passes(self, outcome: Outcome, state: State) -> tuple[str, ...]:
        """The tests that the state follows and that passed in this job. Bugs may have opened while it ran."""
        runs = outcome.runs if isinstance(outcome, CheckFinished) else ()
        if isinstance(outcome, ReportRead) and outcome.run:
            runs = (outcome.run,)
        if not runs:
            return ()
        targets = state.targets()
        tests = (target.test for target in targets if target.test in state.by_test)
        failed_in = {test: state.bugs[state.by_test[test]].failure.blob for test in tests}
        try:
            return passed_among(self.layout, runs, targets, failed_in, is_check=isinstance(outcome, CheckFinished))
        except (FileNotFoundError, ValidationError):  # the run's blob was deleted, so it shows no pass
            return ()

    def remove_finished_folders(self) -> None:
        """Call once the outcomes are safely in the log."""
        while self._finished:
            self._finished.pop().remove()

    def send(self, state: State, config: Config) -> None:
        """Send the new jobs, and again those that the queue has lost. Call only when the state is safely in the log."""
        jobs = [job for job in state.jobs.values() if job.seq not in self._folders]
        sent = [job for job in state.jobs.values() if job.seq in self._folders]
        for job in jobs:
            if (folder := self.folder(job)).progress() in ("missing", "unclaimed"):
                write_atomically(folder.order, order_for(job, state, config).model_dump_json().encode())
        self._folders.update({job.seq: self.folder(job) for job in jobs})
        for dropped in state.dropped.values():
            if (folder := self._folders[dropped.job]).path.is_dir():
                folder.drop(even_if_started=dropped.even_if_started)
        if abs(self._clock() - self._resent_at) >= RESEND_SECONDS:
            self._resent_at = self._clock()
            self._note_heartbeats(state)
            jobs += self._lost(sent)
        if jobs:
            self.delivery.send([(job.name, job.seq in state.leases) for job in jobs])
        if state.leases:
            self._require_room()

    def _require_room(self) -> None:
        """Raise OSError on a full disk. A worker that cannot write its result waits for room, and cannot say so."""
        if shutil.disk_usage(self.layout.root).free < _LITTLE_ROOM_BYTES:
            write_atomically(probe := self.layout.store / "room", bytes(4096))
            probe.unlink()

    def _note_heartbeats(self, state: State) -> None:
        """A job with a lease is never given up while its worker lives, since it could still write."""
        before, self._silence = self._silence, {}
        for job in state.jobs.values():
            if job.seq not in state.leases and (pulse := self.folder(job).pulse()):
                last, looks = before.get(job.seq, (0, 0))
                self._silence[job.seq] = pulse, looks + 1 if pulse == last else 1

    def _lost(self, jobs: list[Job]) -> list[Job]:
        """Those that nobody has claimed and that the queue no longer has."""
        unclaimed = [job for job in jobs if self.folder(job).progress() == "unclaimed"]
        waiting = self.delivery.waiting() if unclaimed else None
        return [] if waiting is None else [job for job in unclaimed if job.name not in waiting]
