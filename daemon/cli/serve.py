"""`up`, and the same parts one by one for a Procfile."""

import os
import signal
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


@commands.command(rich_help_panel="Run")
def up(
    dev_server: Annotated[list[str] | None, typer.Argument(metavar="[-- DEV SERVER COMMAND]")] = None,
    project: ProjectOption = None,
) -> None:
    """Watch for failing reports until Ctrl-C, with Redis, the workers and the page.

    Example: `mendloop up -- npm run dev`
    """
    _serve(project, "own", dev_server or ())


@commands.command(rich_help_panel="Parts")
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
            engine.supervisor.start_dev_server(dev_server)
        engine.controller.commit()
        if config.web.enabled:
            narrator.say(host.start(layout, config.web))
        narrator.say(Line("good", "ready", f"watching {', '.join(config.watch)}; jobs run on {engine.delivery.name}"))
        for bug in waiting_bugs(journal.state)[:5]:
            narrator.say(Line("ask", bug.id, f"still needs you: {'  |  '.join(next_commands(bug))}"))
        if not config.policy().all_commands():
            narrator.say(Line("quiet", "next", "mendloop init  (with no check command, it watches and triages only)"))
        elif not journal.state.live and config.watch:
            folder = "test-results" if "test-results" in config.watch else config.watch[0]
            narrator.say(Line("quiet", "next", f"run your tests with a report in {folder}/  |  mendloop run"))
        engine.run()


@commands.command(rich_help_panel="Parts")
def worker(
    only_triage: Annotated[bool, typer.Option("--only-triage", help="Take no check, repair or landing.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", hidden=True)] = False,
    project: ProjectOption = None,
) -> None:
    """Run one RQ worker. On another host than the daemon's, it takes read and triage jobs only.

    Example: `MENDLOOP_REDIS_URL=redis://queue:6379 mendloop worker --project /mnt/shop`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.queue import broker as redis
    from mendloop.daemon.queue.worker import work

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    root = find_root(project)
    url = os.environ.get("MENDLOOP_REDIS_URL") or load_config(root).queue.url
    if not url and not redis.server_program():
        _stand_by(redis.NO_SERVER)
    url = url or redis.private_url(root)
    if not quiet:
        print(f"Taking jobs from {redis.describe(url)}.", flush=True)
    work(root, url, only_triage=only_triage)


@commands.command(rich_help_panel="Parts")
def broker(project: ProjectOption = None) -> None:
    """Run the project's private Redis, on a unix socket.

    Example: `mendloop broker`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.loop.signals import exit_on_signals, rest
    from mendloop.daemon.queue import broker as redis

    root = find_root(project)
    if url := load_config(root).queue.url:
        _stand_by(f"The queue is {redis.describe(url)}, so no private one is needed.")
    if not redis.server_program():
        _stand_by(redis.NO_SERVER)
    exit_on_signals(0)
    if not (server := redis.PrivateServer(root)).is_ours:
        raise InputError("this project's Redis is already running")
    try:
        while True:
            child = server.start()
            print(f"Redis listens on {server.url}", flush=True)
            try:
                while child.process.poll() is None:
                    rest(1)
            finally:
                child.end()
    finally:
        server.release()


def _stand_by(reason: str) -> None:
    """A process manager stops everything when one part exits, so a part with nothing to do stays."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print(reason, flush=True)
    while True:
        signal.pause()
