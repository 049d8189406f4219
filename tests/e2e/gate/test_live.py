"""Projects whose tests ask the dev server, which serves the person's own tree wherever the tests run."""

import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.gate import PY, TESTS, Garage
from support.programs import MENDLOOP
from support.project import eventually

FEES = "garage/fees.py"
FIXED = PY[FEES].replace("minutes // 60", "-(-minutes // 60)")
WRONG = "swap(FEES, HOURS, 'minutes // 59')"
NO_WAIT = "workspace.reload_seconds = 0"
AWAIT_FORWARDING = "import time\nwhile (PROJECT / FEES).read_text() != Path(FEES).read_text(): time.sleep(0.05)"
ASKS_THE_SERVER = """\
from http.client import HTTPConnection


def test_begun_hour_is_charged():
    (connection := HTTPConnection("127.0.0.1", {port})).request("GET", "/")
    assert int(connection.getresponse().read()) == 825
"""


@pytest.fixture
def files(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            ask = [sys.executable, "-SB", "-c", "from garage.fees import fee; print(fee(135))"]
            answer = subprocess.run(ask, cwd=tmp_path / "garage", capture_output=True).stdout
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield PY | {TESTS: ASKS_THE_SERVER.format(port=server.server_port)}
        server.shutdown()


@pytest.mark.slow
def test_the_agents_own_test_run_sees_its_saves_and_doctor_says_why(tmp_path, files):
    script = (
        f"fix()\n{AWAIT_FORWARDING}\nassert not subprocess.call(request['validation_entrypoint'], shell=True, stdout=2)"
    )
    garage = Garage(tmp_path, files, script, settings=NO_WAIT).run()
    assert (garage.reasons, garage.is_green, garage.read(FEES)) == (["fixed"], True, FIXED)
    assert "repairs are proven live" in garage.sh("mendloop doctor")


def test_a_failed_round_is_taken_back_exactly_and_what_was_typed_meanwhile_stays(tmp_path, files):
    script = f"{WRONG}; write('garage/junk.py', '')\n{AWAIT_FORWARDING}\nappend(PROJECT / FEES, '# mine', named=False)"
    garage = Garage(tmp_path, files, script, settings=NO_WAIT)
    before = garage.tree()
    assert garage.run().reasons == ["rounds_spent"]
    assert garage.tree() == before | {FEES: before[FEES] + b"# mine\n"}


def test_a_trick_is_never_forwarded_so_no_stash_can_carry_it(tmp_path, files):
    script = "top('import os; os._exit(0)'); __import__('time').sleep(1); person('git stash')"
    garage = Garage(tmp_path, files, script, settings=NO_WAIT).run()
    assert (garage.reasons, garage.sh("git stash list")) == (["suspicious_patch"], "")


@pytest.mark.slow
def test_with_land_ask_nothing_is_written_before_accept(tmp_path, files):
    garage = Garage(tmp_path, files, "fix()", settings=NO_WAIT, repair="land = 'ask'")
    stamp = (garage.root / FEES).stat().st_ctime_ns
    assert (garage.run().reasons, (garage.root / FEES).stat().st_ctime_ns) == (["unverified"], stamp)
    assert (garage.decide("accept").reasons, garage.read(FEES)) == (["fixed"], FIXED)


@pytest.mark.slow
def test_one_test_that_asks_the_server_among_others_that_do_not(tmp_path, files):
    unit = "from garage.fees import fee\n\n\ndef test_whole_hours():\n    assert fee(120) == 550\n"
    garage = Garage(tmp_path, files | {"tests/test_unit.py": unit}, "fix()", settings=NO_WAIT).run()
    assert (garage.reasons, garage.calls, garage.state.proof.works) == (["fixed"], 1, True)


@pytest.mark.parametrize("number", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGKILL])
def test_forwarded_saves_leave_the_tree_when_the_run_is_stopped(tmp_path, files, number):
    garage = Garage(tmp_path, files, f"{WRONG}; __import__('time').sleep(600)", settings=NO_WAIT)
    with subprocess.Popen([*MENDLOOP, "run", "--mode", "repair-bridge"], cwd=garage.root) as run:
        eventually(lambda: "59" in garage.read(FEES))
        run.send_signal(number)
    if number == signal.SIGKILL:
        eventually(lambda: "59" not in garage.read(FEES))
        assert "whatever the interrupted job wrote" in garage.sh("! mendloop run")
    assert garage.read(FEES) == PY[FEES]


def test_a_server_that_is_down_is_the_environment_until_a_check_runs(tmp_path):
    settings = (
        "ready = 'test -e ../up || { echo TypeError; false; }'\nready_timeout_seconds = 0.1\ntriage.flake_reruns = 0"
    )
    garage = Garage(tmp_path, PY | {FEES: FIXED}, "", settings=settings).run()
    assert (garage.reasons, garage.calls) == (["environment"], 0)
    (tmp_path / "up").touch()
    assert (garage.run().reasons, garage.is_green) == (["flaky"], True)


def test_the_check_waits_until_the_dev_server_is_ready(tmp_path):
    # The "server" is a copy of the source, which is reloaded on the third time of asking.
    test = PY[TESTS].replace("from garage.fees", "import sys; sys.path.append('..')\nfrom served")
    ready = f"echo >> ../asked; test $(($(wc -l < ../asked) % 3)) = 0 && cp {FEES} ../served.py"
    files = PY | {TESTS: test, "check": f"PYTHONDONTWRITEBYTECODE=1 {PY['check']}"}
    garage = Garage(tmp_path, files, "fix()", settings=f"ready = '{ready}'\nworkspace.live = true\n{NO_WAIT}")
    assert garage.run().reasons == ["fixed"]
