"""`run`: drive the phases as far as they go."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.daemon.cli.common import INTERRUPTED, JsonOption, ProjectOption, print_json
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import try_lock

if TYPE_CHECKING:
    from mendloop.daemon.api.client import Client
    from mendloop.daemon.api.inbox import Message
    from mendloop.events.model.bug import Bug
    from mendloop.events.model.state import State

commands = typer.Typer()
AWAITS_AGENT = ("your_change", "approval", "unverifiable", "agent_unavailable", "budget")


class ModeName(StrEnum):
    RUN_UNTIL_BLOCKED = "run-until-blocked"
    REPAIR_LOOP = "repair-loop"
    REPAIR_BRIDGE = "repair-bridge"


class LandName(StrEnum):
    AUTO = "auto"
    ASK = "ask"


@commands.command()
def run(
    mode: Annotated[
        ModeName | None,
        typer.Option(
            help="Stop at the first failure; also print the repair request; or call the agent. "
            "Default: repair.mode, else repair-bridge if repair.auto is on, else run-until-blocked."
        ),
    ] = None,
    land: Annotated[
        LandName | None, typer.Option(help="Land a proven patch, or have it wait for `accept`. Default: repair.land.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Leave alone the tests that fail at the merge base with REF.")
    ] = None,
    patches: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where proven patches that wait are written. Default: .mendloop/patches."),
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append a Markdown summary of verdicts and patches.")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Drive the phases until no bug can progress. Exits 0 if they are completed, and 1 if blocked.

    It takes the reports that have arrived, checks the active phase and goes on from there. It uses a running daemon's
    workers, or starts its own.

    A patch that lands on a CI runner turns the job green and leaves the commit broken. There, judge with
    `mendloop gate --base REF`, or use `--land ask`, which stays red and writes each proven patch to a file.

    Example: `mendloop run --mode repair-bridge --land ask --base origin/main --summary "$GITHUB_STEP_SUMMARY"`
    """
    from mendloop.daemon.api.client import Client
    from mendloop.daemon.api.inbox import Message
    from mendloop.daemon.api.patches import save_proven
    from mendloop.daemon.config import ENVIRONMENT, find_root, load_config
    from mendloop.daemon.loop.orders import brief_for
    from mendloop.daemon.loop.signals import exit_on_signals
    from mendloop.daemon.present.markdown import run_summary
    from mendloop.daemon.present.narrator import Narrator
    from mendloop.daemon.present.terminal import err, out, say
    from mendloop.daemon.present.views import print_status
    from mendloop.events import status
    from mendloop.events.model.facts import HumanActed
    from mendloop.events.phrases import listing
    from mendloop.workers.repair.prompt import repair_request
    from mendloop.workers.system.blobs import Blobs

    layout = Layout(find_root(project))
    config = load_config(layout.root)
    # These hold for this run only, so they travel with the command and not in the engine's environment.
    overrides = {name: os.environ[name] for name in ENVIRONMENT if name in os.environ and name.startswith("MONITORING")}
    lasting = {name: value for name, value in os.environ.items() if name not in overrides}
    layout.prepare()
    exit_on_signals(INTERRUPTED)
    if not (lock := try_lock(layout.run_lock)):
        raise InputError("another `mendloop run` is at work in this project")
    already_failing = () if base is None else _failing_at(layout, base)
    message = Message.model_validate(
        {"command": HumanActed(action="run"), "mode": mode, "land": land, "environment": overrides}
    ).model_copy(update={"already_failing": already_failing})
    with lock, Client(layout, Narrator(err if as_json else out, layout, hints=False), "own", lasting) as client:
        began = client.state.seq
        state = _drive(client, message)

    bug = _next_for_the_agent(state, already_failing) if (mode or config.policy().mode) == "repair-loop" else None
    request = repair_request(layout, brief_for(bug, state, config)) if bug else None
    files = save_proven(layout.root, state, patches)
    if summary:
        text = run_summary(state, Blobs(layout.blobs), since=began, patches=files, already_failing=already_failing)
        with summary.open("a", encoding="utf-8") as file:
            file.write(text)
    if as_json:
        results = {
            "repair_request": request.model_dump(mode="json") if request else None,
            "patches": {name: str(file) for name, file in files.items()},
            "already_failing": already_failing,
        }
        print_json(status.summary(state) | results)
    else:
        say(f"\nThe repair request would be:\n{request.model_dump_json(indent=2)}\n" if request else "")
        for name, patch in files.items():
            say(f"The proven patch for {name} is in {patch}")
        if already_failing:
            say(f"Left alone, as they fail at {base} too: {listing(already_failing)}")
        print_status(state)
    raise typer.Exit(0 if status.overall(state) == "completed" else 1)


def _next_for_the_agent(state: "State", already_failing: tuple[str, ...]) -> "Bug | None":
    """The bug whose request `--mode repair-loop` prints."""
    from mendloop.events.status import waiting_bugs

    left_alone = set(already_failing)
    for bug in waiting_bugs(state):
        if bug.reason in AWAITS_AGENT and not left_alone.issuperset(bug.tests):
            return bug
    return None


def _failing_at(layout: Layout, base: str) -> tuple[str, ...]:
    from mendloop.daemon.guard.gate import judge

    judgement = judge(layout.root, base=base)
    if judgement.not_judged and not judgement.is_refused:
        raise InputError(f"--base {base!r}: what the branch broke is not known. {' '.join(judgement.not_judged)}")
    return judgement.already_failing


def _drive(client: "Client", message: "Message") -> "State":
    from mendloop.daemon.api.inbox import Message
    from mendloop.events.model.facts import HumanActed
    from mendloop.events.status import is_at_rest

    def finished(state: "State") -> bool:
        watcher = client.engine.watcher if client.engine else None
        return not state.run or (is_at_rest(state) and not (watcher and watcher.busy))

    # A daemon that dies meanwhile takes the run's overrides with it, so the run begins again.
    client.give(message)
    while not client.wait(finished).run:
        if again := try_lock(client.layout.run_lock):  # someone may have deleted the file that we hold
            client.enter_context(again)
        client.give(message)
    client.give(Message(command=HumanActed(action="end_run")))
    return client.state
