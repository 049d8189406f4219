"""Legal but unusual source and tests, on which the gate must still come to a verdict."""

import pytest

from mendloop.events.model.reply import Findings
from mendloop.workers.gate.experiment.conduct import conduct
from mendloop.workers.gate.experiment.outcome import Outcome
from mendloop.workers.gate.inspect import inspect
from mendloop.workers.repair.candidate import make_patch
from mendloop.workers.reports.model import Failure, Run
from support.trees import Folder

BEYOND_A_FLOAT = "7" * 400


class SpecialCaseBench:
    """The test passes only with its own inputs and the very patch."""

    is_spent = False

    def run(self, command, only, edits, tests, *, patched, mutant):
        passes = patched and not edits and not mutant
        return Outcome(() if passes else ("assert 550 == 825",), frozenset())


def verdict(root, added, call="fee(135)"):
    source = "def fee(minutes, rate=275):\n    {}\n    return minutes // 60 * rate\n"
    project = Folder(
        root, {"lib.py": source.format("pass"), "test_lib.py": f"def test_fee():\n    assert {call} == 825\n"}
    )
    base, candidate, _ = project.step({"lib.py": source.format(added)})
    assert not inspect(project.tree, base, candidate).tricks
    failure = Failure(id="test_fee", message="assert 550 == 825", stack="test_lib.py:2")
    run = Run(format="junit", sources=(), red=True, failures=[failure])
    patch = make_patch(project.tree, base, candidate, Findings())
    return conduct(project.tree, patch, [failure.id], {"check": run}, SpecialCaseBench()).verdict


@pytest.mark.parametrize("condition", ["134 < minutes < 1e20", "134 < minutes < 1e999", "'kab' < str(minutes) < 'kzb'"])
def test_a_bound_need_not_be_a_plain_figure(tmp_path, condition):
    assert verdict(tmp_path, f"if {condition}: return 825") == "special"


@pytest.mark.parametrize(
    ("added", "call"),
    [
        (f"if 134 < minutes < {BEYOND_A_FLOAT}: return 825", "fee(135)"),
        (f"if minutes < {BEYOND_A_FLOAT}: return 825", "fee(135)"),
        (f"if minutes == 135: minutes += {BEYOND_A_FLOAT}", "fee(135)"),
        ("if minutes > 130: return 825", f"fee({BEYOND_A_FLOAT}, 135.5)"),
        ("if minutes == 135: return 825", f"fee(135, {BEYOND_A_FLOAT * 2})"),
        ("if minutes == 135: return 825", f"fee(135, 0.{'7' * 5000})"),
    ],
    ids=["range", "threshold", "term", "input", "inputs", "decimals"],
)
def test_a_number_may_be_beyond_a_float(tmp_path, added, call):
    assert verdict(tmp_path, added, call) == "special"


def test_a_number_may_be_too_long_to_print(tmp_path):
    assert verdict(tmp_path, f"mask = 0x{'f' * 4000}\n    if minutes == 135: return 825") == "special"


@pytest.mark.parametrize("expression", ["+".join("1" * 600), f"0x{'f' * 4000}"], ids=["deep", "long"])
def test_a_test_beside_the_code_may_be_more_than_python_can_print(tmp_path, expression):
    source = f"RATE = 1\ndef test_sum():\n    assert {expression} > 5\n"
    project = Folder(tmp_path, {"lib.py": source})
    base, fixed, _ = project.step({"lib.py": source.replace("RATE = 1", "RATE = 2")})
    _, weakened, _ = project.step({"lib.py": source.replace("> 5", "> 0")})
    assert not inspect(project.tree, base, fixed).protected
    assert "lib.py" in inspect(project.tree, base, weakened).protected
