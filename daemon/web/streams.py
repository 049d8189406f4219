"""Server-sent events. Each client reads the log at its own pace, so a slow one holds up nobody."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import Query
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import StreamingResponse

from mendloop.daemon.api.job_output import LiveOutput
from mendloop.daemon.web.follower import Follower, paced
from mendloop.daemon.web.history import recorded
from mendloop.daemon.web.log_positions import position_after
from mendloop.daemon.web.overview import jobs, overview
from mendloop.daemon.web.routing import LogFollower, new_router
from mendloop.events.base import InputError
from mendloop.events.log.lines import DamagedLogError, read

POLL_SECONDS = 0.2
PULSE_SECONDS = 10
REFRESH_SECONDS = 60  # budgets are renewed by time alone
MAX_OUTPUT_CHARACTERS = 20_000

router = new_router()


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Start(BaseModel):
    after: int | None = Field(default=None, ge=0, description="A seq. Default: only new events. Last-Event-ID wins")


def _message(name: str, data: object, seq: int | None = None) -> bytes:
    id_line = b"id: %d\n" % seq if seq else b""
    return id_line + b"event: %s\ndata: %s\n\n" % (name.encode(), orjson.dumps(data))


def _stream(messages: AsyncIterator[bytes]) -> StreamingResponse:
    async def until_trouble() -> AsyncIterator[bytes]:
        with suppress(OSError, DamagedLogError):  # the client connects again, and then gets the cause or goes on
            async for message in messages:
                yield message

    return EventStream(until_trouble())


@router.get("/api/events", response_class=EventStream)
async def stream_events(request: Request, follower: LogFollower, query: Annotated[Start, Query()]) -> object:
    """The log as it grows, resuming from `Last-Event-ID`.

    A message is named for its event's type, and its id is the seq. Before each `bug_escalated` comes a
    `human_intervention_needed` with `bug`, `reason`, `l3_question` and `seq`.
    """
    log, latest = follower.layout.log, (await follower.state()).seq
    after = request.headers.get("last-event-id") or str(latest if query.after is None else query.after)
    if not (after.isdecimal() and len(after) < 20 and int(after) <= latest):
        raise InputError(f"cannot resume after {after!r}: the log ends at seq {latest}")

    async def messages() -> AsyncIterator[bytes]:
        position, pulse_at = position_after(log, int(after)), time.monotonic() + PULSE_SECONDS
        yield b"retry: 1000\nid: %d\n\n" % position.seq
        while True:
            async for event in paced(read(log, position)):
                # This one has no id and comes first, so a client that is cut off between the two cannot miss it.
                if event.type == "bug_escalated":
                    asked = {"bug": event.bug, "reason": event.reason, "l3_question": event.question, "seq": event.seq}
                    yield _message("human_intervention_needed", asked)
                yield _message(event.type, recorded(event), event.seq)
            if time.monotonic() > pulse_at:
                pulse_at = time.monotonic() + PULSE_SECONDS
                yield b": pulse\n\n"
            await asyncio.sleep(POLL_SECONDS)

    return _stream(messages())


@router.get("/api/live", response_class=EventStream)
async def stream_page(follower: LogFollower) -> object:
    """What the page follows: `overview` and `jobs` when they change, and the `output` of each job in a workspace."""
    await follower.state()
    return _stream(_live(follower))


async def _live(follower: Follower) -> AsyncIterator[bytes]:
    layout = follower.layout
    outputs: dict[int, LiveOutput] = {}
    # What was last sent, each with the number of its period, so that it is sent again when that has passed.
    sent_overview: object = None
    sent_jobs: object = None
    while True:
        state, now, messages = await follower.state(), time.monotonic(), []
        if sent_overview != (version := (state.seq, now // REFRESH_SECONDS)):
            sent_overview, state = version, await follower.as_it_stands()
            messages.append(_message("overview", overview(follower, state)))
        # The jobs are sent at every pulse, which is how the page tells a quiet daemon from a suspended one.
        pending, pulse = jobs(layout, state), now // PULSE_SECONDS
        if sent_jobs != (pending, pulse):
            sent_jobs = pending, pulse
            messages.append(_message("jobs", pending))
        outputs = {seq: outputs.get(seq) or LiveOutput(layout, job) for seq, job in state.leases.items()}
        for seq, output in outputs.items():
            if text := output.read():
                messages.append(_message("output", {"job": seq, "text": text[-MAX_OUTPUT_CHARACTERS:]}))
        if messages:
            yield b"".join(messages)
        await asyncio.sleep(POLL_SECONDS)
