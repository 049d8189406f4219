import json
import shlex
import sys

import pytest

from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import lock
from mendloop.workers.triage.request import Context
from mendloop.workers.triage.settings import TriageSettings
from support.triaging import REPORT, VERDICT, assess, shop, write

SCRIPT = """\
import json, sys, time
request = json.load(sys.stdin)
print(json.dumps(request), file=open(sys.argv[0] + ".calls", "a"), flush=True)
verdict = {verdict}
{body}
print("thinking")
print(json.dumps(verdict, indent=1))
"""


@pytest.fixture
def consult(tmp_path):
    def run(body="", **settings):
        write(tmp_path, {"triager.py": SCRIPT.format(verdict=VERDICT, body=body), "triager.py.calls": ""})
        command = shlex.join([sys.executable, "-S", str(tmp_path / "triager.py")])
        context = Context(settings=TriageSettings(command=command, **settings), passthrough={"call_id": "c1"})
        assessment = assess(shop(tmp_path / "project"), context=context)
        return assessment, [json.loads(line) for line in (tmp_path / "triager.py.calls").read_text().splitlines()]

    return run


def test_the_commands_verdict_is_recorded_masked(consult):
    assessment, (request,) = consult("verdict['root_cause'] += ' It logs password=hunter2222 too.'")
    assert (assessment.ok, assessment.triager, assessment.verdict.confidence) == (True, "command", 0.95)
    assert "hunter2222" not in assessment.verdict.root_cause
    assert (request["mode"], request["report"], request["call_id"]) == ("triage", REPORT, "c1")
    assert request["failures"][0]["message"] == "assert 2200 == 1800"


def test_a_refused_verdict_is_tried_again_with_the_reasons(consult):
    assessment, (_, retry) = consult("if 'refusals' not in request: verdict['evidence'] = ['shop/cart.py: invented']")
    assert assessment.ok and "invented" in retry["refusals"][0]


@pytest.mark.parametrize(
    ("body", "calls", "reason"),
    [
        ("verdict['category'] = 'gremlins'", 2, "category"),
        ("sys.exit()", 2, "not a verdict"),
        ("sys.exit('no licence')", 1, "exited with code 1. no licence"),
        ("open('shop/cart.py', 'a').write('# mine')", 2, "changed while it ran: shop/cart.py"),
    ],
)
def test_the_fallback_says_why(consult, body, calls, reason):
    assessment, requests = consult(body)
    assert (assessment.ok, assessment.verdict.confidence, len(requests)) == (False, 0.3, calls)
    assert reason in assessment.verdict.root_cause


def test_a_slow_command_is_ended(consult):
    assert "timed out after 0.2 s" in consult("time.sleep(60)", timeout_seconds=0.2)[0].verdict.root_cause


def test_one_save_meanwhile_costs_only_the_retry_and_is_kept(consult, tmp_path):
    assessment, requests = consult("if 'refusals' not in request: open('notes.md', 'w').write('mine')")
    assert (assessment.ok, len(requests), (tmp_path / "project/notes.md").read_text()) == (True, 2, "mine")


def test_edits_during_a_repair_are_the_repairs(consult, tmp_path):
    layout = Layout(tmp_path / "project")
    layout.root.mkdir()
    layout.prepare()
    with lock(layout.tree_lock):
        assessment, _ = consult("open('notes.md', 'a').write('more')")
    assert (assessment.ok, assessment.signals) == (True, ("tree_was_busy",))


@pytest.mark.parametrize(("sure_confidence", "triager"), [(0.7, "built-in"), (0.9, "command")])
def test_only_when_unsure(consult, sure_confidence, triager):
    assessment, requests = consult(only_when_unsure=True, sure_confidence=sure_confidence)
    assert (assessment.triager, bool(requests)) == (triager, triager == "command")
