"""The demo: real commands on a copy of examples/bookshop, and a look at the log to see that the story happened."""

import os
import re
import select
import shlex
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

import orjson

from mendloop.daemon.loop.journal import load
from mendloop.daemon.present.terminal import err, say
from mendloop.events import status
from mendloop.events.base import InputError
from mendloop.events.model.state import State
from mendloop.workers.system.layout import CONFIG_NAME, Layout
from mendloop.workers.system.process import Child, python_module

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ANSWER = "A, delivery is free from 40 euros"
STORY = [
    "browse: infra_flake, flaky",
    "basket: impl_bug, fixed",
    "stock: contract_mismatch, fixed",
    "ship: spec_ambiguous, fixed",
    "ship: impl_bug, fixed",
]
EDITS = {
    "books, prices and stock": "books, their prices and their stock",
    "- discount": "+ discount",
    '"copies": 7': '"copies": 8',
}
OPENING = """\
A bookshop of two HTTP services has four phases to pass, and something is wrong in each:
  browse  another program holds the catalog's port for a moment (this demo does)
  basket  the catalog's code has a bug
  stock   the shop's contract disagrees with the design
  ship    the design is vague on what a test expects
mendloop is told none of this. Its agent here has no model, and tries one-token edits
in a copy of the project. A patch lands only once it is proven there."""
NEXT = {
    "mendloop show B2": "the evidence and the patch",
    "mendloop diff B2": "the patch alone",
    "mendloop explain B5": "the guilty hunk, and the runs that show it",
    "mendloop why B4": "each fact and rule behind a bug",
    "mendloop undo B3": "take a fix back",
    "less agent.py": "the agent, a start for your own",
}
_SETTINGS = ("MENDLOOP_", "MONITORING_ALERT_", "CATALOG_PORT", "SHOP_PORT")
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 5


def play(folder: Path | None) -> bool:
    """Returns whether everything happened as told."""
    root = copy_example(folder)
    say(OPENING)
    _run_with_port_taken(root)
    waiting = status.waiting_bugs(load(Layout(root)).state)
    if asking := next((bug.id for bug in waiting if bug.waiting and bug.waiting.reason == "ambiguous"), None):
        say("\nmendloop does not guess what a design means. The demo now answers on your behalf.")
        _mendloop(root, "answer", asking, ANSWER)
        say("\nWith `mendloop up` running, that would be all. Without it, the agent is called on request.")
        _mendloop(root, "fix", asking)
    _break_it_by_hand(root)
    say("\nEvery decision above is in a log, and can be derived from it again.")
    verified = _mendloop(root, "replay", "--verify") == 0
    faults = differences_from_story(load(Layout(root)).state)
    if not verified:
        faults.append("the replay did not verify")
    if faults:
        say(("\nThe demo went wrong: ", "bold red"), "; ".join(faults), f".\nIts copy is in {root}", console=err)
        return False
    say(("\nOne flake rerun, three bugs repaired, one question asked, one slip named.", "bold green"))
    say("The copy is yours to keep or delete. Look around:")
    say((f"  cd {shlex.quote(str(root))}", "bold"))
    for command, purpose in NEXT.items():
        say((f"  {command:<21}", "bold"), (f"# {purpose}", "dim"))
    say("Then, in a project of your own: ", ("mendloop init", "bold"))
    return True


def _break_it_by_hand(root: Path) -> None:
    say("\nAll is green. The demo now edits the catalog in three places, as you might, and one of them is a slip.")
    file = root / "units/catalog/code/app.py"
    for old, new in EDITS.items():
        file.write_text(file.read_text().replace(old, new))
    _mendloop(root, "run")
    waiting = status.waiting_bugs(load(Layout(root)).state)
    if asking := next((bug.id for bug in waiting if bug.reason == "your_change"), None):
        say("\nThe demo takes that one hunk back, and keeps the other two.")
        _mendloop(root, "revert", asking)


def copy_example(folder: Path | None) -> Path:
    root = (folder or Path(tempfile.mkdtemp(prefix="mendloop-demo-"))).resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"--dir {folder}: must be a new or empty folder")
    shutil.copytree(EXAMPLES / "bookshop", root, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    shutil.copy(EXAMPLES / "agent/agent.py", root)

    # The `python3` on PATH may be missing or too old.
    def with_our_python(command: re.Match[str]) -> str:
        return orjson.dumps(f"{shlex.quote(sys.executable)} {command[1]}").decode()

    config = root / CONFIG_NAME
    config.write_text(re.sub('"python3 (.*?)"', with_our_python, config.read_text()), encoding="utf-8")
    return root


def differences_from_story(state: State) -> list[str]:
    observed = []
    for bug in state.bugs.values():
        category = bug.verdict.category if bug.verdict else None
        observed.append(f"{bug.phase}: {category}, {bug.reason if bug.closed else 'open'}")
    faults = [f"expected [{line}], saw [{real}]" for line, real in zip_longest(STORY, observed) if line != real]
    if status.overall(state) != "completed":
        faults.append("the phases are not completed")
    return faults


def _run_with_port_taken(root: Path) -> None:
    """Hold the catalog's port, and hang up on whoever calls, until the first test run has ended."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def hang_up(child: Child) -> None:
            while child.process.poll() is None and not any(root.glob("integration/runs/*/result.json")):
                if select.select([listener], [], [], _POLL_SECONDS)[0]:
                    listener.accept()[0].close()
            listener.close()

        _mendloop(root, "run", meanwhile=hang_up, CATALOG_PORT=str(listener.getsockname()[1]))


def _mendloop(root: Path, *arguments: str, meanwhile: Callable[[Child], None] = lambda _: None, **more: str) -> int:
    """Show a command as a person would type it, and run it without their own settings."""
    say(("\n$ ", "dim"), (shlex.join(["mendloop", *arguments]), "bold"))
    env = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    child = Child([*python_module("mendloop.daemon"), *arguments], cwd=root, env=env | more)
    try:
        meanwhile(child)
        return child.process.wait()
    finally:
        child.end(_GRACE_SECONDS)
