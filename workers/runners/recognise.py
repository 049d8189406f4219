"""Which runner a step calls."""

from collections.abc import Mapping
from pathlib import Path

from mendloop.workers.runners.call import Call, Runner
from mendloop.workers.runners.known.cargo import CARGO, NEXTEST
from mendloop.workers.runners.known.go import GO
from mendloop.workers.runners.known.gradle import GRADLE
from mendloop.workers.runners.known.jest import JEST
from mendloop.workers.runners.known.maven import MAVEN
from mendloop.workers.runners.known.mocha import MOCHA
from mendloop.workers.runners.known.node import NODE
from mendloop.workers.runners.known.playwright import PLAYWRIGHT
from mendloop.workers.runners.known.pytest import PYTEST
from mendloop.workers.runners.known.unittest import DJANGO, UNITTEST
from mendloop.workers.runners.known.vitest import VITEST
from mendloop.workers.runners.shell import Word
from mendloop.workers.runners.wrappers import programs

RUNNERS = (PYTEST, UNITTEST, DJANGO, JEST, VITEST, MOCHA, NODE, PLAYWRIGHT, GO, CARGO, NEXTEST, MAVEN, GRADLE)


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
