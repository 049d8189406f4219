"""Mocha."""

from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, BOOLEAN, Call, Runner, named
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
    call.add("--reporter", "xunit", "-O", Word.raw("output={report}"))


MOCHA = Runner("Mocha", named("mocha", "_mocha", "ts-mocha"), drop_shortcuts, override_settings, select)
