"""The check that follows a save, without a daemon."""

from mendloop.workers.affected.run import run_affected
from mendloop.workers.checks.suite import Suite
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace
from support.trees import Folder


def run_after_save(root, command, files):
    """Writes the files, and returns the ids of the tests that then run."""
    project = Folder(root)
    _, snapshot, changed = project.step(files)
    (job := root.parent / "job").mkdir(exist_ok=True)
    with Workspace(project.tree, Surroundings(project.tree), WorkspaceSettings(), 0).leased() as workspace:
        workspace.check_out(snapshot)
        done = run_affected(Suite(root, job, [command], (), 120), workspace, project.tree, snapshot, changed)
    return [test for run in done.runs.values() for test in (*run.passed, *(failure.id for failure in run.failures))]
