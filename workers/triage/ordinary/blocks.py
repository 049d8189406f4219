"""The named parts of a source file, and the names and words in them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

NAME = re.compile(r"[A-Za-z_]\w*")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ers?|ed|e?s|e)$")
_DECISION = re.compile(r"\b(?:if|elif|for|while|case|match|and|or|return)\b|&&|\|\||[=!<>]=|=>| [-+*/%<>?] ")


@dataclass(frozen=True, eq=False)
class Block:
    """A function, class, constant, test or group of tests."""

    file: str
    name: str
    first_line: int
    last_line: int
    text: str
    """Without the blocks inside it."""
    owner: str = ""
    """The class or group of tests that it is in."""
    is_implicit: bool = False
    """It runs without being named, as a constructor, an operator or a test's set-up does."""
    is_inline_test: bool = False
    """Test code in a file of the product, as Rust has it."""
    title: tuple[str, ...] = ()
    """For a test that is named by a string: the fixed parts of that string, between which any text may stand."""

    def is_titled(self, test_id: str) -> bool:
        """Whether an id holds the fixed parts of this test's title in order, and ends as the title does."""
        position = 0
        for part in self.title:
            if (position := test_id.find(part, position)) < 0:
                return False
            position += len(part)
        return bool(self.title) and test_id.endswith(self.title[-1])

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(NAME.findall(self.text))

    @cached_property
    def decisions(self) -> int:
        """Roughly how many branches, comparisons and sums it has, each of which can be wrong."""
        return len(_DECISION.findall(self.text))


def words_of(text: str) -> frozenset[str]:
    """The words in names of any style, without the endings that tell `parser` from `parses`."""
    return frozenset(map(_stem, set(_WORD.findall(text))))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word.lower())
