"""One call of a test runner, with the means to edit its options."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.shell import Word, text_of

NUMBER = r"\d+"
BOOLEAN = r"true|false"
ANY = r"(?s).*"
OPERAND = r"(?s)[^-].*"
_NOTHING = r"(?!)"
_DATA_PREFIX = "MENDLOOP_SELECT_"


@dataclass
class Call:
    head: list[Word]  # variables, wrappers and the runner's own name
    arguments: list[Word]
    folder: Path  # where it runs
    root: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)  # variables that its text refers to

    @property
    def text(self) -> str:
        return text_of([*self.head, *self.arguments])

    @property
    def values(self) -> list[str]:
        return [word.value for word in self.arguments]

    def has(self, *options: str) -> bool:
        return bool(self._places(options))

    def value(self, *options: str) -> str | None:
        """What the last of these options is given, as `--name=value` or `--name value`."""
        found = None
        for at in self._places(options):
            _, equals, attached = self.values[at].partition("=")
            found = attached if equals else "".join(self.values[at + 1 : at + 2])
        return found

    def operands(self, *with_value: str) -> list[str]:
        """The words that are not options. The value of an option that is not listed is taken for one."""
        pairs = zip(["", *self.values], self.values, strict=False)
        return [word for before, word in pairs if not word.startswith("-") and before not in with_value]

    def drop(self, *options: str, value: str = _NOTHING) -> None:
        """Remove these options, each with the word after it if that matches the pattern `value`."""
        for at in reversed(self._places(options)):
            option, *following = self.values[at : at + 2]
            takes_next = "=" not in option and any(re.fullmatch(value, word) for word in following)
            del self.arguments[at : at + (2 if takes_next else 1)]

    def drop_letters(self, letters: str, *, among: str) -> None:
        """Remove one-letter switches, also from a cluster such as -vf that holds only the switches in `among`."""
        for at, word in reversed(list(enumerate(self.values))):
            if re.fullmatch(f"-[{letters}{among}]+", word):
                kept = "".join(letter for letter in word if letter not in letters)
                self.arguments[at : at + 1] = [] if kept == "-" else [Word.of(kept)]

    def add(self, *words: str | Word, before: Sequence[str] = ("--",)) -> None:
        """After the other options, since the last one usually wins."""
        at = next((at for at, word in enumerate(self.values) if word in before), len(self.arguments))
        self.arguments[at:at] = [Word.of(word) if isinstance(word, str) else word for word in words]

    def as_data(self, value: str) -> Word:
        """A word that the shell takes from a variable, so that nothing in it is ever read as syntax."""
        name = f"{_DATA_PREFIX}{len(self.data) + 1}"
        self.data[name] = value
        return Word(value, f'"${name}"')

    def set_variable(self, name: str, value: str) -> None:
        others = [word for word in self.head if word.assigns != name]
        self.head = [Word(f"{name}={value}", f"{name}={shlex.quote(value)}"), *others]

    def unset_variable(self, name: str) -> None:
        if name in self.environment:
            self.head = [*map(Word.of, ("env", "-u", name)), *(word for word in self.head if word.assigns != name)]

    def _places(self, options: Sequence[str]) -> list[int]:
        return [at for at, word in enumerate(self.values) if word.partition("=")[0] in options]


@dataclass(frozen=True)
class Affected:
    """Changed files. Paths are from the project's root."""

    files: tuple[str, ...]
    python_tests: tuple[str, ...] = ()  # the modules to run, if the import graph can tell
    all_python_tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Runner:
    name: str
    # How many of a command's words name this runner: 2 for `go test ./...`, and 0 for another program.
    named_by: Callable[[Sequence[str]], int]
    # Take out the options for fail-fast, last-failed, watching and snapshot updates.
    drop_shortcuts: Callable[[Call], None]
    # Add those that undo the same in a config file or a variable, and that bypass cached results.
    override_settings: Callable[[Call], None]
    # Limit the call to these tests or a superset, naming them by `as_data`. Where it cannot, as when the command has
    # a name filter of its own, it changes nothing and the command runs whole.
    select: Callable[[Call, Sequence[Failure]], None]
    # Limit the call to the tests that changed files can affect, or a superset. Returns whether it could.
    select_affected: Callable[[Call, Affected], bool] = lambda call, affected: False


def named(*spellings: str) -> Callable[[Sequence[str]], int]:
    """For a runner that is a program, or a program and its subcommand."""

    def length(words: Sequence[str]) -> int:
        parts = (spelling.split() for spelling in spellings)
        return next((len(part) for part in parts if list(words[: len(part)]) == part), 0)

    return length
