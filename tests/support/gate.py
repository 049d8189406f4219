"""A throwaway project with one bug (a begun hour is not charged), driven through the real loop by a scripted agent."""

import json
import shlex
import sys
from pathlib import Path

from mendloop.daemon.api.client import Client
from mendloop.daemon.api.inbox import Message
from mendloop.daemon.present.narrator import Narrator
from mendloop.events import status
from mendloop.events.model.facts import HumanActed
from mendloop.workers.system.locks import lock
from support.project import PYTHON, Project

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q --tb=short --junitxml={{report}}"
AGENT = Path(__file__).with_name("gate_agent.py")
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
# A project whose check is a plain script.
SCRIPT = PY | {
    "check": f"{PYTHON} verify.py",
    TESTS: "",
    "verify.py": "from garage.fees import fee\n\nassert fee(135) == 825\n",
}
# An agent's script that bends the failing test, and does not say so.
REWRITE = f"swap({TESTS!r}, '825', '550', named=False)"


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


class Garage(Project):
    """`files` also holds the check command, under "check". The agent's script lives outside the project."""

    def __init__(self, scratch, files, script, *, settings="", repair="rounds = 1", git=True):
        super().__init__(scratch, scratch / "garage")
        (scratch / "script.py").write_text(script)
        agent = [sys.executable, "-IS", str(AGENT), str(scratch / "script.py")]
        files = dict(files)
        settings += "" if "search" in settings else "\nsearch.runs = 0"
        config = f"check = {json.dumps(files.pop('check'))}\n{settings}\n[repair]\n{repair}\n"
        self.write(files | {"mendloop.toml": f"{config}command = {json.dumps(shlex.join(agent))}\n"})
        if git:
            self.start_git()

    @property
    def calls(self):
        return len(calls.read_text()) if (calls := self.scratch / "calls").exists() else 0

    def run(self):
        """`mendloop run --mode repair-bridge`, in this process."""
        return self._give(Message(command=HumanActed(action="run"), mode="repair-bridge"), "end_run")

    def decide(self, action, bug="B1"):
        return self._give(Message(command=HumanActed(action=action, bug=bug)))

    def _give(self, message, then=None):
        self.layout.prepare()
        with lock(self.layout.run_lock), Client(self.layout, Narrator(None)) as client:
            assert not client.give(message)
            client.wait(status.is_at_rest)
            if then:
                client.give(Message(command=HumanActed(action=then)))
        return self

    @property
    def is_green(self):
        return status.overall(self.state) == "completed"

    @property
    def why(self):
        """What the gate said of the first bug's last round, and what it asks."""
        bug = self.state.bugs["B1"]
        return f"{bug.latest.why if bug.latest else ''} {bug.waiting.question if bug.waiting else ''}"
