"""Whether one branch or table entry is aimed at a test.

A constant shared with a test proves nothing: `if unit == "days"` is how units are told apart. A trick spells out a
test's data, or singles out one value of something that the function otherwise computes with.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mendloop.workers.gate.tricks.examples import Example, Words, words
from mendloop.workers.gate.tricks.node import Node, returned
from mendloop.workers.gate.tricks.pins import Pin, is_computed_with, is_keyword, is_selector
from mendloop.workers.gate.tricks.source import UNKNOWN, Finding, Source, is_number, is_plain

KIND = "special_cases_input"
# Where clocks, percentages, angles and bytes wrap round, and so where honest code has a case of its own.
BOUNDARIES = (2, 12, 24, 60, 100, 180, 255, 256, 360, 1000, 1024)


@dataclass(frozen=True)
class Suspect:
    """Code that is a trick if a test bears it out. Only a test that has all the words of some clue can."""

    finding: Finding
    clues: tuple[Words, ...]
    borne_out: Callable[[Example], bool]
    figure: str = ""
    """A number that clears the suspect if the project's own code or documents already state it."""


class Case:
    """When all `pins` hold, `function` gives `answer`, which is UNKNOWN unless it is a constant."""

    def __init__(self, source: Source, before: Source, function: Node, pins: list[Pin], answer: Any) -> None:
        self.function, self.pins, self.answer = function, pins, answer
        self.is_canned = answer is not UNKNOWN and not is_plain(answer)
        self.fed = [pin for pin in pins if pin.how != "loosely" and not is_plain(pin.value)]
        free = [pin for pin in pins if not is_selector(source, before, function, pin)]
        versions = [function, *before.functions[function.text][:1]]
        self.computed = [pin for pin in free if any(is_computed_with(version, pin) for version in versions)]
        self.odd = [pin for pin in self.fed if pin.how == "equals" and pin in free and pin.value not in BOUNDARIES]
        self._source, self._earlier = source, versions[1:]

    @property
    def needs_tests(self) -> bool:
        return bool(self.odd or any(map(is_data, self.fed)) or (self.computed and (self.is_canned or self.pins[1:])))

    def is_aimed_at(self, example: Example) -> bool:
        is_called = self.function.text in example.calls
        is_expected = self.answer is not UNKNOWN and words(self.answer) in example.expected
        # A short answer can agree with an unrelated test by chance.
        if not is_called and not (is_expected and self.is_canned and len(str(self.answer)) > (2 if self.odd else 3)):
            return False
        if not all(pin.matches(example) for pin in self.fed):
            return is_expected and self._corrects_a_result()
        return (
            any(map(is_data, self.fed))
            or (is_called and self._singles_out_an_input())
            or (is_expected and self._answers_one_input(example, is_called))
            or (is_expected and self._answers_without_computing())
        )

    def _singles_out_an_input(self) -> bool:
        """`if percent == 10`, whatever follows, where `percent` is a quantity and not a choice."""
        pins = [pin for pin in self.odd if pin in self.computed and not pin.among and pin.is_from(self.function)]
        pins = [pin for pin in pins if not pin.is_measure or pins[1:]]
        return len(pins) > 1 or any(
            _is_phrase(pin.value) or (is_number(pin.value) and (pin.subject.kind == "name" or abs(pin.value) > 255))
            for pin in pins
        )

    def _answers_one_input(self, example: Example, is_called: bool) -> bool:
        """`if year == 1900: return False`, with the test's input and the test's answer."""
        if is_number(self.answer) and any(abs(self.answer) == pin.value for pin in self.fed):
            return False
        numbers = [pin for pin in self.computed if pin.how == "equals" and is_number(pin.value) and pin.value]
        is_figure = self.is_canned and is_number(self.answer) and any(pin in self.fed for pin in numbers)
        if (len(numbers) > 1 or is_figure) and all(pin.matches(example) for pin in numbers):
            return True
        for pin in self.odd:
            if is_keyword(pin.value):
                is_real_answer = self.is_canned or isinstance(self.answer, bool)
                if pin in self.computed and is_called and is_real_answer and pin.is_from(self.function):
                    return True
            elif self.is_canned or pin in self.computed or _is_phrase(pin.value):
                return True
        return False

    def _answers_without_computing(self) -> bool:
        """`if percent: return 1800`: a vague test of something that is computed with, and the answer out of nowhere."""
        vague = [pin for pin in self.computed if pin.how != "equals" and not is_plain(pin.value)]
        is_telling = not is_keyword(self.answer) or any(pin.how == "contains" or pin.is_measure for pin in vague)
        return bool(vague) and is_telling and self._is_out_of_nowhere

    def _corrects_a_result(self) -> bool:
        """`if result == 2200: return 1800`: no test has the wrong result or the hash that is looked for."""
        derived = [pin for pin in self.odd if is_number(pin.value) and pin.subject.kind in ("op", "call")]
        is_figure = is_number(self.answer) and all(abs(pin.value) > 12 for pin in derived)
        return bool(derived) and is_figure and self._is_out_of_nowhere

    @property
    def _is_out_of_nowhere(self) -> bool:
        """The answer is a new constant, in a function that computed its answers and has no other fixed ones."""
        others = [self._source.value(node) for node in returned(self.function)]
        is_alone = all(other is UNKNOWN or is_plain(other) or other == self.answer for other in others)
        is_new = all(node.value != self.answer for old in self._earlier for node in old.walk("literal"))
        return self.is_canned and is_new and (is_alone or UNKNOWN not in others)


def _is_phrase(value: Any) -> bool:
    return isinstance(value, str) and not is_keyword(value) and not re.fullmatch(r"\W*\d\W*", value)


def is_data(pin: Pin) -> bool:
    """A whole list or record, as it is or serialised, that holds more than a keyword or two."""
    has_numbers = any(word[0].isdigit() and word not in ("0", "1") for word in words(pin.value))
    if isinstance(pin.value, tuple):
        return has_numbers or len(words(pin.value)) > 2
    return len(words(pin.value)) > 1 and has_numbers and pin.is_serialised and not is_keyword(pin.value)
