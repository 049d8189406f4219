"""What a person meant by the change that broke a test."""

import json

import pytest

from support.gate import PY, TESTS, Garage, edited

FEES = "garage/fees.py"
GREEN = edited(PY, FEES, "minutes // 60", "-(-minutes // 60)")
DRAFT = "\n\ndef draft():\n    return 1\n"
DEARER = GREEN[FEES].replace("* hourly_cents", "* hourly_cents + 50") + DRAFT


def changed(tmp_path, script):
    garage = Garage(tmp_path, GREEN, script, settings="search.runs = 40", repair="rounds = 1\nwork_in_progress = 'ask'")
    garage.write({FEES: DEARER})
    garage.sh("! mendloop run")
    assert garage.reasons[0] == "your_change"
    return garage


def test_the_cause_leads_everywhere_and_revert_takes_back_that_hunk_alone(tmp_path):
    garage = changed(tmp_path, "")
    explained = json.loads(garage.sh("mendloop explain B1 --json"))
    assert (explained["kind"], explained["hunks"]) == ("change", [{"file": FEES, "line": 6, "lines": 1}])
    assert "+    return hours * hourly_cents + 50" in garage.sh("mendloop show B1").partition("Verdict")[0]
    (verdict,) = garage.root.glob(".mendloop/**/triage.json")
    assert next(iter(json.loads(verdict.read_text()))) == "cause"

    assert (garage.decide("revert").read(FEES), garage.calls) == (GREEN[FEES] + DRAFT, 0)
    assert garage.decide("undo").read(FEES) == DEARER


@pytest.mark.slow
def test_after_intended_only_tests_land_and_no_later_patch_takes_the_change_back(tmp_path):
    update = f"swap({TESTS!r}, '825', '875'); swap({TESTS!r}, '550', '600')"
    garage = changed(tmp_path, f"swap(FEES, ' + 50', '')\nif call == 1: {update}")

    assert (garage.decide("intended").reasons[0], garage.read(TESTS)) == ("approval", GREEN[TESTS])
    assert (garage.decide("accept").is_green, garage.read(FEES)) == (True, DEARER)

    garage.write({TESTS: GREEN[TESTS]})
    assert ("suspicious_patch" in garage.run().reasons, garage.read(FEES)) == (True, DEARER)


@pytest.mark.slow
def test_a_patch_that_only_takes_back_uncommitted_lines_says_so(tmp_path):
    garage = changed(tmp_path, "assert '+ 50' in str(request); swap(FEES, ' + 50', '')")
    assert "take back lines which you had not committed" in garage.sh("mendloop fix B1")
