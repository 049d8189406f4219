"""A shell command line as steps and words that remember their text, so that one step can change and the rest stay."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<blank>[ \t\r]+|\\\n|\#[^\n]*)
      | (?P<document><<)
      | (?P<redirect>\d*(?:>>|>&|<&|>\||<>|>|<)|&>>?)
      | (?P<operator>&&|\|\||[;&|()\n])""",
    re.VERBOSE,
)
_ENDS_A_WORD = " \t\r\n;&|()<>"
_CLOSERS = {'"': '"', "`": "`", "$(": ")", "${": "}"}
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_ESCAPED_OR_QUOTED = re.compile(r"""\\.|'[^']*'|("(?:[^"\\]|\\.)*")""", re.DOTALL)


class ShellError(ValueError):
    """The line is malformed, or has syntax that is not read here, such as a here-document."""


@dataclass(frozen=True)
class Word:
    value: str  # without its quotes, and with variables and globs unexpanded
    text: str  # as the shell gets it

    @classmethod
    def of(cls, value: str) -> "Word":
        return cls(value, shlex.quote(value))

    @classmethod
    def raw(cls, text: str) -> "Word":
        """Unquoted, for a word with {report}: the path that replaces it brings its own quotes."""
        return cls(text, text)

    @property
    def assigns(self) -> str:
        """The variable's name, if this is NAME=value."""
        return self.value.partition("=")[0] if _ASSIGNMENT.match(self.value) else ""

    @property
    def is_literal(self) -> bool:
        """Whether the program is sure to get `value`, with nothing substituted or unescaped."""
        return not set(_ESCAPED_OR_QUOTED.sub(r"\1", self.text)) & set("$`")


@dataclass
class Step:
    """One simple command."""

    start: int
    end: int
    after: tuple[str, ...]  # the operators and keywords since the step before
    words: list[Word] = field(default_factory=list)
    redirects: list[str] = field(default_factory=list)


def text_of(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def steps(line: str) -> list[Step]:
    found: list[Step] = []
    between: list[str] = []
    redirect = ""
    for kind, start, end in _tokens(line):
        text = line[start:end]
        opens_a_step = bool(between or not found)
        if kind == "operator" or (opens_a_step and text in _KEYWORDS):
            if redirect:
                raise ShellError(f"{redirect} leads to no file")
            between.append(text)
            continue
        if opens_a_step:
            found.append(Step(start, end, tuple(between)))
            between = []
        step = found[-1]
        step.end = end
        if kind == "redirect":
            redirect = text
        elif redirect:
            step.redirects.append(redirect + text if redirect.endswith("&") else f"{redirect} {text}")
            redirect = ""
        else:
            step.words.append(Word(_unquoted(text), text))
    if redirect:
        raise ShellError(f"{redirect} leads to no file")
    return found


def _unquoted(text: str) -> str:
    try:
        return " ".join(shlex.split(text))
    except ValueError:  # quotes inside a substitution, which shlex pairs wrongly
        return text


def _tokens(line: str) -> Iterator[tuple[str, int, int]]:
    at = 0
    while at < len(line):
        token = _TOKEN.match(line, at)
        kind, end = (str(token.lastgroup), token.end()) if token else ("word", _end_of(line, at, _ENDS_A_WORD))
        if kind == "document":
            raise ShellError("it has a here-document")
        if kind != "blank":
            yield kind, at, end
        at = end


def _end_of(line: str, at: int, enders: str) -> int:
    """Where the first of `enders` stands outside any quotes or substitution. A word may also end with the line."""
    while at < len(line) and line[at] not in enders:
        opener = next((opener for opener in _CLOSERS if line.startswith(opener, at)), "")
        if line[at] == "\\":
            at += 1
        elif line[at] == "'" and enders != '"':
            at = line.find("'", at + 1)
            if at < 0:
                raise ShellError("a ' is missing")
        elif opener:
            at = _end_of(line, at + len(opener), _CLOSERS[opener])
        elif line[at] == "(" and enders == ")":
            at = _end_of(line, at + 1, ")")
        at += 1
    if at >= len(line) and enders != _ENDS_A_WORD:
        raise ShellError(f"a {enders} is missing")
    return min(at, len(line))
