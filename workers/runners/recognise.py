"""Which runner a step calls."""

from collections.abc import Mapping
from pathlib import Path

from mendloop.workers.runners.call import Call, Runner
from mendloop.workers.runners.known.pytest import PYTEST
from mendloop.workers.runners.shell import Word
from mendloop.workers.runners.wrappers import programs

RUNNERS = (PYTEST,)


def recognise(
    words: list[Word], folder: Path, root: Path, environment: Mapping[str, str]
) -> tuple[Runner, Call] | None:
    for at, command in programs(words):
        for runner in RUNNERS:
            if length := runner.named_by(command):
                head, arguments = words[: at + length], words[at + length :]
                return runner, Call(head, arguments, folder, root, {**environment, **assigned(head)})
    return None


def assigned(words: list[Word]) -> dict[str, str]:
    return {word.assigns: word.value.partition("=")[2] for word in words if word.assigns}
