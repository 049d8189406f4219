"""A small project with one bug and a scripted agent, driven through the installed command."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager

PYTHON = shlex.quote(sys.executable)
CHECK = f"{PYTHON} -m pytest -q -p no:cacheprovider --junitxml={{report}}"
BROKEN = "def fee(grams):\n    return 300 + grams // 100 * 20 - 50\n"
FIX = "edit(' - 50', '')"
AGENT = """\
import json, pathlib, sys, time
request, calls = json.load(sys.stdin), pathlib.Path(__file__).with_name("calls")
with calls.open("a") as file:
    print(json.dumps(request), file=file)
prompt = request.get("repair_prompt_context", {{}}).get("prompt_text")
reply = dict(status="applied", summary="Changed the fee.", changed_files=[])
def edit(old, new, name="postage.py"):
    pathlib.Path(name).write_text(pathlib.Path(name).read_text().replace(old, new))
    reply["changed_files"].append(name)
{body}
print(json.dumps(reply))
"""
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("MENDLOOP_", "MONITORING_ALERT_"))}
ENVIRONMENT["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
MENDLOOP = [sys.executable, "-P", "-m", "mendloop.daemon"]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.1)
    return result


class Shop:
    def __init__(self, scratch, agent=FIX, *, top="", repair=""):
        self.scratch, self.root = scratch, scratch / "my shop"
        self.write("postage.py", BROKEN)
        self.write(
            "tests/test_postage.py", "from postage import fee\n\n\ndef test_parcel():\n    assert fee(1200) == 540\n"
        )
        self.agent = f"{PYTHON} {shlex.quote(str(scratch / 'agent.py'))}"
        self.script(agent)
        self.configure(top=top, repair=repair)

    def script(self, body):
        (self.scratch / "agent.py").write_text(AGENT.format(body=body))

    def configure(self, *, top="", repair=""):
        head = f"check = {json.dumps(CHECK)}\n{top}\n[web]\nenabled = false\n"
        self.write("mendloop.toml", f"{head}[repair]\ncommand = {json.dumps(self.agent)}\n{repair}\n")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def read(self, path):
        return (self.root / path).read_text()

    def calls(self):
        calls = self.scratch / "calls"
        return [json.loads(line) for line in calls.read_text().splitlines()] if calls.exists() else []

    def mendloop(self, *arguments, code=0, env=None):
        environment = ENVIRONMENT | (env or {})
        done = subprocess.run(
            [*MENDLOOP, *arguments], cwd=self.root, env=environment, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout if "--json" in arguments else done.stdout + done.stderr

    def json(self, *arguments, **options):
        return json.loads(self.mendloop(*arguments, "--json", **options))

    def reasons(self):
        return [bug["reason"] for bug in self.json("status")["bugs"]]

    def run_tests(self):
        subprocess.run(
            CHECK.format(report="test-results/report.xml"),
            shell=True,
            cwd=self.root,
            env=ENVIRONMENT,
            capture_output=True,
        )

    @contextmanager
    def up(self):
        """Yields a function that gives all that the daemon has printed."""
        output = self.scratch / "up.txt"
        with output.open("wb") as file:
            daemon = subprocess.Popen([*MENDLOOP, "up"], cwd=self.root, env=ENVIRONMENT, stdout=file, stderr=file)
        try:
            eventually(lambda: "ready" in output.read_text())
            yield output.read_text
        finally:
            daemon.terminate()
            assert daemon.wait(30) == 0
