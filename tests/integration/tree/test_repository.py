"""What the person's repository says, and the one command that writes to it."""

import subprocess

import pytest

from mendloop.events.base import InputError
from mendloop.workers.tree import repository, writing
from mendloop.workers.tree.commit import NotCommittedError, commit
from mendloop.workers.tree.repository import Repository
from support.trees import GIT_ENVIRONMENT, Folder

LINES = "".join(f"{number}\n" for number in range(1, 10))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = Folder(tmp_path / "home", {".gitconfig": "[user]\nname = dev\nemail = dev@example.test\n"})
    monkeypatch.setenv("HOME", str(home.root))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home


@pytest.fixture
def project(tmp_path):
    project = Folder(tmp_path / "project", {"a.py": LINES}, git=True)
    project.git("branch", "-M", "main")
    return project


@pytest.mark.parametrize(
    ("command", "operation"),
    [
        ("rebase other", "rebase"),
        ("merge other", "merge"),
        ("cherry-pick other", "cherry-pick"),
        ("stash pop", "merge"),
    ],
)
def test_an_operation_under_way_is_named_with_its_branch(project, command, operation):
    project.write({"a.py": "stashed"})
    project.git("stash")
    for switch, text in ((("-b", "other"), "theirs"), (("main",), "ours")):
        project.git("checkout", "-q", *switch)
        project.write({"a.py": text})
        project.commit()
    git = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.test", *command.split()]
    assert subprocess.run(git, cwd=project.root, env=GIT_ENVIRONMENT, capture_output=True).returncode
    here = repository.position(project.root)
    assert (here.branch, here.operation) == ("main", operation)


def test_a_worktree_a_detached_head_and_no_git_at_all(project, tmp_path):
    project.git("worktree", "add", "-qb", "side", str(tmp_path / "side"))
    project.git("checkout", "-q", "--detach")
    branches = [repository.position(tmp_path / name).branch for name in ("side", "project", "home")]
    assert branches == ["side", "HEAD", ""]


@pytest.mark.parametrize("where", [".config/git/ignore", "my ignores"])
@pytest.mark.parametrize("git", [True, False])
def test_the_persons_own_ignore_rules_count(tmp_path, home, where, git):
    project = Folder(tmp_path / "project", {".gitignore": "*.db\n", "kept.scratch": ""}, git=git)
    project.snapshot()
    home.write({where: "*.scratch\n"})
    if where == "my ignores":
        home.write({".gitconfig": "[core]\nexcludesFile = ~/my ignores\n"})
    found = repository.ignored(project.tree, ["a.py", "x/new.scratch", ":odd.db", "kept.scratch"])
    assert found == {"x/new.scratch", ":odd.db", *(() if git else ("kept.scratch",))}


def commit_change(project, files, branch=None):
    change = project.change(files)
    edits = writing.edits_between(project.tree, change.before, change.after, change.files)
    return commit(Repository.find(project.root), edits, "Fix\n", branch)


def test_a_fix_is_committed_apart_from_staged_and_unstaged_lines_of_the_same_file(project):
    project.edit("a.py", "5", "staged")
    project.git("add", "a.py")
    project.edit("a.py", "9", "unstaged")
    commit_change(project, {"a.py": project.read("a.py").replace("1", "fixed"), "-new.py": "new"})
    assert project.git("show", "HEAD:a.py") == LINES.replace("1", "fixed")
    assert project.git("show", ":a.py") == LINES.replace("1", "fixed").replace("5", "staged")
    assert project.git("status", "--porcelain") == "MM a.py\n"


def test_a_fix_in_a_subfolder_with_converted_line_ends(tmp_path):
    outer = Folder(tmp_path / "outer", {".gitattributes": "* text eol=crlf\n", "app/a.py": "1\r\n2\r\n"}, git=True)
    commit_change(Folder(outer.root / "app"), {"a.py": "one\r\n2\r\n"})
    assert (outer.git("show", "HEAD:app/a.py"), outer.git("status", "--porcelain")) == ("one\n2\n", "")


def test_a_fix_on_a_new_branch_leaves_head_and_the_index_alone(project):
    head = project.git("rev-parse", "HEAD")
    commit_change(project, {"a.py": None}, "fix/one")
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, " D a.py\n")
    assert project.git("diff", "--name-status", "main", "fix/one") == "D\ta.py\n"
    for name, cause in (("fix/one", "exists"), ("--force", "not a name")):
        with pytest.raises(InputError, match=cause):
            commit_change(project, {"b.py": name}, name)


def test_a_fix_to_an_uncommitted_line_is_not_committed(project):
    project.edit("a.py", "1", "mine")
    with pytest.raises(NotCommittedError, match="have not committed"):
        commit_change(project, {"a.py": LINES.replace("1", "mine, fixed")})
    assert project.git("rev-list", "--count", "HEAD") == "1\n"
