"""A person works in the project while the agent does, and nothing of theirs is lost or taken for the agent's."""

import json
import re
import subprocess
import sys
import time

import pytest

from mendloop.daemon.api.details import ways_back
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.written import wait_for_quiet
from support.gate import PY, PYTEST, TESTS, Garage, edited
from support.programs import write_files

FEES, PLATES = "garage/fees.py", "garage/plates.py"
FIXED = PY[FEES].replace("minutes // 60", "-(-minutes // 60)")
WRONG = "swap(FEES, HOURS, 'minutes // 59')"
MINE = "\n\ndef refund(cents):\n    return -cents\n"
TYPES = f"append(PROJECT / FEES, {MINE[:-1]!r}, named=False)"
UNCOMMITTED = {
    FEES: PY[FEES] + MINE,
    PLATES: PY[PLATES] + MINE,
    "notes/idées.md": "half a thought\n",
    ".env": "PIN=4\n",
    "local_todo.txt": "ignored, and mine\n",
}


def test_an_agent_that_wipes_its_copy_harms_nothing(tmp_path):
    garage = Garage(tmp_path, PY, "sh('git stash -a; git reset --hard; git clean -ffdx; rm -rf .git'); fix()")
    garage.write(UNCOMMITTED)
    assert garage.run().reasons == ["fixed"]
    assert {path: garage.read(path) for path in UNCOMMITTED} == UNCOMMITTED | {FEES: FIXED + MINE}
    assert garage.sh("git stash list") == ""


@pytest.mark.parametrize(("edit", "reason", "text"), [(WRONG, "rounds_spent", PY[FEES]), ("fix()", "fixed", FIXED)])
def test_what_a_person_types_into_the_agents_own_file_stays(tmp_path, edit, reason, text):
    garage = Garage(tmp_path, PY, f"{edit}; {TYPES}").run()
    assert (garage.reasons, garage.read(FEES)) == ([reason], text + MINE)
    assert "refund" not in garage.sh("mendloop diff B1")


def test_a_patch_that_fails_only_with_what_the_person_wrote_meanwhile_does_not_land(tmp_path):
    test = "from garage.fees import fee\ndef test_grace(): assert fee(5) == 0"
    garage = Garage(tmp_path, PY, f"fix(); write(PROJECT / 'tests/test_mine.py', {test!r}, named=False)").run()
    assert (garage.read(FEES), garage.reasons) == (PY[FEES], ["rounds_spent"])
    assert "breaks tests.test_mine" in garage.why


def test_a_conflict_waits_and_fix_starts_from_the_persons_version(tmp_path):
    garage = Garage(tmp_path, PY, "fix()\nif call == 1: swap(PROJECT / FEES, HOURS, HOURS + '  # mine', named=False)")
    assert garage.run().reasons == ["conflict"]
    assert garage.decide("fix").reasons == ["fixed"]
    assert "-(-minutes // 60)  # mine" in garage.read(FEES)


def test_a_patch_waits_for_its_branch(tmp_path):
    garage = Garage(tmp_path, PY, "fix(); person('git checkout -qb other')").run().run()
    assert (garage.reasons, garage.read(FEES)) == (["other_branch"], PY[FEES])
    garage.sh("git checkout -q -")
    assert (garage.run().reasons, garage.calls, garage.read(FEES)) == (["fixed"], 1, FIXED)


def test_status_is_green_only_while_the_tree_is_the_one_that_passed(tmp_path):
    garage = Garage(tmp_path, PY | {FEES: FIXED}, "").run()
    seen = []
    for text in (PY[FEES], FIXED):
        garage.write({FEES: text})
        seen.append(json.loads(garage.sh("mendloop status --json"))["status"])
    assert seen == ["running", "completed"]


def test_what_tests_write_stays_in_the_copy_until_a_patch_lands(tmp_path):
    writes = "open('local_rows.db', 'a').write('test row'); open('tests/last.txt', 'w').write('x')"
    files = edited(PY, TESTS, "    assert fee(135)", f"    {writes}\n    assert fee(135)")
    garage = Garage(tmp_path, files, "fix(); sh(request['validation_entrypoint'])", repair="land = 'ask'")
    garage.write({"local_rows.db": "my rows"})
    before = garage.tree()
    assert (garage.run().reasons, garage.tree()) == (["approval"], before)
    assert re.findall(r"\+\+\+ b/(.*)", garage.sh("mendloop diff B1")) == [FEES]


def test_a_file_that_only_the_persons_own_git_ignores_stays_out_of_the_patch(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(write_files(tmp_path / "config", {"git/ignore": "*.notes\n"})))
    garage = Garage(tmp_path, PY, "fix(); write('agent.notes', 'thinking')").run()
    assert garage.reasons == ["fixed"] and "agent.notes" not in garage.tree()


def test_undo_changes_nothing_where_a_later_edit_overlaps_and_prints_the_way_back(tmp_path):
    garage = Garage(tmp_path, PY | {"-old.py": "OLD = 1\n"}, "fix(); sh('rm ./-old.py')").run()
    reworded = FIXED.replace("-(-minutes // 60)", "(minutes + 59) // 60")
    garage.write({FEES: reworded})
    assert "overlap in garage/fees.py" in garage.sh("! mendloop undo B1")
    assert (garage.read(FEES), "-old.py" in garage.tree()) == (reworded, False)
    garage.write({FEES: FIXED + MINE})
    printed = garage.sh("mendloop undo B1")
    assert (garage.read(FEES), garage.read("-old.py")) == (PY[FEES] + MINE, "OLD = 1\n")
    garage.sh(re.search("mendloop restore .*", printed)[0])
    assert (garage.read(FEES), "-old.py" in garage.tree()) == (FIXED + MINE, False)


@pytest.mark.slow
def test_diff_and_commit_in_a_subfolder_of_a_repository(tmp_path):
    garage = Garage(tmp_path, PY, "fix()", repair="land = 'ask'", git=False)
    who = "git config user.name dev && git config user.email dev@example.test"
    garage.sh(f"git init -q .. && {who} && git add . && git commit -qm Start")
    garage.run().sh("mendloop diff B1 | git apply --check -v 2>&1 | grep -q Checking")
    assert "has not landed" in garage.sh("! mendloop commit B1 2>&1")
    garage.sh("mendloop commit B1 --branch fee")
    assert (garage.sh(f"git show fee:./{FEES}"), garage.read(FEES)) == (FIXED, PY[FEES])
    garage.decide("accept").sh("mendloop commit B1")
    assert garage.sh("git log -1 --format=%s; git status --porcelain .") == "Mended the fee\n"


@pytest.mark.parametrize(
    ("reason", "script", "repair"),
    [
        ("protected_change", f"swap({TESTS!r}, '825', '550')", ""),
        pytest.param("suspicious_patch", "body('if minutes == 135: return 825')", "", marks=pytest.mark.slow),
        ("approval", "fix(); reply['requires_human_review'] = True", ""),
        pytest.param("unverified", "fix()", "rerun = false", marks=pytest.mark.slow),
        pytest.param("rounds_spent", "fix(); print('not JSON')", "rounds = 1", marks=pytest.mark.slow),
    ],
)
def test_accept_lands_a_patch_that_waits_and_undo_takes_it_back(tmp_path, reason, script, repair):
    garage = Garage(tmp_path, PY, script, repair=repair)
    before = garage.tree()
    assert (garage.run().reasons, garage.tree()) == ([reason], before)
    assert (garage.decide("accept").reasons, garage.is_green) == (["fixed"], True)
    assert garage.decide("undo").tree() == before


def test_an_accepted_patch_still_has_to_pass(tmp_path):
    garage = Garage(tmp_path, PY, f"swap({TESTS!r}, '825', '826')").run().decide("accept")
    assert "Still failing" in garage.why
    assert (garage.is_green, garage.read(TESTS)) == (False, PY[TESTS])


def test_what_an_agent_with_a_fixed_root_names_by_full_path_is_its_patch(tmp_path):
    garage = Garage(tmp_path, PY, "swap(str(PROJECT / FEES), HOURS, 'minutes // 59')").run()
    assert (garage.reasons, garage.read(FEES)) == (["rounds_spent"], PY[FEES])
    garage.sh(ways_back(garage.state.bugs["B1"])[0])
    assert "// 59" in garage.read(FEES)


def test_a_persons_draft_is_not_taken_back_because_an_idle_agent_names_its_file(tmp_path):
    garage = Garage(tmp_path, PY, f"{TYPES}; name(FEES)").run()
    assert (garage.reasons, garage.read(FEES)) == (["contested"], PY[FEES] + MINE)
    assert (garage.decide("dismiss").reasons, garage.read(FEES)) == (["dismissed"], PY[FEES] + MINE)


def test_stale_bytecode_does_not_hide_a_fix(tmp_path):
    script = "sh(f'cp -p {FEES} ../old'); swap(FEES, '+ 00', '+ 59'); sh(f'touch -r ../old {FEES}')"
    files = edited(PY, FEES, "minutes // 60", "(minutes + 00) // 60")
    garage = Garage(tmp_path, files | {"check": f"PYTHONDONTWRITEBYTECODE= {PYTEST}"}, script)
    assert garage.run().reasons == ["fixed"]


@pytest.mark.slow
def test_the_daemon_repairs_beside_a_program_that_keeps_writing_a_file(tmp_path):
    repair = "auto = true\nquiet_seconds = 0.2"
    garage = Garage(tmp_path, PY | {"hits.txt": ""}, "fix()", settings="web.enabled = false", repair=repair)
    command = [sys.executable, "-P", "-m", "mendloop.daemon", "up"]
    with subprocess.Popen(command, cwd=garage.root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as daemon:
        try:
            assert any(b"ready" in line.lower() for line in daemon.stdout)
            garage.sh(f"{PYTEST.format(report='test-results/run.xml')}; true")
            began = time.monotonic()
            while not any(bug.closed for bug in garage.state.bugs.values()):
                assert time.monotonic() < began + 120, garage.reasons
                garage.write({"hits.txt": str(time.time())})
                time.sleep(0.1)
        finally:
            daemon.terminate()
    assert (garage.reasons, garage.calls) == (["fixed"], 1)


@pytest.mark.parametrize(("written", "waits"), [(["runs/17.txt"], False), ([], True)])
def test_only_a_file_that_no_test_run_wrote_restarts_the_quiet_period(tmp_path, written, waits):
    write_files(tmp_path, {"runs/18.txt": ""})
    polls = []
    wait_for_quiet(Tree(tmp_path), 3600, written, lambda: polls.append(1) or len(polls) > 5)
    assert (len(polls) > 5) == waits
