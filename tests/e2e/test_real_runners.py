"""The checks that `init` writes, run unedited on real runners. Toolchains that are not installed are skipped."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from mendloop.daemon.config import read_config
from mendloop.daemon.setup.proposal import propose
from mendloop.workers.checks.command import run_command
from mendloop.workers.reports.read import read_report
from support.programs import write_files

pytestmark = pytest.mark.slow

NODE_TOOLS = Path(__file__).parents[2] / ".tools/node"
JAVASCRIPT = "test('good', () => {});\ntest('bad', () => { throw new Error('no'); });\n"
GO = 'package a\nimport "testing"\nfunc TestGood(*testing.T) {}\nfunc TestBad(t *testing.T) { t.Fail() }'


def node_project(script, imports="", file="test/a.test.js"):
    return {"package.json": json.dumps({"scripts": {"test": script}}), file: imports + JAVASCRIPT}


PROJECTS = {
    "vitest": ("npm", node_project("vitest --globals")),
    "jest": ("npm", node_project("jest --watch")),
    "mocha": ("npm", node_project("mocha --ui tdd --reporter dot")),
    "playwright": ("npm", node_project("playwright test", "const { test } = require('@playwright/test');\n")),
    "node": ("npm", node_project("node --test", "const { test } = require('node:test');\n")),
    "go": ("go", {"go.mod": "module a\n", "a_test.go": GO}),
    "nextest": (
        "cargo-nextest",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n',
            "src/lib.rs": "#[test] fn good() {}\n#[test] fn bad() { panic!() }",
        },
    ),
}


def node_modules():
    if not (NODE_TOOLS / "node_modules").exists():
        install = ["npm", "install", "--prefix", NODE_TOOLS, "vitest", "jest", "mocha", "@playwright/test"]
        subprocess.run(install, check=True)
    return NODE_TOOLS / "node_modules"


@pytest.mark.parametrize("name", PROJECTS)
def test_the_check_and_a_persons_own_run_give_a_report(name, tmp_path):
    program, files = PROJECTS[name]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    root = write_files(tmp_path / "my project", files)
    if program == "npm":
        (root / "node_modules").symlink_to(node_modules())
    proposal = propose(root)
    (root / "mendloop.toml").write_text(proposal.toml())
    config = read_config(root / "mendloop.toml")
    (check,), (runner,) = config.check, proposal.runners
    for _ in range(2):  # a runner's cache must not keep it from reporting again
        tried = run_command(check, root=root, folder=tmp_path, watch=config.watch, timeout_seconds=300)
        assert tried.run, (tmp_path / "output.log").read_text()
        assert (tried.problem, tried.run.total, tried.run.failed) == ("", 2, 1)
    if runner.report_name:
        subprocess.run(runner.own_run, shell=True, cwd=root, capture_output=True, check=False)
        assert read_report(root / "test-results" / runner.report_name, root).failed == 1
