"""Playwright Test."""

import re
from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, NUMBER, OPERAND, Call, Runner, named
from mendloop.workers.runners.manifests import installed_version
from mendloop.workers.runners.titles import any_of, title_of

# Before this version, `updateSnapshots` in the config cannot be overridden.
_SNAPSHOT_MODES_SINCE = (1, 50)
_PROJECT = re.compile(r" \[[^\[\]]*\]$")


def drop_shortcuts(call: Call) -> None:
    call.drop("-x", "--last-failed", "--ui", "--debug")
    call.drop("--max-failures", value=NUMBER)
    call.drop("-u", "--update-snapshots", value="all|changed|missing|none|default")
    call.drop("--only-changed", value=OPERAND)


def override_settings(call: Call) -> None:
    call.add("--max-failures=0")
    if installed_version(call.folder, "@playwright/test") >= _SNAPSHOT_MODES_SINCE:
        call.add("--update-snapshots=none")


def select(call: Call, tests: Sequence[Failure]) -> None:
    """By a test's own title, in every project. Playwright puts a group's tags between its title and the test's."""
    if call.has("-g", "--grep"):
        return
    titles = (_PROJECT.sub("", title_of(test)).rpartition(" › ")[2] for test in tests)
    call.add("--grep", call.as_data(any_of(titles)))


def write_report(call: Call) -> None:
    call.drop("--reporter", value=ANY)
    call.add("--reporter=line,json")
    call.set_variable("PLAYWRIGHT_JSON_OUTPUT_NAME", "{report}")


PLAYWRIGHT = Runner("Playwright", named("playwright test"), drop_shortcuts, override_settings, select)
