"""`bundle`: one bug in one file, and its verification."""

from pathlib import Path
from typing import Annotated

import typer

from mendloop.daemon.cli.common import ProjectOption
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout

commands = typer.Typer()


@commands.command()
def bundle(
    bug: Annotated[str | None, typer.Argument(metavar="BUG", help="A bug's id, such as B1.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: mendloop-BUG.zip.")
    ] = None,
    verify: Annotated[Path | None, typer.Option(metavar="FILE", help="Check a bundle. Needs no project.")] = None,
    unmasked_log: Annotated[
        bool, typer.Option("--unmasked-log", help="Go on if the log itself seems to hold a secret.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Put a bug's events, evidence and patches in one file, with the log up to its last event.

    That log also shows other bugs' tests and verdicts, your answers and your check commands. Secrets in the other files
    are masked, and no snapshot is included. `--verify` exits 1 and names what was changed, if anything was.

    Example: `mendloop bundle B1 -o B1.zip`
    """
    if bug and not verify:
        _pack(bug, output, unmasked_log, project)
    elif verify and not (bug or output):
        _verify(verify)
    else:
        raise InputError("give either a bug, or --verify FILE")


def _pack(name: str, output: Path | None, unmasked_log: bool, project: Path | None) -> None:
    import shlex

    from mendloop.daemon.api.bundle import pack
    from mendloop.daemon.config import find_root
    from mendloop.daemon.loop.journal import load
    from mendloop.daemon.present.terminal import say
    from mendloop.events.commands import find_bug

    layout = Layout(find_root(project))
    bug = find_bug(load(layout).state, name).id
    target = output or Path(f"mendloop-{bug}.zip")
    if target.exists() and (target.suffix != ".zip" or not target.is_file()):
        raise InputError(f"{target} exists, and only a .zip file is ever replaced")
    manifest = pack(layout, bug, target, unmasked_log=unmasked_log)
    say(f"Wrote {target}. It also holds what the log says of other bugs until {bug}'s last event.")
    say(f"  {len(manifest.masked)} files had secrets masked, and {len(manifest.pruned)} had been pruned")
    say(f"  fingerprint {manifest.fingerprint}")
    say(("next: ", "dim"), shlex.join(["mendloop", "bundle", "--verify", str(target)]))


def _verify(file: Path) -> None:
    from mendloop.daemon.api.bundle import TamperedError, verify
    from mendloop.daemon.present.terminal import say

    try:
        found = verify(file)
    except TamperedError as error:
        say(("✗ ", "red"), str(error))
        raise typer.Exit(1) from None
    manifest, audit = found.manifest, found.audit
    say(
        ("✓ ", "green"),
        f"verified {manifest.bug}: the chain of {audit.replay.position.seq:,} events holds, "
        f"{audit.derived:,} decisions follow from the rules, and {found.files} files match their digests",
    )
    for name in manifest.masked:
        say(f"  the log cannot vouch for {name}, in which a secret was masked")
    for name in manifest.pruned:
        say(f"  {name} had been pruned")
    say(f"  fingerprint {manifest.fingerprint}; compare it with the sender's")
