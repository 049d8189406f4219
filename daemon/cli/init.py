"""`mendloop init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mendloop.events.base import InputError

if TYPE_CHECKING:
    from mendloop.daemon.setup.proposal import Proposal

commands = typer.Typer()


@commands.command()
def init(
    project: Annotated[Path, typer.Option(metavar="DIR", help="The project. Default: this folder.")] = Path(),
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the first one found on PATH.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model, as the agent spells it.")] = None,
    preview: Annotated[bool, typer.Option("--print", help="Print the config, and write nothing.")] = False,
) -> None:
    """Write a mendloop.toml that fits this project's test runner and your coding agent. Never overwrites.

    Example: `mendloop init --agent codex`
    """
    from pydantic import ValidationError

    from mendloop.daemon.config import find_root
    from mendloop.daemon.present.terminal import say
    from mendloop.daemon.setup.proposal import propose
    from mendloop.workers.agents.settings import AGENT_NAMES, AgentSettings
    from mendloop.workers.system.layout import CONFIG_NAME

    root = find_root(project)
    try:
        if agent not in AGENT_NAMES:
            AgentSettings(agent=agent)  # for its message, which suggests the nearest name
    except ValidationError as error:
        raise InputError(f"--agent: {error.errors()[0]['ctx']['error']}") from None
    proposal = propose(root, agent=agent, model=model)
    if preview:
        print(proposal.toml(), end="")
        return
    try:
        with (root / CONFIG_NAME).open("x", encoding="utf-8") as file:
            file.write(proposal.toml())
    except FileExistsError:
        say(f"{CONFIG_NAME} exists, and is left as it is. `mendloop init --print` shows what would be written.")
        raise typer.Exit(1) from None
    say((f"Wrote {CONFIG_NAME}", "bold green"), ", with automatic repair off.\n")
    _summarise(proposal)
    _advise(proposal)


def _summarise(proposal: "Proposal") -> None:
    from mendloop.daemon.present.terminal import say

    runners = ", ".join(dict.fromkeys(check.name for check in proposal.checks))
    agent = proposal.agents[0] if proposal.agents else "none on PATH: set `agent` or `command`"
    if others := proposal.agents[1:]:
        agent += f" (also found: {', '.join(others)})"
    rows = {
        "tests": runners or "no runner recognised: set `check`",
        "design": ", ".join(proposal.design) or "no documents, which is fine",
        "agent": agent,
    }
    for subject, found in rows.items():
        say((f"  {subject:<8}", "bold"), found)


def _advise(proposal: "Proposal") -> None:
    from mendloop.daemon.present.terminal import say
    from mendloop.workers.agents.description import describe

    if proposal.needs_command:
        say("\nThe generic agent runs a command of yours. Under [repair], uncomment `agent` and set `prompt_command`.")
    elif proposal.agents:
        name = proposal.agents[0]
        if describe(name).has_login:
            say(f"\n{name} will use its own login. To use a key instead, let it through under [repair]:")
        else:
            say(f"\n{name} needs a model and its provider's key. Under [repair], set `model` and let the key through:")
        say((f'  pass_env = ["{proposal.key}"]', "cyan"))
    if own_runs := [check.own_run for check in proposal.checks if check.own_run]:
        say("\n`mendloop up` notices your own test runs when they leave a report in a watched folder:")
        for command in own_runs:
            say((f"  {command}", "cyan"))
    say("\nNext:")
    say(("  mendloop doctor                     ", "cyan"), "try the set-up")
    say(("  mendloop run --mode repair-bridge   ", "cyan"), "run the tests, and repair what fails")
