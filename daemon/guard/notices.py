"""Getting a notice into the log, whether or not a daemon is writing it."""

import time
from contextlib import closing

from mendloop.daemon.api import inbox
from mendloop.daemon.config import load_config
from mendloop.daemon.loop.journal import Journal
from mendloop.events.model.facts import Configured, HumanActed
from mendloop.events.model.judgement import AgentSeen, ChangeJudged, Notice
from mendloop.events.rules import RULES_VERSION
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
    state, config = journal.state, load_config(journal.layout.root)
    if state.run:
        journal.record(HumanActed(action="end_run"))
    policy, digest = config.policy(attended=False), config.digest()
    if (policy, digest, RULES_VERSION) != (state.configured, state.config_digest, state.rules_version):
        journal.record(Configured(policy=policy, rules_version=RULES_VERSION, digest=digest))
    messages = [
        (path, message) for path, message in inbox.messages(journal.layout) if isinstance(message.command, Notice)
    ]
    for _, message in messages:
        if message.command.id not in journal.state.commands:
            journal.record(message.command)
    journal.commit()
    for path, _ in messages:
        path.unlink(missing_ok=True)
