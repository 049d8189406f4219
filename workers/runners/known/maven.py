"""Maven, with Surefire.

Properties on the command line win over those of the POM and .mvn/maven.config, but not over a literal
`skipAfterFailureCount` in Surefire's `<configuration>`.
"""

import re
from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import Call, Runner

_UNIT_GOALS = {"test", "package", "surefire:test"}
_LATER_GOALS = {"integration-test", "verify", "install"}
_CLASS = re.compile(r"[\w.$]+")
_METHOD = re.compile(r"(\w+)(?:[(\[].*)?")


def named_by(words: Sequence[str]) -> int:
    return 1 if words[0] in ("mvn", "mvnw", "mvnd") and (_UNIT_GOALS | _LATER_GOALS).intersection(words) else 0


def drop_shortcuts(call: Call) -> None:
    call.drop("-ff", "--fail-fast", "-r", "--resume")


def override_settings(call: Call) -> None:
    """The modules that depend on a failed one are still skipped. Ignoring failures would reach them, but exit 0."""
    if not call.has("-fae", "--fail-at-end", "-fn", "--fail-never"):
        call.add("--fail-at-end")
    call.add("-Dsurefire.skipAfterFailureCount=0", "-Dfailsafe.skipAfterFailureCount=0")
    call.add("-Dmaven.build.cache.enabled=false")


def select(call: Call, tests: Sequence[Failure]) -> None:
    """Not where Failsafe may run: -Dtest would hand its tests to Surefire, without what is set up for them."""
    names = [test.id.partition("::") for test in tests]
    if call.has("-Dtest", *_LATER_GOALS) or not all(_CLASS.fullmatch(owner) for owner, _, _ in names):
        return
    patterns = (f"{owner}#{found[1]}*" if (found := _METHOD.fullmatch(name)) else owner for owner, _, name in names)
    call.add(call.as_data(f"-Dtest={','.join(dict.fromkeys(patterns))}"))
    call.add("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")  # for the other modules


MAVEN = Runner("Maven", named_by, drop_shortcuts, override_settings, select)
