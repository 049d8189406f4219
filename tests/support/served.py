"""A real `mendloop up` on a small project, and a client for its API."""

import json
import re
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit
from xml.sax.saxutils import quoteattr

from support.programs import private_path, write_files
from support.project import PATIENCE_SECONDS, Project, eventually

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


def drop(served, name, message):
    write_files(served.root, {f"test-results/{len(list(served.root.rglob('*.xml')))}.xml": junit(name, message)})


def card(page, text):
    return page.get_by_role("article").filter(has_text=text)


class Served(Project, ExitStack):
    """`mendloop up` runs for the `with` block."""

    def __init__(self, root):
        ExitStack.__init__(self)
        path = private_path(root.parent / "bin", "redis-server")
        Project.__init__(self, root.parent, root, {"PATH": str(path), "LANG": "C.UTF-8"})

    def __enter__(self):
        self.callback(self._assert_no_crash)
        self.enter_context(self.up())
        if found := re.search(r"http://\S+", self.printed()):
            self.address = found[0]
            self.port, self.token = urlsplit(self.address).port, self.address.rpartition("=")[2]
        return self

    def _assert_no_crash(self):
        assert "Traceback" not in self.printed()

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
