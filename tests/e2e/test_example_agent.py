"""The example agent, on bugs that it was not written for."""

import json
import shlex
import subprocess
import sys

import pytest

from mendloop.daemon.setup.demo import EXAMPLES
from support.programs import mendloop, private_path, write_files

AGENT = [sys.executable, str(EXAMPLES / "agent/agent.py")]
PYTHON = shlex.quote(sys.executable)
TEST = """\
from ranges import overlap

def test_overlap():
    assert overlap((1, 7), (4, 9)) == 3
"""


def ask(root, source, assertion, prompt=""):
    (root / "tax.py").write_bytes(source)
    request = {
        "validation_entrypoint": f"{PYTHON} -c 'from tax import *; assert {assertion}'",
        "phase_patch_targets": ["tax.py", "gone.py"],
        "repair_prompt_context": {"prompt_text": prompt},
    }
    done = subprocess.run(AGENT, cwd=root, env={}, input=json.dumps(request).encode(), capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.slow
def test_it_mends_a_pytest_project_and_its_trials_open_no_bug(tmp_path):
    check = f"{PYTHON} -m pytest -q --disable-plugin-autoload --junitxml=test-results/junit.xml"
    source = "def overlap(a, b):\n    return min(a[1], b[1]) + max(a[0], b[0])\n"
    config = f"check = [{json.dumps(check)}]\n[repair]\nauto = true\ncommand = {json.dumps(shlex.join(AGENT))}\n"
    root = write_files(tmp_path / "project", {"ranges.py": source, "test_ranges.py": TEST, "mendloop.toml": config})

    done = mendloop(root, "run", "--json", path=private_path(tmp_path / "bin"))

    assert done.returncode == 0, done.stderr
    assert [(bug["reason"], bug["rounds"]) for bug in json.loads(done.stdout)["bugs"]] == [("fixed", 1)]
    assert (root / "ranges.py").read_text() == source.replace("+", "-")


def test_it_begins_at_the_cited_line_and_changes_no_other_byte(tmp_path):
    source = "# Zoë\r\nrate = 2 + 3\r\n\r\n\r\n\r\ndef due(n): return n < 9\r\n".encode()

    reply = ask(tmp_path, source, "due(9)", prompt='File "/srv/tax.py", line 6, in due')

    assert (reply["status"], reply["changed_files"]) == ("applied", ["tax.py"])
    assert reply["summary"].startswith("trial 1 ")
    assert (tmp_path / "tax.py").read_bytes() == source.replace(b"<", b"<=")


def test_bytecode_does_not_hide_an_edit_of_the_same_size(tmp_path):
    ask(tmp_path, b"rate = 6 + 3\n", "rate == 3")

    assert (tmp_path / "tax.py").read_bytes() == b"rate = 6 - 3\n"


def test_with_no_passing_edit_it_is_blocked_and_leaves_nothing_behind(tmp_path):
    reply = ask(tmp_path, b"rate = 6\n", "rate == 600")

    assert (reply["status"], reply["changed_files"]) == ("blocked", [])
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("tax.py", b"rate = 6\n")]


def test_a_file_that_a_person_saves_meanwhile_is_not_written_over(tmp_path):
    saves = f'open({json.dumps(str(tmp_path / "tax.py"))}, "w").write("mine")'

    reply = ask(tmp_path, b"rate = 6\n", f"{saves} and rate == 7")

    assert reply["status"] == "blocked"
    assert (tmp_path / "tax.py").read_text() == "mine"
