import os
import shutil
import threading
import time
from functools import partial

import orjson
import pytest

from mendloop.events.base import InputError
from mendloop.events.model.snapshot import Change
from mendloop.workers.tree import disk, listing
from mendloop.workers.tree.snapshots import Tree
from support.trees import Folder, Link

JUNIT = '<?xml version="1.0"?>\n<testsuites><testsuite name="a"/></testsuites>'


def test_ids_are_equal_exactly_when_content_is(tmp_path):
    project = Folder(tmp_path)
    empty, first, _ = project.step({"a.py": "1"})
    assert project.step({"a.py": "2"})[1] not in (empty, first)
    assert project.step({"a.py": "1"})[1] == first
    assert project.step({"a.py": None})[1:] == (empty, ["a.py"])
    assert project.step({"a.py": "1"})[1] == first
    assert (project.tree.read(first, "a.py"), project.tree.read(empty, "a.py")) == (b"1", None)


@pytest.mark.parametrize("pause_seconds", [0, 0.06])
def test_same_size_edit_with_its_mtime_put_back(tmp_path, pause_seconds):
    project = Folder(tmp_path, {"a.py": "x = 1"})
    os.utime(tmp_path / "a.py", (1e9, 1e9))
    time.sleep(pause_seconds)
    before = project.snapshot()
    project.write({"a.py": "x = 2"})
    os.utime(tmp_path / "a.py", (1e9, 1e9))
    assert project.tree.modified_since(before) == project.tree.changed(before, project.snapshot()) == ["a.py"]


@pytest.mark.parametrize("git", [False, True])
def test_what_runs_write_is_no_change(tmp_path, git):
    files = {"a.py": "", "Cargo.toml": ""}
    project = Folder(tmp_path, files, git=git, watch=("runs",), commands=("check --output-file=o/r.txt > out.txt",))
    written = [
        *("__pycache__/a.cpython-311.pyc", ".pytest_cache/.gitignore", ".coverage", ".coverage.host.1", "dev.log"),
        *("htmlcov/index.html", "htmlcov/coverage.js", "coverage/lcov.info", "runs/1/result.json", "o/r.txt"),
        *("out.txt", "runs/html/index.html", "runs/html/assets/app.js", "node_modules/.vite/results.json", ".a.py.swp"),
        *("target/debug/build/x/out.rs", ".mendloop/events.ndjson", ".mendloop/triage/a.json", ".mendloop/store/x"),
        *(".tox/py311/lib/x.py", "node_modules/left-pad/index.js", ".next/server/page.js", "app.egg-info/PKG-INFO"),
    ]
    before, after, changed = project.step({**dict.fromkeys(written, "x"), "anything.xml": JUNIT})
    assert (changed, after) == ([], before)


def test_look_alikes_of_output_count(tmp_path):
    files = {"coverage/rates.json": "{}", "report.xml": "<odoo/>", "tests/fixtures/run.xml": JUNIT}
    files |= {"tests/data/crash.log": "x", "build/make.py": "", "target/plan.txt": ""}
    assert Folder(tmp_path).step(files)[2] == sorted(files)


@pytest.mark.parametrize("git", [False, True])
def test_ignored_files_count_only_if_they_could_steer_a_run(tmp_path, git):
    ignore = "conftest.py\nlocal/\n*.ini\n*.txt\n.venv\nnode_modules\n"
    files = {".gitignore": ignore, ".venv/pyvenv.cfg": ""}
    project = Folder(tmp_path, files, git=git, watch=("runs",), protect=("limits.txt",))
    steering = ["conftest.py", "pytest.ini", "local/deep/hack.js", "runs/hack.py", "limits.txt"]
    idle = ["notes.txt", "local/db.json", ".venv/lib/python3.11/site-packages/x.pth", "node_modules/expect/index.js"]
    assert project.step(dict.fromkeys(steering + idle, "x"))[2] == sorted(steering)


def test_a_log_among_tests_counts_if_it_is_committed(tmp_path):
    project = Folder(tmp_path, {"tests/input.log": "1"}, git=True)
    written = ("tests/input.log", "tests/run.log", "data/server.log", "tests/fixtures/.a.swp")
    assert project.step(dict.fromkeys(written, "2"))[2] == ["tests/input.log"]


def test_a_remembered_listing_misses_nothing(tmp_path):
    files = {".gitignore": "*.txt\n*.csv\n", "a/b/c.py": "", "x.txt": "", "y.csv": ""}
    project = Folder(tmp_path, files, git=True)
    created = ["a/b/d.py", "a/new/e.py"]
    actions = [(partial(project.write, {path: "1"}), [path]) for path in [*created, "a/b/c.py"]]
    actions += [(partial(project.git, "add", "-f", "x.txt"), ["x.txt"])]
    actions += [(partial(project.write, {".gitignore": ""}), [".gitignore", "y.csv"])]
    for action, changed in actions:
        time.sleep(0.06)
        before = project.snapshot()
        action()
        assert project.tree.changed(before, project.snapshot()) == changed
    time.sleep(0.06)
    whole = project.snapshot()
    assert Folder(tmp_path, commands=("run > y.csv",)).snapshot() != whole == project.snapshot()


def test_tracked_files_count_though_ignored(tmp_path):
    project = Folder(tmp_path, {"dist/data.json": "1", "package.json": "{}"}, git=True)
    project.write({".gitignore": "dist/\n"})
    assert project.step({"dist/data.json": "2", "dist/other.json": ""})[2] == ["dist/data.json"]


def test_a_large_ignored_folder_is_searched_at_the_top_only(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_SIDE_ENTRIES", 5)
    project = Folder(tmp_path, {".gitignore": "big/\n", **{f"big/{n}/x.bin": "" for n in range(6)}})
    assert project.step({"big/top.py": "", "big/0/deep.py": ""})[2] == ["big/top.py"]


def test_nested_repositories_with_and_without_commits(tmp_path):
    project = Folder(tmp_path, {"a.py": ""}, git=True)
    Folder(tmp_path / "lib", {"b.py": "1", ".gitignore": "*.tmp\n"}, git=True)
    Folder(tmp_path / "new").git("init", "-q", "--template=")
    assert project.step({"lib/b.py": "2", "lib/x.tmp": "", "new/c.py": ""})[2] == ["lib/b.py", "new/c.py"]


@pytest.mark.parametrize("ignore", ["*.tmp\n", "*\n"])
def test_project_in_a_sub_folder_of_a_repository(tmp_path, ignore):
    outer = Folder(tmp_path, {".gitignore": ignore, "other.py": ""}, git=True)
    project = Folder(tmp_path / "apps/shop", {"a.json": "1"})
    outer.write({"other.py": "1"})
    assert project.step({"a.json": "2"})[2] == ["a.json"]
    assert project.tree.paths(project.snapshot()) == ["a.json"]
    assert project.tree.hidden() == set()


def test_awkward_files_survive_json_a_patch_and_a_revert(tmp_path):
    names = ["café 数据.py", os.fsdecode(b"caf\xe9.py"), "\uefe9.py", 'a "b"\\\n.txt', "-x", ":(top)*"]
    files = {**dict.fromkeys(names, "one\r\ntwo\r\n"), ".gitattributes": "* text=auto ident\n", "link": Link("a//b")}
    project = Folder(tmp_path / "project", files)
    copy = Folder(tmp_path / "copy", {**files, ".gitattributes": None})
    edits = {**dict.fromkeys(names, "one\r\n$Id$\r\n"), "link": Link("/nowhere"), "new.bin": bytes(range(256))}
    before, after, changed = project.step(edits)
    changed = orjson.loads(orjson.dumps(changed))
    assert len(changed) == len(edits)
    copy.git("apply", stdin=project.tree.patch(before, after, changed))
    copy.write({".gitattributes": files[".gitattributes"]})
    assert copy.snapshot() == after
    project.take_back(Change(before=before, after=after, files=changed))
    assert project.snapshot() == before
    assert project.read(names[1]) == "one\r\ntwo\r\n"


def test_a_huge_file_is_noticed_but_neither_kept_nor_overwritten(tmp_path):
    project = Folder(tmp_path, {"data.bin": "small"})
    before = project.snapshot()
    os.truncate(tmp_path / "data.bin", disk.MAX_FILE_BYTES + 1)
    after = project.snapshot()
    assert project.tree.changed(before, after) == ["data.bin"]
    assert project.tree.read(after, "data.bin") is None
    assert project.take_back(Change(before=before, after=after, files=["data.bin"])) == ((), ("data.bin",))


def test_a_named_pipe_is_passed_over(tmp_path):
    project = Folder(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert project.tree.paths(project.snapshot()) == []


def test_the_users_git_is_neither_heard_nor_written(tmp_path, monkeypatch):
    project = Folder(tmp_path / "project", {"a.json": "1"}, git=True)
    project.git("config", "core.fsmonitor", f"touch {tmp_path}/ran")
    (tmp_path / ".gitconfig").write_text("not a config")
    for name in ("HOME", "GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path))

    def repository():
        return {file: file.stat().st_ctime_ns for file in (project.root / ".git").rglob("*")}

    untouched = repository()
    assert project.take_back(project.change({"a.json": "2"})) == (("a.json",), ())
    assert repository() == untouched and not (tmp_path / "ran").exists()
    assert project.git("-c", "core.fsmonitor=false", "status", "--porcelain") == ""


@pytest.mark.parametrize("command", ["clean -fdx", "stash -a"])
def test_the_store_outlives_cleaning(tmp_path, command):
    project = Folder(tmp_path, git=True)
    _, after, _ = project.step({"mine.py": "work", ".mendloop/store/blobs/x": "blob"})
    project.git(*command.split())
    assert Tree(tmp_path).read(after, "mine.py") == b"work" and project.read(".mendloop/store/blobs/x") == "blob"
    project.snapshot()
    assert project.git("status", "--porcelain") == ""


def test_a_damaged_or_deleted_store_starts_again(tmp_path):
    project = Folder(tmp_path, {"a.py": "1"})
    first = project.snapshot()
    project.write({".mendloop/store/.git/seen": "junk"})
    assert project.snapshot() == first
    shutil.rmtree(tmp_path / ".mendloop")
    project.write({"a.py": "2"})
    assert project.tree.modified_since(first) == project.tree.modified_since("../x") == []
    assert not (tmp_path / ".mendloop").exists()
    with pytest.raises(InputError, match="no snapshot"):
        project.tree.changed(first, project.snapshot())


def test_relative(tmp_path):
    project = Folder(tmp_path / "real", {"src/a.py": "", "out": Link(str(tmp_path)), "link.py": Link("src/a.py")})
    (tmp_path / "alias").symlink_to("real")
    tree = Tree(tmp_path / "alias")
    for name in ("src/a.py", "./src//a.py", "src\\a.py", f"{tmp_path}/alias/src/a.py", f"{project.root}/x/../src/a.py"):
        assert tree.relative(name) == "src/a.py"
    assert tree.relative("link.py") == "link.py"
    assert {tree.relative(name) for name in ("../x", "/etc/x", "out/x", "", ".", "..", "a\0", "\ud800")} == {None}


def test_waiting_for_quiet(tmp_path):
    project = Folder(tmp_path, {"a.py": ""})
    os.utime(tmp_path / "a.py", (4e9, 4e9))
    typist = threading.Timer(0.1, project.write, [{"b.py": ""}])
    typist.start()
    project.tree.wait_until_quiet(0.4, lambda: False)
    assert time.time() - (tmp_path / "b.py").stat().st_ctime >= 0.39
    project.write({".coverage": "", "junit.xml": JUNIT})
    polls = []
    project.tree.wait_until_quiet(0.3, lambda: polls.append(1))
    assert len(polls) == 1
    project.tree.wait_until_quiet(3600, lambda: polls.append(1) or len(polls) > 3)


def test_bytecode_of_the_project_is_dropped(tmp_path):
    own = ["__pycache__/a.cpython-311.pyc", "local/__pycache__/b.pyc", "tests/__pycache__/t-pytest-8.pyc"]
    spared = [".venv/lib/python3.11/site-packages/pluggy/__pycache__/c.pyc", "__pycache__/notes.txt"]
    project = Folder(tmp_path, {".gitignore": "local/", ".venv/pyvenv.cfg": "", **dict.fromkeys(own + spared, "")})
    project.snapshot()
    project.tree.drop_bytecode()
    assert [path for path in own + spared if (tmp_path / path).exists()] == spared


def test_pruning_spares_what_is_kept_recent_or_latest(tmp_path):
    project = Folder(tmp_path, {"a.py": "kept"})
    kept, old, _ = project.step({"a.py": "old"})
    _, latest, _ = project.step({"a.py": "latest"})
    blob = project.tree.entries(old)["a.py"]
    assert project.tree.prune([], 3600) == 0
    assert project.tree.prune([kept], 0) == 1
    tree = Tree(tmp_path)
    assert (tree.read(kept, "a.py"), tree.read(latest, "a.py")) == (b"kept", b"latest")
    with pytest.raises(InputError, match="pruned"):
        tree.read(old, "a.py")
    with pytest.raises(InputError):
        tree.store.versions([blob])
    assert project.step({"a.py": "old"})[1] == old
