"""A throwaway project with one bug (a begun hour is not charged), driven through the real loop by a scripted agent."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from mendloop.daemon.api.client import Client
from mendloop.daemon.api.inbox import Letter
from mendloop.daemon.loop.journal import load
from mendloop.daemon.present.narrator import Narrator
from mendloop.events import status
from mendloop.events.model.facts import HumanActed
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import lock
from support.programs import write_files

PYTHON = shlex.quote(sys.executable)
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q --tb=short --junitxml={{report}}"
NODE_TEST = "node --test --test-reporter=junit --test-reporter-destination={report}"
TESTS, JS_TESTS = "tests/test_fees.py", "test/fees.test.js"
PY = {
    "check": PYTEST,
    ".gitignore": "__pycache__/\n.pytest_cache/\n.env\n.venv/\nlocal_*\n",
    "pyproject.toml": '[project]\nname = "garage"\nversion = "1"\ndependencies = []\n',
    "garage/__init__.py": "",
    "garage/plates.py": 'def tidy(plate):\n    return plate.replace(" ", "").upper()\n',
    "garage/fees.py": """\
from garage.plates import tidy


def fee(minutes, hourly_cents=275):
    hours = minutes // 60
    return hours * hourly_cents


def heading(plate):
    return f"Ticket for {tidy(plate)}"
""",
    TESTS: """\
from garage.fees import fee, heading


def test_begun_hour_is_charged():
    assert fee(135) == 825


def test_whole_hours():
    assert fee(120) == 550


def test_heading():
    assert heading("ab 12") == "Ticket for AB12"
""",
}
JS = {
    "check": NODE_TEST,
    ".gitignore": "node_modules/\ncoverage/\n",
    "package.json": '{"name": "garage", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": {}}\n',
    "src/plates.js": "exports.tidy = (plate) => plate.replaceAll(' ', '').toUpperCase();\n",
    "src/fees.js": """\
const { tidy } = require('./plates');

function fee(minutes, hourlyCents = 275) {
  const hours = Math.floor(minutes / 60);
  return hours * hourlyCents;
}

const heading = (plate) => `Ticket for ${tidy(plate)}`;

module.exports = { fee, heading };
""",
    JS_TESTS: """\
const assert = require('node:assert');
const { test } = require('node:test');
const { fee, heading } = require('../src/fees');

test('a begun hour is charged', () => assert.equal(fee(135), 825));
test('whole hours', () => assert.equal(fee(120), 550));
test('heading', () => assert.equal(heading('ab 12'), 'Ticket for AB12'));
""",
}


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


class Garage:
    """`files` also holds the check command, under "check". The agent's script lives outside the project."""

    def __init__(self, scratch, files, script, *, settings="", repair="rounds = 1", git=True):
        self.scratch, self.root = scratch, scratch / "garage"
        (scratch / "script.py").write_text(script)
        agent = [sys.executable, "-IS", str(Path(__file__).with_name("gate_agent.py")), str(scratch / "script.py")]
        files = dict(files)
        settings += "" if "search" in settings else "\nsearch.runs = 0"
        config = f"check = {json.dumps(files.pop('check'))}\n{settings}\n[repair]\n{repair}\n"
        self.write(files | {"mendloop.toml": f"{config}command = {json.dumps(shlex.join(agent))}\n"})
        if git:
            who = "git config user.name dev && git config user.email dev@example.test"
            self.sh(f"git init -q && {who} && git add -A && git commit -qm Start")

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
        """Run a command as a person would type it."""
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(command, shell=True, cwd=self.root, env=env, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @property
    def calls(self):
        return len(calls.read_text()) if (calls := self.scratch / "calls").exists() else 0

    def run(self):
        """`mendloop run --mode repair-bridge`, in this process."""
        return self._give(Letter(command=HumanActed(action="run"), mode="repair-bridge"), "end_run")

    def decide(self, action, bug="B1"):
        return self._give(Letter(command=HumanActed(action=action, bug=bug)))

    def reload(self):
        self.state = load(Layout(self.root)).state
        return self

    def _give(self, letter, then=None):
        layout = Layout(self.root)
        layout.prepare()
        with lock(layout.run_lock), Client(layout, Narrator(None)) as client:
            assert not client.give(letter)
            client.wait(status.is_at_rest)
            if then:
                client.give(Letter(command=HumanActed(action=then)))
            self.state = client.state
        return self

    @property
    def is_green(self):
        return status.overall(self.state) == "completed"

    @property
    def reasons(self):
        return [status.bug_summary(bug)["reason"] for bug in self.state.bugs.values()]

    @property
    def why(self):
        """What the gate said of the first bug's last round, and what it asks."""
        bug = self.state.bugs["B1"]
        return f"{bug.latest.why if bug.latest else ''} {bug.waiting.question if bug.waiting else ''}"
