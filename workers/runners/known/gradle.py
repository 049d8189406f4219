"""Gradle. An init script reaches every test task, whichever tasks the command names and whatever the build sets.

It makes each run afresh and to its end. The tasks that depend on a failed one are still skipped.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import Call, Runner

_INIT_SCRIPT = Path(__file__).with_name("mendloop.init.gradle")
_RUNS_TESTS = re.compile(r"(?:\S*:)?(?:check|build|(?!clean)\w*[tT]est\w*)")
_CLASS = re.compile(r"[\w.$]+")
_METHOD = re.compile(r"(\w+)\(\)")  # any other name may be a display name, which no filter matches


def named_by(words: Sequence[str]) -> int:
    return 1 if words[0] in ("gradle", "gradlew") and any(map(_RUNS_TESTS.fullmatch, words[1:])) else 0


def drop_shortcuts(call: Call) -> None:
    call.drop("--fail-fast", "-t", "--continuous", "--no-continue")


def override_settings(call: Call) -> None:
    if not call.has("--continue"):
        call.add("--continue")
    call.add("--init-script", str(_INIT_SCRIPT))


def select(call: Call, tests: Sequence[Failure]) -> None:
    names = [test.id.partition("::") for test in tests]
    if not all(_CLASS.fullmatch(owner) for owner, _, _ in names):
        return
    patterns = (f"{owner}.{found[1]}" if (found := _METHOD.fullmatch(name)) else owner for owner, _, name in names)
    call.add(call.as_data(f"-Pmendloop.tests={','.join(dict.fromkeys(patterns))}"))


GRADLE = Runner("Gradle", named_by, drop_shortcuts, override_settings, select)
