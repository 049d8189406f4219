"""Repairs in projects that the real package managers have set up. Tools that are not installed are skipped."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support.programs import private_path, write_files

pytestmark = pytest.mark.slow

TOOLS = ("uv", "poetry", "node", "npm", "pnpm", "go", "cargo", "rustc", "cc", "as", "ld", "realpath", "readlink")
PASSED_ON = re.compile(r"^(HOME|XDG_CACHE_HOME|RUSTUP_HOME)$|^(PIP|NPM_CONFIG)_|CERT|_CA_|_PROXY$", re.IGNORECASE)
IGNORED = ".venv/\nnode_modules/\n__pycache__/\n.pytest_cache/\n*.egg-info/\ntarget/\n*.sqlite3\n"
AGENT = """\
import json, subprocess, sys
from pathlib import Path

changed = set()

def shell(command):
    return subprocess.run(command, shell=True, stdout=sys.stderr).returncode

def edit(path, old, new):
    assert old in Path(path).read_text(), path
    changed.add(path)
    Path(path).write_text(Path(path).read_text().replace(old, new))

tests = json.load(sys.stdin)["repair_prompt_context"]["suggested_commands"][-1]
before = shell(tests)
{body}
with Path(__file__).with_name("agent_runs").open("a") as runs:
    print("red" if before else "green", {after}, file=runs)
print(json.dumps(dict(status="applied", summary="Corrected the discount.", changed_files=sorted(changed))))
"""
PYTEST = "pytest -q --junitxml={report}"
CART = "def total(price, off):\n    return price * (100 + off) // 100\n"
CART_TESTS = """\
from shop.cart import total

def test_discount():
    assert total(2000, 10) == 1800

def test_full_price():
    assert total(500, 0) == 500
"""
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["pytest"]\n'
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "poetry-core": "poetry.core.masonry.api",
}
JS_TESTS = """\
const { test } = require('node:test'), { equal } = require('node:assert'), { total } = require('cart');
test('discount', () => equal(total(2000, 10), 1800));
test('full price', () => equal(total(500, 0), 500));
"""
NODE_TEST = "node --test --test-reporter=junit --test-reporter-destination={report} packages/web/total.test.js"


class Person:
    """Their repository is `top`. A layout sets the project's `root`, its `check` and the `source` with the bug."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.top = self.root = scratch / "home/code/shop"
        self.check = self.source = ""
        self.env = {name: value for name, value in os.environ.items() if PASSED_ON.search(name)}
        self.env |= {"PATH": str(private_path(scratch / "bin", *TOOLS)), "LANG": "C.UTF-8"}
        self.env |= {"UV_PYTHON": os.path.realpath(sys.executable), "POETRY_KEYRING_ENABLED": "false"}
        self.env["POETRY_VIRTUALENVS_PATH"] = str(scratch / "home/environments")
        (scratch / "bin/python").symlink_to(self.env["UV_PYTHON"])
        write_files(self.top, {".gitignore": IGNORED})
        self.shell("git init -qb main && git config user.name dev && git config user.email dev@example.test")

    def needs(self, program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    def shell(self, command, codes=(0,)):
        done = subprocess.run(
            command, shell=True, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode in codes, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def mendloop(self, arguments, codes=(0, 1)):
        return self.shell(f"{shlex.quote(sys.executable)} -P -m mendloop.daemon {arguments}", codes)

    def configure(self, agent, *, setup=None, tests_again=True):
        after = '"red" if shell(tests) else "green"' if tests_again else '"untested"'
        write_files(self.scratch, {"agent.py": AGENT.format(body=agent, after=after)})
        command = shlex.join([sys.executable, str(self.scratch / "agent.py")])
        config = f"check = [{json.dumps(self.check)}]\n[repair]\nrounds = 1\ncommand = {json.dumps(command)}\n"
        write_files(self.root, {"mendloop.toml": config + (f"[workspace]\nsetup = '{setup}'\n" if setup else "")})
        if (self.top / ".git").exists():
            self.shell("git add -A :/ && git commit -qm Start")

    def belongings(self):
        """All that is theirs: projects, repositories and environments, without mendloop's folder and bytecode."""
        found = {}
        for parent, folders, files in os.walk(self.scratch / "home"):
            folders[:] = set(folders) - {".mendloop", "__pycache__", ".pytest_cache"}
            for path in (self.scratch / parent / name for name in (*folders, *files)):
                if path.is_symlink():
                    found[str(path)] = str(path.readlink())
                elif path.is_file():
                    found[str(path)] = hashlib.sha256(path.read_bytes()).hexdigest()
        return found

    def changed_since(self, earlier):
        return sorted({os.path.relpath(path, self.root) for path, _ in earlier.items() ^ self.belongings().items()})

    def reasons(self):
        return [bug["reason"] for bug in json.loads(self.mendloop("status --json"))["bugs"]]

    def get_an_offer(self):
        before = self.belongings()
        said = self.mendloop("run --mode repair-bridge --land ask")
        assert self.reasons() == ["approval"], said
        assert self.changed_since(before) == []


def python_package(person, backend, folder="src/"):
    build = f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n'
    person.source = f"{folder}shop/cart.py"
    files = {"pyproject.toml": PROJECT + build, f"{folder}shop/__init__.py": "", "tests/test_cart.py": CART_TESTS}
    write_files(person.root, files | {person.source: CART})


def pip_editable(person, folder="src/", environment=".venv"):
    python_package(person, "setuptools", folder)
    person.shell(f"python -m venv {environment} && {environment}/bin/pip install -q -e .")
    person.check = f"{environment}/bin/{PYTEST}"


def pip_finder(person):
    pip_editable(person, folder="")
    assert list(person.root.glob(".venv/lib/*/site-packages/__editable__*finder.py"))


def pip_activated_outside(person):
    environment = person.scratch / "home/environments/shop"
    pip_editable(person, environment=environment)
    person.env |= {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{person.env['PATH']}"}
    person.check = PYTEST


def uv(person):
    person.needs("uv")
    python_package(person, "hatchling")
    person.shell("uv sync")
    person.check = f"uv run {PYTEST}"


def uv_member(person):
    person.needs("uv")
    build = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    workspace = '[tool.uv.workspace]\nmembers = ["packages/*"]\n[tool.uv.sources]\ntax = { workspace = true }\n'
    sibling = {"pyproject.toml": f'[project]\nname = "tax"\nversion = "1"\n{build}', "src/tax/__init__.py": ""}
    write_files(person.top, {"pyproject.toml": workspace})
    write_files(person.top / "packages/tax", sibling)
    person.root = person.top / "packages/shop"
    python_package(person, "hatchling")
    manifest = (person.root / "pyproject.toml").read_text().replace('"pytest"', '"pytest", "tax"')
    write_files(person.root, {"pyproject.toml": manifest, "src/shop/__init__.py": "import tax\n"})
    person.shell("uv sync")
    person.check = f"uv run {PYTEST}"


def poetry(person):
    person.needs("poetry")
    python_package(person, "poetry-core")
    person.shell("poetry install")
    person.check = f"poetry run {PYTEST}"


def node_packages(person, top, version):
    person.source = "packages/cart/index.js"
    manifests = {
        "package.json": {"private": True, **top},
        "packages/cart/package.json": {"name": "cart", "version": "1.0.0", "dependencies": {"ms": "2.1.3"}},
        "packages/web/package.json": {"name": "web", "version": "1.0.0", "dependencies": {"cart": version}},
    }
    write_files(person.root, {path: json.dumps(manifest, indent=2) for path, manifest in manifests.items()})
    cart = "require('ms');\nexports.total = (price, off) => (price * (100 + off)) / 100;\n"
    write_files(person.root, {person.source: cart, "packages/web/total.test.js": JS_TESTS})


def npm_workspaces(person):
    person.needs("npm")
    node_packages(person, {"workspaces": ["packages/*"]}, "*")
    person.shell("npm install --no-audit")
    person.check = NODE_TEST


def pnpm_workspaces(person):
    person.needs("pnpm")
    node_packages(person, {}, "workspace:*")
    write_files(person.root, {"pnpm-workspace.yaml": "packages:\n  - packages/*\n"})
    person.shell("pnpm install")
    person.check = f"pnpm exec {NODE_TEST}"


def go(person):
    person.needs("go")
    person.source, person.check = "cart.go", "go test -json ./... > {report}"
    tests = (
        'package shop\nimport "testing"\n'
        'func TestDiscount(t *testing.T) { if got := Total(2000, 10); got != 1800 { t.Errorf("got %d", got) } }\n'
        "func TestFullPrice(t *testing.T) { if Total(500, 0) != 500 { t.Fail() } }\n"
    )
    cart = "package shop\n\nfunc Total(price, off int) int { return price * (100 + off) / 100 }\n"
    write_files(person.root, {"go.mod": "module shop\n\ngo 1.18\n", "cart.go": cart, "cart_test.go": tests})


def cargo(person):
    person.needs("cargo")
    person.source, person.check = "src/lib.rs", "cargo test --no-fail-fast"
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn total(price: u32, off: u32) -> u32 {\n    price * (100 + off) / 100\n}\n",
        "tests/cart.rs": "#[test]\nfn discount() { assert_eq!(shop::total(2000, 10), 1800); }\n"
        "#[test]\nfn full_price() { assert_eq!(shop::total(500, 0), 500); }\n",
    }
    write_files(person.root, files)
    person.shell("cargo build")


def django(person):
    """Its check migrates the development database, and adds a row to it."""
    person.shell("python -m venv .venv && .venv/bin/pip install -q --no-compile django")
    person.shell(".venv/bin/django-admin startproject shop . && .venv/bin/python manage.py migrate")
    tests = (
        "from django.contrib.auth.models import Group\nfrom django.test import TestCase\nfrom shop.cart import total\n"
        "\nclass Cart(TestCase):\n    def test_discount(self):\n        self.assertEqual(total(2000, 10), 1800)\n"
        "\n    def test_groups(self):\n        self.assertEqual(Group.objects.count(), 0)\n"
    )
    fixture = '[{"model": "auth.group", "pk": 1, "fields": {"name": "staff"}}]'
    write_files(person.root, {"shop/cart.py": CART, "shop/tests.py": tests, "groups.json": fixture})
    person.source = "shop/cart.py"
    person.check = ".venv/bin/python manage.py loaddata groups.json && .venv/bin/python manage.py test"


def plain(person):
    person.source, person.check = "shop/cart.py", f"{shlex.quote(sys.executable)} -m {PYTEST}"
    write_files(person.root, {person.source: CART, "tests/test_cart.py": CART_TESTS})


def subfolder(person):
    person.root = person.top / "services/shop"
    plain(person)
    write_files(person.top, {"pytest.ini": "[pytest]\npythonpath = lib\n", "lib/tax.py": ""})
    write_files(person.root, {"shop/__init__.py": "import tax\n"})


def worktree(person):
    person.shell("git add -A && git commit -qm Ignore && git worktree add -q ../feature")
    person.top = person.root = person.top.with_name("feature")
    plain(person)


def no_git(person):
    shutil.rmtree(person.top / ".git")
    plain(person)


LAYOUTS = (
    *(pip_editable, pip_finder, pip_activated_outside, uv, uv_member, poetry, npm_workspaces, pnpm_workspaces),
    *(go, cargo, django, subfolder, worktree, no_git),
)
# What the person's own check writes, when `doctor` tries it in their tree and when it confirms a landed patch.
WRITTEN_BY_CHECK = {cargo: "target/", django: "db.sqlite3"}


@pytest.fixture
def person(tmp_path):
    return Person(tmp_path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_repair_is_proven_in_a_copy_and_only_the_patch_lands(layout, person):
    layout(person)
    person.configure(f"edit({person.source!r}, '100 + off', '100 - off')")
    before = person.belongings()

    assert "repairs are proven in a copy" in (said := person.mendloop("doctor")), said
    person.get_an_offer()
    assert (person.scratch / "agent_runs").read_text() == "red green\n"

    said = person.mendloop("accept B1")
    assert person.reasons() == ["fixed"], said
    own_output = WRITTEN_BY_CHECK.get(layout, ())
    assert [path for path in person.changed_since(before) if not path.startswith(own_output)] == [person.source]


ADD_SIX = """edit('pyproject.toml', '"pytest"', '"pytest", "six"')"""
ADD_ONCE = """edit('packages/cart/package.json', '"ms"', '"once": "1.4.0", "ms"')"""
# The agent's edit of the manifest, the command that installs it, and the lock file that this writes.
DEPENDENCIES = {
    pip_editable: (ADD_SIX, ".venv/bin/pip install -q -e .", None),
    pip_activated_outside: (ADD_SIX, "pip install -q -e .", None),
    uv: (ADD_SIX, "uv sync", "uv.lock"),
    poetry: (ADD_SIX, "poetry lock && poetry install", "poetry.lock"),
    npm_workspaces: (ADD_ONCE, "npm install --no-audit", "package-lock.json"),
    pnpm_workspaces: (ADD_ONCE, "pnpm install --no-frozen-lockfile", "pnpm-lock.yaml"),
}


def agent_that_adds_a_dependency(person, edit_manifest, install):
    use = "import six\n\ndef total" if person.source.endswith(".py") else "require('once');\nexports.total"
    steps = [edit_manifest, f"assert not shell({install!r})" if install else ""]
    steps += [f"edit({person.source!r}, {use.splitlines()[-1]!r}, {use!r})"]
    return "\n".join([*steps, f"edit({person.source!r}, '100 + off', '100 - off')"])


@pytest.mark.parametrize("installer", ["agent", "mendloop", "setup", "agent_and_setup"])
@pytest.mark.parametrize("layout", DEPENDENCIES)
def test_a_new_dependency_is_installed_in_the_copy_only(layout, installer, person):
    edit_manifest, install, lock = DEPENDENCIES[layout]
    layout(person)
    agent = agent_that_adds_a_dependency(person, edit_manifest, install if "agent" in installer else None)
    person.configure(agent, setup=install if "setup" in installer else None, tests_again=False)

    person.get_an_offer()
    before = person.belongings()
    said = person.mendloop("accept B1")
    if layout is uv:  # the person's own `uv run` installs what is missing
        assert person.reasons() == ["fixed"], said
    else:
        assert person.reasons() == ["environment"], said
        assert len(person.changed_since(before)) == 2 + bool(lock and "agent" in installer)

    said = person.mendloop("undo B1")
    # A lock file that the agent left alone is no part of the patch, and the person's own `uv run` has updated it.
    left = " M uv.lock\n" if layout is uv and "agent" not in installer else ""
    assert person.shell("git status --porcelain") == left, said


def test_a_bug_that_waits_for_a_dependency_is_fixed_once_that_is_installed(person):
    edit_manifest, install, _ = DEPENDENCIES[npm_workspaces]
    npm_workspaces(person)
    person.configure(agent_that_adds_a_dependency(person, edit_manifest, install))
    person.mendloop("run --mode repair-bridge")
    assert person.reasons() == ["environment"]

    person.shell(install)
    said = person.mendloop("run --mode repair-bridge", codes=(0,))

    assert person.reasons() == ["fixed"], said
    assert (person.scratch / "agent_runs").read_text() == "red green\n"
