import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendloop.events.base import InputError
from mendloop.workers.tree import disk
from mendloop.workers.tree.disk import PLAIN, Version
from mendloop.workers.tree.merge import Conflict, merge
from mendloop.workers.tree.rescue import restore
from mendloop.workers.tree.revert import revert
from support.trees import Folder, Link


@pytest.mark.parametrize(
    ("before", "after", "later", "reverted"),
    [
        ("a|b|c|d|e|", "A|b|c|d|e|", "A|b|c|d|E|", "a|b|c|d|E|"),
        ("a|b|", "a|B|", "a|B|mine|", "a|b|mine|"),
        ("a|b|", "a|B|", "a|mine|B|", "a|mine|b|"),
        ("a|b|", "a|B|", "A|B|", "A|b|"),
        ("a|b", "a|B", "a|B|mine", "a|b|mine"),
        ("a|b", "a|B", "a|B|mine|", "a|b|mine|"),
        ("a|b", "a|B|", "A|B|", "A|b"),
        ("a\r|b\r|", "a\r|B\r|", "a\r|B\r|mine\r|", "a\r|b\r|mine\r|"),
        ("a|", "a|if x:| y|", "a|if x:| y|mine|", "a|mine|"),
        ("a|b|c|d|", "a|B|c|d|", "a|b|c|D|", "a|b|c|D|"),
        ("a|b|", "a|B|", "a|b|mine|", "a|b|mine|"),
        ("a|b|", "a|B|", "a|mine|b|", "a|mine|b|"),
        ("a|b|", "a|B|", "A|b|", "A|b|"),
        ("a|b|c|", "a|c|", "a|b|mine|c|", "a|b|mine|c|"),
        ("a|b|", "a|B|", "a|mine|", None),
        ("a|", "a|x|y|", "a|x|mine|y|", None),
        ("a|", "a|if x:| y|", "a|if x:| y| mine|", None),
        ("a|b|c|", "a|c|", "a|mine|c|", None),
        ("\0a|b|c|", "\0A|b|c|", "\0A|b|C|", None),
    ],
)
def test_reverse_merge(before, after, later, reverted):
    def version(text):
        return Version(PLAIN, text.replace("|", "\n").encode())

    if reverted is None:
        with pytest.raises(Conflict):
            merge(version(after), version(later), version(before))
    else:
        assert merge(version(after), version(later), version(before)) == version(reverted)


def test_rounds_are_undone_newest_first_and_can_be_applied_again(tmp_path):
    project = Folder(tmp_path, {"a.py": "1\n", "gone.py": "old"})
    steps = [project.step({"a.py": "2\n", "pkg/new.py": "x"}), project.step({"a.py": "3\n", "gone.py": None})]
    project.write({"a.py": "3\nmine\n", "notes.py": "mine"})
    undone = revert(project.tree, steps, "undo")
    assert undone.files == ("a.py", "gone.py", "pkg/new.py") and not (tmp_path / "pkg").exists()
    assert [project.read(path) for path in ("a.py", "gone.py", "notes.py")] == ["1\nmine\n", "old", "mine"]
    assert revert(project.tree, [(undone.safety, undone.after, undone.files)], "accept").after == undone.safety


def test_a_withdrawn_edit_stays_out_when_the_edit_that_covered_it_is_undone(tmp_path):
    project = Folder(tmp_path, {"a.py": "1\n2\n3\n4\n5\n"})
    trick, cover = project.step({"a.py": "exit()\n1\n2\n3\n4\n5\n"}), project.step({"a.py": "1\n2\n3\n4\nfive\n"})
    assert revert(project.tree, [trick], "undo").files == ()
    revert(project.tree, [cover], "undo", [[trick]])
    assert project.read("a.py") == "1\n2\n3\n4\n5\n"


@pytest.mark.parametrize("mine", ["one", "uno"])
def test_a_line_written_where_a_withdrawn_edit_was_survives_the_undo_of_a_later_one(tmp_path, mine):
    project = Folder(tmp_path, {"a.py": "1\n2\n3\n4\n5\n"})
    first, second = project.step({"a.py": "one\n2\n3\n4\n5\n"}), project.step({"a.py": "one\n2\n3\n4\nfive\n"})
    revert(project.tree, [first], "undo")
    project.write({"a.py": f"{mine}\n2\n3\n4\nfive\n"})
    revert(project.tree, [second], "undo", [[first]])
    assert project.read("a.py") == f"{mine}\n2\n3\n4\n5\n"


def test_reverting_twice_changes_nothing(tmp_path):
    project = Folder(tmp_path, {"a.py": "1\n"})
    steps = [project.step({"a.py": "2\n"}), project.step({"a.py": "3\n", "b.py": ""})]
    revert(project.tree, steps, "undo")
    again = revert(project.tree, steps, "undo")
    assert (again.files, again.conflicts, again.after) == ((), (), steps[0][0])


def test_one_conflict_stops_everything(tmp_path):
    project = Folder(tmp_path, {"a.py": "1", "b.py": "1"})
    step = project.step({"a.py": "2", "b.py": "2", "new.py": "2"})
    project.write({"b.py": "mine", "new.py": "mine"})
    done = revert(project.tree, [step], "undo")
    assert (done.conflicts, done.files, project.read("a.py")) == (("b.py", "new.py"), (), "2")


def test_modes_and_swaps_of_file_and_folder(tmp_path):
    project = Folder(tmp_path, {"run": "x", "was_file": "f", "was_folder/deep/a": "a", "was_link": Link("run")})
    (tmp_path / "run").chmod(0o700)
    before = project.snapshot()
    (tmp_path / "run").chmod(0o600)
    shutil.rmtree(tmp_path / "was_folder")
    project.write({"was_file": None, "was_file/a": "a", "was_folder": "f", "was_link": "text"})
    after = project.snapshot()
    assert revert(project.tree, [(before, after, project.tree.changed(before, after))], "undo").after == before
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o700


def test_a_folder_with_a_persons_file_stays(tmp_path):
    project = Folder(tmp_path, {"x": "file"})
    step = project.step({"x": None, "x/a": "agent"})
    project.write({"x/mine.log": "mine"})
    assert revert(project.tree, [step], "undo").conflicts == ("x",)


def test_nothing_is_written_through_a_symlink(tmp_path):
    outside = Folder(tmp_path / "outside", {"new.py": "agent", "b.py": "theirs"})
    project = Folder(tmp_path / "project", {"pkg/a.py": "1", "b.py": "1"})
    step = project.step({"pkg/a.py": None, "pkg/new.py": "agent", "b.py": Link("../outside/b.py")})
    shutil.rmtree(project.root / "pkg")
    project.write({"pkg": Link("../outside")})
    assert revert(project.tree, [step], "undo").conflicts == ("pkg/a.py",)
    assert revert(project.tree, [(*step[:2], ["b.py", "pkg/new.py"])], "undo").files == ("b.py",)
    assert {file.name: file.read_text() for file in outside.root.iterdir()} == {"new.py": "agent", "b.py": "theirs"}


def test_a_save_during_the_revert_is_merged(tmp_path, monkeypatch):
    project = Folder(tmp_path, {"a.py": "1\n"})
    step = project.step({"a.py": "2\n"})
    saves = [{"a.py": "2\nmine\n"}]
    monkeypatch.setattr(disk, "obstructed", lambda *_: project.write(saves.pop() if saves else {}) or [])
    revert(project.tree, [step], "undo")
    assert project.read("a.py") == "1\nmine\n"


def test_a_failed_write_is_rolled_back(tmp_path, monkeypatch):
    project = Folder(tmp_path, {"a.py": "1", "b.py": "1"})
    step = project.step({"a.py": "2", "b.py": "2"})
    replace = Path.replace

    def full_disk(draft, file):
        if file.name == "b.py":
            raise OSError("No space left on device")
        return replace(draft, file)

    monkeypatch.setattr(Path, "replace", full_disk)
    with pytest.raises(InputError, match="No space"):
        revert(project.tree, [step], "undo")
    assert project.snapshot() == step[1]


EDIT = st.tuples(
    st.sampled_from(["person", "agent"]),
    st.sampled_from(["a.py", "a.py", "pkg/b.py"]),
    st.sampled_from(["insert", "insert", "replace", "replace", "remove", "delete"]),
    st.integers(0, 5),
)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.lists(EDIT, min_size=1, max_size=3), st.lists(EDIT, max_size=2), st.booleans()),
        min_size=1,
        max_size=3,
    )
)
def test_no_interleaving_loses_what_the_person_wrote(rounds):
    """Each round has edits by both, then edits by the person alone, then perhaps a revert. The last always has."""
    with tempfile.TemporaryDirectory() as scratch:
        project = Folder(Path(scratch), {"a.py": "one\ntwo\nthree\nfour\n"})
        serial = iter(range(1000))

        def contents():
            return {path: project.read(path) for path in ("a.py", "pkg/b.py") if (project.root / path).exists()}

        def apply(author, path, action, at):
            lines = contents().get(path, "").splitlines(keepends=True)
            lines[at : at + (action != "insert")] = [] if action == "remove" else [f"{author} {next(serial)}\n"]
            project.write({path: None if action == "delete" else "".join(lines)})

        steps, ever_written_in_a_round = [], set()
        for number, (during, afterwards, undo) in enumerate(rounds, 1):
            before, lines_before = project.snapshot(), set("".join(contents().values()).splitlines())
            for edit in during:
                apply(*edit)
            steps.append((before, project.snapshot(), [path for author, path, *_ in during if author == "agent"]))
            ever_written_in_a_round |= set("".join(contents().values()).splitlines()) - lines_before
            for _, *edit in afterwards:
                apply("person", *edit)
            if not undo and number < len(rounds):
                continue
            typed = contents()
            done = revert(project.tree, steps, "undo")
            mine = {line for line in "".join(typed.values()).splitlines() if line.startswith("person")}
            assert mine - ever_written_in_a_round <= set("".join(contents().values()).splitlines())
            if done.files:
                restore(project.tree, done.safety[:10], done.files, "restore")
            assert contents() == typed
