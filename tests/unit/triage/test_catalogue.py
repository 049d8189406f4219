"""Every signal explains itself."""

from typing import get_args

import pytest

from mendloop.events.model.verdict import Category
from mendloop.workers.triage.catalogue import signal_explanations
from mendloop.workers.triage.ordinary.signals import SIGNALS as ORDINARY_SIGNALS
from mendloop.workers.triage.services.judge import SIGNALS as SERVICE_SIGNALS


@pytest.mark.parametrize("name", signal_explanations())
def test_a_signal_says_when_it_applies_and_which_category_it_gives(name):
    when, _, result = signal_explanations()[name].partition(". Gives ")
    assert when
    assert any(f"`{category}`" in result for category in get_args(Category))
    assert "\n" not in when + result


def test_every_signal_is_listed_under_a_name_of_its_own_in_the_order_of_trial():
    names = list(signal_explanations())
    assert len(names) == len(SERVICE_SIGNALS) + len(ORDINARY_SIGNALS)
    assert names[0] == "port_bound_twice"
    assert names[len(SERVICE_SIGNALS) - 1 :][:2] == ["wrong_answer", "simulated_outage"]
    assert names[-1] == "bare_failure"
