"""Verdicts that turn on a unit's code, on a peer, or on a run that left no trace."""

import json

import pytest
from unit.triage_services.inn_run import call, judged

APP, PEER = "units/inn/app.py", "units/till/app.py"
FILLER = "Guests sign the book. Pets are welcome. The porch is swept."


def levy(got, expected):
    return [call(201, {"nights": 7}, {"levy": got})], {"status": 201, "body": {"levy": expected}}


def inner(status, request=None, response=None, **more):
    return call(status, request, response, **{"from": "inn", "to": "till", "url": "/rates", "step": 1} | more)


def contract(**parts):
    return json.dumps(parts)


@pytest.mark.parametrize(
    ("rules", "code", "got", "expected", "signal"),
    [
        ("每晚加收附加费。", "RATE = 6\nlevy = nights * RATE", 42, 28, "chosen_amount"),
        ("每晚加收 4 元附加费。", "RATE = 6\nlevy = nights * RATE", 42, 28, "wrong_answer"),
        ("每晚加收 4 元。早餐 4 元。", "MEAL = 4\nlevy = nights * 6", 42, 28, "wrong_answer"),
        ("The levy is 30% of the nights.", "levy = int(nights * 0.3)", 2, 3, "unstated_convention"),
        ("The levy counts the nights. Members get 30% off.", "levy = nights - 1", 29, 30, "wrong_answer"),
        ("附加费按房型收取。", 'levy = RATES[body.get("kind", "suite")]', 42, 28, "unstated_convention"),
        ("附加费按房型收取，默认为单间。", 'levy = RATES[body.get("kind", "suite")]', 42, 28, "wrong_answer"),
        ("The levy is 14 for 3 nights.", "levy = 14 * nights // 3", 32, 42, "unstated_convention"),
        ("The levy is 14 for 3 nights or a part of them.", "levy = 14 * nights // 3", 32, 42, "wrong_answer"),
        ("The levy goes to the fund with least.", "levy = min(FUNDS, key=held)", "roof", "bell", "unstated_convention"),
        ("The levy goes to the fund with least.", "levy = max(FUNDS, key=held)", "roof", "bell", "wrong_answer"),
        ("The levy goes to a fund.", "levy = FUNDS[0]", "roof", "bell", "unstated_convention"),
        ("The levy goes to the poorest fund.", "levy = FUNDS[0]", "roof", "bell", "wrong_answer"),
        ("No levy is due for 7 nights or more.", "FREE = 7\nif nights > FREE:", 9, 0, "crossed_bound"),
        ("住满 7 晚免收附加费。", "if nights <= 7:", 9, 0, "crossed_bound"),
        ("No levy is due for 7 nights or more.", "FREE = 7\nif nights >= FREE:", 9, 0, "wrong_answer"),
        ("每晚加收 4 元附加费。可以分多次付款。", "levy = nights * 4 - nights", 21, 28, "wrong_answer"),
        ("每晚加收 4 元附加费。总额有合理的上限。", "levy = min(nights * 4, 21)", 21, 28, "vague_rule"),
        ("No levy is due for 8 nights or more.", "if nights > 8:", 9, 0, "wrong_answer"),
    ],
)
def test_the_code_tells_a_choice_from_a_departure(tmp_path, rules, code, got, expected, signal):
    assert judged(tmp_path, *levy(got, expected), rules, more={APP: code}).signals == (signal,)


def test_a_limit_that_the_design_puts_on_both_sides_is_a_question(tmp_path):
    rules = f"Stays of 7 nights or more are free. {FILLER} The levy is waived above 7."
    draft = judged(tmp_path, *levy(9, 0), rules, more={APP: "if nights > 7:"})
    assert (draft.signals, draft.verdict.category) == (("crossed_bound",), "spec_ambiguous")


@pytest.mark.parametrize(("expected", "unit"), [(50, "till"), (75, "inn")])
def test_a_wrong_sum_of_a_peers_figures_is_the_peers_unless_a_term_is_left_out(tmp_path, expected, unit):
    calls = [inner(200, None, {"bed": 40, "meal": 20, "tax": 15}), call(201, {}, {"total": 60})]
    more = {APP: 'total = bill["bed"] + bill["meal"]'}
    draft = judged(tmp_path, calls, {"status": 201, "body": {"total": expected}}, "The total is the bill.", more=more)
    assert draft.verdict.affected_units == (unit,)


def test_a_word_that_nobody_sent_in_another_letter_case_is_a_slip(tmp_path):
    calls, expected = [call(201, {}, {"state": "Held"})], {"status": 201, "body": {"state": "held"}}
    assert judged(tmp_path, calls, expected, "The state tells whether it is paid.").verdict.category == "impl_bug"


@pytest.mark.parametrize(("rate", "unit"), [(45, "till"), (40, "inn")])
def test_a_wrong_total_is_traced_to_the_peer_whose_number_departs_from_the_design(tmp_path, rate, unit):
    calls = [inner(200, {"room": "attic"}, {"rate": rate}), call(201, {}, {"total": 90})]
    more = {PEER: f'RATES = {{"attic": {rate}}}', "sdd/till.md": "The attic costs 40."}
    draft = judged(tmp_path, calls, {"status": 201, "body": {"total": 80}}, "The total covers all nights.", more=more)
    assert draft.verdict.affected_units == (unit,)


@pytest.mark.parametrize(
    ("rules", "sure"),
    [
        ("The levy is 6 a night, less 4.", False),
        ("The levy is 6 a night, less 4 and less 12.", True),
        ("The levy is 38.", True),
    ],
)
def test_a_value_that_nothing_in_the_design_sides_with_is_put_to_a_person(tmp_path, rules, sure):
    verdict = judged(tmp_path, *levy(18, 38), rules, more={APP: "levy = (nights - 4) * 6"}).verdict
    assert (verdict.category, verdict.confidence >= 0.5, verdict.l3_question is None) == ("impl_bug", sure, sure)


@pytest.mark.parametrize(
    ("condition", "unit"),
    [('rates["closed"]', "till"), ('rates["closed"] and nights > LONG', "inn"), ("nights > LONG", "inn")],
)
def test_a_refusal_that_rests_only_on_a_peers_word_is_the_peers(tmp_path, condition, unit):
    calls = [call(201, case="other"), inner(200, None, {"closed": False}, step=2), call(201)]
    more = {APP: f"if {condition}:\n    return 409"}
    assert judged(tmp_path, calls, {"status": 409}, more=more).verdict.affected_units == (unit,)


@pytest.mark.parametrize(("elsewhere", "unit"), [("low", "till"), ("high", "inn")])
def test_a_branch_that_a_peer_never_asks_for_is_the_peers_loss(tmp_path, elsewhere, unit):
    calls = [inner(200, None, {"season": elsewhere}, case="other"), inner(200, None, {"season": "low"}, step=2)]
    more = {APP: 'levy = "due" if season == "high" else "waived"'}
    calls, expected = [*calls, call(201, {}, {"levy": "waived"})], {"status": 201, "body": {"levy": "due"}}
    draft = judged(tmp_path, calls, expected, "The levy is due in high season.", more=more)
    assert draft.verdict.affected_units == (unit,)


@pytest.mark.parametrize(("code", "signal"), [("", "missing_route"), ('post("/stays")', "wrong_answer")])
def test_a_declared_route_with_no_code_is_named(tmp_path, code, signal):
    routes = [{"method": "POST", "path": "/stays"}, {"method": "GET", "path": "/rooms"}]
    more = {APP: f'get("/rooms")\n{code}', "units/inn/contract.json": contract(provides=routes)}
    assert judged(tmp_path, [call(404)], {"status": 201}, more=more).signals == (signal,)


@pytest.mark.parametrize(
    ("design", "declared", "answer"),
    [
        ("200 with `season`, which is `high` or `low`", {"200": {"season": "peak|low"}}, (200, {"season": "peak"})),
        ("200, or 409 `shut`", {"200": {}, "503": {"error": "shut"}}, (503, {"error": "shut"})),
    ],
)
def test_a_peers_contract_that_relabels_an_answer_is_a_mismatch(tmp_path, design, declared, answer):
    route = {"unit": "till", "method": "POST", "path": "/rates"}
    more = {
        "sdd/till.md": f"POST /rates answers {design}.",
        "units/till/contract.json": contract(provides=[route | {"responses": declared}]),
        "units/inn/contract.json": contract(consumes=[route | {"responses": {"200": {"season": "high|low"}}}]),
    }
    verdict = judged(tmp_path, [inner(answer[0], None, answer[1]), call(500)], {"status": 201}, more=more).verdict
    assert (verdict.category, verdict.affected_units) == ("contract_mismatch", ("till",))


@pytest.mark.parametrize(("condition", "unit"), [("stay.is_paid", "inn"), ("answer.status == 409", "till")])
def test_a_missed_refusal_is_the_callers_if_its_own_code_decides_it(tmp_path, condition, unit):
    more = {APP: f'if {condition}:\n    return "paid"', "sdd/till.md": "POST /rates answers 200 or 409."}
    draft = judged(tmp_path, [inner(200), call(201)], {"status": 409, "body": {"error": "paid"}}, more=more)
    assert draft.verdict.affected_units == (unit,)


def test_a_request_field_that_the_design_only_names_settles_two_contracts(tmp_path):
    route = {"method": "POST", "path": "/rates"}
    more = {
        "sdd/till.md": "| POST /rates | `text` | 200 |\n| --- | --- | --- |",
        "units/till/contract.json": contract(provides=[route | {"request": {"text": "string"}}]),
        "units/inn/contract.json": contract(consumes=[route | {"unit": "till", "request": {"content": "string"}}]),
    }
    verdict = judged(tmp_path, [inner(500, {"content": "x"}), call(500)], {"status": 201}, more=more).verdict
    assert (verdict.category, verdict.affected_units) == ("contract_mismatch", ("inn",))


def test_a_release_that_an_earlier_case_missed_explains_a_later_refusal(tmp_path):
    routes = [{"unit": "till", "method": "POST", "path": "/rates"}]
    routes.append({"unit": "till", "method": "DELETE", "path": "/rates/{id}"})
    more = {
        APP: 'post("/rates")',
        "units/till/contract.json": contract(provides=routes),
        "units/inn/contract.json": contract(consumes=routes),
    }
    calls = [inner(404, url="/rate/1", method="DELETE", case="before"), inner(409, step=2), call(409)]
    draft = judged(tmp_path, calls, {"status": 201}, more=more)
    assert (draft.signals, draft.verdict.affected_units) == (("wrong_request",), ("inn",))


def test_with_no_trace_the_calls_are_rebuilt_from_access_lines(tmp_path):
    route = {"unit": "till", "method": "POST", "path": "/rates"}
    failure = {"case": "t", "request": "POST /stays", "got": 404, "expected": 201, "at": "2026-03-01T09:00:00.30Z"}
    more = {
        "sdd/till.md": "POST /rates answers 200.",
        "units/till/contract.json": contract(provides=[route | {"path": "/tariffs"}]),
        "units/inn/contract.json": contract(consumes=[route]),
        "run/http-trace.ndjson": "",
        "run/result.json": json.dumps({"failures": [failure]}),
    }
    log = "2026-03-01T09:00:00.1Z [till] 404 POST /rates +201ms\n2026-03-01T09:00:00.2Z [inn] POST /stays -> 404"
    verdict = judged(tmp_path, [call(404)], 201, log=log, more=more).verdict
    assert (verdict.category, verdict.affected_units) == ("contract_mismatch", ("till",))


def test_the_runner_stopping_every_unit_at_the_end_is_no_kill(tmp_path):
    calls = [call(None, error="socket hang up", ts="2026-03-01T09:00:00Z")]
    lines = ["00.0Z [inn] TypeError: no room", "00.3Z [run] inn got SIGTERM", "00.3Z [run] till got SIGTERM"]
    log = "\n".join(f"2026-03-01T09:00:{line}" for line in lines)
    assert judged(tmp_path, calls, {"status": 201}, log=log).verdict.category == "impl_bug"
