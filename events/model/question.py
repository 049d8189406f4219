"""A question to a person, and which of its lettered options an answer picks."""

import re
from dataclasses import dataclass

ENVIRONMENT_FAILED = "The environment failed"
"""Picking the option with this text corrects the verdict to infra_flake. Any other is passed on to the agent."""
_OPTION = re.compile(r"\s*([A-Z])\) +(\S.*)")


@dataclass(frozen=True)
class Option:
    letter: str
    text: str

    def __str__(self) -> str:
        return f"{self.letter}) {self.text}"

    @property
    def blames_environment(self) -> bool:
        return _plain(self.text) == _plain(ENVIRONMENT_FAILED)


@dataclass(frozen=True)
class Question:
    prompt: str
    options: tuple[Option, ...]

    @classmethod
    def parse(cls, text: str) -> "Question":
        """An option begins with a line such as `A) ...`, and runs to the next option or blank line."""
        prompt: list[str] = []
        options: list[Option] = []
        in_option = False
        for line in text.splitlines():
            if start := _OPTION.fullmatch(line):
                options.append(Option(start[1], start[2].strip()))
                in_option = True
            elif in_option and line.strip():
                options[-1] = Option(options[-1].letter, f"{options[-1].text} {line.strip()}")
            else:
                prompt.append(line)
                in_option = False
        return cls("\n".join(prompt).strip(), tuple(options))

    def picked_by(self, answer: str) -> Option | None:
        """By its letter, its words or both."""
        for option in self.options:
            if _plain(answer) in map(_plain, (option.letter, option.text, str(option))):
                return option
        return None


def _plain(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
