"""`mendloop mcp` as a client meets it. Every line on its stdout is parsed as the protocol."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

import psutil
import pytest

from mendloop.daemon.mcp.tools import shortened
from support.programs import MENDLOOP
from support.project import ENVIRONMENT, eventually
from support.shop import BROKEN, Shop

GOOD = BROKEN.replace(" - 50", "")


class Session:
    def __init__(self, server):
        self.server, self._ids = server, count(1)
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send("notifications/initialized")

    def send(self, method, id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id else {})
        print(json.dumps(message), file=self.server.stdin, flush=True)

    def ask(self, method, **params):
        self.send(method, number := next(self._ids), **params)
        return next(reply["result"] for reply in map(json.loads, self.server.stdout) if reply.get("id") == number)

    def call(self, tool, **arguments):
        """The tool's answer, or the text of its error."""
        result = self.ask("tools/call", name=tool, arguments=arguments)
        return result["content"][0]["text"] if result.get("isError") else result["structuredContent"]


@contextmanager
def session(shop, **environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*MENDLOOP, "mcp"], cwd=shop.root, env=ENVIRONMENT | environment, **pipes) as server:
        try:
            yield Session(server)
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()


def commit(shop):
    author = ("-c", "user.name=T", "-c", "user.email=t@example.com")
    for arguments in (("init", "-q"), ("add", "-A"), (*author, "commit", "-qm", "Work")):
        subprocess.run(["git", *arguments], cwd=shop.root, check=True)


def green_shop(scratch, **settings):
    shop = Shop(scratch, **settings)
    shop.write({"postage.py": GOOD})
    shop.write({"labels.py": "WIDTH = 4\n"})
    shop.write({"tests/test_labels.py": "import labels\n\n\ndef test_width():\n    assert labels.WIDTH\n"})
    shop.write({".gitignore": "__pycache__\ntest-results\n"})
    commit(shop)
    return shop


def events(shop, kind):
    lines = map(json.loads, shop.read(".mendloop/events.ndjson").splitlines())
    return [event for event in lines if event["type"] == kind]


def test_an_agent_runs_the_affected_tests_and_is_offered_no_decision(tmp_path):
    shop = green_shop(tmp_path)
    shop.write({"postage.py": BROKEN})
    with session(shop) as agent:
        assert {tool["name"] for tool in agent.ask("tools/list")["tools"]} == {"status", "explain", "run_tests", "gate"}
        result = agent.call("run_tests")
        assert (result["outcome"], result["files"], result["passed"]) == ("failed", ["postage.py"], 0)
        assert "490 == 540" in result["failures"][0]["message"]
        assert "no bug 'B1'" in agent.call("explain", bug="B1")


def test_long_answers_say_what_they_leave_out():
    answer = shortened({"bugs": [{"tests": tuple(range(25)), "diff": "a" * 3_000 + "z" * 3_000}]})["bugs"][0]
    assert answer["tests"] == [*range(20), "and 5 more"]
    assert answer["diff"] == f"{'a' * 2_000}\n[2,000 characters left out]\n{'z' * 2_000}"


@pytest.mark.slow
def test_an_agent_learns_the_cause_and_cannot_bend_a_test_past_the_gate(tmp_path):
    shop = green_shop(tmp_path, top="[search]\nruns = 0")
    shop.write({"postage.py": BROKEN})
    shop.mendloop("run", code=1)
    shop.configure()
    with session(shop) as agent:
        assert "test_parcel" in agent.call("status")["bugs"][0]["tests"][0]
        bug = agent.call("explain", bug="1")
        assert (bug["kind"], bug["hunks"]) == ("change", [{"file": "postage.py", "line": 2, "lines": 1}])
        assert "- 50" in bug["cause_diff"] and "490 == 540" in bug["failures"][0]["message"]
        assert agent.call("run_tests", files=[str(shop.root / "labels.py")])["outcome"] == "passed"
        assert "is no file" in agent.call("run_tests", files=["label.py"])
        assert "no such commit" in agent.call("gate", base="nowhere")
        shop.write({"tests/test_postage.py": shop.read("tests/test_postage.py").replace("540", "490")})
        judgement = agent.call("gate", allow_test_changes=True)
        assert not judgement["ok"] and "test_parcel" in judgement["overruled"][0]
    commands = [event for event in events(shop, "human_acted") if event["action"] == "explain"]
    assert {event["actor"] for event in commands + events(shop, "change_judged")} == {"agent"} and commands


@pytest.mark.slow
def test_the_daemon_leaves_a_failure_to_the_agent_until_it_has_gone(tmp_path):
    shop = green_shop(tmp_path, repair="auto = true\nquiet_seconds = 0")
    with shop.up():
        with session(shop) as agent:
            assert agent.call("status")["daemon_running"]
            shop.write({"postage.py": BROKEN})
            shop.run_tests()
            eventually(lambda: any("is at work" in event["question"] for event in events(shop, "bug_escalated")))
            assert not shop.calls()
            agent.server.terminate()
        eventually(lambda: shop.read("postage.py") == GOOD)


@pytest.mark.slow
def test_a_cancelled_call_stops_its_tests(tmp_path):
    shop, mark = green_shop(tmp_path), tmp_path / "pid"
    shop.write({"labels.py": f"import os, time\nopen({str(mark)!r}, 'w').write(str(os.getpid()))\ntime.sleep(600)\n"})
    with session(shop) as agent:
        agent.send("tools/call", 99, name="run_tests", arguments={})
        tests = psutil.Process(int(eventually(lambda: mark.exists() and mark.read_text())))
        agent.send("notifications/cancelled", requestId=99)
        eventually(lambda: not tests.is_running() or tests.status() == psutil.STATUS_ZOMBIE)
        assert agent.call("status")["bugs"] == []
