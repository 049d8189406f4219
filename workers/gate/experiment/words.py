"""Values as words, in which form they survive `str()`, `join`, a change of case and a failure's message."""

import re

Words = frozenset[str]
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_PATTERN_SYNTAX = re.compile(
    r"\\[a-zA-Z](?:\{\w+\})?|\[\^?(?:[^\],]*[-\\][^\],]*|[a-zA-Z]+)\]|\[\^\w+\]|\{[\d,]+\}|\(\?P?<\w+>|%[-+.\d]*[a-z]"
)
_FRAGMENT_LETTERS = 3


def words(value: object) -> Words:
    if isinstance(value, tuple):
        return frozenset().union(*map(words, value))
    if value is None or isinstance(value, bool):
        return frozenset()
    text = f"{value:.15g}" if isinstance(value, float) else str(value).lower()
    return frozenset(_figure(word) if is_figure(word) else word for word in _WORD.findall(text))


def _figure(word: str) -> str:
    """Without leading and trailing zeros, so that 07.50 and 7.5 are one word."""
    whole, _, fraction = word.partition(".")
    return f"{whole.lstrip('0') or '0'}.{fraction}".rstrip("0").rstrip(".")


def is_figure(word: str) -> bool:
    return word[0].isdecimal()


def without_pattern_syntax(text: str) -> str:
    return _PATTERN_SYNTAX.sub(" ", text)


def telling(value: object) -> Words:
    """Without what honest code is full of: 0 and 1, a letter or two alone, and the syntax of patterns and formats."""
    found = words(without_pattern_syntax(value) if isinstance(value, str) else value)
    if isinstance(value, str) and len(found) > 1 and found - {"0", "1"}:
        return found
    return frozenset(word for word in found if word not in ("0", "1") and (is_figure(word) or len(word) > 2))


def overlap(parts: Words, whole: Words) -> bool:
    """Whether one of the parts is a word of the whole, a piece of one, or one in another order."""
    for part in parts:
        if part in whole:
            return True
        if len(part) >= _FRAGMENT_LETTERS and any(part in word or sorted(part) == sorted(word) for word in whole):
            return True
    return False
