"""A real `mendloop up` on a small project, and a client for its API."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit
from xml.sax.saxutils import quoteattr

from support.programs import private_path, write_files

PATIENCE_SECONDS = 90
CART = "def total(prices, percent_off):\n    return sum(prices) * (100 + percent_off) // 100\n"
CHECK = """\
import sys
from cart import total

got = total([400, 600], 10)
failure = "" if got == 900 else f'<failure message="assert {got} == 900">cart.py:2: AssertionError</failure>'
with open(sys.argv[1], "w") as report:
    report.write(f'<testsuite><testcase classname="cart" name="test_discount">{failure}</testcase></testsuite>')
sys.exit(bool(failure))
"""
# It makes the right fix, and asks for a person to look at it. It works for as long as the test holds it.
AGENT = """\
import json, pathlib, sys, time

print("reading <b>cart.py</b> with password=hunter2hunter2", file=sys.stderr, flush=True)
while pathlib.Path("../hold").exists():
    time.sleep(0.05)
cart = pathlib.Path("cart.py")
cart.write_text(cart.read_text().replace("100 +", "100 -"))
reply = {"status": "applied", "summary": "Subtract it.", "changed_files": ["cart.py"], "requires_human_review": True}
print(json.dumps(reply))
"""


def cart_project(folder):
    python = f"{sys.executable} -B"
    config = f'check = "{python} check.py {{report}}"\n[repair]\ncommand = "{python} ../agent.py"\nquiet_seconds = 0\n'
    write_files(folder, {"agent.py": AGENT})
    return write_files(
        folder / "shop", {"cart.py": CART, "check.py": CHECK, "mendloop.toml": f"{config}[web]\nport = 0\n"}
    )


def junit(name, message="assert 1100 == 900"):
    failure = f"<failure message={quoteattr(message)}>cart.py:2: AssertionError</failure>" if message else ""
    return f'<testsuite><testcase classname="cart" name={quoteattr(name)}>{failure}</testcase></testsuite>'


def eventually(look):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Served:
    def __init__(self, root):
        self.root, self.output = root, root.parent / "up.log"
        self._environment = {"PATH": str(private_path(root.parent / "bin", "redis-server")), "LANG": "C.UTF-8"}
        self._command = [sys.executable, "-P", "-m", "mendloop.daemon"]

    def __enter__(self):
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [*self._command, "up"],
                cwd=self.root,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        try:
            eventually(lambda: " ready " in self.output.read_text() or self.process.poll() is not None)
            assert self.process.poll() is None, self.output.read_text()
        except BaseException:
            self.process.kill()
            raise
        if found := re.search(r"http://\S+", self.output.read_text()):
            self.address = found[0]
            self.port, self.token = urlsplit(self.address).port, self.address.rpartition("=")[2]
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            assert self.process.wait(PATIENCE_SECONDS) == 0
        finally:
            self.process.kill()
        assert "Traceback" not in self.output.read_text()

    def cli(self, *arguments):
        command = [*self._command, *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, env=self._environment, capture_output=True, text=True)

    @contextmanager
    def open(self, path, body=None, **headers):
        """A GET, or with a body a POST. A header given as None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | {k.replace("_", "-"): v for k, v in headers.items()}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)) as connection:
            data = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, data, {k: v for k, v in headers.items() if v})
            with connection.getresponse() as response:
                yield response

    def ask(self, path, body=None, **headers):
        with self.open(path, body, **headers) as response:
            text = response.read().decode()
            return response.status, json.loads(text) if "json" in response.headers["content-type"] else text

    def get(self, path):
        status, answer = self.ask(path)
        assert status == 200, answer
        return answer

    def waiting_bug(self, test):
        return eventually(lambda: self.get(f"/api/bugs?state=waiting&q={test}")["bugs"])[0]["id"]
