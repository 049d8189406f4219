from support.given import Given, cause


def two_bugs(*causes, **policy):
    given = Given(search=True, **{"parallel_agents": 2} | policy)
    given.report("a1", "b1")
    given.verdict()
    given.search(*causes)
    given.check("a1", "b1")
    return given


def agents(given):
    return [job.bug for job in given.state.leases.values() if job.type == "repair_requested"]


APART = cause("a1", key="one"), cause("b1", key="other")


def test_bugs_with_different_causes_get_an_agent_each():
    assert agents(two_bugs(*APART)) == ["B1", "B2"]


def test_bugs_that_may_share_a_cause_do_not():
    assert agents(two_bugs(cause("a1", kind="unknown"), cause("b1", kind="unknown"))) == ["B1"]


def test_the_budget_holds_across_agents():
    given = two_bugs(*APART, calls_per_hour=1)
    assert (agents(given), given.reason("B2")) == (["B1"], "budget")


def test_a_patch_is_checked_with_the_one_that_landed_before_it():
    given = two_bugs(*APART)
    given.repair()
    assert "verify_round" not in given.repair(patch=given.patch("b.py"))
    given.check("b1")
    given.check("a1", "b1")
    given.land()
    assert "merge_patch" in given.check("b1")
    given.land(merged=given.bug("B2").latest.patch.model_copy(update={"base": "first", "candidate": "both"}))
    assert given.job("check").snapshot in ("first", "both")


def test_the_checks_that_repeat_a_whole_one_may_reuse_it():
    given = Given().repairing("a1")
    given.repair()
    assert given.job("check").may_reuse is None
    given.check()
    assert (given.job("check").purpose, bool(given.job("check").may_reuse)) == ("control", True)
    given.check("a1")
    given.land()
    assert (given.job("check").purpose, bool(given.job("check").may_reuse)) == ("confirm", True)
