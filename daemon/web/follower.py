"""The server's own view of the log. It never touches the controller's state, and loads nothing until it is asked."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from itertools import islice
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from mendloop.daemon.api.queries import tree_differs_from, without_green
from mendloop.daemon.web.history import History
from mendloop.daemon.web.log_positions import events_after
from mendloop.events.log.lines import AnyEvent, DamagedLogError
from mendloop.events.log.replay import Replay, resume
from mendloop.events.model.state import State
from mendloop.workers.system.layout import Layout

LOADED_EVENTS = 1_000
KEPT_EVENTS = 100
WORK_SECONDS = 0.004
REST_SECONDS = 0.001
T = TypeVar("T")


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """Pause often in a long scan, so that the controller gets the interpreter's lock and other clients get a turn."""
    rest_at = time.monotonic() + WORK_SECONDS
    for item in items:
        yield item
        if time.monotonic() > rest_at:
            await asyncio.sleep(REST_SECONDS)
            rest_at = time.monotonic() + WORK_SECONDS


class Follower:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.recent: deque[AnyEvent] = deque(maxlen=KEPT_EVENTS)
        # These are kept apart, so that a flood of bugs cannot push them out.
        self.about_runs: deque[AnyEvent] = deque(maxlen=KEPT_EVENTS)
        self._replay: Replay | None = None
        self._history = History()
        self._following, self._scanning = asyncio.Lock(), asyncio.Lock()

    async def state(self) -> State:
        """The current state. It stays as it is until the caller next awaits anything."""
        log = self.layout.log
        async with self._following:
            if self._replay and self._replay.position.offset == log.stat().st_size:
                return self._replay.state
            # The writer cuts off whatever someone else has appended, and that may have been read here.
            if self._replay and not self._replay.position.is_in(log):
                self._replay, self._history = None, History()
            replay = self._replay = self._replay or await self._load()
            try:
                async for event in paced(replay.follow(log)):
                    self._keep(event)
            except DamagedLogError:
                self._replay = None
                raise
            return replay.state

    async def as_it_stands(self) -> State:
        """The same, but not green if the tree has changed since it passed."""
        state = await self.state()
        if not state.is_green:
            return state
        snapshot = state.tree.content
        has_changed = await run_in_threadpool(tree_differs_from, self.layout, snapshot)
        state = await self.state()
        return without_green(state) if has_changed and state.tree.content == snapshot else state

    async def _load(self) -> Replay:
        replay = await run_in_threadpool(resume, self.layout.log, self.layout.checkpoint)
        count = min(replay.state.seq, LOADED_EVENTS)
        latest = islice(events_after(self.layout.log, replay.state.seq - count), count)
        self.recent.clear()
        self.about_runs.clear()
        async for event in paced(latest):
            self._keep(event)
        return replay

    def _keep(self, event: AnyEvent) -> None:
        self.recent.append(event)
        if event.type in ("read_requested", "report_read", "check_finished"):
            self.about_runs.append(event)

    async def history(self) -> History:
        """The first call reads the whole log."""
        await self.state()
        async with self._scanning:
            async for _ in paced(self._history.follow(self.layout.log)):
                pass
            return self._history
