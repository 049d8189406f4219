"""A throwaway project, and the edits that people and agents make in it."""

import os
import subprocess
from pathlib import Path

from mendloop.events.model.snapshot import Change
from mendloop.workers.tree import writing
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.snapshots import Tree

GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Link(str):
    """Written as a symlink to this target."""


class Folder:
    def __init__(self, root: Path, files=None, *, git=False, **scope):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self.tree = Tree(root, Scope(**scope))
        self.write(files or {})
        if git:
            self.git("init", "-q", "--template=")
            self.commit()

    def write(self, files):
        """None deletes."""
        for path, content in files.items():
            file = self.root / path
            if content is None or file.is_symlink() or isinstance(content, Link):
                file.unlink(missing_ok=True)
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Link):
                    file.symlink_to(content)
                else:
                    file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new)})

    def snapshot(self):
        return self.tree.snapshot()

    def step(self, files):
        """Write between two snapshots, as a round does."""
        before = self.snapshot()
        self.write(files)
        after = self.snapshot()
        return before, after, self.tree.changed(before, after)

    def change(self, files):
        before, after, changed = self.step(files)
        return Change(before=before, after=after, files=changed)

    def take_back(self, *changes):
        """The files that were written, and those that conflict."""
        plan, change = writing.take_back(self.tree, changes)
        return change.files if change else (), plan.conflicts

    def git(self, *arguments, stdin=b""):
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.test", *arguments]
        done = subprocess.run(command, cwd=self.root, env=GIT_ENVIRONMENT, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", "--allow-empty")
