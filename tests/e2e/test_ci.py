"""A pull request, as the GitHub Action and pre-commit meet it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.programs import write_files, write_program
from support.project import ENVIRONMENT
from support.shop import BROKEN, Shop

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
TOOLS = REPOSITORY / ".tools"
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
GOOD = BROKEN.replace(" - 50", "")
AUTHOR = {f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def run(folder, *command, code=0, **environment):
    variables = ENVIRONMENT | AUTHOR | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def commit(folder):
    for command in (("init", "-q", "-b", "main"), ("add", "-A"), ("commit", "-qm", "Work")):
        run(folder, "git", *command)


@pytest.fixture
def shop(tmp_path):
    """Its main branch has one test that passes, and one that has long failed."""
    shop = Shop(tmp_path)
    shop.write({"postage.py": GOOD})
    shop.write({"tests/test_old.py": "def test_old():\n    assert 'a' in 'b'\n"})
    shop.write({".gitignore": "__pycache__\n"})
    commit(shop.root)
    return shop


def from_conda_forge(*programs):
    path = f"{os.environ['PATH']}:{TOOLS / 'linters/bin'}"
    if not all(shutil.which(program, path=path) for program in programs):
        if not (manager := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
            pytest.skip(f"needs {' and '.join(programs)}, or conda to install them")
        channel = ("--override-channels", "-c", "conda-forge")
        run(REPOSITORY, manager, "create", "-qy", "-p", TOOLS / "linters", *channel, *programs)
    return path


def test_actionlint_passes_the_action_and_the_workflow_in_the_docs(tmp_path):
    """actionlint reads only an action's inputs and outputs, so its steps are given as a workflow's too."""
    example = re.search(r"```yaml\n(on:.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.DOTALL)[1]
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    files = {
        "action.yml": (REPOSITORY / "action.yml").read_text(),
        ".github/workflows/docs.yml": example.replace("OWNER/mendloop@REF", "./"),
        ".github/workflows/steps.yml": yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}),
    }
    run(write_files(tmp_path, files), "git", "init", "-q")
    path = from_conda_forge("actionlint", "shellcheck")
    assert run(tmp_path, "actionlint", PATH=path) == ""
    assert not any("${{" in step.get("run", "") for step in STEPS.values())

    write_files(tmp_path, {"action.yml": files["action.yml"].replace("  allow-test-changes:", "  renamed:")})
    assert "allow-test-changes" in run(tmp_path, "actionlint", code=1, PATH=path)


def test_the_action_stays_red_and_offers_a_patch_for_what_the_branch_broke(shop, tmp_path):
    run(shop.root, "git", "update-ref", "refs/remotes/origin/main", "HEAD")
    shop.write({"postage.py": BROKEN})
    run(shop.root, "git", "checkout", "-q", "--detach")
    commit(shop.root)
    summary, output, action = tmp_path / "summary.md", tmp_path / "output", tmp_path / "action"
    shutil.copytree(REPOSITORY, action, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": action, "GITHUB_BASE_REF": "main"}
    runner |= {"GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": output}

    def step(name, code=0, **given):
        variables = runner | dict.fromkeys(STEPS[name]["env"], "") | given
        return run(shop.root, "bash", "-eo", "pipefail", "-c", STEPS[name]["run"], code=code, **variables)

    def outputs():
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    step("install", PYTHON=sys.executable)
    assert "no such commit" in step("gate", code=2, INPUT_BASE="$(touch ran) main")
    assert not output.exists() and not (shop.root / "ran").exists()

    assert "::error file=postage.py,line=2," in step("gate", code=1)
    assert outputs() == {"ok": "false", "base": "origin/main"}
    step("repair", GATE_BASE=outputs()["base"])
    assert len(shop.calls()) == 1 and shop.read("postage.py") == BROKEN
    assert "+    return 300 + grams // 100 * 20\n" in summary.read_text()

    (patch,) = Path(outputs()["patches"]).iterdir()
    run(shop.root, "git", "apply", patch)
    commit(shop.root)
    step("gate")
    assert outputs()["ok"] == "true"


def test_pre_commit_refuses_a_commit_that_breaks_a_test(shop, tmp_path):
    if not (pre_commit := TOOLS / "pre-commit/bin/pre-commit").exists():
        run(tmp_path, sys.executable, "-m", "venv", pre_commit.parents[1])
        run(tmp_path, pre_commit.with_name("pip"), "install", "-q", "pre-commit")
    hooks = {".pre-commit-hooks.yaml": (REPOSITORY / ".pre-commit-hooks.yaml").read_text()}
    commit(source := write_files(tmp_path / "hooks", hooks))
    revision = run(source, "git", "rev-parse", "HEAD").strip()
    config = {"repos": [{"repo": str(source), "rev": revision, "hooks": [{"id": "mendloop-gate"}]}]}
    shop.write({".pre-commit-config.yaml": yaml.dump(config)})
    commit(shop.root)
    write_program(tmp_path / "bin/mendloop", "from mendloop.daemon.cli import main\nmain()")
    variables = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "PRE_COMMIT_HOME": tmp_path / "cache"}
    run(shop.root, pre_commit, "install", **variables)

    shop.write({"postage.py": BROKEN})
    assert "test_parcel" in run(shop.root, "git", "commit", "-am", "Cheaper", code=1, **variables)

    shop.write({"postage.py": f"{GOOD}\n\nCURRENCY = 'EUR'\n"})
    run(shop.root, "git", "add", "postage.py")
    unstaged = f"{BROKEN}\n\nCURRENCY = 'EUR'\n"
    shop.write({"postage.py": unstaged})
    assert "Passed" in run(shop.root, "git", "commit", "-m", "Name the currency", **variables)
    assert shop.read("postage.py") == unstaged
    assert run(shop.root, "git", "status", "--porcelain") == " M postage.py\n"
