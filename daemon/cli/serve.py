"""`up`, and `daemon` for a Procfile that runs the parts one by one."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.daemon.cli.common import ProjectOption
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout

if TYPE_CHECKING:
    from mendloop.daemon.loop.engine import Workers

commands = typer.Typer()
LOCK_WAIT_SECONDS = 2  # a person's command may be the writer for a moment
MAX_WAITING_SHOWN = 5


@commands.command()
def up(
    dev_server: Annotated[list[str] | None, typer.Argument(metavar="-- DEV SERVER COMMAND")] = None,
    project: ProjectOption = None,
) -> None:
    """Watch saves, test reports and the dev server's crashes until Ctrl-C, with Redis, the workers and the page.

    The dev server's command goes through the shell if it is given as one quoted word.

    Example: `mendloop up -- npm run dev`
    """
    _serve(project, "own", dev_server or ())


@commands.command()
def daemon(project: ProjectOption = None) -> None:
    """Run the watcher, the controller and the page alone. Jobs wait for `broker` and `worker`.

    Example: `mendloop daemon`
    """
    _serve(project, "elsewhere", ())


def _serve(project: Path | None, workers: "Workers", dev_server: Sequence[str]) -> None:
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.loop.engine import Engine
    from mendloop.daemon.loop.journal import Journal
    from mendloop.daemon.loop.signals import exit_on_signals
    from mendloop.daemon.present.line import Line
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.next_steps import next_commands
    from mendloop.daemon.present.terminal import out
    from mendloop.daemon.web import host
    from mendloop.events.status import waiting_bugs

    layout = Layout(find_root(project))
    narrator = Narrator(out, layout)
    config = load_config(layout.root)
    exit_on_signals(0)
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not (journal := Journal.open(layout)):
        if time.monotonic() > deadline:
            raise InputError(
                f"mendloop is already running in this project, as process {layout.writer_lock.read_text()}"
            )
        time.sleep(0.05)
    with Engine(journal, narrator, os.environ, workers=workers, attended=True) as engine:
        if dev_server:
            engine.supervisor.start_dev_server(dev_server, engine.crashes.dev_server.feed)
        engine.controller.commit()
        if config.web.enabled:
            narrator.say(host.start(layout, config.web))
        narrator.say(Line("good", "ready", f"watching {', '.join(config.watch)}; jobs run on {engine.delivery.name}"))
        for bug in waiting_bugs(journal.state)[:MAX_WAITING_SHOWN]:
            narrator.say(Line("ask", bug.id, f"still needs you: {'  |  '.join(next_commands(bug))}"))
        if not config.policy().all_commands():
            narrator.say(Line("quiet", "next", "mendloop init  (with no check command, it watches and triages only)"))
        elif config.on_save and not journal.state.live:
            narrator.say(Line("quiet", "next", "save a file, and the tests that it affects run in a copy"))
        elif not journal.state.live and config.watch:
            folder = "test-results" if "test-results" in config.watch else config.watch[0]
            narrator.say(Line("quiet", "next", f"run your tests with a report in {folder}/  |  mendloop run"))
        engine.run()
