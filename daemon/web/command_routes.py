"""Routes that change something: people's commands, uploaded reports and triage on demand."""

import asyncio
import time
from copy import deepcopy

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from mendloop.daemon.api import inbox
from mendloop.daemon.api.client import ANSWER_SECONDS, POLL_SECONDS
from mendloop.daemon.api.commands import Command, RefusedError
from mendloop.daemon.api.queries import known_bug
from mendloop.daemon.web import report_requests
from mendloop.daemon.web.follower import paced
from mendloop.daemon.web.log_positions import position_after
from mendloop.daemon.web.routing import MAX_UPLOAD_BYTES, LogFollower, new_router, read_body
from mendloop.events.base import InputError
from mendloop.events.log.lines import read
from mendloop.events.model.facts import HumanActed
from mendloop.workers.system.layout import Layout

router = new_router()
_parsing_slots = asyncio.Semaphore(2)
_ANY_BYTES = {"required": True, "content": {"application/octet-stream": {}}}


@router.post("/api/commands")
async def give_command(follower: LogFollower, body: Command) -> object:
    """Give a person's command, as the CLI does, and wait until it is in the log. Returns its `seq`.

    A command that cannot apply gets 409.
    """
    layout, state = follower.layout, await follower.state()
    bug, seq = body.target(state), state.seq
    if not bug and body.action == "dismiss":
        raise RefusedError("dismiss needs a bug")
    message = await run_in_threadpool(body.to_message, layout.root, bug, "person")
    if (taken := await _give(layout, message, seq)).refused:
        raise RefusedError(taken.refused)
    return {"seq": taken.seq}


@router.post("/api/bugs/{bug}/commit")
async def commit_fix(follower: LogFollower, bug: str) -> object:
    """Commit a bug's fix alone, as `mendloop commit` does. Returns the `commit`, or 409 if there is none to make."""
    from mendloop.daemon.api import patches  # brings the parts that write in a tree

    layout, state = follower.layout, await follower.state()
    fixed, seq = deepcopy(patches.patched_by(state, known_bug(state, bug))), state.seq
    try:
        made = await run_in_threadpool(patches.commit_fix, layout.root, fixed, None)
    except InputError as error:
        raise RefusedError(str(error)) from None
    await _give(layout, inbox.Message(command=HumanActed(action="commit", bug=fixed.id, text=made)), seq)
    return {"commit": made}


async def _give(layout: Layout, message: inbox.Message, seq: int) -> HumanActed:
    """Post the message and wait for its event. A Client would replay the whole log, and hold a thread meanwhile."""
    position, deadline = position_after(layout.log, seq), time.monotonic() + ANSWER_SECONDS
    name = await run_in_threadpool(inbox.post, layout, message)
    while time.monotonic() < deadline:
        async for event in paced(read(layout.log, position)):
            if isinstance(event, HumanActed) and event.id == name:
                return event
        await asyncio.sleep(POLL_SECONDS)
    inbox.withdraw(layout, name)
    raise HTTPException(503, f"the controller did not take the command in {ANSWER_SECONDS} s")


@router.post("/api/runs", status_code=202, openapi_extra={"requestBody": _ANY_BYTES})
async def upload_report(follower: LogFollower, request: Request) -> object:
    """Take a report, sent as the body, into a watched folder. Returns its `path`, `run_id`, `format` and counts.

    The body is one report of up to 32 MiB, or a log that holds a stack trace. It goes into a new `upload-…` folder,
    which stays until you delete it. A run's process.log and http-trace.ndjson cannot be sent with it.
    """
    body = await read_body(request, MAX_UPLOAD_BYTES)
    async with _parsing_slots:
        return await run_in_threadpool(report_requests.send, follower.layout, "store_report", body)


@router.post("/api/triage")
async def triage_run(follower: LogFollower, body: report_requests.TriageAsked) -> object:
    """Triage a run now and write its triage.json. Returns the line of `mendloop triage --json`. Opens no bug."""
    async with _parsing_slots:
        return await run_in_threadpool(
            report_requests.send, follower.layout, "triage_run", body.model_dump_json().encode()
        )
