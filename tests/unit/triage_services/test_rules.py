"""One small run each, for signals that the parcel project does not reach."""

import pytest
from unit.triage_services.inn_run import call, judged


@pytest.mark.parametrize(
    ("calls", "expected", "silent", "settled"),
    [
        (
            [call(201, {"arrive": 1, "leave": 3}), call(409, {"arrive": 3, "leave": 5})],
            {"status": 201},
            "Stays never overlap.",
            "Stays never overlap. The day of leaving is exclusive.",
        ),
        (
            [call(201, {"room": "attic"}), call(404, {"room": "Attic"})],
            {"status": 201},
            "Rooms have names.",
            "Room names are case-insensitive.",
        ),
        (
            [
                call(201, {"nights": 2}, {"total": 90, "levy": 0}, case="other"),
                call(201, {"nights": 2, "voucher": "X"}, {"total": 85, "levy": 5}),
            ],
            {"status": 201, "body": {"total": 80}},
            "A levy of 5 is added to a total under 90. A voucher takes off 10.",
            "A levy of 5 is added to a total under 90. A voucher takes off 10, after the levy is settled.",
        ),
        ([call(201, {}, {"total": 1})], {"status": 201, "body": {"deposit": 20}}, "", "The answer gives the deposit."),
        ([call(201, {}, {"levy": 9})], {"status": 201, "body": {"levy": 6}}, "The levy is TBD.", "The levy is 6."),
        (
            [call(201, {}, {"levy": 0})],
            {"status": 201, "body": {"levy": None}},
            "The levy is the town's.",
            "The levy is the town's, and null outside it.",
        ),
        (
            [call(201, {"note": "brings a LLAMA"})],
            {"status": 409},
            "A note that names a llama is refused.",
            "A note that names a llama, in any case, is refused.",
        ),
        (
            [call(201, {}, {"levy": 9})],
            {"status": 201, "body": {"levy": 6}},
            "A night costs 3 in levy. The levy has a sensible ceiling.",
            "A night costs 3 in levy. The levy has a ceiling of 6.",
        ),
    ],
)
def test_one_sentence_of_the_design_turns_a_question_into_a_bug(tmp_path, calls, expected, silent, settled):
    assert judged(tmp_path, calls, expected, silent).verdict.category == "spec_ambiguous"
    assert judged(tmp_path, calls, expected, settled).verdict.category == "impl_bug"


def test_the_rows_of_a_price_list_do_not_contradict_each_other(tmp_path):
    rules = "The levy for adult guests is 6. The levy for young guests is 3."
    draft = judged(tmp_path, [call(201, {}, {"levy": 3})], {"status": 201, "body": {"levy": 6}}, rules)
    assert draft.verdict.category == "impl_bug"


def at(second):
    return f"2026-03-01T09:00:0{second}Z"


REFUSED, LATE = call(None, error="connection refused"), call(None, error="timed out")


@pytest.mark.parametrize(
    ("calls", "log", "signal", "units"),
    [
        ([REFUSED], "[inn] listening on port 4100", "wrong_address", ("inn",)),
        ([REFUSED], "[inn] FileNotFoundError: rates.csv\n[run] inn exited with code 1", "process_ended", ("inn",)),
        ([REFUSED], "[inn] SyntaxError: bad\n[run] inn never became ready", "process_ended", ("inn",)),
        ([call(201), LATE], "[inn] ready\n[run] sent SIGSTOP to inn", "process_frozen", ()),
        ([call(201), LATE], "[inn] ready", "lost_in_transit", ()),
        ([LATE | {"case": "a"}, call(200, url="/health"), LATE], "[inn] ready", "handler_hangs", ("inn",)),
        ([call(404)], "[inn] OSError: Address already in use", "port_squatted", ()),
        ([call(201, case="a"), call(404)], "[inn] OSError: Address already in use", "wrong_answer", ("inn",)),
        ([call(201, ts=at(0)), call(404, ts=at(2))], f"{at(1)} [run] inn got SIGKILL", "killed_between_steps", ()),
        ([call(201, ts=at(0)), call(404, ts=at(2))], f"{at(3)} [run] inn got SIGKILL", "wrong_answer", ("inn",)),
        ([call(500)], "[inn] WARN cache: disk is full\n[inn] KeyError: 'room'", "exception_in_handler", ("inn",)),
        ([call(503, step=1, to="bank.example", **{"from": "inn"}), call(502)], "", "outside_service", ()),
    ],
)
def test_the_environment_is_blamed_only_when_it_explains_the_failure(tmp_path, calls, log, signal, units):
    draft = judged(tmp_path, calls, {"status": 201}, log=log)
    assert (draft.signals, draft.verdict.affected_units) == ((signal,), units)
