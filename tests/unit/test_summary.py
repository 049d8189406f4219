import re

import pytest

from mendloop.daemon.present.markdown import fenced


@pytest.mark.parametrize("between", ["\x1b[0m", "#x1B#x1B[0m[0m", "\r"])
def test_nothing_between_backticks_closes_a_fence(between):
    opening, *inside, closing = re.split(r"[\r\n]", fenced(f"+ a\r``{between}``\r# Heading", "diff"))
    assert opening == f"{closing}diff"
    assert "# Heading" in inside and not any(closing in line for line in inside)
