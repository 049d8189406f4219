"""What the page shows first. Its size does not grow with the number of bugs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import Any

from mendloop.daemon.config import load_config
from mendloop.daemon.present.wording import describe
from mendloop.daemon.web.cases import case
from mendloop.daemon.web.follower import Follower
from mendloop.daemon.web.history import entry
from mendloop.events import status
from mendloop.events.base import InputError
from mendloop.events.log.lines import AnyEvent
from mendloop.events.model.bug import Bug
from mendloop.events.model.facts import Observation
from mendloop.events.model.state import Job, State
from mendloop.events.rules import limits
from mendloop.events.v1 import facts as v1_facts
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.masking import mask

MAX_WAITING = 10
MAX_LANDED = 3
MAX_JOBS = 8
MAX_RUNS = 40
MAX_FLAKY = 5
MAX_LATELY = 8


def overview(follower: Follower, state: State) -> dict[str, Any]:
    layout, policy = follower.layout, state.policy
    lately = (event for event in reversed(follower.recent) if describe(event).tone != "quiet")
    return {
        "project": layout.root.name,
        "branch": state.tree.branch,
        "watching": _watching(layout, state),
        "seq": state.seq,
        "status": status.overall(state),
        "paused": bool(state.paused),
        "has_check": bool(policy.commands(state.active_phase.id)),
        "trouble": limits.trouble(state) if limits.troubled(state) else None,
        "phases": status.phases(state),
        "counts": Counter(bug.state for bug in state.bugs.values()),
        "waiting": [case(layout, state, bug) for bug in status.waiting_bugs(state)[:MAX_WAITING]],
        "landed": [case(layout, state, bug) for bug in _lately_fixed(follower, state)],
        "pending_jobs": len(state.jobs),
        "budget": budget(state),
        "runs": list(_runs(follower.about_runs))[-MAX_RUNS:],
        "flaky": _flakiest(state),
        "lately": [entry(event) for event in islice(lately, MAX_LATELY)],
    }


def _watching(layout: Layout, state: State) -> dict[str, Any]:
    files: dict[str, Sequence[str]] = {"folders": (), "logs": ()}
    with suppress(InputError):  # the daemon says what is wrong with it
        config = load_config(layout.root)
        files = {"folders": config.watch, "logs": config.logs}
    return {**files, "saves": state.policy.on_save, "commands": [mask(command) for command in state.check_commands]}


def _lately_fixed(follower: Follower, state: State) -> list[Bug]:
    """Those whose patch has landed, and was not committed through mendloop."""
    closed = dict.fromkeys(event.bug for event in reversed(follower.recent) if event.type == "bug_closed")
    bugs = (state.bugs[name] for name in closed)
    return [bug for bug in bugs if bug.closed and bug.landed and not bug.latest_ruling("commit")][:MAX_LANDED]


def budget(state: State) -> dict[str, float]:
    now = replace(state, at=datetime.now(UTC))  # the state's own clock stops at the latest event
    return {
        "calls": limits.calls_this_hour(now),
        "calls_per_hour": state.policy.calls_per_hour,
        "cost": limits.cost_today(now),
        "cost_per_day": state.policy.cost_per_day,
    }


def jobs(layout: Layout, state: State) -> list[dict[str, Any]]:
    """Every agent, check and search, and the first of the small jobs."""
    small = islice((job for job in state.jobs.values() if job.seq not in state.leases), MAX_JOBS)
    return [_job(layout, job) for job in (*state.leases.values(), *small)]


def _job(layout: Layout, job: Job) -> dict[str, Any]:
    worker = None
    with suppress(FileNotFoundError):
        worker = JobFolder(layout.jobs / job.name).claim.read_text()
    return {
        "job": job.seq,
        "type": job.type,
        "bug": getattr(job, "bug", None),
        "text": mask(describe(job).text),
        "since": job.at,
        "worker": worker,
    }


def _runs(events: Sequence[AnyEvent]) -> Iterator[dict[str, Any]]:
    # A run whose trace or log came late is read twice.
    again = {event.seq for event in events if event.type == "read_requested" and event.late}
    for event in events:
        runs: Sequence[Observation | v1_facts.Observation] = ()
        if event.type == "report_read" and event.run and event.job not in again and (event.run.red or event.run.total):
            runs = [event.run]
        elif event.type == "check_finished" and not event.moved:
            runs = event.runs
        if runs:
            red, failed = any(run.red for run in runs), sum(run.failed for run in runs)
            yield {"seq": event.seq, "at": event.at, "red": red, "failed": failed, "text": mask(describe(event).text)}


def _flakiest(state: State) -> list[dict[str, Any]]:
    """The tests that flipped most between failing and passing. One flip is only a fix, and does not count."""
    flips = {test: sum(a != b for a, b in pairwise(past.outcomes)) for test, past in state.history.items()}
    worst = sorted((test for test in flips if flips[test] > 1), key=lambda test: -flips[test])[:MAX_FLAKY]
    return [{"test": test, "outcomes": state.history[test].outcomes, "flips": flips[test]} for test in worst]
