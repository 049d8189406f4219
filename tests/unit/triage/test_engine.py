import json

import pytest

from mendloop.events.model.verdict import Correction, PastBug, Verdict
from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.read import read_report
from mendloop.workers.triage import builtin, survey
from mendloop.workers.triage.citations import extract_evidence
from mendloop.workers.triage.ondemand import triage_path
from mendloop.workers.triage.project.load import load_project
from mendloop.workers.triage.request import Context
from mendloop.workers.triage.rulings import with_options
from mendloop.workers.triage.selfcheck import refusals
from support.triaging import REPORT, VERDICT, assess, junit, shop, triage_run, write

DESIGN = {"sdd/design.md": "## shop\n\nThe shop totals a cart.\n"}
PATCH = {"target_section": "#unit-shop", "text": "Totals are in cents."}


@pytest.fixture
def root(tmp_path):
    return shop(tmp_path / "project")


def test_an_assertion_is_a_bug_with_evidence(root):
    assessment = assess(root)
    verdict = assessment.verdict
    assert (verdict.category, verdict.affected_units, verdict.l3_question) == ("impl_bug", ("shop",), None)
    assert verdict.evidence == (
        f"{REPORT}: assert 2200 == 1800",
        "tests/test_cart.py:5: assert total([2000], 10) == 1800",
    )
    assert set(assessment.cited) == {REPORT, "tests/test_cart.py"}
    assert "shop/cart.py" in assessment.unit_files
    assert assess(root) == assessment


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"root_cause": "购物车把折扣加到了总价上，而不是从总价里减去折扣。"}, None),
        ({"category": "contract_mismatch", "proposed_sdd_patch": PATCH}, None),
        ({"root_cause": "Too short"}, "shorter"),
        ({"root_cause": "The test failed because of an unexpected error."}, "no behaviour"),
        ({"root_cause": "集成测试失败了，测试用例没有通过，出现了未知错误。"}, "no behaviour"),
        ({"evidence": []}, "citations"),
        ({"evidence": ["shop/cart.py: 100 - percent_off"]}, "not in the file"),
        ({"proposed_sdd_patch": PATCH}, "only then"),
        ({"category": "contract_mismatch"}, "must be given"),
        ({"category": "contract_mismatch", "proposed_sdd_patch": PATCH | {"target_section": "#x"}}, "no section"),
        ({"category": "spec_ambiguous", "affected_units": []}, "under 0.6"),
        ({"category": "infra_flake"}, "empty affected_units"),
        ({"affected_units": []}, "at least one"),
        ({"affected_units": ["bank"]}, "unknown units bank"),
    ],
)
def test_the_self_check(root, change, reason):
    found = refusals(Verdict(**VERDICT | change), load_project(write(root, DESIGN), ["sdd/**"]))
    assert [reason in refusal for refusal in found] == ([True] if reason else [])


def test_a_crash_gives_the_fallback(root, monkeypatch):
    monkeypatch.setattr(builtin, "judge", lambda *_: 1 / 0)
    assessment = assess(root)
    verdict = assessment.verdict
    assert (assessment.ok, verdict.category, verdict.confidence) == (False, "spec_ambiguous", 0.3)
    assert "division by zero" in verdict.root_cause and "\nB) " in verdict.l3_question
    assert extract_evidence(root, verdict.evidence)["ok"]


def test_triaging_again_keeps_the_earlier_verdicts(root):
    write(root, {"runs/r7/result.json": json.dumps({"failures": [{"case": "total", "message": "expected 1, got 2"}]})})
    lines = [triage_path(root, root / "runs/r7", Context()) for _ in range(3)]
    assert (lines[0]["run_id"], lines[0]["triage_ref"]) == ("r7", "runs/r7/triage.json")
    assert len(list((root / "runs/r7/history").iterdir())) == 2


def test_reports_with_one_name_keep_their_own_verdicts(root):
    write(root, {"other/report.xml": (root / REPORT).read_bytes()})
    assert len({triage_path(root, root / path, Context())["triage_ref"] for path in (REPORT, "other/report.xml")}) == 2


def test_a_wiped_report_is_cited_in_its_copy(root):
    run = read_report(root / REPORT, root).model_copy(update={"copies": {REPORT: "copy"}})
    write(root, {"copy": "assert 2200 == 1800"})
    assert triage_run(root, run).assessments[0].verdict.evidence[0].startswith(REPORT)
    write(root, {REPORT: junit(("test_discount", "something else", ""))})
    assert triage_run(root, run).assessments[0].verdict.evidence[0] == "copy: assert 2200 == 1800"


@pytest.mark.parametrize(("path", "encoding"), [(REPORT, "utf-16"), ("../report.xml", "utf-8")])
def test_a_report_that_no_search_can_quote_is_cited_in_a_transcript(root, path, encoding):
    write(root, {path: (root / REPORT).read_text().encode(encoding)})
    file, _, quote = assess(root, path).verdict.evidence[0].partition(": ")
    assert quote == "assert 2200 == 1800" and quote in (root / file).read_text("utf-8")


def test_no_secret_reaches_a_verdict(root):
    write(root, {REPORT: junit(("test_discount", "LoginError: refused postgres://shop:hunter2222@db/x", ""))})
    assessment = assess(root, correction=Correction(category="impl_bug", note="use password=hunter2222 here"))
    assert assessment.ok and "hunter2222" not in assessment.model_dump_json()


@pytest.mark.parametrize("category", ["infra_flake", "spec_ambiguous", "contract_mismatch", "impl_bug"])
def test_a_correction_holds_and_passes_the_self_check(root, category):
    fingerprint = group(read_report(write(root, DESIGN) / REPORT, root))[0].fingerprint
    memory = (PastBug(id="B1", fingerprint=fingerprint, correction=Correction(category=category)),)
    line = triage_path(root, root / REPORT, Context(memory=memory))
    verdict = Verdict.model_validate_json((root / line["triage_ref"]).read_bytes())
    assert (verdict.category, line["will_auto_apply"]) == (category, category != "spec_ambiguous")
    assert verdict.root_cause.startswith("A person ruled")
    assert not refusals(verdict, load_project(root, ["sdd/**"]))


def test_a_history_of_flaking_does_not_excuse_a_failure(root):
    fingerprint = group(read_report(root / REPORT, root))[0].fingerprint
    memory = (PastBug(id="B1", fingerprint=fingerprint, category="infra_flake", outcome="flaky"),)
    assessment = assess(root, context=Context(memory=memory))
    assert (assessment.verdict.category, assessment.similar) == ("impl_bug", memory)


def test_similar_bugs_come_from_another_tools_file_too(root):
    entries = [{"id": "OLD-1", "title": "cart discount is wrong", "fix": "Subtract it."}, {"title": "login is slow"}, 7]
    write(root, {"bugs.ndjson": "\n".join([*map(json.dumps, entries), "{cut off"]).encode("utf-16")})
    assert [(bug.id, bug.fix) for bug in assess(root).similar] == [("OLD-1", "Subtract it.")]


def test_spent_rounds_ask_with_what_was_tried(root):
    verdict = assess(root, exhausted="rounds_spent", tried=("Rounded up.\nStill red.", "Rounded down.")).verdict
    asked, *options = verdict.l3_question.split("\n")
    assert "Rounded up. Still red." in asked and "Rounded down." in asked
    assert (verdict.category, [option[:3] for option in options]) == ("spec_ambiguous", ["A) ", "B) "])


@pytest.mark.parametrize("text", ["Which? A) 409 B) 422", "Which? (A) 409, or (B) 422", "Which?\nA. 409\nB. 422"])
def test_options_get_a_line_each(text):
    assert with_options(text) == "Which?\nA) 409\nB) 422"


def test_the_phases_class_is_used_when_none_is_more_specific(root):
    classes = []
    for message in ("RuntimeError: nothing was sent", "ModuleNotFoundError: No module named 'mail'"):
        write(root, {REPORT: junit(("test_discount", message, ""))})
        classes.append(assess(root, context=Context(phase_class="runtime_gap")).verdict.failure_class)
    assert classes == ["runtime_gap", "missing_dependency_or_import"]


def test_a_broken_design_is_named_and_lowers_the_confidence(root):
    sure = assess(root).verdict.confidence
    verdict = assess(write(root, {"sdd/api.json": "{cut off"})).verdict
    assert verdict.confidence < sure and "sdd/api.json" in verdict.root_cause


def test_many_bugs_share_one_walk(root, monkeypatch):
    walks, walk = [], survey.walk
    monkeypatch.setattr(survey, "walk", lambda *args: walks.append(args) or walk(*args))
    write(root, {REPORT: junit(*((f"test_{n}", f"{'X' * n}Error: no", "") for n in range(1, 31)))})
    assert (len(triage_path(root, root / REPORT, Context())["other_bugs"]), len(walks)) == (29, 1)
