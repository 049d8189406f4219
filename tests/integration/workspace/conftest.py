import os
import subprocess

import pytest

from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.settings import WorkspaceSettings
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace
from support.trees import Folder

FILES = {"cart.py": "TOTAL = 1\n", ".gitignore": ".env\n*.db\n.venv\nnode_modules\ntarget/\n__pycache__/\n"}


class Project(Folder):
    def workspace(self, snapshot=None, number=0, **settings):
        """Checked out as a job does it, with nothing remembered in the process."""
        tree, chosen = Tree(self.root), WorkspaceSettings(**settings)
        workspace = Workspace(tree, Surroundings(tree, chosen.exclude), chosen, number)
        workspace.check_out(snapshot or workspace.project.snapshot.content)
        return workspace


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def project_at(tmp_path):
    return lambda path, git=False: Project(tmp_path / "home/code" / path, FILES, git=git)


@pytest.fixture
def project(project_at):
    return project_at("shop", git=True)


@pytest.fixture
def shell():
    """Runs a command that must succeed in a workspace, and returns what it printed."""

    def run(workspace, command):
        env = workspace.environment(os.environ)
        done = subprocess.run(command, shell=True, cwd=workspace.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
