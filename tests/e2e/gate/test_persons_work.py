"""Whatever the agent does, every byte that a person wrote is in the tree, or one printed command away."""

import re
import subprocess
import sys
import time

import pytest

from mendloop.daemon.present.wording import restore_command
from mendloop.workers.jobs.looking import wait_for_quiet
from mendloop.workers.jobs.orders import TreeOrder
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.snapshots import Tree
from support.gate import PY, PYTEST, TESTS, Garage, edited
from support.programs import write_files

FEES, PLATES = "garage/fees.py", "garage/plates.py"
FIXED = PY[FEES].replace("minutes // 60", "-(-minutes // 60)")
MINE = "\n\ndef refund(cents):\n    return -cents\n"
UNCOMMITTED = {
    FEES: PY[FEES] + MINE,
    PLATES: PY[PLATES] + MINE,
    "notes/idées.md": "half a thought\n",
    ".env": "PIN=4\n",
    "local_todo.txt": "ignored, and mine\n",
}


@pytest.mark.parametrize(
    "command",
    ["git reset --hard", "git stash -u", "git checkout .", "git clean -fd", "git clean -fdx", "git clean -ffdx"],
)
def test_work_that_the_agent_wipes_out_comes_back_with_the_printed_command(tmp_path, command):
    garage = Garage(tmp_path, PY, f"sh({command!r}); fix()")
    garage.write(UNCOMMITTED)
    if "-ff" in command:  # this deletes the locks too, which only the real command takes again
        garage.sh("mendloop run --mode repair-bridge; test $? = 1")
    else:
        garage.run()
    assert garage.reload().reasons == ["contested"]
    garage.sh(re.search(r"To bring it back: (mendloop \w+ \w+)", garage.why)[1])
    assert {path: garage.read(path) for path in UNCOMMITTED} == UNCOMMITTED


def test_a_round_that_deletes_the_store_for_good_is_contested(tmp_path):
    garage = Garage(tmp_path, PY, "fix(); sh('rm -r .mendloop/store/.git/refs/snapshots/*')").run()
    assert garage.reasons == ["contested"]
    assert not garage.run().is_green


def test_what_a_person_types_during_a_failed_round_stays(tmp_path):
    script = f"swap(FEES, HOURS, 'minutes // 59'); append({PLATES!r}, '# mine', named=False)"
    garage = Garage(tmp_path, PY, script).run()
    assert garage.reasons == ["rounds_spent"]
    assert (garage.read(FEES), garage.read(PLATES)) == (PY[FEES], PY[PLATES] + "# mine\n")


def test_what_a_person_types_into_the_agents_own_file_can_be_restored(tmp_path):
    garage = Garage(tmp_path, PY, f"swap(FEES, HOURS, 'minutes // 59'); append(FEES, {MINE!r})").run()
    assert garage.read(FEES) == PY[FEES]
    garage.sh(restore_command(garage.state.bugs["B1"].reverts[-1]))
    assert MINE in garage.read(FEES)


def test_a_check_is_repeated_when_a_person_saves_during_it(tmp_path):
    spoil = f"test -e ../spoil && rm ../spoil && sed -i s/upper/lower/ {PLATES}"
    garage = Garage(tmp_path, PY | {"check": f"{PYTEST}; code=$?; {spoil}; exit $code"}, "fix(); sh('touch ../spoil')")
    assert "fixed" not in garage.run().reasons
    assert "breaks" in garage.why
    assert "lower" in garage.read(PLATES)


def test_undo_changes_nothing_where_a_later_edit_overlaps(tmp_path):
    garage = Garage(tmp_path, PY, f"fix(); append({PLATES!r}, '# tidied')").run()
    reworded = FIXED.replace("-(-minutes // 60)", "(minutes + 59) // 60")
    garage.write({FEES: reworded})
    assert garage.decide("undo").state.bugs["B1"].reverts[-1].conflicts == (FEES,)
    assert (garage.read(FEES), garage.read(PLATES)) == (reworded, PY[PLATES] + "# tidied\n")
    garage.write({FEES: FIXED + MINE})
    garage.decide("undo")
    assert (garage.read(FEES), garage.read(PLATES)) == (PY[FEES] + MINE, PY[PLATES])


@pytest.mark.parametrize(
    ("reason", "script", "repair"),
    [
        ("protected_change", f"swap({TESTS!r}, '825', '550')", ""),
        ("contested", f"fix(); append({TESTS!r}, '# mine', named=False)", ""),
        ("suspicious_patch", "body('if minutes == 135: return 825')", ""),
        ("approval", "fix(); reply['requires_human_review'] = True", ""),
        ("unverified", "fix()", "rerun = false"),
        ("rounds_spent", "fix(); print('not JSON')", "rounds = 1"),
    ],
)
def test_accept_closes_a_bug_that_waits_with_a_patch(tmp_path, reason, script, repair):
    garage = Garage(tmp_path, PY, script, repair=repair).run()
    assert garage.reasons == [reason]
    assert garage.decide("accept").reasons == ["fixed"]
    assert garage.is_green
    garage.decide("undo")
    # A change that the agent did not name, and that the person said should stay, is the person's.
    assert (garage.read(FEES), garage.read(TESTS) == PY[TESTS]) == (PY[FEES], reason != "contested")


def test_an_accepted_patch_still_has_to_pass(tmp_path):
    garage = Garage(tmp_path, PY, f"swap({TESTS!r}, '825', '826')").run().decide("accept")
    assert "Still failing" in garage.why
    assert not garage.is_green


def test_the_check_waits_until_the_dev_server_is_ready(tmp_path):
    # The "server" is a copy of the source, which is reloaded on the third time of asking.
    files = edited(PY, TESTS, "from garage.fees", "import sys; sys.path.append('..')\nfrom served")
    ready = f"echo >> ../asked; test $(($(wc -l < ../asked) % 3)) = 0 && cp {FEES} ../served.py"
    garage = Garage(
        tmp_path, files | {"check": f"PYTHONDONTWRITEBYTECODE=1 {PYTEST}"}, "fix()", settings=f"ready = '{ready}'"
    )
    assert garage.run().reasons == ["fixed"]


def test_stale_bytecode_does_not_hide_a_fix(tmp_path):
    script = "sh(f'cp -p {FEES} ../old'); swap(FEES, '+ 00', '+ 59'); sh(f'touch -r ../old {FEES}')"
    files = edited(PY, FEES, "minutes // 60", "(minutes + 00) // 60")
    garage = Garage(tmp_path, files | {"check": f"PYTHONDONTWRITEBYTECODE= {PYTEST}"}, script)
    assert garage.run().reasons == ["fixed"]


def test_the_daemon_repairs_beside_a_program_that_keeps_writing_a_file(tmp_path):
    garage = Garage(
        tmp_path,
        PY | {"hits.txt": ""},
        "fix()",
        settings="web.enabled = false",
        repair="auto = true\nquiet_seconds = 0.2",
    )
    command = [sys.executable, "-P", "-m", "mendloop.daemon", "up"]
    with subprocess.Popen(command, cwd=garage.root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as daemon:
        try:
            assert any(b"ready" in line.lower() for line in daemon.stdout)
            garage.sh(f"{PYTEST.format(report='test-results/run.xml')}; true")
            began = time.monotonic()
            while not any(bug.closed for bug in garage.reload().state.bugs.values()):
                assert time.monotonic() < began + 90, garage.reasons
                garage.write({"hits.txt": str(time.time())})
                time.sleep(0.05)
        finally:
            daemon.terminate()
    assert (garage.reasons, garage.calls) == (["fixed"], 1)


@pytest.mark.parametrize(("written", "waits"), [(["runs/17.txt"], False), ([], True)])
def test_only_a_file_that_no_test_run_wrote_restarts_the_quiet_period(tmp_path, written, waits):
    write_files(tmp_path, {"runs/18.txt": ""})
    polls = []
    order = TreeOrder(scope=Scope(), written=written, quiet_seconds=3600)
    wait_for_quiet(Tree(tmp_path), order, lambda: polls.append(1) or len(polls) > 5)
    assert (len(polls) > 5) == waits


@pytest.mark.parametrize(("mine", "reason"), [("", "fixed"), (MINE, "contested")], ids=["its own", "also mine"])
def test_an_agent_may_discard_its_own_earlier_round_but_not_more(tmp_path, mine, reason):
    first = "swap(FEES, HOURS, 'minutes // 59'); write('garage/draft.py', 'STEP = 59')"
    script = f"if call == 1: {first}\nelse: sh('git reset --hard; git clean -fd'); fix()"
    garage = Garage(tmp_path, PY, script, repair="rounds = 2")
    garage.write({FEES: PY[FEES] + mine})
    assert garage.run().reasons == [reason]
    garage.decide("undo")
    assert garage.read(FEES) == PY[FEES] + mine
