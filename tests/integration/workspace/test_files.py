"""What a workspace holds after a checkout, and what lies around it."""

from mendloop.workers.tree.disk import Version
from mendloop.workers.workspace import surroundings
from support.trees import Folder, Link


def test_a_snapshot_is_checked_out_whatever_the_project_holds_now(project):
    base = project.tree.snapshot()
    candidate = project.tree.derive(base, {"cart.py": None, "cart/total.py": Version("100644", b"TOTAL = 2\n")})
    project.write({"cart.py": "TOTAL = 3\n"})

    root = project.workspace(candidate).root
    assert (root / "cart/total.py").read_text() == "TOTAL = 2\n" and not (root / "cart.py").exists()

    project.workspace(base)
    assert (root / "cart.py").read_text() == "TOTAL = 1\n" and not (root / "cart").exists()


def test_ignored_files_are_copied_and_not_shared(project, shell):
    project.write({".env": "KEY=1", "data/dev.db": "rows", "latest.db": Link(project.root / "data/dev.db")})

    assert shell(project.workspace(), "cat .env latest.db; echo x | tee .env latest.db >/dev/null") == "KEY=1rows"

    assert (project.read(".env"), project.read("data/dev.db")) == ("KEY=1", "rows")
    assert shell(project.workspace(), "cat .env latest.db") == "KEY=1rows"


def test_ignored_files_follow_the_project(project):
    project.write({"a.db": "old", "b.db": "old"})
    project.workspace()
    project.write({"a.db": "newer", "b.db": None})

    assert {file.name: file.read_text() for file in project.workspace().root.glob("*.db")} == {"a.db": "newer"}


def test_excluded_files_are_not_copied_and_do_not_count_towards_the_limit(project, monkeypatch):
    monkeypatch.setattr(surroundings, "MAX_EXTRA_BYTES", 10)
    project.write({".gitignore": "dumps/\n", "dumps/big.log": "x" * 100})
    assert "workspace.exclude" in project.workspace().project.too_large

    workspace = project.workspace(exclude=["dumps/"])

    assert not workspace.project.too_large and not (workspace.root / "dumps").exists()


def test_what_a_job_left_behind_is_gone_for_the_next(project, shell):
    project.write({"lib/tax.py": "RATE = 1\n"})
    shell(project.workspace(), "echo x > cart.py; rm lib/tax.py; mkdir -p a/b; touch a/b/c lib/new.py ../conftest.py")

    workspace = project.workspace()

    assert workspace.tree.snapshot() == project.tree.snapshot()
    assert not (workspace.root / "a").exists() and not (workspace.root.parent / "conftest.py").exists()


def test_a_folder_replaced_by_a_link_is_not_written_through(project, shell):
    project.write({"lib/tax.py": "RATE = 1\n"})
    base = project.tree.snapshot()
    shell(project.workspace(), f"rm -r lib; ln -s {project.root}/lib lib")
    project.write({"lib/tax.py": "RATE = 2\n"})

    assert shell(project.workspace(base), "cat lib/tax.py") == "RATE = 1"
    assert project.read("lib/tax.py") == "RATE = 2\n"


def test_build_caches_and_unchanged_files_stay_as_they_are(project, shell):
    project.write({"Cargo.toml": "", "target/theirs": ""})
    first = project.workspace()
    shell(first, "mkdir target; touch target/ours")
    written = (first.root / "Cargo.toml").stat().st_mtime_ns
    project.write({"cart.py": "TOTAL = 2\n"})

    assert shell(project.workspace(), "ls target") == "ours"
    assert (first.root / "Cargo.toml").stat().st_mtime_ns == written


def test_empty_folders_and_private_permissions_are_kept(project):
    project.write({"key.pem": "secret"})
    (project.root / "key.pem").chmod(0o600)
    (project.root / "uploads").mkdir()

    root = project.workspace().root

    assert (root / "key.pem").stat().st_mode & 0o777 == 0o600 and (root / "uploads").is_dir()


def test_neighbours_resolve(project, shell):
    Folder(project.root.parent, {"lib/tax.py": "near ", "../agent.py": "far"})

    assert shell(project.workspace(), "cat ../lib/tax.py ../../agent.py") == "near far"


def test_files_above_a_project_in_its_repository_are_not_shared(project_at, shell):
    project = project_at("mono/packages/shop")
    top = Folder(project.root.parents[1], {"uv.lock": "locked ", "packages/dev.db": "rows"}, git=True)

    shell(project.workspace(), "echo x | tee ../../uv.lock ../dev.db")

    assert top.read("uv.lock") + top.read("packages/dev.db") == "locked rows"
    assert shell(project.workspace(), "cat ../../uv.lock ../dev.db") == "locked rows"


def test_each_workspace_has_its_own_folder_and_knows_its_number(project, shell):
    first, second = project.workspace(number=0), project.workspace(number=1)

    assert first.root != second.root and shell(second, "echo $MENDLOOP_WORKSPACE") == "1"
