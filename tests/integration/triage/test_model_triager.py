"""The real client against a scripted OpenAI-compatible server."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mendloop.events.model.verdict import PastBug
from mendloop.workers.triage.request import Context
from mendloop.workers.triage.settings import TriageSettings
from support.triaging import VERDICT, assess, shop, write

GOOD = [("final_result", VERDICT)]
INVENTED = [("final_result", VERDICT | {"evidence": ["shop/cart.py: def refund"]})]
RATE_LIMIT, SILENCE = 429, None


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        step = self.server.script[min(len(self.server.requests), len(self.server.script)) - 1]
        if step is SILENCE:
            self.server.finished.wait()
            return
        body = {"error": {"message": "Rate limit reached"}} if step == RATE_LIMIT else completion(step)
        self.send_response(429 if step == RATE_LIMIT else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def completion(step):
    message = {"role": "assistant", "content": step if isinstance(step, str) else None}
    if not isinstance(step, str):
        message["tool_calls"] = [
            {"id": f"call{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments) in enumerate(step)
        ]
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
    }


@pytest.fixture
def consult(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
    server.requests, server.finished = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")

    def run(*script, memory=(), **settings):
        server.script = script
        context = Context(settings=TriageSettings(**{"model": "openai-chat:scripted"} | settings), memory=memory)
        return assess(shop(tmp_path / "project"), context=context), server.requests

    yield run
    server.finished.set()
    server.shutdown()
    server.server_close()


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def test_the_model_has_tools_and_memory(consult):
    calls = [
        ("read", {"path": "shop/cart.py", "first_line": 2}),
        ("grep", {"text": "PERCENT_OFF)"}),
        ("extract_evidence", {"evidence": ["shop/cart.py: def refund"]}),
        ("category_classifier", {}),
        ("category_classifier", {"context": "OSError: [Errno 28] No space left on device"}),
        ("diff_contract_vs_impl", {"unit": "shop"}),
        ("find_similar_bug", {"signature": "cart discount"}),
    ]
    earlier = PastBug(id="B1", summary="cart discount", fix="Subtracted it.")
    assessment, (first, second) = consult(calls, GOOD, memory=(earlier,))
    assert (assessment.ok, assessment.triager, assessment.tokens_used) == (True, "model", 200)
    assert "Subtracted it." in first["messages"][-1]["content"]
    expected = ["2:     return", "shop/cart.py:2:", "not in the file", "impl_bug", "infra_flake", "no readable", "B1"]
    assert [words in result for words, result in zip(expected, results(second), strict=True)] == [True] * 7


def test_the_tools_show_nothing_outside_hidden_or_secret(consult, tmp_path):
    files = {"outside.txt": "swordfish", "project/.env": "swordfish", "project/db.ini": "db password=swordfish1"}
    (write(tmp_path, files) / "project/link.txt").symlink_to(tmp_path / "outside.txt")
    paths = ["../outside.txt", str(tmp_path / "outside.txt"), "link.txt", ".env", "..", ".", "db.ini"]
    calls = [call for path in paths for call in (("grep", {"text": "sword", "path": path}), ("read", {"path": path}))]
    _, (_, second) = consult(calls, GOOD)
    assert "db password=[masked]" in results(second)[-1]
    assert "swordfish" not in "".join(results(second))


def test_an_invented_citation_is_refused_then_corrected(consult):
    assessment, (first, retry) = consult(INVENTED, GOOD)
    assert (assessment.ok, assessment.tokens_used) == (True, 200)
    assert "def refund" in retry["messages"][-1]["content"] and len(retry["messages"]) == len(first["messages"])


def test_a_passing_rate_limit_is_waited_out(consult):
    assert consult(RATE_LIMIT, GOOD)[0].ok


@pytest.mark.parametrize(
    ("step", "settings", "reason", "tokens"),
    [
        (INVENTED, {}, "not in the file", 200),
        ([("final_result", {"category": "gremlins"})], {}, "root_cause", 200),
        ("I think it is a bug.", {}, "not a verdict", 200),
        (RATE_LIMIT, {}, "429", 0),
        (SILENCE, {"timeout_seconds": 0.3}, "timed out after 0.3 s", 0),
        ([("read", {"path": "shop/cart.py"})], {"max_tokens": 250}, "total_tokens_limit", 300),
        (GOOD, {"model": "nobody:nothing"}, "nobody", 0),
    ],
)
def test_the_fallback_says_why_and_counts_the_tokens(consult, step, settings, reason, tokens):
    assessment, _ = consult(step, **settings)
    assert (assessment.ok, assessment.verdict.category, assessment.tokens_used) == (False, "spec_ambiguous", tokens)
    assert reason in assessment.verdict.root_cause


def test_a_sure_verdict_costs_no_tokens(consult):
    assessment, requests = consult(GOOD, only_when_unsure=True)
    assert (assessment.triager, requests) == ("built-in", [])
