"""`replay`: state from a log alone, and its audit."""

from pathlib import Path
from typing import Annotated

import typer

from mendloop.daemon.cli.common import JsonOption, ProjectOption, print_json
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout

commands = typer.Typer()


@commands.command()
def replay(
    log: Annotated[Path | None, typer.Argument(metavar="LOG", help="Default: the project's own.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the chain, and derive every decision again.")] = False,
    at: Annotated[int | None, typer.Option(metavar="SEQ", min=0, help="Stop after this event.")] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="List where this config would have decided otherwise.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the audit as one web page.")] = None,
    patches: Annotated[bool, typer.Option("--patches", help="With --html: put the patches in it too.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Rebuild the state from a log alone. No job is run. With --verify, exit 1 names the first bad seq.

    `--policy` takes the keys that its file sets, and keeps the recorded values for the rest.

    Example: `mendloop replay --verify`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.present.views import print_status
    from mendloop.events.log.replay import Replay

    path = log or Layout(find_root(project)).log
    if not path.is_file():
        raise InputError(f"there is no log at {path}")
    if patches and not html:
        raise InputError("--patches goes with --html FILE")
    if policy:
        _compare(path, policy, at, as_json)
    elif verify:
        _verify(path, at, as_json)
    else:
        found = Replay().catch_up(path, at)
        state = found.state
        if at is not None and state.seq < at:
            raise InputError(f"--at {at}: the log ends at seq {state.seq}")
        if as_json:
            print_json(found.summary())
        else:
            print_status(state)
    if html:
        _export(path, html, at, with_patches=patches)


def _export(path: Path, html: Path, at: int | None, *, with_patches: bool) -> None:
    from mendloop.daemon.present.terminal import err, say
    from mendloop.daemon.web.page import export
    from mendloop.workers.system.blobs import Blobs

    if html.suffix.lower() not in (".html", ".htm"):  # a slip of the arguments must not overwrite a log
        raise InputError(f"--html {html}: the name must end in .html")
    blobs = Layout(path.resolve().parent.parent).blobs if with_patches else None
    if blobs and not blobs.is_dir():
        raise InputError(f"--patches: they are kept in {blobs}, which does not exist")
    html.write_text(export(path, at, Blobs(blobs) if blobs else None), "utf-8")
    say(f"Wrote the audit to {html}." + ("" if blobs else " It holds no patch; --patches adds them."), console=err)


def _verify(path: Path, at: int | None, as_json: bool) -> None:
    from mendloop.daemon.present.terminal import err, out, say
    from mendloop.events.log.audit import verify
    from mendloop.events.log.lines import DamagedLogError

    console = err if as_json else out
    try:
        audit = verify(path, at)
    except DamagedLogError as error:
        say(("✗ ", "red"), str(error), console=console)
        if as_json:
            print_json({"verified": False, "seq": error.seq, "error": str(error)})
        raise typer.Exit(1) from None
    position = audit.replay.position
    text = (
        f"verified: the chain of {position.seq:,} events holds, and {audit.derived:,} decisions follow from the rules"
    )
    say(("✓ ", "green"), text, console=console)
    if at is None and audit.owed:
        say(f"  the log ends before a {audit.owed.type}, which the next start will record", console=console)
    if at is None and path.stat().st_size > position.offset:
        say("  it ends in half a line, which is not an event and which the next start sets aside", console=console)
    if as_json:
        print_json(audit.replay.summary() | {"verified": True})


def _compare(path: Path, policy: Path, at: int | None, as_json: bool) -> None:
    from mendloop.daemon.config import read_config
    from mendloop.daemon.present.terminal import say
    from mendloop.daemon.present.wording import describe
    from mendloop.events.log.audit import ENVELOPE_FIELDS, compare
    from mendloop.events.model.envelope import Decision

    def words(decision: Decision | None) -> str:
        return f"{' '.join(describe(decision)[1:])} [{decision.rule}]" if decision else "nothing"

    differences = list(compare(path, read_config(policy).stated_policy(), at))
    if as_json:
        rows = [
            {
                "seq": found.seq,
                "recorded": found.recorded.model_dump(mode="json") if found.recorded else None,
                "instead": found.instead.model_dump(mode="json", exclude=ENVELOPE_FIELDS) if found.instead else None,
            }
            for found in differences
        ]
        print_json({"differences": rows})
        return
    for found in differences:
        say((f"#{found.seq}", "bold"), f"\n  decided: {words(found.recorded)}\n  instead: {words(found.instead)}")
    say(
        f"{policy.name} would have decided otherwise at {len(differences)} points." if differences else "No difference."
    )
