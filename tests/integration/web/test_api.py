"""The HTTP API of a real `mendloop up`."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice

import pytest

from mendloop.daemon.web.routing import MAX_UPLOAD_BYTES
from support.programs import private_path, write_files
from support.project import PATIENCE_SECONDS, eventually
from support.served import Served, junit

RESULT = {"run_id": "r7", "failures": [{"case": "login", "got": {"status": 500}, "expected": {"status": 200}}]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    config = '[web]\nport = 0\nallowed_hosts = ["devbox.test"]\n'
    root = write_files(tmp_path_factory.mktemp("api") / "shop", {"mendloop.toml": config})
    with Served(root) as served:
        open_bug(served, "test_first")
        yield served


def open_bug(served, test):
    write_files(served.root, {f"test-results/{test}.xml": junit(test, f"{test.title()}Error: it broke")})
    return served.waiting_bug(test)


def messages(response):
    fields = {}
    for line in response:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        fields[name] = value
        if line == b"\n":
            if "data" in fields:
                yield fields.get("id"), fields["event"], json.loads(fields["data"])
            fields = {}


@pytest.mark.parametrize("header", [None, "Bearer wrong"])
def test_every_route_but_health_needs_the_token(served, header):
    paths = served.get("/api/openapi.json")["paths"]
    statuses = {
        path: served.ask(path.format(bug="B1"), {} if "post" in methods else None, Authorization=header)[0]
        for path, methods in paths.items()
    }
    assert statuses == dict.fromkeys(paths, 401) | {"/api/health": 200}
    assert served.ask(f"/api/state?token={served.token}", Authorization=None)[0] == 200
    assert served.ask("/api/state?token=%C3%A9", Authorization=None)[0] == 401


def test_the_token_is_private(served):
    file = served.root / ".mendloop/store/web-token"
    assert (file.read_text(), file.stat().st_mode & 0o777) == (served.token, 0o600)
    assert served.token not in (served.root / ".mendloop/events.ndjson").read_text()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test:80"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "DevBox.test"}, 200),
    ],
)
def test_host_and_origin_are_checked(served, headers, status):
    assert served.ask("/api/state", **headers)[0] == status


def test_state_and_bugs_are_those_of_the_cli(served):
    eventually(lambda: not served.get("/api/state")["pending_jobs"])
    assert served.get("/api/state") == json.loads(served.cli("status", "--json").stdout)
    assert json.loads(served.cli("show", "B1", "--json").stdout).items() <= served.get("/api/bugs/B1").items()
    assert "open_bug" in [entry["rule"] for entry in served.get("/api/bugs/B1/why")["entries"]]


def test_bugs_are_filtered_and_paged(served):
    bug = open_bug(served, "test_paged")
    assert [one["id"] for one in served.get("/api/bugs?limit=1&state=")["bugs"]] == [bug]
    assert served.get(f"/api/bugs?offset={int(bug[1:]) - 1}")["bugs"][0]["id"] == "B1"
    assert served.get("/api/bugs?q=BROKE+paged")["total"] == 1
    assert served.get("/api/bugs?q=paged&state=closed")["total"] == 0
    assert served.get("/api/bugs?q=paged&category=infra_flake")["total"] == 0


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/bugs/B999", None, 404, "no bug 'B999'"),
        ("/api/bugs?state=asleep", None, 400, "state: Input should be"),
        ("/api/events?after=99999", None, 400, "the log ends at"),
        ("/api/nothing", None, 404, "Not Found"),
        ("/api/commands", b"{", 400, "Invalid JSON"),
        ("/api/commands", b"", 400, "action: Field required"),
        ("/api/commands", b'\xef\xbb\xbf{"action": "fix"}', 409, "fix needs a bug"),
        ("/api/commands", rb'{"action": "answer", "bug": "B1", "text": "\ud800"}', 400, "Invalid JSON"),
        ("/api/commands", {"action": "run"}, 400, "action: Input should be"),
        ("/api/commands", {"action": "pause", "bug": "B1"}, 400, "name no bug"),
        ("/api/commands", {"action": "correct", "bug": "B1"}, 400, "needs a category"),
        ("/api/commands", {"action": "fix"}, 409, "fix needs a bug"),
        ("/api/commands", {"action": "accept", "bug": "B1"}, 409, "no patch to accept"),
        ("/api/commands", {"action": "dismiss", "bug": "B1", "asked": 1}, 409, "has moved on"),
        ("/api/runs", b"Dear diary", 400, "not a test report"),
        ("/api/runs", junit("test_cut").encode()[:60], 400, "incomplete"),
        ("/api/triage", {"mode": "triage"}, 400, "run_id: Field required"),
    ],
)
def test_bad_input_is_refused_with_its_cause(served, path, body, status, cause):
    before = sorted(served.root.glob("*/upload-*"))
    got, answer = served.ask(path, body)
    assert got == status and cause in answer["error"]
    assert sorted(served.root.glob("*/upload-*")) == before


def test_bodies_past_the_limit_are_refused(served):
    assert served.ask("/api/runs", b"", Content_Length=str(MAX_UPLOAD_BYTES + 1))[0] == 413
    assert served.ask("/api/commands", iter([b" " * 300_000]))[0] == 413


def test_a_command_is_in_the_log_when_it_is_answered(served):
    bug = open_bug(served, "test_dismissed")
    asked = served.get(f"/api/bugs/{bug}")["case"]["asked"]
    status, answer = served.ask("/api/commands", {"action": "dismiss", "bug": bug, "asked": asked})
    (entry,) = served.get(f"/api/log?after={answer['seq'] - 1}&limit=1")["entries"]
    assert (status, entry["event"]["action"], entry["event"]["bug"]) == (200, "dismiss", bug)
    assert served.get(f"/api/bugs/{bug}")["reason"] == "dismissed"
    assert re.search(r'^mendloop_bugs_closed\{reason="dismissed"\} 1$', served.get("/metrics"), re.MULTILINE)


def test_events_resume_and_tell_when_a_person_is_needed(served):
    with served.open("/api/events?after=0", Last_Event_ID="2") as response:
        assert [seq for seq, _, _ in islice(messages(response), 2)] == ["3", "4"]
    with served.open("/api/events") as response:
        bug = open_bug(served, "test_streamed")
        stream = messages(response)
        asked = next(data for _, name, data in stream if name == "human_intervention_needed")
        seq, name, _ = next(stream)
    assert (asked["bug"], asked["l3_question"]) == (bug, served.get(f"/api/bugs/{bug}")["question"])
    assert (seq, name) == (str(asked["seq"]), "bug_escalated")


@pytest.mark.parametrize(
    ("report", "words"),
    [
        (junit("test_uploaded", "UploadError: é").encode("utf-16"), "test_uploaded"),
        (b'Traceback (most recent call last):\n  File "app.py", line 1, in <module>\nCrashError: boom\n', "CrashError"),
    ],
)
def test_an_uploaded_report_opens_a_bug(served, report, words):
    status, answer = served.ask("/api/runs", report)
    assert (status, answer["failed"]) == (202, 1)
    assert (served.root / answer["path"]).read_bytes() == report
    assert served.waiting_bug(words)


def test_an_uploaded_run_is_triaged_on_request(served):
    _, stored = served.ask("/api/runs", RESULT)
    served.waiting_bug("login")
    status, summary = served.ask("/api/triage", {"run_id": stored["run_id"], "mode": "resume", "pid": 7})
    verdict = served.root / summary["triage_ref"]
    assert (status, summary["run_id"]) == (200, "r7")
    assert served.ask("/api/triage", {"run_id": "r7"})[0] == 200
    assert json.loads(verdict.read_text())["category"] == summary["category"]
    assert list(verdict.parent.glob("history/*"))


def test_no_run_id_leads_out_of_the_project(served):
    outside = write_files(served.root.parent / "outside", {"result.json": json.dumps(RESULT)})
    (served.root / "test-results/link").symlink_to(outside)
    for run_id in ("../../outside", str(outside), "link"):
        status, answer = served.ask("/api/triage", {"run_id": run_id})
        assert status == 400 and "no run" in answer["error"]


@pytest.mark.slow
def test_a_taken_port_and_a_client_that_never_reads_hold_nothing_up(tmp_path):
    with ExitStack() as stack:
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        stalled = stack.enter_context(socket.socket())
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.settimeout(PATIENCE_SECONDS)
        # The daemon is stopped first, with the stream still open.
        served = stack.enter_context(Served(write_files(tmp_path / "shop", {"mendloop.toml": f"[web]\nport = {port}"})))
        assert served.port != port
        stalled.connect(("127.0.0.1", served.port))
        stalled.sendall(f"GET /api/events?after=0&token={served.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.1 200"
        open_bug(served, "test_asks")
        for _ in range(20):
            assert served.ask("/api/commands", {"action": "answer", "bug": "B1", "text": "很长" * 10_000})[0] == 200
        assert open_bug(served, "test_after") == "B2"
        page, ready = (line for line in served.output.read_text().splitlines() if re.search("ready|http:", line))
        assert served.address in page and " ready " in ready


def test_ids_reach_an_external_triager_and_ctrl_c_does_not_wait_for_it(tmp_path):
    triager = "cat > ../asked.tmp; grep -q c-42 ../asked.tmp && mv ../asked.tmp ../asked.json && sleep 600"
    files = {"mendloop.toml": f'[triage]\ncommand = "{triager}"\n[web]\nport = 0', "test-results/a.xml": junit("t")}
    private_path(tmp_path / "bin", "grep", "mv")
    with ThreadPoolExecutor() as pool, Served(write_files(tmp_path / "shop", files)) as served:
        served.waiting_bug("")
        pool.submit(served.ask, "/api/triage", {"run_id": "a.xml", "call_id": "c-42"})
        eventually((tmp_path / "asked.json").exists)
    assert json.loads((tmp_path / "asked.json").read_text())["call_id"] == "c-42"


def test_it_can_be_switched_off(tmp_path):
    with Served(write_files(tmp_path / "shop", {"mendloop.toml": "[web]\nenabled = false"})) as served:
        assert "http:" not in served.output.read_text()
