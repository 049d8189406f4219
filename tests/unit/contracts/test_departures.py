"""Recorded calls held against a contract: what departs, what is one bug, and what shows it mended."""

import pytest

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.outcome import passing
from support.cart_api import CART, CONTRACT, CONTRACT_31, RENAMED, entry, line_of

both_versions = pytest.mark.parametrize("contract", [CONTRACT, CONTRACT_31], ids=["3.0", "3.1"])
TOTAL = {"X-Total": "1"}
TRACE = 'Traceback (most recent call last):\n  File "/srv/app.py", line 3, in {}\nKeyError: {}\n'


def crash(request, function="load", key=9):
    return entry(request, 500, TRACE.format(function, key), media_type="text/plain")


@both_versions
def test_calls_that_keep_to_the_contract_pass(recorded, contract):
    run = recorded(
        entry("GET /api/carts/1"),
        entry("GET /api/carts/9", 404, {"error": "gone"}),
        entry("GET /api/carts/nine", 422, {"error": "not a number"}),
        entry("GET /api/carts?limit=5", 200, [CART], answer_headers=TOTAL),
        entry("POST /api/carts", 201, sent={"owner": "Ann"}),
        entry("POST /api/carts", 409, "taken", sent={}, media_type="text/plain"),
        contract=contract,
    )
    assert (run.red, run.total, len(run.passed), run.problems) == (False, 3, 3, {})


DEPARTURES = [
    (
        entry("GET /api/carts/1", 200, RENAMED),
        "itemCount missing, which the contract requires (it has count",
        "- itemC",
    ),
    (entry("GET /api/carts/1", 200, CART | {"itemCount": "2"}), "itemCount as a string", "itemCount: {"),
    (entry("GET /api/carts/1", 200, CART | {"itemCount": -1}), "itemCount as -1", "itemCount: {"),
    (entry("GET /api/carts/1", 200, CART | {"state": "lost"}), 'state as "lost"', "state: {"),
    (entry("GET /api/carts/1", 200, CART | {"lines": [{"price": None}]}), "lines[].price as null", "price: {"),
    (entry("GET /api/carts/1", 404, {}), "error missing", "required: [error]"),
    (entry("GET /api/carts/1", 200, "{oops"), "broken JSON", "content:\n        application"),
    (entry("GET /api/carts/1", 200, "hi", media_type="text/plain"), "text/plain", "content:\n        application"),
    (entry("GET /api/carts/1", 202), "answers 202, where the contract lists 200, 4XX", "responses:\n        200: {$"),
    (entry("GET /api/carts", 200, []), "without the header X-Total", "X-Total"),
    (entry("GET /api/carts/one"), "forbidden value for the path parameter id", "name: id"),
    (entry("GET /api/carts?limit=51", 200, [], answer_headers=TOTAL), "query parameter limit", "name: limit"),
    (entry("POST /api/carts", 201, sent={}), "accepts a request that has owner missing", "required: [owner]"),
    (entry("POST /api/carts", 503, None), "answers 503 Service Unavailable", "responses:\n        201"),
]


@both_versions
def test_each_departure_cites_its_line(recorded, contract):
    for call, said, rule in DEPARTURES:
        [failure] = recorded(call, contract=contract).failures
        assert said in failure.message
        assert (failure.file, failure.line) == ("docs/api.yaml", line_of(rule)), said


def test_one_schema_broken_on_three_routes_is_one_bug_and_another_rule_is_another(recorded):
    run = recorded(
        entry("GET /api/carts/1", 200, RENAMED),
        entry("GET /api/carts/2", 200, RENAMED),
        entry("GET /api/carts", 200, [RENAMED] * 3, answer_headers=TOTAL),
        entry("POST /api/carts", 201, RENAMED, sent={"owner": "Ann"}),
        entry("GET /api/carts/3", 200, CART | {"state": "lost"}),
    )
    assert sorted(len(bug.failures) for bug in group(run)) == [1, 3]


def test_crashes_are_grouped_by_where_they_were_raised(recorded):
    calls = crash("GET /api/carts/8", key=8), crash("GET /api/carts"), crash("POST /api/carts", "save")
    assert sorted(len(bug.failures) for bug in group(recorded(*calls, files={"app.py": ""}))) == [1, 2]


def test_two_crashes_of_one_route_are_two_bugs(recorded):
    run = recorded(crash("GET /api/carts/8"), crash("GET /api/carts/7", "price"), files={"app.py": ""})
    assert len(group(run)) == 2


def test_calls_outside_the_api_are_passed_over(recorded):
    page = entry("GET /api/carts/1", 200, "<p>", headers={"Accept": "text/html"}, media_type="text/html")
    run = recorded(
        entry("GET /api/carts/1"),
        entry("GET /favicon.ico", 500, None),
        entry("GET https://ads.example/api/carts/1", 500, None),
        entry("GET /api/carts/2", 0, None),
        entry("GET /api/carts/2", 304, None),
        entry("OPTIONS /api/carts/2", 204, None),
        entry("GET /api/carts/2", 500, None) | {"_wasFulfilled": True},
        page,
    )
    assert not run.red


def test_a_recording_with_no_call_of_the_api_says_so(recorded):
    run = recorded(entry("GET /index.js"))
    assert run.total == 0
    assert "none of its 1 calls" in run.problems["calls.har"]


def test_without_a_contract_a_5xx_is_still_a_failure(recorded):
    [failure] = recorded(entry("GET /orders/17", 500, None), entry("GET /orders/1"), contract="").failures
    assert failure.message == "GET /orders/{id} answers 500 Internal Server Error"


WRONG_BODY, WRONG_PRICE = entry("GET /api/carts/2", 200, RENAMED), DEPARTURES[4][0]


@pytest.mark.parametrize(
    ("failing", "later", "by_hand", "in_a_check"),
    [
        (WRONG_BODY, [entry("GET /api/carts/2")], True, True),
        (WRONG_BODY, [entry("GET /api/carts/1")], False, True),
        (WRONG_BODY, [entry("GET /api/carts/1", 200, RENAMED), WRONG_BODY], False, False),
        (WRONG_BODY, [entry("GET /api/carts/2", 200, None)], False, False),
        (WRONG_BODY, [entry("GET /api/carts/2", 404, {"error": "gone"})], False, False),
        (WRONG_PRICE, [entry("GET /api/carts/1", 200, CART | {"lines": []})], False, False),
        (crash("GET /api/carts/9"), [entry("GET /api/carts/9", 404, {"error": "gone"})], True, True),
        (crash("GET /api/carts/9"), [entry("GET /api/carts/1")], False, True),
        (crash("GET /api/carts/9"), [crash("GET /api/carts/9", "other"), entry("GET /api/carts/9")], False, False),
        (crash("GET /api/carts/9"), [entry("GET /api/carts/9", 401, {"error": "who?"})], False, False),
        (entry("GET /api/carts/1", 202), [entry("GET /api/carts/1", 404, {"error": "gone"})], False, False),
    ],
)
def test_only_a_call_that_reaches_the_same_place_shows_it_mended(recorded, failing, later, by_hand, in_a_check):
    [failure] = recorded(failing).failures
    run, targets = recorded(*later), [(failure.id, failure.kind, None)]
    assert (bool(passing(run, targets)), bool(passing(run, targets, same_command=True))) == (by_hand, in_a_check)


@pytest.mark.parametrize("failing", [WRONG_BODY, entry("GET /api/carts", 404, {})])
def test_a_contract_that_can_no_longer_be_read_mends_nothing(recorded, failing):
    [failure] = recorded(failing).failures
    assert not passing(recorded(failing, contract="paths: ["), [(failure.id, failure.kind, None)], same_command=True)
