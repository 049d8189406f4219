"""`worker` and `broker`: the queue's parts, for a Procfile or another host."""

import os
import re
import signal
from typing import Annotated

import typer

from mendloop.daemon.cli.common import ProjectOption
from mendloop.events.base import InputError

commands = typer.Typer()


@commands.command()
def worker(
    only_triage: Annotated[bool, typer.Option("--only-triage", help="Take no check, repair or landing.")] = False,
    name: Annotated[
        str | None,
        typer.Option("--for", metavar="NAME", help="Run tests for the project with this workspace.remote.name."),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", hidden=True)] = False,
    project: ProjectOption = None,
) -> None:
    """Run one RQ worker. On another host it runs tests with `--for`, or reads and triages with `--project` on a mount.

    Example: `MENDLOOP_REDIS_URL=redis://queue:6379 mendloop worker --for shop`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.queue import broker as redis
    from mendloop.daemon.queue.worker import work

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if name is not None:
        if project or only_triage:
            raise InputError(
                "--for is for a host without the project, so it goes with neither --project nor --only-triage"
            )
        _work_for(name)
        return
    root = find_root(project)
    url = os.environ.get("MENDLOOP_REDIS_URL") or load_config(root).queue.url
    if not url and not redis.server_program():
        _stand_by(redis.NO_SERVER)
    url = url or redis.private_url(root)
    if not quiet:
        print(f"Taking jobs from {redis.describe(url)}.", flush=True)
    work(root, url, only_triage=only_triage)


def _work_for(name: str) -> None:
    from mendloop.daemon.present.terminal import say
    from mendloop.daemon.queue.broker import describe
    from mendloop.daemon.queue.worker import work_for
    from mendloop.workers.remote.settings import NAME_PATTERN

    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"--for {name[:80]!r}: a project's name is up to 64 letters, digits, - and _")
    if not (url := os.environ.get("MENDLOOP_REDIS_URL", "").strip()):
        raise InputError("--for needs MENDLOOP_REDIS_URL, the Redis that the project's daemon uses")
    say(f"Taking jobs for {name} from {describe(url)}. Whoever can write there can run code here.")
    work_for(name, url, say)


@commands.command()
def broker(project: ProjectOption = None) -> None:
    """Run the project's private Redis, on a unix socket.

    Example: `mendloop broker`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.loop.signals import exit_on_signals, sleep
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
                    sleep(1)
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
