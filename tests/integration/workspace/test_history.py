"""A workspace's own git repository."""

from support.trees import Folder


def test_it_has_the_history_and_tags_with_the_snapshot_on_top_and_no_remote(project, shell):
    project.git("tag", "-a", "v1", "-m", "First")
    project.git("remote", "add", "origin", "../elsewhere")
    project.write({"cart.py": "TOTAL = 2\n"})

    workspace = project.workspace()

    assert shell(workspace, "git show HEAD:cart.py HEAD~:cart.py") == "TOTAL = 2\nTOTAL = 1"
    assert shell(workspace, "git describe").startswith("v1-1-")
    assert shell(workspace, "git branch --show-current") == project.git("branch", "--show-current").strip()
    assert shell(workspace, "git remote; git status --porcelain") == ""


def test_secrets_are_in_the_folder_but_not_in_git(project, shell):
    project.write({".env": "KEY=1"})

    assert shell(project.workspace(), "cat .env; git ls-files .env; git log --all --format=%h -- .env") == "KEY=1"


def test_wrecking_it_harms_neither_the_project_nor_the_next_job(project, shell):
    project.write({"cart.py": "TOTAL = 2\n", "dev.db": "rows"})
    refs = project.git("for-each-ref")

    shell(
        project.workspace(), "git reset --hard HEAD~ && git clean -ffdx && git checkout -b mine && git gc --prune=now"
    )

    assert project.git("for-each-ref") == refs and project.git("fsck") == ""
    assert shell(project.workspace(), "cat cart.py dev.db; git branch --list mine") == "TOTAL = 2\nrows"


def test_a_project_in_a_subfolder_keeps_its_place(project_at, shell):
    project = project_at("mono/services/shop")
    Folder(project.root.parents[1], {"README.md": "", "services/other/main.py": ""}, git=True)

    workspace = project.workspace()

    assert shell(workspace, "git rev-parse --show-prefix; git status --porcelain") == "services/shop/"


def test_a_worktree_has_the_history_of_its_repository(project, project_at, shell):
    project.git("worktree", "add", "-qb", "feature", "../feature")

    assert (
        shell(project_at("feature").workspace(), "git branch --show-current; git rev-list --count HEAD") == "feature\n2"
    )


def test_a_project_without_git_gets_a_repository(project_at, shell):
    assert shell(project_at("plain").workspace(), "git ls-files; git status --porcelain") == ".gitignore\ncart.py"


def test_a_detached_head_and_an_empty_project_get_a_commit_too(project, shell):
    project.git("checkout", "-q", "--detach")
    project.write({"cart.py": None, ".gitignore": None})

    assert shell(project.workspace(), "git ls-tree HEAD; git status --porcelain; git rev-list --count HEAD") == "2"
