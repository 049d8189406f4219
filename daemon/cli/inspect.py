"""Looking at the state, a bug and the log. None of these writes anything."""

import time
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.daemon.cli.common import BugArgument, JsonOption, ProjectOption, print_json
from mendloop.workers.system.layout import Layout

if TYPE_CHECKING:
    from mendloop.events.log.lines import AnyEvent
    from mendloop.events.model.state import State

commands = typer.Typer()
FollowOption = Annotated[bool, typer.Option("--follow", "-f", help="Keep printing as more arrives.")]
POLL_SECONDS = 0.1


def _open(project: Path | None) -> tuple[Layout, "State"]:
    from mendloop.daemon.config import find_root
    from mendloop.daemon.loop.journal import load

    layout = Layout(find_root(project))
    return layout, load(layout).state


@commands.command()
def status(
    every: Annotated[bool, typer.Option("--all", help="List every bug.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show the phases, the bugs, and what needs you.

    Example: `mendloop status --json`
    """
    from mendloop.daemon.api import queries
    from mendloop.daemon.config import find_root

    layout = Layout(find_root(project))
    replay = queries.current(layout)
    if as_json:
        print_json(replay.summary())
    else:
        from mendloop.daemon.present.views import print_status

        print_status(replay.state, daemon=queries.is_running(layout), every=every)


@commands.command()
def show(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Show a bug's cause, verdict and evidence, and each round's patch with why it was accepted or refused.

    Example: `mendloop show B1`
    """
    from mendloop.daemon.api.queries import bug_in_full
    from mendloop.daemon.present.terminal import say
    from mendloop.daemon.present.views import print_bug
    from mendloop.events.commands import find_bug
    from mendloop.workers.system.blobs import Blobs

    layout, state = _open(project)
    found = find_bug(state, bug)
    if as_json:
        print_json(bug_in_full(layout, state, found))
        return
    if found.same_as:
        say(f"{found.id} has the same cause as {state.leader(found).id}, and follows it.\n")
    print_bug(state.leader(found), Blobs(layout.blobs))


@commands.command()
def why(bug: BugArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Tell a bug's story: each fact, and each decision with its rule and the events behind it.

    Example: `mendloop why B1`
    """
    from mendloop.daemon.present.terminal import say
    from mendloop.events.commands import find_bug
    from mendloop.events.log.story import story
    from mendloop.events.model.envelope import Decision
    from mendloop.events.rules import explanations
    from mendloop.events.v1.rules import explanations as v1_explanations

    layout, state = _open(project)
    events = story(layout.log, find_bug(state, bug).id)
    if as_json:
        print_json([event.model_dump(mode="json") for event in events])
        return
    rules = explanations()
    v1_rules = v1_explanations()
    for event in events:
        _print_event(event)
        if isinstance(event, Decision):
            because = ", ".join(f"#{seq}" for seq in event.because)
            meaning = (v1_rules if event.v == 1 else rules).get(event.rule, "")
            say((f"{'':24}{event.rule}, because of {because}. {meaning}", "dim"))


@commands.command()
def log(
    follow: FollowOption = False,
    last: Annotated[
        int | None, typer.Option("--lines", "-n", metavar="N", min=0, help="Only the last N events so far.")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Print the events, a line each.

    Example: `mendloop log -f -n 20`
    """
    from mendloop.daemon.config import find_root
    from mendloop.events.log.lines import Position, read

    path, position = Layout(find_root(project)).log, Position()
    while True:
        events = read(path, position) if path.exists() else ()
        for event in events if last is None else deque(events, last):
            if as_json:
                print_json(event.model_dump(mode="json"))
            else:
                _print_event(event)
        if not follow:
            return
        last = None
        time.sleep(POLL_SECONDS)


def _print_event(event: "AnyEvent") -> None:
    from mendloop.daemon.present.narrator import print_line
    from mendloop.daemon.present.terminal import out
    from mendloop.daemon.present.wording import describe

    print_line(f"{f'#{event.seq}':>5} {event.at.astimezone():%H:%M:%S}", describe(event), out)


@commands.command()
def output(
    bug: Annotated[str | None, typer.Argument(metavar="BUG", help="Show its last round's output instead.")] = None,
    follow: FollowOption = False,
    project: ProjectOption = None,
) -> None:
    """Print what the agent, or the check, that is at work has printed.

    Example: `mendloop output -f`
    """
    from mendloop.daemon.api.job_output import LiveOutput
    from mendloop.daemon.present.terminal import say
    from mendloop.events.commands import find_bug
    from mendloop.workers.system.blobs import Blobs

    layout, state = _open(project)
    chosen = state.leader(find_bug(state, bug)) if bug else None
    if jobs := state.jobs_of(chosen) if chosen else list(state.leases.values()):
        live = LiveOutput(layout, jobs[0])
        while (text := live.read()) or (follow and live.is_running()):
            if text:
                say(text.removesuffix("\n"))
            if follow:
                time.sleep(POLL_SECONDS)
        return
    bugs = [chosen] if chosen else state.bugs.values()
    results = [attempt.result for candidate in bugs for attempt in candidate.attempts if attempt.result]
    last = max(results, key=lambda result: result.seq, default=None)
    say(Blobs(layout.blobs).text(last.output if last else "").rstrip() or "No agent has printed anything.")
