"""What the command line, HTTP and MCP can ask. Nothing here writes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mendloop.daemon.config import load_config
from mendloop.daemon.loop.journal import load
from mendloop.events import status
from mendloop.events.base import InputError
from mendloop.events.commands import find_bug
from mendloop.events.log.replay import Replay
from mendloop.events.model.bug import Bug
from mendloop.events.model.cause import Cause
from mendloop.events.model.state import State
from mendloop.events.rules.causes import no_search_because
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import is_locked


class UnknownBugError(InputError):
    pass


def known_bug(state: State, name: str) -> Bug:
    try:
        return find_bug(state, name)
    except InputError as error:
        raise UnknownBugError(str(error)) from None


def is_running(layout: Layout) -> bool:
    return is_locked(layout.writer_lock)


def current(layout: Layout) -> Replay:
    """The project as it stands. The log alone may lack a config, or not know that a green tree has been edited."""
    replay = load(layout)
    state = replay.state
    # A running daemon keeps its last good config.
    if not (state.seq and is_running(layout)):
        config = load_config(layout.root)
        state.configured = state.configured if state.seq else config.policy()
    if state.is_green and not replay.v1_state and tree_differs_from(layout, state.tree.content):
        replay.state = without_green(state)
    return replay


def tree_differs_from(layout: Layout, snapshot: str) -> bool:
    """Look at the person's files now, since the log may not yet know of their latest edit."""
    from mendloop.workers.tree.snapshots import Tree

    return Tree.as_last_seen(layout.root).differs_from(snapshot)


def without_green(state: State) -> State:
    """A copy of the state in which the tree's content is unknown, so that the last phase is not completed."""
    return replace(state, tree=state.tree.model_copy(update={"content": ""}))


def bug_in_full(layout: Layout, state: State, bug: Bug) -> dict[str, Any]:
    from mendloop.daemon.api.details import bug_details

    return bug_details(bug, Blobs(layout.blobs)) | status.bug_status(state, bug)


def evidence_reader(layout: Layout, bug: Bug) -> Callable[[], dict[str, Any]]:
    """Reading files is slow, so it is left to a function that may run in a thread while the state moves on."""
    from mendloop.daemon.api.excerpts import excerpt, failures

    assessment, failure, tests = bug.diagnosis.assessment, bug.failure, set(bug.tests)
    citations, digests = (assessment.verdict.evidence, assessment.cited) if assessment else ((), {})
    return lambda: {
        "citations": [excerpt(layout.root, citation, digests, failure.source) for citation in citations],
        "failures": failures(layout, failure.blob, tests),
    }


def cause_of(state: State, bug: Bug) -> Cause:
    obstacle = no_search_because(state, bug) or "the search gave no result"
    return bug.search.cause or Cause(kind="unknown", why=f"No cause is known, as {obstacle}.", tests=())
