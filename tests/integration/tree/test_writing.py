"""Landing a patch in a real tree, and taking it back."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendloop.events.base import InputError
from mendloop.events.model.snapshot import Change
from mendloop.workers.tree import disk, writing
from mendloop.workers.tree.disk import PLAIN, Version
from mendloop.workers.tree.restore import restore
from mendloop.workers.tree.write_record import WriteRecord
from support.trees import Folder, Link

LINES = "1\n2\n3\n4\n5\n"


def edits(project, files):
    """What a patch on the tree as it is now would change."""
    base = project.snapshot()
    versions = {path: text and Version(PLAIN, text.encode()) for path, text in files.items()}
    return writing.edits_between(project.tree, base, project.tree.derive(base, versions), files)


def contents(project):
    files = (file for file in project.root.rglob("*") if file.is_file() and ".mendloop" not in file.parts)
    return {str(file.relative_to(project.root)): file.read_text() for file in files}


def test_a_patch_is_merged_with_later_edits_and_taken_back_without_them(tmp_path):
    project = Folder(tmp_path, {"a.py": LINES, "gone.py": "old"})
    patch = edits(project, {"a.py": LINES.replace("1", "one"), "gone.py": None, "pkg/new.py": "new"})
    project.write({"a.py": LINES + "mine\n"})
    _, change = writing.apply(project.tree, patch)
    assert contents(project) == {"a.py": "one\n2\n3\n4\n5\nmine\n", "pkg/new.py": "new"}
    assert change.after == project.snapshot()
    project.write({"notes.py": "mine"})
    assert project.take_back(change) == (("a.py", "gone.py", "pkg/new.py"), ())
    assert contents(project) == {"a.py": LINES + "mine\n", "gone.py": "old", "notes.py": "mine"}
    assert not (tmp_path / "pkg").exists()
    assert project.take_back(change) == ((), ())


@pytest.mark.parametrize("mine", ["uno\n2\n3\n4\n5\n", "1\ntwo\n3\n4\n5\n", None])
def test_one_conflict_stops_everything_even_on_the_next_line(tmp_path, mine):
    project = Folder(tmp_path, {"a.py": LINES, "b.py": LINES})
    patch = edits(project, dict.fromkeys(("a.py", "b.py"), LINES.replace("1", "one")))
    project.write({"b.py": mine})
    before = contents(project)
    plan, change = writing.apply(project.tree, patch)
    assert (plan.conflicts, change, contents(project)) == (("b.py",), None, before)


def test_permissions_and_hard_links_survive_a_landing_and_its_undo(tmp_path):
    project = Folder(tmp_path / "project", {"linked.py": "1", "private.ini": "1", "secret.key": "1"})
    os.link(project.root / "linked.py", other := tmp_path / "deployed.py")
    for name in ("private.ini", "secret.key"):
        (project.root / name).chmod(0o600)
    _, change = writing.apply(project.tree, edits(project, {"linked.py": "22", "private.ini": "2", "secret.key": None}))
    assert (other.read_text(), (project.root / "private.ini").stat().st_mode & 0o777) == ("22", 0o600)
    project.take_back(change)
    assert other.samefile(project.root / "linked.py") and other.read_text() == "1"
    assert (project.root / "secret.key").stat().st_mode & 0o777 == 0o600


def test_modes_and_swaps_of_file_and_folder(tmp_path):
    project = Folder(tmp_path, {"run": "x", "was_file": "f", "was_folder/deep/a": "a", "was_link": Link("run")})
    (tmp_path / "run").chmod(0o700)
    before = project.snapshot()
    (tmp_path / "run").chmod(0o600)
    shutil.rmtree(tmp_path / "was_folder")
    project.write({"was_file": None, "was_file/a": "a", "was_folder": "f", "was_link": "text"})
    after = project.snapshot()
    project.take_back(Change(before=before, after=after, files=project.tree.changed(before, after)))
    assert project.snapshot() == before
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o700


def test_a_folder_with_a_persons_file_stays(tmp_path):
    project = Folder(tmp_path, {"x": "file"})
    change = project.change({"x": None, "x/a": "agent"})
    project.write({"x/mine.log": "mine"})
    assert project.take_back(change) == ((), ("x",))


def test_nothing_is_written_through_a_symlink(tmp_path):
    outside = Folder(tmp_path / "outside", {"new.py": "agent", "b.py": "theirs"})
    project = Folder(tmp_path / "project", {"pkg/a.py": "1", "b.py": "1"})
    change = project.change({"pkg/a.py": None, "pkg/new.py": "agent", "b.py": Link("../outside/b.py")})
    shutil.rmtree(project.root / "pkg")
    project.write({"pkg": Link("../outside")})
    assert project.take_back(change) == ((), ("pkg/a.py",))
    assert project.take_back(change.model_copy(update={"files": ("b.py", "pkg/new.py")})) == (("b.py",), ())
    assert contents(outside) == {"new.py": "agent", "b.py": "theirs"}


def test_a_save_in_the_middle_of_a_landing_is_merged(tmp_path, monkeypatch):
    project = Folder(tmp_path, {"a.py": LINES, "b.py": LINES})
    patch = edits(project, dict.fromkeys(("a.py", "b.py"), LINES.replace("1", "one")))
    saves, put_in_place = [{"b.py": LINES + "mine\n"}], disk.put_in_place
    monkeypatch.setattr(
        disk, "put_in_place", lambda *a: (put_in_place(*a), project.write(saves.pop() if saves else {}))
    )
    writing.apply(project.tree, patch)
    assert contents(project) == {"a.py": "one\n2\n3\n4\n5\n", "b.py": "one\n2\n3\n4\n5\nmine\n"}


@pytest.mark.parametrize("step", ["write_draft", "put_in_place"])
def test_a_full_disk_leaves_the_tree_as_it_was(tmp_path, monkeypatch, step):
    project = Folder(tmp_path, {"a.py": "1", "b.py": "1"})
    patch, real = edits(project, {"a.py": "2", "b.py": "2"}), getattr(disk, step)

    def full_disk(*arguments):
        if any(str(argument).endswith("b.py") for argument in arguments):
            raise OSError("No space left on device")
        real(*arguments)

    monkeypatch.setattr(disk, step, full_disk)
    with pytest.raises(InputError, match=r"are as they were.*No space"):
        writing.apply(project.tree, patch)
    assert contents(project) == {"a.py": "1", "b.py": "1"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("files_written", range(3))
def test_a_landing_that_is_killed_is_taken_back_whole(tmp_path, files_written):
    files = {"a.py": LINES, "b.py": LINES, "old.py": "old"}
    project, record = Folder(tmp_path / "project", files), WriteRecord(tmp_path / "writes.json")
    patch = edits(project, {"a.py": "0\n" + LINES, "b.py": "0\n" + LINES, "new/c.py": "new", "old.py": None})
    if not (child := os.fork()):
        real, left = disk.put_in_place, [None] * files_written
        disk.put_in_place = lambda *a: (left.pop(), real(*a)) if left else os.kill(os.getpid(), signal.SIGKILL)
        writing.apply(project.tree, patch, record)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL and contents(project) != files
    project.write({"a.py": project.read("a.py") + "mine\n"})
    writing.recover(project.tree, record)
    assert contents(project) == files | {"a.py": LINES + "mine\n"}


def test_restore_keeps_what_it_overwrites(tmp_path):
    project = Folder(tmp_path, {"-old.py": "1", "pkg/a.py": "1"})
    before, _, _ = project.step({"-old.py": "2", "pkg/a.py": None, "new.py": "2"})
    safety = restore(project.tree, before[:8], ["./-old.py", "pkg", str(tmp_path / "new.py")])
    assert contents(project) == {"-old.py": "1", "pkg/a.py": "1"}
    restore(project.tree, safety, ["."])
    assert (project.read("-old.py"), project.read("new.py")) == ("2", "2")


@pytest.mark.parametrize(("snapshot", "name"), [("0" * 12, "a.py"), ("../x", "a.py"), (None, "b.py"), (None, "../a")])
def test_restore_refuses_what_it_does_not_have(tmp_path, snapshot, name):
    project = Folder(tmp_path, {"a.py": "1"})
    known = project.snapshot()
    with pytest.raises(InputError, match=r"no snapshot|holds no"):
        restore(project.tree, snapshot or known, [name])


EDIT = st.tuples(
    st.sampled_from(["a.py", "a.py", "pkg/b.py"]),
    st.sampled_from(["insert", "insert", "replace", "replace", "remove", "delete"]),
    st.integers(0, 9),
)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(EDIT, min_size=1, max_size=2), st.lists(EDIT, max_size=3), st.lists(EDIT, max_size=2))
def test_nothing_typed_during_a_round_or_after_it_is_lost(agents, during, afterwards):
    serial = iter(range(1000))

    def edited(files, author, steps):
        files = dict(files)
        for path, action, at in steps:
            lines = (files.get(path) or "").splitlines(keepends=True)
            lines[at : at + (action != "insert")] = [] if action == "remove" else [f"{author} {next(serial)}\n"]
            files[path] = None if action == "delete" else "".join(lines) or None
        return files

    def lines_of(author):
        return {line for line in "".join(contents(project).values()).splitlines() if line.startswith(author)}

    with tempfile.TemporaryDirectory() as scratch:
        project = Folder(Path(scratch), {"a.py": "".join(f"line {n}\n" for n in range(10))})
        patch = edits(project, edited(contents(project), "agent", agents))
        project.write(edited(contents(project), "person", during))
        typed = lines_of("person")
        _, change = writing.apply(project.tree, patch)
        assert lines_of("person") == typed
        project.write(edited(contents(project), "person", afterwards))
        typed = lines_of("person")
        conflicts = project.take_back(change)[1] if change else ()
        assert lines_of("person") == typed and (conflicts or not lines_of("agent"))
