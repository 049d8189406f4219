"""`worker` and `broker`: the queue's parts, for a Procfile or another host."""

import os
import signal
from typing import Annotated

import typer

from mendloop.daemon.cli.common import ProjectOption
from mendloop.events.base import InputError

commands = typer.Typer()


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
