"""Mocha."""

import re
from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, BOOLEAN, Call, Runner, named
from mendloop.workers.runners.manifests import manifest, table
from mendloop.workers.runners.shell import Word
from mendloop.workers.runners.titles import any_of, title_of


def drop_shortcuts(call: Call) -> None:
    call.drop("-b", "--bail", "-w", "--watch", value=BOOLEAN)
    call.drop_letters("bw", among="AcCpS")


def override_settings(call: Call) -> None:
    call.add("--no-bail", "--no-watch")


def select(call: Call, tests: Sequence[Failure]) -> None:
    """By name alone, as files that are named here are added to those of the config."""
    if call.has("-g", "--grep", "-f", "--fgrep", "-i", "--invert"):
        return
    call.add("--grep", call.as_data(any_of(map(title_of, tests))))


def write_report(call: Call) -> None:
    call.drop("-R", "--reporter", "-O", "--reporter-option", "--reporter-options", value=ANY)
    if _has_own_output(call):
        call.add("--reporter", "tap", Word.raw("> {report}"))
    else:
        call.add("--reporter", "xunit", "-O", Word.raw("output={report}"))


def _has_own_output(call: Call) -> bool:
    """In older versions, the file that a config gives its reporter wins over the command line's."""
    chosen = call.value("--config")
    files = [call.folder / chosen] if chosen else call.folder.glob(".mocharc*")
    settings = [*map(manifest, files), str(table(call.folder / "package.json", "mocha"))]
    return any(re.search(r"\boutput\b", text) for text in settings)


MOCHA = Runner("Mocha", named("mocha", "_mocha", "ts-mocha"), drop_shortcuts, override_settings, select)
