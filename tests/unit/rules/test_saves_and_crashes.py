from support.given import Given


def watching(**policy):
    return Given(on_save=True, **policy).watching()


def test_a_save_runs_its_tests_and_only_the_whole_check_gives_a_green():
    given = watching()
    assert "check_save" in given.saves("edited")
    assert "complete_phase" not in given.check()
    assert (given.state.is_green, given.job("check").purpose) == (False, "phase")
    assert "complete_phase" in given.check()


def test_a_breaking_save_opens_a_bug_and_a_mending_one_closes_it():
    given = watching(auto=False, mode="run-until-blocked")
    given.saves("broken")
    assert "open_bug" in given.check("a1")
    given.verdict()
    assert "drop_job" in given.saves("mended")
    given.check(runs=(), dropped=True)
    assert "close_passed_save" in given.check()


def test_the_result_of_a_stale_run_opens_nothing():
    given = watching()
    given.saves("broken")
    given.saves("mended")
    assert given.check("a1") == ["check_save"]


def test_a_file_that_does_not_parse_starts_nothing_until_the_next_save():
    given = watching()
    given.saves("half typed")
    given.check(runs=(), unparsed=["a.py"])
    assert not given.state.jobs and not given.state.bugs
    assert "check_save" in given.saves("whole")


def test_fix_goes_ahead_while_another_file_does_not_parse():
    given = watching(auto=False, mode="run-until-blocked")
    given.saves("broken")
    given.check("a1")
    given.verdict()
    given.person("pause")
    given.check(runs=(), dropped=True)
    given.saves("half typed")
    given.person("resume")
    given.check(runs=(), unparsed=["b.py"])
    given.person("fix", "B1")
    assert "first_round" in given.check("a1")


def test_pause_stops_a_run_and_resume_makes_up_for_the_saves():
    given = watching()
    given.saves("edited")
    assert given.person("pause") == ["drop_job"]
    given.check(runs=(), dropped=True)
    assert "check_save" not in given.saves("edited again")
    assert "check_save" in given.person("resume")


def test_a_crash_is_fixed_by_a_test_that_shows_it():
    given = Given().crashed()
    assert "crash_is_reproduced" in given.check(reproduces=["new"], skipped=["log: crash"])
    given.land()
    given.check(skipped=["log: crash"])
    assert given.reason() == "fixed"


def test_a_new_test_that_does_not_show_the_crash_proves_nothing():
    given = Given().crashed()
    given.check(skipped=["log: crash"])
    assert given.reason() == "unverifiable"
