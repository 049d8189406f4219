"""Installed packages in a workspace: copied, pointed at the copy, changed for a patch, and restored."""

import os
import subprocess
import venv

import pytest

from mendloop.workers.tree.disk import Version
from mendloop.workers.workspace import dependencies
from support.trees import Folder, Link

WHERE = "-c 'import tax; print(tax.__file__)'"


def editable_install(project, environment):
    project.write({"src/tax.py": ""})
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{project.root}/src\n")
    return packages


def install(workspace, changed=()):
    """The commands that were run, and why the install failed."""
    commands = []

    def run(command):
        commands.append(command)
        return "it broke" if subprocess.run(command, shell=True, cwd=workspace.root).returncode else ""

    return commands, workspace.install(run, changed)


def test_a_virtualenv_and_its_scripts_name_the_copy(project, shell):
    editable_install(project, project.root / ".venv")
    project.write({".venv/bin/tool": f"#!{project.root}/.venv/bin/python\nimport sys; print(sys.prefix)"})
    (project.root / ".venv/bin/tool").chmod(0o755)

    workspace = project.workspace()

    assert shell(workspace, f".venv/bin/python -I {WHERE}") == f"{workspace.root}/src/tax.py"
    assert shell(workspace, ".venv/bin/tool") == f"{workspace.root}/.venv"


def test_uninstalling_in_the_copy_deletes_none_of_the_projects_files(project, shell):
    packages = editable_install(project, project.root / ".venv")
    Folder(packages, {"shop-1.dist-info/RECORD": f"{packages}/shop.pth,,\n"})

    shell(project.workspace(), "cut -d, -f1 .venv/lib/*/site-packages/*/RECORD | xargs rm")

    assert (packages / "shop.pth").exists()


def test_an_activated_virtualenv_outside_the_project_is_copied(project, shell, tmp_path, monkeypatch):
    editable_install(project, tmp_path / "env")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")

    workspace = project.workspace()

    assert shell(workspace, f"touch $VIRTUAL_ENV/new; python -I {WHERE}") == f"{workspace.root}/src/tax.py"
    assert not (tmp_path / "env/new").exists()


def test_the_hook_redirects_a_shared_interpreter_and_runs_its_own_hook(project, shell, tmp_path):
    packages = editable_install(project, tmp_path / "env")
    (packages / "sitecustomize.py").write_text("print('theirs')")

    # Debian's Python has a hook of its own, which comes first.
    theirs = subprocess.check_output([tmp_path / "env/bin/python", "-c", ""], text=True)

    workspace = project.workspace()

    assert shell(workspace, f"{tmp_path}/env/bin/python {WHERE}") == f"{theirs}{workspace.root}/src/tax.py"


def test_the_hook_redirects_the_finder_of_setuptools(project, shell, tmp_path):
    packages = editable_install(project, tmp_path / "env")
    finder = {"__editable___shop_finder.py": f"MAPPING = {{'cart': '{project.root}/cart'}}"}
    Folder(packages, finder | {"shop.pth": "import __editable___shop_finder"})

    workspace = project.workspace()

    ask = "import __editable___shop_finder as finder; print(*finder.MAPPING.values())"
    assert shell(workspace, f"{tmp_path}/env/bin/python -c '{ask}'") == f"{workspace.root}/cart"


def test_links_to_sibling_packages_stay_in_the_copy(project):
    links = {"node_modules/cart": Link("../cart"), "node_modules/@shop/cart": Link(project.root / "cart")}
    project.write({"cart/index.js": "", **links})

    root = project.workspace().root

    assert {(root / link).resolve() for link in links} == {root / "cart"}


def test_packages_are_copied_again_only_when_the_projects_change(project, shell):
    project.write({"node_modules/a/index.js": "1"})
    copy = project.workspace().root / "node_modules/a/index.js"
    copied = copy.stat().st_ctime_ns
    workspace = project.workspace()
    with workspace.lent_to_agent(lambda: None):
        shell(workspace, "echo 2 > cart.py")
    project.workspace()
    assert copy.stat().st_ctime_ns == copied

    project.write({"node_modules/a/index.js": "2"})
    project.workspace()
    assert copy.read_text() == "2"


@pytest.mark.parametrize("damage", ["echo x > node_modules/a/index.js", "rm -r node_modules", "touch node_modules/b"])
def test_packages_that_an_agent_spoils_are_restored(damage, project, shell):
    project.write({"node_modules/a/index.js": "1"})
    workspace = project.workspace()

    with workspace.lent_to_agent(lambda: None):
        shell(workspace, damage)

    assert project.read("node_modules/a/index.js") == "1"
    assert shell(project.workspace(), "ls node_modules; cat node_modules/a/index.js") == "a\n1"


def test_what_an_agent_installs_stays_only_for_its_patch(project, shell):
    project.write({"package.json": "{}", "node_modules/a/index.js": ""})
    manifest = Version("100644", b'{"dependencies": {"b": "1"}}')
    candidate = project.tree.derive(project.tree.snapshot(), {"package.json": manifest})
    workspace = project.workspace()

    with workspace.lent_to_agent(lambda: candidate):
        shell(workspace, "touch node_modules/b")

    assert shell(project.workspace(candidate), "ls node_modules") == "a\nb"
    assert shell(project.workspace(), "ls node_modules") == "a"


def test_setup_runs_again_only_when_a_lock_file_changes(project):
    setup = "cat uv.lock > generated"
    project.write({"uv.lock": "1"})
    assert install(project.workspace(setup=setup)) == ([setup], "")

    project.write({"cart.py": "TOTAL = 2\n"})
    workspace = project.workspace(setup=setup)
    assert install(workspace) == ([], "") and (workspace.root / "generated").read_text() == "1"

    project.write({"uv.lock": "2"})
    assert install(project.workspace(setup=setup)) == ([setup], "")
    assert (workspace.root / "generated").read_text() == "2" and not (project.root / "generated").exists()


def test_a_failed_setup_is_reported_and_tried_again_on_fresh_packages(project):
    setup = "rm node_modules/a; false"
    project.write({"node_modules/a": ""})
    for _ in range(2):
        workspace = project.workspace(setup=setup)
        assert (workspace.root / "node_modules/a").exists()
        assert install(workspace) == ([setup], "workspace.setup failed: it broke")


def test_nothing_is_installed_into_an_interpreter_that_is_shared(project):
    project.write({"requirements.txt": "six"})

    assert install(project.workspace(), ["requirements.txt"]) == ([], "")


def test_a_virtualenv_without_pip_is_filled_by_uv(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)

    command = dependencies.installer(["requirements.txt"], ["requirements.txt"], tmp_path / "env")

    assert command == f"uv pip install --quiet --python {tmp_path}/env/bin/python -r ./requirements.txt"


def test_under_a_shared_lock_file_the_other_members_and_their_packages_are_copied(project_at, shell):
    project = project_at("mono/packages/shop")
    members = {"packages/web/index.js": "web", "packages/web/node_modules/shop": Link("../../shop")}
    top = Folder(project.root.parents[1], {"pnpm-lock.yaml": "", **members}, git=True)

    workspace = project.workspace()
    shell(workspace, "echo x > ../web/index.js; touch ../web/new.js")

    assert (workspace.root / "../web/node_modules/shop").resolve() == workspace.root
    assert top.git("status", "--porcelain") == ""
    assert shell(project.workspace(), "cat ../web/*.js") == "web"


def test_what_setup_makes_above_the_project_is_kept(project_at):
    project, setup = project_at("mono/shop"), "mkdir ../node_modules"
    Folder(project.root.parent, git=True)
    assert install(project.workspace(setup=setup)) == ([setup], "")

    workspace = project.workspace(setup=setup)

    assert install(workspace) == ([], "") and (workspace.top / "node_modules").is_dir()
