"""A throwaway project, and all that a test does in it as a person would: edit, use git, and run mendloop.

The other harnesses add only what is theirs: `Shop` and `Garage` a sample with a bug, `Served` a client for the API,
and `FaultyMachine` the means to kill processes.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from mendloop.daemon.loop.journal import load
from mendloop.workers.system.layout import Layout
from support.programs import MENDLOOP, write_files

PYTHON = shlex.quote(sys.executable)
PATIENCE_SECONDS = 120
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("MENDLOOP_", "MONITORING_ALERT_"))}
ENVIRONMENT["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def eventually(condition, explain=None):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain: {explain() if explain else condition}"
        time.sleep(0.05)
    return result


class Project:
    """`scratch` is for what must be outside the project, such as an agent's script."""

    def __init__(self, scratch, root, env=ENVIRONMENT):
        self.scratch, self.root, self.layout, self.env = scratch, root, Layout(root), env
        self.output = scratch / "printed"

    def write(self, files):
        write_files(self.root, files)

    def read(self, path):
        return (self.root / path).read_text()

    def tree(self):
        """The project's own files."""
        skipped = {".git", ".mendloop", "__pycache__", ".pytest_cache"}
        files = (file for file in self.root.rglob("*") if file.is_file() and skipped.isdisjoint(file.parts))
        return {str(file.relative_to(self.root)): file.read_bytes() for file in files}

    def sh(self, command):
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(command, shell=True, cwd=self.root, env=env, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start_git(self):
        who = "git config user.name dev && git config user.email dev@example.test"
        self.sh(f"git init -qb main && {who} && git add -A && git commit -qm Start")

    def cli(self, *arguments, env=()):
        options = {"capture_output": True, "text": True, "timeout": 240, "stdin": subprocess.DEVNULL}
        return subprocess.run([*MENDLOOP, *map(str, arguments)], cwd=self.root, env=self.env | dict(env), **options)

    def mendloop(self, *arguments, code=0, env=()):
        """What it prints, which must end with this exit code."""
        done = self.cli(*arguments, env=env)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout if "--json" in arguments else done.stdout + done.stderr

    def json(self, *arguments, **options):
        return json.loads(self.mendloop(*arguments, "--json", **options))

    @contextmanager
    def up(self):
        """Yields `printed` once it is watching. Ctrl-C must then end it cleanly."""
        with self.output.open("wb") as output:
            daemon = subprocess.Popen(
                [*MENDLOOP, "up"],
                cwd=self.root,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        try:
            self.until(lambda: " ready " in self.printed() or daemon.poll() is not None)
            assert daemon.poll() is None, self.printed()
            yield self.printed
        finally:
            daemon.send_signal(signal.SIGINT)
            try:
                assert daemon.wait(PATIENCE_SECONDS) == 0
            finally:
                daemon.kill()

    def printed(self):
        return self.output.read_text(errors="replace") if self.output.exists() else ""

    def until(self, condition):
        return eventually(condition, lambda: self.printed()[-3000:])

    def events(self, kind=None):
        with suppress(FileNotFoundError):
            events = map(json.loads, self.layout.log.read_bytes().split(b"\n")[:-1])
            return [event for event in events if kind in (None, event["type"])]
        return []

    @property
    def state(self):
        return load(self.layout).state

    @property
    def reasons(self):
        return [bug.reason for bug in self.state.bugs.values()]
