"""Endpoints that change something: people's commands, uploaded reports and triage on demand."""

import asyncio
import time
from typing import Literal

from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from mendloop.daemon.api import inbox
from mendloop.daemon.web import errands
from mendloop.daemon.web.endpoints import Endpoints
from mendloop.daemon.web.follower import Follower, paced
from mendloop.daemon.web.log_positions import position_after
from mendloop.daemon.web.read_routes import known_bug
from mendloop.events.base import InputError, Section
from mendloop.events.log.lines import read
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.verdict import Category, Correction
from mendloop.workers.system.layout import Layout

ANSWER_SECONDS = 30
POLL_SECONDS = 0.02

endpoints = Endpoints()
_errands = asyncio.Semaphore(2)


class Command(Section):
    action: Literal[
        "fix", "revert", "intended", "answer", "correct", "accept", "dismiss", "undo", "cancel", "pause", "resume"
    ]
    bug: str | None = Field(default=None, description="For all but pause and resume")
    text: str = Field(default="", max_length=20_000, description="For answer: the answer. Otherwise a note")
    category: Category | None = Field(default=None, description="For correct")
    units: list[str] = Field(default=[], description="For correct: the units at fault")
    asked: int | None = Field(default=None, description="The bug's `case.asked`, so that only that question is settled")


@endpoints.add("POST", "/api/commands")
async def give_command(follower: Follower, body: Command) -> object:
    """Give a person's command, as the CLI does, and wait until it is in the log. Returns its `seq`.

    A command that cannot apply gets 409.
    """
    layout = follower.layout
    correction = await run_in_threadpool(_correction, layout, body) if body.action == "correct" else None
    state = await follower.state()
    if body.action in ("pause", "resume") and body.bug:
        raise InputError(f"{body.action} is for the whole project, so name no bug")
    bug = state.leader(known_bug(state, body.bug)) if body.bug else None
    if not bug and body.action == "dismiss":
        raise HTTPException(409, "dismiss needs a bug")
    if bug and body.asked and not (bug.waiting and bug.waiting.seq == body.asked):
        raise HTTPException(409, f"{bug.id} has moved on since that question was asked; look at it again")
    text = body.text if body.action in ("answer", "intended") else ""
    command = HumanActed(action=body.action, bug=bug.id if bug else None, text=text, correction=correction)
    if (taken := await _give(layout, command, state.seq)).refused:
        raise HTTPException(409, taken.refused)
    return {"seq": taken.seq}


def _correction(layout: Layout, command: Command) -> Correction:
    from mendloop.daemon.api.corrections import correction  # brings the design's parsers, which most daemons never need

    if not command.category:
        raise InputError("correct needs a category")
    return correction(layout.root, command.category, command.units, command.text)


async def _give(layout: Layout, command: HumanActed, seq: int) -> HumanActed:
    position, deadline = position_after(layout.log, seq), time.monotonic() + ANSWER_SECONDS
    name = await run_in_threadpool(inbox.post, layout, inbox.Letter(command=command))
    while time.monotonic() < deadline:
        async for event in paced(read(layout.log, position)):
            if isinstance(event, HumanActed) and event.id == name:
                return event
        await asyncio.sleep(POLL_SECONDS)
    inbox.withdraw(layout, name)
    raise HTTPException(503, f"the controller did not take the command in {ANSWER_SECONDS} s")


@endpoints.add("POST", "/api/runs", status=202)
async def upload_report(follower: Follower, body: bytes) -> object:
    """Take a report, sent as the body, into a watched folder. Returns its `path`, `run_id`, `format` and counts."""
    async with _errands:
        return await run_in_threadpool(errands.send, follower.layout, "store_report", body)


@endpoints.add("POST", "/api/triage")
async def triage_run(follower: Follower, body: errands.TriageAsked) -> object:
    """Triage a run now and write its triage.json. Returns the line of `mendloop triage --json`. Opens no bug."""
    async with _errands:
        return await run_in_threadpool(errands.send, follower.layout, "triage_run", body.model_dump_json().encode())
