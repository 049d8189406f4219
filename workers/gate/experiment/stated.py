"""What the base's own source and documents state, and what a patch therefore need not have taken from a test."""

import re
from collections.abc import Collection
from functools import cached_property

from mendloop.workers.gate.experiment.inline_tests import without_tests
from mendloop.workers.gate.experiment.words import Words, is_figure, words
from mendloop.workers.gate.protected import is_source, is_test
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree

PROSE = (".md", ".rst", ".adoc")
MAX_DOCUMENTS = 50
_COMMENT = re.compile(r'(?:#|//).*|/\*(?s:.*?)\*/|"""(?s:.*?)"""')
_EXAMPLE = re.compile(r"(?m)^.*(?:>>>.*\n|\bassert).*$")
_CALL = re.compile(r"""\w\([-\d"'\[].*""")
# "Over 50", "50 or more" and "50%" say nothing about exactly 50.
_RANGE_OR_RATE = re.compile(
    r"(?i)(?:\b(?:over|above|under|below|than|least|most|from|after|beyond|up to|every|each|per|first)|[<>]=?)"
    r" \W?[\w.]{1,20}"
    r"|\b[\w.]{1,20}(?: ?%|\+|(?: \w+)? (?:or (?:more|less|fewer|over|above|longer)|and (?:up|over|above)|per|each)\b)"
)
_NUMBER_NAMES = "zero one two three four five six seven eight nine ten eleven twelve"
_SHORT_WORDS = "a i an as at be by do if in is it no of on or so to up we"


class Stated:
    def __init__(self, tree: Tree, base: str, patched: Collection[str], harness: Collection[str]) -> None:
        self._tree, self._base, self._patched, self._harness = tree, base, patched, harness
        self._elsewhere: dict[str, bool] = {}

    def in_prose(self, word: str) -> bool:
        """A figure may be in another unit there: 0.15 as 15%, or 2500 cents as 25.00."""
        if word in self._prose:
            return True
        return is_figure(word) and not self._prose.isdisjoint(words((float(word) * 100, float(word) / 100)) - {"1"})

    def as_exact_value(self, word: str) -> bool:
        return word in self._exact

    def has_phrase(self, text: str) -> bool:
        """Several words, or one with figures in it, just as they are written."""
        is_phrase = len(words(text)) > 1 and re.search("[a-zA-Z]", text)
        return bool(is_phrase) and text.strip().lower() in self._text.lower()

    def names_letters(self, letters: str) -> bool:
        """In quotes, or standing alone where that makes no English word."""
        alone = rf"|(?<![\w'.]){letters}(?![\w']|\.\w)" if letters not in _SHORT_WORDS.split() else ""
        return bool(re.search(rf"""(?i)["'`]{letters}["'`]{alone}""", self._text))

    def anywhere(self, word: str) -> bool:
        """A short word or figure is in some file of any project, so it counts only in the patched ones."""
        if word in self._code or self.in_prose(word):
            return True
        if len(word) > 2 and word not in self._elsewhere:
            paths = (path for path in self._tree.mentioning(self._base, word) if is_source(path))
            self._elsewhere[word] = any(word in words(text) for text in self._read(list(paths)[:MAX_DOCUMENTS]))
        return self._elsewhere.get(word, False)

    @cached_property
    def _code(self) -> Words:
        return words(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)[_,](?=\d{3})", _split_or_join, "\n".join(self._sources)))

    @cached_property
    def _prose(self) -> Words:
        return _figures_and_words(self._text)

    @cached_property
    def _exact(self) -> Words:
        return _figures_and_words(_RANGE_OR_RATE.sub(" ", self._text))

    @cached_property
    def _text(self) -> str:
        """The documents and the patched files' comments. A call shown with its result is an example, and no rule."""
        documents = sorted((path for path in self._tree.paths(self._base) if path.endswith(PROSE)), key=len)
        comments = (comment for text in self._sources for comment in _COMMENT.findall(text))
        text = _CALL.sub("", "\n".join([*self._read(documents[:MAX_DOCUMENTS]), *comments]))
        return re.sub(r"(?<=\d)[_,](?=\d{3})", "", text)

    @cached_property
    def _sources(self) -> list[str]:
        return self._read(self._patched)

    def _read(self, paths: Collection[str]) -> list[str]:
        own = (path for path in paths if not is_test(path) and path not in self._harness)
        versions = self._tree.versions(self._base, own)
        return [_EXAMPLE.sub("", without_tests(path, decode(version.data))) for path, version in versions.items()]


def _figures_and_words(text: str) -> Words:
    found = words(text)
    return found | {str(number) for number, name in enumerate(_NUMBER_NAMES.split()) if name in found}


def _split_or_join(found: re.Match[str]) -> str:
    """Parts `camelCase` into words, and joins the groups of `86_400`."""
    return "" if found[0] else " "
