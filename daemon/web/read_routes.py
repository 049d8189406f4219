"""Routes that only read."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse

from mendloop.daemon.api.queries import bug_in_full, evidence_reader, known_bug
from mendloop.daemon.web import cases, page
from mendloop.daemon.web.follower import paced
from mendloop.daemon.web.history import entry, every_explanation, recorded
from mendloop.daemon.web.log_positions import events_after
from mendloop.daemon.web.overview import overview
from mendloop.daemon.web.routing import PUBLIC_PATH, LogFollower, new_router
from mendloop.daemon.web.search import has_words, matching_bugs
from mendloop.events.log.lines import AnyEvent
from mendloop.events.log.story import story
from mendloop.events.model.bug import Bug, BugState
from mendloop.events.model.verdict import Category
from mendloop.events.status import summary

router = new_router()
public_router = new_router(needs_token=False)


class BugFilter(BaseModel):
    state: BugState | None = None
    category: Category | None = None
    q: str = Field(default="", description="Words that must all be in its id, messages, cause, reason or tests")
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=50, ge=1, le=1_000)

    def admits(self, bug: Bug) -> bool:
        verdict = bug.verdict
        return self.state in (None, bug.state) and self.category in (None, verdict and verdict.category)


class After(BaseModel):
    after: int = Field(default=0, ge=0, description="A seq")


class Stretch(After):
    limit: int = Field(default=100, ge=1, le=1_000)
    bug: str | None = Field(default=None, description="Only the events about this bug")
    q: str = Field(default="", description="Only the events that have all these words")


@router.get("/", response_class=HTMLResponse)
async def get_page() -> object:
    """The page."""
    return HTMLResponse(page.document("app.js"))


@public_router.get(PUBLIC_PATH)
async def get_health() -> object:
    """Whether the daemon is running. It needs no token, and so says nothing else."""
    return {"ok": True}


@router.get("/api/openapi.json")
async def get_openapi(request: Request) -> object:
    """This description."""
    return request.app.openapi()


@router.get("/api/state")
async def get_state(follower: LogFollower) -> object:
    """The object that `mendloop status --json` prints."""
    return summary(await follower.as_it_stands())


@router.get("/api/overview")
async def get_overview(follower: LogFollower) -> object:
    """The status, phases, counts of bugs, first waiting bugs, budget, latest runs and flakiest tests."""
    return overview(follower, await follower.as_it_stands())


@router.get("/api/bugs")
async def list_bugs(follower: LogFollower, query: Annotated[BugFilter, Query()]) -> object:
    """The `bugs` that match, newest first, and their `total`."""
    every = list(reversed((await follower.state()).bugs.values()))
    found = [bug async for bug in paced(every) if query.admits(bug)]
    if query.q:
        found = await run_in_threadpool(matching_bugs, found, query.q, follower.layout)
    return {"total": len(found), "bugs": [cases.row(bug) for bug in found[query.offset :][: query.limit]]}


@router.get("/api/bugs/{bug}")
async def get_bug(follower: LogFollower, bug: str) -> object:
    """The object that `mendloop show --json` prints, with its evidence.

    `case` has its question and the patch at stake, `allowed` the commands that apply now, `citations` each quote in
    its surrounding lines, and `failures` the first few as they were reported.
    """
    layout, state = follower.layout, await follower.state()
    found = known_bug(state, bug)
    shown = bug_in_full(layout, state, found)
    shown |= {"case": cases.case(layout, state, found), "allowed": cases.allowed(state, found)}
    return shown | await run_in_threadpool(evidence_reader(layout, found))


@router.get("/api/bugs/{bug}/why")
async def get_story(follower: LogFollower, bug: str) -> object:
    """The events that `mendloop why` prints, as `entries` of a timeline."""
    events = await run_in_threadpool(story, follower.layout.log, known_bug(await follower.state(), bug).id)
    return {"entries": [entry(event) async for event in paced(events)]}


@router.get("/api/log")
async def get_log(follower: LogFollower, query: Annotated[Stretch, Query()]) -> object:
    """A stretch of the log as `entries`, each in words and with its recorded `event`."""
    log, state = follower.layout.log, await follower.state()
    after, bug = min(query.after, state.seq), known_bug(state, query.bug).id if query.bug else None
    events: Iterator[AnyEvent]
    if bug:
        seqs = (await follower.history()).seqs_by_bug[bug]
        events = (next(events_after(log, seq - 1)) for seq in seqs if seq > after)
    else:
        events = events_after(log, after)
    entries = []
    async for event in paced(events):
        shown = entry(event, bug)
        if has_words(f"{shown['subject']} {shown['text']} {shown['rule'] or ''} {event.type}", query.q):
            entries.append(shown | {"event": recorded(event)})
        if len(entries) == query.limit:
            break
    return {"entries": entries}


@router.get("/api/history")
async def get_history(follower: LogFollower, query: Annotated[After, Query()]) -> object:
    """Each change of a bug, the phases or the pending jobs, with its seq. The audit's slider adds them up."""
    return (await follower.history()).after(query.after)


@router.get("/api/rules")
async def get_rules() -> object:
    """What each rule stands for, by name, in order of precedence."""
    return every_explanation()
