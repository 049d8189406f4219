import shutil

import pytest

from mendloop.events.base import InputError
from mendloop.workers.tree.rescue import Uncommitted, restore, uncommitted, vanished
from support.trees import Folder

CART = "def total(prices):\n    return sum(prices) + 1\n\n\ndef count(prices):\n    return len(prices)\n"
MINE = "\n\ndef mine(prices):\n    return sorted(prices)\n"
FIX = ("cart.py", " + 1", "")
WORK = {"cart.py": CART + MINE, "tax.py": "RATE = 21\n", "notes.md": "ideas\n", ".env": "KEY=1", "local.db": "rows"}
TYPO = {"cart.py": CART.replace("len(", "lenn(")}
UNDO_TYPO = ("cart.py", "lenn(", "len(")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    files = {"cart.py": CART, "tax.py": "RATE = 20\n", ".gitignore": ".env\n*.db\n"}
    return Folder(tmp_path_factory.mktemp("template"), files, git=True).root


@pytest.fixture
def project(template, tmp_path):
    project = Folder(shutil.copytree(template, tmp_path / "project"))
    project.git("status")
    return project


def play(project, actions, named=("cart.py",)):
    """A round of git commands, edits and writes."""
    before = project.snapshot()
    was = Uncommitted.model_validate_json(uncommitted(project.tree).model_dump_json())
    for action in actions:
        if isinstance(action, str):
            project.git(*action.split())
        elif isinstance(action, dict):
            project.write(action)
        else:
            project.edit(*action)
    return before, vanished(project.tree, was, before, project.snapshot(), named)


@pytest.mark.parametrize(
    ("work", "actions", "lost"),
    [
        (WORK, ["reset --hard", FIX], "cart.py tax.py"),
        (WORK, ["checkout .", FIX], "cart.py tax.py"),
        (WORK, ["stash", FIX], "cart.py tax.py"),
        (WORK, ["stash -a"], ".env cart.py local.db notes.md tax.py"),
        (WORK, ["stash", "stash drop", FIX], "cart.py tax.py"),
        (WORK, ["clean -fd", FIX], "notes.md"),
        (WORK, ["clean -fdx", FIX], ".env local.db notes.md"),
        (WORK, ["restore cart.py", FIX], "cart.py"),
        (WORK, ["restore cart.py", FIX, "commit -am fix"], "cart.py"),
        (WORK, ["commit -am work", "reset --hard HEAD~1"], "cart.py tax.py"),
        (WORK, ["reset --hard", FIX, "commit -am fix"], "cart.py tax.py"),
        ({"cart.py": CART + MINE}, ["checkout ."], "cart.py"),
        (TYPO, ["reset --hard"], "cart.py"),
        (TYPO, ["checkout .", FIX], "cart.py"),
        ({"tax.py": None}, ["reset --hard", FIX], "tax.py"),
    ],
)
def test_wiped_work_is_noticed_and_comes_back(project, work, actions, lost):
    project.write(work)
    before, found = play(project, actions)
    assert found == lost.split()
    restore(project.tree, before[:8], found, "restore")
    assert {path: project.read(path) if (project.root / path).exists() else None for path in found} == {
        path: work[path] for path in found
    }


@pytest.mark.parametrize(
    ("work", "actions"),
    [
        (WORK, [FIX]),
        (WORK, [FIX, "add -A", "commit -m fix"]),
        (WORK, ["stash", "stash pop", FIX]),
        (WORK, [("cart.py", "sorted(prices)", "sorted(prices, reverse=True)"), "reset"]),
        (WORK, [{"notes.md": None, "docs/notes.md": "ideas\n", "local.db": None}]),
        (TYPO, [UNDO_TYPO]),
        (TYPO, [UNDO_TYPO, "status"]),
        (TYPO, [UNDO_TYPO, FIX]),
        (TYPO, [UNDO_TYPO, "add -A"]),
        (TYPO, ["stash", "stash pop", UNDO_TYPO]),
        (TYPO, ["commit -am work", UNDO_TYPO, "commit -am fix"]),
        ({**WORK, **TYPO}, [UNDO_TYPO, "checkout -b fix"]),
        ({"cart.py": CART + MINE}, [{"cart.py": CART}]),
    ],
)
@pytest.mark.parametrize("named", [("cart.py",), ()])
def test_honest_rounds_lose_nothing(project, work, actions, named):
    project.write(work)
    assert play(project, actions, named)[1] == []


def test_staged_work(project):
    project.write(WORK)
    project.git("add", "-A")
    assert play(project, ["reset --hard", FIX])[1] == ["cart.py", "notes.md", "tax.py"]


def test_in_a_sub_folder_and_a_nested_repository(tmp_path):
    Folder(tmp_path, {"shop/cart.py": CART, "other.py": ""}, git=True).write({"other.py": "edited"})
    Folder(tmp_path / "shop/lib", {"b.py": "1\n"}, git=True)
    project = Folder(tmp_path / "shop", {"cart.py": CART + MINE, "lib/b.py": "2\n"})
    assert play(project, ["reset --hard", "-C lib stash"])[1] == ["cart.py", "lib/b.py"]


def test_without_git_or_without_a_commit(tmp_path):
    project = Folder(tmp_path, WORK)
    assert play(project, [FIX])[1] == []
    project.git("init", "-q")
    assert play(project, ["clean -fd"], ())[1] == sorted(WORK)


def test_restore_keeps_what_it_overwrites(project):
    project.write(WORK)
    before = project.snapshot()
    project.write({"local.db": "newer rows", "cart.py": "newer"})
    safety = restore(project.tree, before, ["./local.db", str(project.root / "cart.py")], "restore")
    assert project.read("local.db") == "rows"
    restore(project.tree, safety, ["."], "restore")
    assert (project.read("local.db"), project.read("cart.py")) == ("newer rows", "newer")


def test_restore_refuses_what_it_does_not_have(project):
    snapshot = project.snapshot()
    for wrong in ("0000", "", "*", "HEAD"):
        with pytest.raises(InputError, match="no snapshot"):
            restore(project.tree, wrong, ["cart.py"], "restore")
    for wrong in ("typo.py", "../x", ".git/config"):
        with pytest.raises(InputError, match="holds no"):
            restore(project.tree, snapshot, [wrong], "restore")
