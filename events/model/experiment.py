"""The experiment on a patch: a failing test run with other inputs, on the base and on the candidate."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen


class AddedLine(Frozen):
    file: str
    line: int
    code: str


class Probe(Frozen):
    """One variation of the test, and how it ended on each side."""

    inputs: dict[str, str] = Field(description="What replaced each of the test's literals")
    base: str
    candidate: str
    effect: Literal["none", "changed", "same_answer", "invalid"] = Field(
        description="Of the patch. `same_answer`: it still gives the test's answer, though the base's has moved"
    )


class Experiment(Frozen):
    verdict: Literal["general", "special", "unclear"]
    why: str
    test: str = ""
    lines: tuple[AddedLine, ...] = Field(default=(), description="What the patch adds that could single out an input")
    repeats_test: bool = Field(default=False, description="Those lines hold the test's input, or a figure like a hash")
    probes: tuple[Probe, ...] = ()
    seconds: float = 0
