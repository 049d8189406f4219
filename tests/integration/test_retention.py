"""Pruning a project that has a real history, and going on with it."""

import json
import os
import time

import pytest

from mendloop.daemon.config import Config
from mendloop.daemon.loop import retention
from mendloop.daemon.loop.journal import Journal
from mendloop.events.model.facts import Configured, ReportSeen
from mendloop.events.model.policy import Policy
from mendloop.events.rules import RULES_VERSION
from mendloop.workers.checks.evidence import load_run
from mendloop.workers.tree.snapshots import Tree
from support.faults import FaultyMachine
from support.programs import write_files
from support.project import eventually


def age(project, days=31):
    then = time.time() - days * 86_400
    for path in project.layout.home.rglob("*"):
        os.utime(path, (then, then))


def names(folder):
    return {path.name for path in folder.glob("*")}


def succeeds(project, *arguments):
    done = project.cli(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path):
    with FaultyMachine(tmp_path, redis=False).with_bug() as project:
        yield project


@pytest.mark.slow
def test_a_fixed_bug_loses_its_patch_and_can_still_be_shown_and_undone(project):
    succeeds(project, "run")
    layout, log = project.layout, project.layout.log.read_bytes()
    bug, tree = project.state.bugs["B1"], Tree(project.root)
    write_files(project.root, {"draft.py": ""})
    passing = tree.snapshot()
    (project.root / "draft.py").unlink()
    tree.snapshot()
    write_files(layout.verdicts, {"old/triage.json": "{}"})
    blobs = names(layout.blobs)

    age(project, 29)
    retention.prune(layout, 30)
    assert (
        names(layout.blobs) == blobs
        and tree.store.trees(passing)
        and names(layout.jobs)
        and "old" in names(layout.verdicts)
    )
    age(project)
    retention.prune(layout, 30)
    assert bug.failure.blob in names(layout.blobs) and bug.latest.patch.blob not in names(layout.blobs)
    assert not (tree.store.trees(passing) or names(layout.jobs) or (layout.verdicts / "old").exists())
    assert layout.log.read_bytes() == log

    assert bug.rounds[0].judged.why in json.loads(succeeds(project, "show", "B1", "--json"))["history"][0]["why"]
    for command in (
        ["show", "B1"],
        ["diff", "B1"],
        ["why", "B1"],
        ["bundle", "B1", "-o", project.control / "B1.zip"],
        ["undo", "B1"],
    ):
        succeeds(project, *command)
    assert "had been pruned" in succeeds(project, "bundle", "--verify", project.control / "B1.zip")
    assert "a - b" in (project.root / "calc.py").read_text()


def test_a_live_bug_keeps_what_it_cites_and_a_dismissed_one_can_still_be_fixed(project):
    assert project.cli("run", "--mode", "run-until-blocked").returncode == 1
    layout, bug = project.layout, project.state.bugs["B1"]
    write_files(layout.blobs, {"0" * 64: "of nothing"})
    age(project)
    retention.prune(layout, 30)
    cited = [*load_run(layout, bug.failure.blob).copies.values(), *bug.diagnosis.assessment.cited]
    assert cited and all((project.root / path).exists() for path in cited if "/jobs/" not in path)
    assert list(layout.verdicts.glob("*/triage.json")) and "0" * 64 not in names(layout.blobs)

    succeeds(project, "dismiss", "B1")
    retention.prune(layout, 30)
    assert bug.failure.blob in names(layout.blobs)
    succeeds(project, "fix", "B1")
    assert project.state.bugs["B1"].reason == "fixed"


def test_a_held_patch_can_still_be_accepted(project):
    config = project.root / "mendloop.toml"
    config.write_text(config.read_text().replace("[repair]", "[repair]\nrerun = false"))
    assert project.cli("run").returncode == 1
    write_files(project.root, {"draft.py": ""})
    Tree(project.root).snapshot()
    age(project)
    retention.prune(project.layout, 30)
    succeeds(project, "accept", "B1")
    assert "a + b" in (project.root / "calc.py").read_text()


def test_a_pending_job_keeps_its_folder_and_all_that_is_newer_than_its_order(project):
    journal, layout = Journal.open(project.layout), project.layout
    journal.record(Configured(policy=Policy(), rules_version=RULES_VERSION))
    journal.record(ReportSeen(files={"test-results/junit.xml": "1:1"}))
    journal.commit()
    journal.close()
    [job] = journal.state.jobs.values()
    write_files(layout.store, {f"blobs/{'a' * 64}": "", f"blobs/{'b' * 64}": "", "jobs/1-dead/claim": ""})
    age(project, 50)
    write_files(layout.jobs, {f"{job.name}/order.json": "a" * 64})
    os.utime(layout.jobs / job.name / "order.json", (then := time.time() - 40 * 86_400, then))
    os.utime(write_files(layout.blobs, {"c" * 64: ""}) / ("c" * 64), (then + 5, then + 5))
    retention.prune(layout, 30)
    assert (names(layout.jobs), names(layout.blobs)) == ({job.name}, {"a" * 64, "c" * 64})


def test_the_housekeeper_prunes_by_itself(project, monkeypatch):
    monkeypatch.setattr(retention, "FIRST_SECONDS", 0)
    write_files(project.layout.blobs, {"0" * 64: ""})
    age(project, 3)
    housekeeper = retention.Housekeeper(project.layout, lambda: Config(retention_days=2), pytest.fail)
    eventually(lambda: not names(project.layout.blobs))
    housekeeper.close()
