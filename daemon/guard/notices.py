"""Getting a notice into the log, whether or not a daemon is writing it."""

import time
from contextlib import closing

from mendloop.daemon.api import inbox
from mendloop.daemon.config import load_config
from mendloop.daemon.loop.journal import Journal
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.judgement import AgentSeen, ChangeJudged, Notice
from mendloop.workers.system.layout import Layout

WAIT_SECONDS = 15
_POLL_SECONDS = 0.005


def record(layout: Layout, notice: ChangeJudged | AgentSeen) -> bool:
    """False if the writer has not taken it yet. It then stays in the inbox, and is not lost."""
    name, deadline = inbox.post(layout, inbox.Message(command=notice)), time.monotonic() + WAIT_SECONDS
    while inbox.is_waiting(layout, name):
        if journal := Journal.open(layout):
            with closing(journal):
                _take_notices(journal)
        elif time.monotonic() > deadline:
            return False
        else:
            time.sleep(_POLL_SECONDS)
    return True


def _take_notices(journal: Journal) -> None:
    """No engine is started. The rules are first told that nobody is there to call an agent."""
    config = load_config(journal.layout.root)
    if journal.state.run:
        journal.record(HumanActed(action="end_run"))
    journal.configure(config, attended=False)
    taken = []
    for path, message in inbox.messages(journal.layout):
        if not isinstance(message.command, Notice):
            continue
        if message.command.id not in journal.state.commands:
            journal.record(message.command)
        taken.append(path)
    journal.commit()
    for path in taken:
        path.unlink(missing_ok=True)
