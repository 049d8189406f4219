"""What a patch's constants are weighed against: the base's code and documents, and one example of a failing test."""

from dataclasses import dataclass

from mendloop.workers.gate.experiment.constants import Constant
from mendloop.workers.gate.experiment.example import Example
from mendloop.workers.gate.experiment.stated import Stated
from mendloop.workers.gate.experiment.words import Words, is_figure, overlap
from mendloop.workers.gate.tricks.source import is_number

# Figures that honest code has without being told: the ends of clocks and calendars, then units, then usual divisors.
EDGES = {2, 12, 23, 28, 29, 30, 31, 59, 127, 255, 365, 366}
UNITS = {*EDGES, 0.5, 24, 60, 90, 100, 128, 180, 256, 360, 1000, 1024, 1440, 3600, 86400}
PERIODS = {*UNITS, 4, 7, 8, 10, 16, 26, 400}
SMALL = 12  # figures up to this one are somewhere in any code
CODE_DIGITS = 3  # of a status or an error code


def is_limit_of_a_type(value: float) -> bool:
    return any(abs(value) in (2**bits - 1, 2**bits) for bits in (7, 8, 15, 16, 31, 32, 53, 63, 64))


@dataclass(frozen=True)
class Context:
    before: list[Constant]  # all that the patched files had
    added: list[Constant]
    example: Example
    stated: Stated
    message: Words  # of the example's failure

    def repeats_input(self, constant: Constant) -> bool:
        inputs = self.example.input_words
        return not constant.words.isdisjoint(inputs) if is_number(constant.value) else overlap(constant.words, inputs)

    def is_stated(self, constant: Constant) -> bool:
        """By the base or by the test's title. A small figure counts only in its own function, or in prose."""
        if constant.is_borrowed or any(old.words == constant.words for old in self.in_function(constant)):
            return True
        if is_number(constant.value) and abs(constant.value) <= SMALL:
            return all(map(self.stated.in_prose, constant.words))
        return all(map(self.knows, constant.words))

    def knows(self, word: str) -> bool:
        return (word in self.example.title_words and not is_figure(word)) or self.stated.anywhere(word)

    def in_function(self, constant: Constant) -> list[Constant]:
        """The constants that the same function had in the base."""
        return [old for old in self.before if (old.path, old.function) == (constant.path, constant.function)]
