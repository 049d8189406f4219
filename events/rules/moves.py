"""Writing down a decision about an attempt."""

from typing import Any

from mendloop.events.model.attempt import Attempt
from mendloop.events.model.decisions import AttemptMoved
from mendloop.events.model.state import State
from mendloop.events.model.transitions import Stage


def moved(state: State, attempt: Attempt, stage: Stage, why: str, **effects: Any) -> AttemptMoved:
    because = (state.news.seq, attempt.moved_at)
    return AttemptMoved(bug=attempt.request.bug, attempt=attempt.id, stage=stage, why=why, because=because, **effects)


def is_decided(state: State, attempt: Attempt) -> bool:
    """Whether something has been decided about the attempt since the latest fact."""
    return attempt.moved_at > state.news.seq
