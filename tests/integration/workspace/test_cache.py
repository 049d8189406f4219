"""The cache folder may be deleted, fill up, or be pruned."""

import os
import shutil
import time

import pytest

from mendloop.events.base import InputError
from mendloop.workers.workspace import cache


def leave_unused(workspace):
    long_ago = time.time() - cache.UNUSED_SECONDS - 60
    os.utime(workspace.folder.parent / cache.OWNER_FILE, (long_ago, long_ago))


@pytest.mark.parametrize("part", ["../../..", ".", "copy", "index", "record"])
def test_what_is_deleted_between_jobs_is_made_again(part, project, shell):
    project.write({"dev.db": "rows ", "node_modules/a": "a "})
    cache.remove((project.workspace().folder / part).resolve())

    assert shell(project.workspace(), "cat dev.db node_modules/a cart.py") == "rows a TOTAL = 1"


def test_a_deletion_during_a_job_is_noticed(project, tmp_path):
    workspace = project.workspace()
    workspace.require_intact()
    shutil.rmtree(tmp_path / "cache")

    with pytest.raises(InputError, match="was deleted while it was in use"):
        workspace.require_intact()


def test_a_deletion_during_setup_is_not_blamed_on_the_command(project, tmp_path):
    workspace = project.workspace(setup="true")

    with pytest.raises(InputError, match="was deleted while it was in use"):
        workspace.install(lambda _: shutil.rmtree(tmp_path / "cache") or "")


def test_a_failure_on_a_full_disk_says_so_and_gives_the_room_back(project, monkeypatch):
    workspace = project.workspace()
    monkeypatch.setattr(cache, "FULL_BELOW_BYTES", float("inf"))

    with pytest.raises(InputError, match=r"is full.*XDG_CACHE_HOME"), cache.explaining_failure(workspace.folder):
        raise OSError("unable to write file")

    assert not workspace.folder.exists()


def test_pruning_takes_only_copies_that_are_unused_or_whose_project_is_gone(project_at):
    copies = {name: project_at(name).workspace() for name in ("recent", "unused", "gone", "busy")}
    leave_unused(copies["unused"])
    leave_unused(copies["busy"])
    shutil.rmtree(copies["gone"].project.root)

    with copies["busy"].leased():
        cache.prune(copies["recent"].project.root)

    assert [name for name, workspace in copies.items() if workspace.root.exists()] == ["recent", "busy"]
    assert (copies["unused"].project.root / "cart.py").exists()
