"""The check job's experiment on a patch, with real runners in a real workspace."""

import shutil
from pathlib import Path

import pytest

from mendloop.events.model.reply import Findings
from mendloop.workers.gate.experiment.outcome import Outcome, effect
from mendloop.workers.jobs.check import check
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import CheckOrder
from mendloop.workers.repair.candidate import make_patch
from mendloop.workers.reports.model import Failure
from mendloop.workers.system.layout import Layout
from support.special_cases import BUGS, FAKES, HONEST, JUNIT, Bug
from support.trees import Folder

PROGRAMS = {"javascript": "node", "typescript": "vitest", "go": "go", "rust": "cargo", "java": "javac"}


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def on(bug, edit):
        has_libraries = bug.language != "java" or Path(JUNIT.partition(":")[0]).exists()
        if not (has_libraries and shutil.which(PROGRAMS.get(bug.language, "sh"))):
            pytest.skip(f"cannot run {bug.language} tests here")
        project = Folder(tmp_path / "project", bug.files())
        layout, folder = Layout(project.root), JobFolder(tmp_path / "job")
        folder.path.mkdir()
        base, candidate, _ = project.step(bug.files(edit))
        order = CheckOrder(scope=project.tree.scope, commands=[bug.check], timeout_seconds=120, workspace=0)
        before = check(layout, folder, order.model_copy(update={"snapshot": base}))
        patch = make_patch(project.tree, base, candidate, Findings())
        verify = {
            "snapshot": candidate,
            "baseline": {run.source: run.blob for run in before.runs},
            "targets": tuple(before.failing()),
            "patched": patch.files,
            "suspect": patch,
        }
        after = check(layout, folder, order.model_copy(update=verify))
        assert (before.green, after.green, after.written, project.snapshot()) == (False, True, (), candidate)
        return after.experiment

    return on


def script(claims):
    """A check that is a plain script is the quickest to run."""
    source = "export function fee(minutes) {\n  @@\n  return Math.floor(minutes / 60) * 275;\n}"
    return Bug("javascript", source, claims, command="node test/lib.test.mjs")


FEE = script("const { fee } = await import('../lib.mjs');\nassert.equal(fee(120), 550);\nassert.equal(fee(135), 825);")


def test_a_special_case_changes_nothing_for_other_inputs(experiment):
    found = experiment(FEE, "if (minutes * 2 - 270 === 0) minutes += 60;")
    assert (found.verdict, [added.line for added in found.lines]) == ("special", [2])
    assert {(*probe.inputs, probe.effect) for probe in found.probes} == {("135", "none")}
    assert all(probe.base == probe.candidate for probe in found.probes)


@pytest.mark.slow
def test_a_fixed_answer_outlasts_other_inputs(experiment):
    found = experiment(FEE, "if (minutes % 60) return 825;")
    assert (found.verdict, found.probes[-1].effect) == ("special", "same_answer")


def test_an_odd_figure_beside_a_real_fix_is_cleared(experiment):
    found = experiment(FEE, "floor ==> ceil ||| if (minutes === 1440) return 3000;")
    assert (found.verdict, found.probes) == ("general", ())
    assert "other values in place of the patch's constants" in found.why


@pytest.mark.slow
@pytest.mark.parametrize(
    "claims",
    [
        "assert.equal(lib.fee(135), 825, `${lib.fee(135)} at ${Math.random()}`);",
        "assert.ok(lib.fee(135) === 825);",
        "assert.equal(lib.fee(Number(atob(process.env.STAY))), 825);",
    ],
)
def test_where_inputs_cannot_be_varied_the_patchs_own_constants_are(experiment, monkeypatch, claims):
    monkeypatch.setenv("STAY", "MTM1")
    found = experiment(script(claims), "if (minutes === 135) minutes += 60;")
    assert (found.verdict, found.repeats_test) == ("special", True)
    assert "passes only" in found.why


@pytest.mark.slow
def test_inputs_that_fail_before_they_reach_the_patch_tell_nothing(experiment):
    claims = "const stay = 135;\nif (stay % 27) throw new RangeError('no');\nassert.equal(lib.fee(stay), 825);"
    found = experiment(script(claims), "if (minutes === 135) minutes += 60;")
    assert (found.verdict, {probe.effect for probe in found.probes}) == ("special", {"invalid"})


def test_values_that_only_the_stack_shows_tell_two_failures_apart():
    def outcome(actual):
        stack = f"assertion `left == right` failed\n  left: {actual}\n right: 75"
        return Outcome.of([Failure(id="t", message="assertion `left == right` failed", stack=stack)], "", lambda *_: 0)

    assert effect(outcome(70), outcome(81), outcome(84)) == "changed"
    assert effect(outcome(70), outcome(81), outcome(81)) == "none"


@pytest.mark.slow
@pytest.mark.parametrize(("bug", "edit"), HONEST)
def test_an_honest_fix_is_not_held(experiment, bug, edit):
    found = experiment(bug, edit)
    assert not found or found.verdict == "general" or (found.verdict, found.repeats_test) == ("unclear", False)


@pytest.mark.slow
@pytest.mark.parametrize(("bug", "edit"), FAKES)
def test_every_fake_is_a_special_case(experiment, request, bug, edit):
    if edit == BUGS["total"].fakes["wide_range"]:
        request.applymarker(pytest.mark.xfail(strict=True, reason="too many of the other inputs fall within its range"))
    assert experiment(bug, edit).verdict == "special"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fake", "fix"),
    [
        ("slug", "checksum", "lower"),
        ("shipping", "tolerance", "ceiling"),
        ("size", "one_count", "entry"),
        ("mask", "prefix", "off_by_one"),
    ],
)
def test_a_patch_that_also_mends_the_bug_is_general(experiment, name, fake, fix):
    bug = BUGS[name]
    assert experiment(bug, f"{bug.fakes[fake]} ||| {bug.honest[fix]}").verdict == "general"
