"""A copy is trusted only if the check really runs the copy's source."""

import shlex
import sys

import pytest

from mendloop.workers.checks.suite import Suite
from mendloop.workers.workspace import proof

PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def prove(project, tmp_path):
    def run(command, ready=None):
        workspace = project.workspace()
        suite = Suite(project.root, tmp_path, [command], (), 60, ready, ready_timeout_seconds=0)
        return proof.prove(workspace, workspace.project.snapshot.content, suite, suite.run(workspace))[0]

    return run


@pytest.mark.parametrize("expected", [1, 2], ids=["green", "red"])
def test_a_check_of_the_copys_source_is_proven(expected, project, prove):
    assert prove(f"{PYTHON} -c 'import cart; assert cart.TOTAL == {expected}'").works
    assert project.read("cart.py") == "TOTAL = 1\n"
    assert (project.workspace().root / "cart.py").read_text() == "TOTAL = 1\n"


def test_a_command_that_names_the_project_runs_in_the_copy(project, prove):
    assert prove(f"{PYTHON} {project.root}/cart.py").works


def test_a_check_that_reaches_the_original_is_not_proven(project, prove, tmp_path):
    (tmp_path / "check.sh").write_text(f"{PYTHON} {project.root}/cart.py")

    found = prove(f"sh {tmp_path}/check.sh")

    assert (found.works, found.conclusive) == (False, True) and "does not change" in found.why


def test_a_failure_that_only_the_copy_has_is_not_proven(project, prove):
    project.write({".idea/needed": ""})

    found = prove(f"{PYTHON} cart.py && cat .idea/needed")

    assert not found.works and "fails in a copy, and not in your tree" in found.why


def test_a_copy_that_never_gets_ready_is_not_proven(prove):
    found = prove("true", ready="false")

    assert not found.works and "`ready`" in found.why


def test_a_failed_assertion_needs_no_run_in_the_project(project, prove):
    assert prove(f"touch dev.db; {PYTHON} -c 'import cart; assert cart.TOTAL == 2'").works
    assert not (project.root / "dev.db").exists()
