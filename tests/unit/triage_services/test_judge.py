import json

import pytest
from unit.triage_services.parcel_faults import FAULTS
from unit.triage_services.parcel_run import DESIGNS, RUN, build

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.read import read_report
from mendloop.workers.triage.citations import extract_evidence
from mendloop.workers.triage.project.load import load_project
from mendloop.workers.triage.services import timeline
from mendloop.workers.triage.services.divergence import diff_contract_vs_impl
from mendloop.workers.triage.services.judge import judge


def ran(root, fault, design="prose.html"):
    _, _, edits, outage = FAULTS[fault]
    build(root, design, edits, outage)
    return root


def opened(root, report=f"{RUN}/result.json"):
    return load_project(root, ["sdd/**"]), read_report(root / report, root)


def judged(root, *report):
    project, run = opened(root, *report)
    return judge(project, run, group(run)[0].failures)


def rewrite(file, change):
    file.write_text("".join(change(json.loads(line)) + "\n" for line in file.read_text().splitlines()))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_gets_its_category_and_units_with_evidence(tmp_path, fault, design):
    category, units, _, _ = FAULTS[fault]
    verdict = judged(ran(tmp_path, fault, design)).verdict
    assert (verdict.category, set(verdict.affected_units)) == (category, units), verdict.root_cause
    assert extract_evidence(tmp_path, verdict.evidence)["ok"]
    patch = verdict.proposed_sdd_patch
    assert bool(patch and opened(tmp_path)[0].has_section(patch.target_section)) == (category == "contract_mismatch")


def test_a_crash_behind_another_unit_is_cited_at_its_line_and_marked_in_the_chain(tmp_path):
    draft = judged(ran(tmp_path, "crashes when full"))
    assert 'units/depot/app.py:13: return 201, {"lockerId": free.pop(0)}' in draft.verdict.evidence
    assert draft.verdict.suspect_files[0] == "units/depot/app.py"
    assert [(call.callee, call.first_wrong) for call in draft.calls] == [
        ("desk", False),
        ("tariff", False),
        ("depot", True),
    ]


def test_the_question_offers_what_the_test_expects_and_what_the_code_does(tmp_path):
    verdict = judged(ran(tmp_path, "two periods given")).verdict
    assert verdict.l3_question.splitlines()[1:] == [
        "A) keepDays 7, as the test expects",
        "B) keepDays 14, as the code does now",
    ]
    assert verdict.confidence < 0.6


@pytest.mark.parametrize("fault", ["vague limit", "front changes a status"])
def test_with_no_design_the_test_is_the_specification(tmp_path, fault):
    verdict = judged(ran(tmp_path, fault, design=None)).verdict
    assert (verdict.category, verdict.affected_units) == ("impl_bug", ("desk",))


def test_contracts_that_differ_where_the_design_is_silent_need_a_decision(tmp_path):
    ran(tmp_path, "provider renames a field")
    (tmp_path / "sdd/prose.html").write_text("<h2>tariff</h2><p>Prices parcels.</p><h2>desk</h2><p>Takes them in.</p>")
    verdict = judged(tmp_path).verdict
    assert (verdict.category, verdict.design_settles) == ("contract_mismatch", False)
    assert "\nA) desk" in verdict.l3_question


def test_a_broken_contract_is_named_and_lowers_the_confidence(tmp_path):
    before = judged(ran(tmp_path, "wrong constant")).verdict
    (tmp_path / "units/depot/contract.yaml").write_text("provides: [{")
    after = judged(tmp_path).verdict
    assert after.category == "impl_bug"
    assert after.confidence < before.confidence
    assert "units/depot/contract.yaml" in after.root_cause


def test_an_authors_note_that_the_design_is_silent_raises_a_question(tmp_path):
    ran(tmp_path, "one try too many")
    (tmp_path / "units/desk/coder.log").write_text("The design does not say when guessing is blocked; I allow four.\n")
    assert judged(tmp_path).signals == ("author_guessed",)


def test_a_red_run_of_the_units_own_tests_is_cited(tmp_path):
    (runs := ran(tmp_path, "wrong constant") / "units/desk/runs/1").mkdir(parents=True)
    (runs / "result.json").write_text('{"failures": [{"case": "keeps a week"}]}')
    assert "units/desk/runs/1/result.json: keeps a week" in judged(tmp_path).verdict.evidence


@pytest.mark.parametrize(
    "style", ["{time} [{service}] {text}", "{service}-1  | {text}", "\x1b[32m[{service}]\x1b[0m {time} {text}"]
)
@pytest.mark.parametrize("fault", ["import fails", "port taken", "killed", "disk full"])
def test_the_style_of_the_log_does_not_change_the_verdict(tmp_path, fault, style):
    def restyled(record):
        head = {key: record.pop(key) for key in ("time", "service")}
        stack = record.pop("stack", "").splitlines()
        lines = [" ".join(f"{key}={value}" for key, value in record.items() if value), *stack]
        return "\n".join(style.format(**head, text=line) for line in lines)

    before = judged(ran(tmp_path, fault))
    rewrite(tmp_path / RUN / "process.log", restyled)
    after = judged(tmp_path)
    assert (after.signals, after.verdict.category) == (before.signals, before.verdict.category)


def test_calls_that_do_not_carry_the_tests_name_are_tied_to_it_by_time(tmp_path):
    trace = ran(tmp_path, "provider changes a method") / RUN / "http-trace.ndjson"
    rewrite(trace, lambda call: json.dumps(call if call["from"] == "harness" else call | {"case": "", "step": ""}))
    assert judged(tmp_path).verdict.affected_units == ("depot",)


def test_without_a_trace_the_log_still_leads_to_the_unit_that_crashed(tmp_path):
    (ran(tmp_path, "import fails") / RUN / "http-trace.ndjson").unlink()
    verdict = judged(tmp_path).verdict
    assert (verdict.category, verdict.affected_units) == ("impl_bug", ("tariff",))
    assert verdict.confidence < 0.7


def test_a_huge_log_is_read_around_the_failure_and_still_cited(tmp_path):
    log = ran(tmp_path, "disk full") / RUN / "process.log"
    line = "2026-{}T00:00:00Z [desk] ERROR TypeError: from another day " + "." * 200 + "\n"
    count = timeline.WHOLE_FILE_BYTES // len(line) // 2 + 1
    log.write_text(line.format("02-01") * count + log.read_text() + line.format("04-01") * count)
    read = sum(len(text) for part in timeline.stretches(log.parent, log.name, 1772323200) for text in part.lines)
    verdict = judged(tmp_path).verdict
    assert read < timeline.WHOLE_FILE_BYTES / 10
    assert verdict.category == "infra_flake"
    assert any(citation.startswith(f"{RUN}/process.log: ") for citation in verdict.evidence)


def test_cut_off_and_foreign_lines_in_the_trace_are_passed_over(tmp_path):
    trace = ran(tmp_path, "wrong constant") / RUN / "http-trace.ndjson"
    trace.write_text('[]\n7\n{"method": 1}\n\n' + trace.read_text() + '{"ts": "2026-')
    assert judged(tmp_path).verdict.affected_units == ("desk",)


@pytest.mark.parametrize(
    ("message", "category"),
    [("POST /v1/parcels/P1/collect: expected status 410, got 409", "contract_mismatch"), ("1 != 2", None)],
)
def test_another_report_format_is_judged_only_if_it_names_a_designed_call(tmp_path, message, category):
    report = ran(tmp_path, "front changes a status") / "report.xml"
    report.write_text(f'<testsuite><testcase name="t"><failure message="{message}"/></testcase></testsuite>')
    draft = judged(tmp_path, "report.xml")
    assert (draft and draft.verdict.category) == category


def test_the_contract_tool_reports_what_the_trace_and_the_code_lack(tmp_path):
    project, run = opened(ran(tmp_path, "answer lacks its field"))
    assert diff_contract_vs_impl(project, run, "depot")["divergences"] == [
        {"kind": "field", "endpoint": "POST /v1/lockers", "detail": "the 201 answer has no lockerId"}
    ]
    assert diff_contract_vs_impl(project, run, "tariff") == {"matches": True, "divergences": []}
    assert "is not one of" in diff_contract_vs_impl(project, run, "nobody")["error"]
